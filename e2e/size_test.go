package e2e

import (
	"slices"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

const smallSpec = `usual; more='"size":" Small "'`

// writesProse is a build that needs no proof.
const writesProse = "echo words >>$BUREAU_TICKET.md; tick"

// stagesRun is the stages whose agent ran for a ticket, in order.
func (w *world) stagesRun(key string) string {
	var stages []string
	for _, run := range w.Runs(key, "") {
		stages = append(stages, string(run.Stage))
	}
	return strings.Join(stages, " ")
}

func wasResumed(run standin.AgentRun) bool { return slices.Contains(run.Args, "--resume") }

func TestSmallTicketsSkipStagesUntilTheyOutgrowTheClaim(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"merge": false}, "repo": {"protected_paths": ["terms.md"]}}`)
	const skipsQA, takesQA = "build code-review", "build qa code-review"
	cases := []struct{ key, build, want string }{
		{build: `for n in 1 2 3 4 5; do seq 30 >at-limit-$n.md; done; mkdir tests; seq 200 >tests/notes.txt`, want: skipsQA},
		{build: `seq 151 >long.md`, want: takesQA},
		{build: `for n in 1 2 3 4 5 6; do echo >many-$n.md; done`, want: takesQA},
		{build: `echo words >terms.md`, want: takesQA},
		{build: `echo untested >code.sh`, want: takesQA},
	}
	for i, c := range cases {
		cases[i].key = w.File("Labelled " + c.want)
		w.Linear.AddLabel(cases[i].key, "small")
		w.Script(cases[i].key, ticket.Build, c.build)
	}
	grows := w.File("Grows in rework")
	w.Script(grows, ticket.Spec, smallSpec)
	w.Script(grows, ticket.Build, writesProse, "seq 200 >grown.md")
	w.Script(grows, ticket.CodeReview, "finding major '' 0 'Say more.'", "")
	contains(t, w.run(exit.OK, "shepherd", cases[0].key, "--dry-run").stdout.String(), "skips spec: moves to Build, then build, then code-review")

	w.start("tick").code()
	for _, c := range cases {
		equal(t, c.build, w.stagesRun(c.key), c.want)
	}
	equal(t, "stages", w.stagesRun(grows), "spec build code-review build qa code-review")
	contains(t, w.history(grows).LastFinished(ticket.Build).Title, "QA runs after all", "201 lines")
}

func TestAProvenSmallChangeSkipsQA(t *testing.T) {
	w := newWorldWith(t, calculator)
	w.Configure(`{"agents": {"merge": false}}`)
	bySpec, byLabel, weak := w.File("By its spec"), w.File("By its label"), w.File("Weakly tested")
	w.Linear.AddLabel(byLabel, "small")
	w.Script("", ticket.Spec, smallSpec)
	w.Script("", ticket.Build, writesProven)
	w.Script(weak, ticket.Build, addsDouble+`echo '. ./calc.sh; double 4' >tests/double_test.sh`)
	w.start("tick").code()
	equal(t, "by its spec", w.stagesRun(bySpec), "spec build code-review")
	equal(t, "by its label", w.stagesRun(byLabel), "build code-review")
	equal(t, "weakly tested", w.stagesRun(weak), "spec build qa code-review")
}

func TestABlockerSendsTheSpecBackThoughItIsThenCalledSmall(t *testing.T) {
	w := newWorld(t)
	w.Linear.DeleteLabel("small") // which no ticket needs
	key := w.File("Misread")
	w.Script(key, ticket.Spec, "usual", smallSpec)
	w.Script(key, ticket.Build, writesProse)
	w.Script(key, ticket.ReviewSpec, "finding blocker '' 0 'It deletes the orders.'", "")
	w.tick()
	equal(t, "stages", w.stagesRun(key), "spec spec-review spec spec-review build code-review")
	contains(t, w.Runs(key, ticket.Spec)[1].Prompt, "It deletes the orders.")
}

func TestTheBuilderHearsOnlyWhatIsOpenAndNew(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"implement": {"reasoning_effort": " High"}}}`)
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Round refunds", Description: "## Done when\n- Cents are whole.", Labels: []string{"lane-2", "small"}})
	w.Linear.Say(key, linearsim.Member, "Mind the yen.")
	w.Script(key, ticket.Build,
		"echo 'out of memory' >&2; exit 1",
		writesProse,
		"outcome=needs_human summary='Up, or to even?'",
		writesProse,
		`echo 'No conversation found' >&2; exit 1`,
		writesProse)
	w.Script(key, ticket.CodeReview, "echo 'reviewer fell over' >&2; exit 1", "finding major a.txt 1 'Halves are lost.'", "finding major a.txt 1 'Halves are lost.'", "")
	for range 3 {
		w.start("tick").code()
	}
	w.isIn(key, "Build, parked")
	w.Linear.Say(key, linearsim.Member, "To even, please.")
	w.Linear.RemoveLabel(key, "needs-human")
	w.tick()
	w.isIn(key, "Done")

	builds := w.Runs(key, ticket.Build)
	for i, want := range []bool{false, false, true, true, true, false} {
		equal(t, "resumed", wasResumed(builds[i]), want)
	}
	contains(t, strings.Join(builds[0].Args, " "), "--effort high")
	equal(t, "times that the criteria are given", strings.Count(builds[0].Prompt, "Cents are whole."), 1)
	contains(t, builds[1].Prompt, "out of memory")
	contains(t, builds[2].Prompt, "Halves are lost.")
	lacks(t, builds[2].Prompt, "out of memory", "Cents are whole.", "Mind the yen.")
	contains(t, builds[3].Prompt, "To even, please.")
	lacks(t, builds[3].Prompt, "Halves are lost.", "Mind the yen.")
	contains(t, builds[4].Prompt, "Halves are lost.")
	contains(t, builds[5].Prompt, "Cents are whole.", "Mind the yen.", "Up, or to even?", "To even, please.", "Halves are lost.")
	lacks(t, builds[5].Prompt, "out of memory")
	for _, review := range w.Runs(key, ticket.CodeReview) {
		equal(t, "review resumed", wasResumed(review), false)
		lacks(t, review.Prompt+strings.Join(review.Args, " "), "reviewer fell over", "--effort")
	}
	contains(t, w.run(exit.OK, "stats").stdout.String(), "700 input, of which 0 cached; 70 output")
}

