#!/bin/sh
# bash Bureau's tmux view: `bureau status --watch` above `bureau serve`.
#   start-bureau.sh [MINUTES]
# Run it in your checkout. A session that is already running is left alone.
set -eu

case ${1-} in *[!0-9]*)
	echo "usage: start-bureau.sh [MINUTES between ticks]" >&2
	exit 22
	;;
esac
root=$(git rev-parse --show-toplevel)
session=$(printf %s "${BUREAU_SESSION_NAME:-bureau-v2-${root##*/}}" | tr .: __)

if ! tmux has-session -t "=$session" 2>/dev/null; then
	# A pane outlives its command, so that an error can be read.
	tmux new-session -d -s "$session" -c "$root" 'bureau status --watch' \; \
		set-option -w remain-on-exit on \; \
		split-window -c "$root" "env ${1:+BUREAU_POLL_INTERVAL=$1} bureau serve"
fi
if [ ! -t 1 ]; then
	echo "Attach with: tmux attach -t $session"
elif [ -n "${TMUX-}" ]; then
	exec tmux switch-client -t "=$session"
else
	exec tmux attach-session -t "=$session"
fi
