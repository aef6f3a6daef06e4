#!/usr/bin/env bash
# Runs every test, and shows failures and what was skipped for want of a program.
set -o pipefail
cd "$(dirname "$0")/.." || exit
log=$(mktemp)
trap 'rm -f "$log"' EXIT
# Many tests wait for a clock, so more run at once than there are cores.
go test -parallel $((2 * $(getconf _NPROCESSORS_ONLN) + 1)) -count=1 -timeout 20m -v "$@" ./... >"$log" 2>&1
status=$?
if [ $status -ne 0 ]; then
	grep -Ev '^ *(=== (RUN|PAUSE|CONT)|--- PASS)' "$log"
else
	grep -E '^ok' "$log"
	grep -B1 -E '^--- SKIP' "$log" | grep -Ev '^(--$|===|--- PASS)'
fi
echo "$(grep -c -- '--- PASS' "$log") passed, $(grep -c -- '--- FAIL' "$log") failed, $(grep -c -- '--- SKIP' "$log") skipped"
exit $status