func TestABuildThatTicksMoreTasksGoesOn(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{"by stage": `{}`, "in the goal loop": `{"agents": {"use_goal_loop": true}}`} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Configure(settings)
			key := w.File("Many tasks")
			w.Script(key, ticket.Spec, `usual; seq -f '- [ ] T00%g' 6 >"$spec/tasks.md"`)
			w.Script(key, ticket.Build, `[ $attempt -gt 4 ] || sed -i.old "${attempt}s/\[ \]/[x]/" "$spec/tasks.md"; rm -f "$spec"/*.old; outcome=partial`)
			for range 7 {
				w.start("tick").code()
			}
			w.isIn(key, "Build, parked")
			equal(t, "passes: four that tick a task, and two that do not", len(w.Runs(key, ticket.Build)), 6)
		})
	}
}

func TestAPanelRerunsOnlyTheReviewerThatFailed(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"review_panel": true}}`)
	key := w.File("Reviewed by three")
	w.Linear.AddLabel(key, "small")
	w.Script(key, ticket.Build, writesProse)
	w.Script(key, ticket.CodeReview, `if [ $attempt -le 6 ] && grep -q 'only for security' "$prompt"; then exit 1; fi`)
	w.start("run", "spec", key).code()
	w.advance(key, ticket.Build)
	w.run(exit.Crash, "run", "code-review", key)
	w.Linear.Say(key, linearsim.Member, "Mind the yen.")
	w.start("tick").code()
	w.start("tick").code()
	w.isIn(key, "Done")
	reviews := w.Runs(key, ticket.CodeReview)
	equal(t, "three, three for the new words, and the one that failed", len(reviews), 7)
	contains(t, reviews[6].Prompt, "only for security")
}

func TestAStageHasItsOwnDeadline(t *testing.T) {
	w := newWorld(t)
	key := w.File("Slow")
	w.Configure(`{"agents": {"spec": {"reasoning_effort": "minimal"}}}`)
	contains(t, w.run(exit.BadConfig, "run", "spec", key).stderr.String(), "agents.spec.reasoning_effort", "low, medium")
	w.Configure(`{"agents": {"spec": {"reasoning_effort": "low", "timeout_seconds": 1}}}`)
	w.Script(key, ticket.Spec, "sleep 30")
	contains(t, w.run(exit.Crash, "run", "spec", key).stderr.String(), "stopped after 1s")
}
