#!/usr/bin/env bash
# Runs every test, and shows failures and what was skipped for want of a program.
set -o pipefail
cd "$(dirname "$0")/.." || exit
log=$(mktemp)
trap 'rm -f "$log"' EXIT
go test -count=1 -timeout 20m -v "$@" ./... >"$log" 2>&1
status=$?
if [ $status -ne 0 ]; then
	grep -Ev '^ *(=== (RUN|PAUSE|CONT)|--- PASS)' "$log"
else
	grep -E '^ok' "$log"
	grep -B1 -E '^--- SKIP' "$log" | grep -Ev '^(--$|===|--- PASS)'
fi
echo "$(grep -c -- '--- PASS' "$log") passed, $(grep -c -- '--- FAIL' "$log") failed, $(grep -c -- '--- SKIP' "$log") skipped"
exit $status
