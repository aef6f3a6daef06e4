#!/bin/sh
# A scripted stand-in for Claude Code. It sources the script for this ticket,
# stage and attempt, or does the usual thing, and then prints a report.
dir=${0%/*}/../agent
if [ "$1" = auth ]; then
	[ -e "$dir/logged-out" ] && echo '{"loggedIn":false,"authMethod":"none"}' && exit 1
	echo '{"loggedIn":true,"authMethod":"claude.ai"}'
	exit
fi

attempt=1
set -C
until { true >"$dir/runs/$BUREAU_TICKET.$BUREAU_STAGE.$attempt"; } 2>/dev/null; do attempt=$((attempt + 1)); done
set +C
run=$BUREAU_TICKET.$BUREAU_STAGE.$attempt
prompt=$dir/runs/$run
cat >"$prompt"
printf '%s\n' "$@" >"$dir/args/$run"
echo "$run" >>"$dir/order"
session=$BUREAU_TICKET-$BUREAU_STAGE
printf '{"type":"system","subtype":"init","session_id":"%s"}\n' "$session"

outcome=done summary="The $BUREAU_STAGE stage went well." findings='' more='' usd=0.01
spec=$BUREAU_SPEC_DIR

# plan FILE writes a spec whose one task is to change FILE.
plan() {
	mkdir -p "$spec"
	echo "# $BUREAU_TICKET" >"$spec/spec.md"
	printf '## Files\n- `%s`\n' "$1" >"$spec/plan.md"
	printf -- '- [ ] T001 Change `%s`\n' "$1" >"$spec/tasks.md"
}

# tick ticks every task that is not a person's.
tick() {
	[ -f "$spec/tasks.md" ] || return 0
	tasks=$(sed '/\[Human\]/!s/- \[ \]/- [x]/' "$spec/tasks.md")
	printf '%s\n' "$tasks" >"$spec/tasks.md"
}

usual() {
	case $BUREAU_STAGE in
	spec) plan "$BUREAU_TICKET.txt" ;;
	live-check) sh check.sh >/dev/null 2>&1 ;;
	ux) echo '# Design' >"$spec/design.md" ;;
	copy) echo '# Copy' >"$spec/copy.md" ;;
	build) echo "attempt $attempt" >>"$BUREAU_TICKET.txt" && tick ;;
	esac
}

# finding SEVERITY FILE LINE TEXT adds to the report.
finding() {
	findings="$findings${findings:+,}{\"severity\":\"$1\",\"file\":\"$2\",\"line\":$3,\"text\":\"$4\"}"
}

# say WORDS is the agent thinking aloud.
say() {
	printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\n' "$1"
}

# pause NAME waits for World.Release.
pause() {
	: >"$dir/$1.reached"
	until [ -e "$dir/$1.released" ]; do sleep 0.02; done
}

script=
for name in "$BUREAU_TICKET" any; do
	for try in "$attempt" last; do
		[ -z "$script" ] && [ -f "$dir/scripts/$name.$BUREAU_STAGE.$try" ] && script=$dir/scripts/$name.$BUREAU_STAGE.$try
	done
done
if [ -n "$script" ]; then . "$script"; else usual; fi

printf '{"type":"result","subtype":"success","is_error":false,"session_id":"%s","total_cost_usd":%s,' "$session" "$usd"
printf '"model_usage_since_last_result":{"sonnet":{"inputTokens":100,"outputTokens":10,"costUSD":%s}},' "$usd"
printf '"structured_output":{"outcome":"%s","summary":"%s","findings":[%s]%s}}\n' "$outcome" "$summary" "$findings" "${more:+,$more}"
