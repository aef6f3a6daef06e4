#!/bin/sh
# bash Bureau's shepherd.sh: its flags, passed on to `bureau shepherd`.
#   shepherd.sh [--dry-run] [--no-merge] [--from-stage STATE] TICKET...
# It runs in this terminal, obeys the stage switches and uses bureau's own
# worktrees, so --no-tmux, --respect-config and --worktree DIR change nothing.
set -eu

drop=
for arg; do
	shift
	case $drop$arg in
	--no-tmux | --respect-config | --worktree=*) ;;
	--worktree) drop=value: ;;
	value:*) drop= ;;
	*) set -- "$@" "$arg" ;;
	esac
done
if [ -n "$drop" ]; then
	echo "shepherd.sh: --worktree needs a directory; or leave it out, since it changes nothing" >&2
	exit 22
fi
exec bureau shepherd "$@"
