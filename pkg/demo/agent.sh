# What the scripted agent does in each stage. The ticket's variables come first
# (stories.go), and the stand-in supplies say, finding and tick.

# step WORDS is one move of the agent. It takes its time from the stage $slow on.
step() {
	say "$1"
	[ "$BUREAU_STAGE" != "$slow" ] || : >"$dir/$BUREAU_TICKET.slow"
	[ ! -e "$dir/$BUREAU_TICKET.slow" ] || sleep "$pace"
}

write() {
	printf '%s\n' "$1" >"lib/$name.sh"
	printf '%s\n' "$2" >"tests/$name.sh"
}

case $BUREAU_STAGE in
spec)
	step "Reading the ticket and lib/cart.sh"
	mkdir -p "$spec"
	printf '# %s\n\n%s\n' "$title" "$want" >"$spec/spec.md"
	printf '## Files\n- `lib/%s.sh`\n- `tests/%s.sh`\n' "$name" "$name" >"$spec/plan.md"
	printf -- '- [ ] T001 Write `lib/%s.sh`\n- [ ] T002 Test it in `tests/%s.sh`\n' "$name" "$name" >"$spec/tasks.md"
	usd=0.21 summary="$want Two tasks: the function, and its tests." more=$size
	[ -n "$code" ] || summary="$want That is too much for one pull request."
	;;
spec-review)
	step "Checking the plan against the ticket"
	usd=0.09 summary="The plan covers the ticket."
	if [ -n "$question" ] && [ "$attempt" = 1 ]; then outcome=needs_human summary=$question; fi
	;;
build)
	step "Editing lib/$name.sh"
	if [ -n "$flaw" ] && [ "$attempt" != 1 ]; then
		write "$mended" "$checks
$missed"
		usd=0.32 summary="Fixed what review found, and added the case to the tests."
	else
		write "$code" "$checks"
		usd=0.64 summary="Added lib/$name.sh, with tests."
	fi
	tick
	step "Ran the tests: $(sh test.sh | tail -n 1)"
	;;
qa)
	step "Looking for cases that the tests miss"
	usd=0.17 summary="The suite has $(sh test.sh | tail -n 1)."
	;;
code-review)
	step "Reading the diff of lib/$name.sh"
	usd=0.28 summary="The change does what the ticket asks, and its tests show it."
	if [ -n "$flaw" ] && [ "$attempt" = 1 ]; then
		outcome=rework summary="One case goes wrong, and no test covers it."
		finding major "lib/$name.sh" 1 "$flaw"
	fi
	;;
esac
