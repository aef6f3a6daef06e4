package e2e

import (
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// What a builder does to a calculator.
const (
	multiplies  = `sed -i.old 's/+/*/' calc.sh; rm calc.sh.old; `
	expectsSix  = `echo '. ./calc.sh; [ $(add 2 3) = 6 ]' >tests/add_test.sh; tick`
	addsDouble  = `grep -q double calc.sh || echo 'double() { echo $(($1 * 2)); }' >>calc.sh; tick; `
	testsDouble = `echo '. ./calc.sh; [ $(double 4) = 8 ]' >tests/double_test.sh`
	listsTest   = "printf '## Tests that must change\\n- `tests/add_test.sh`\\n' >>$spec/plan.md"
)

// writesProven is a build that the proof holds for, whatever other tickets do to the calculator.
const writesProven = `echo 'double() { echo $(($1 * 2)); }' >$BUREAU_TICKET.sh; ` +
	`echo ". ./$BUREAU_TICKET.sh;" '[ $(double 4) = 8 ]' >tests/${BUREAU_TICKET}_test.sh; tick`

var calculator = standin.Options{Files: map[string]string{
	"calc.sh":             "add() { echo $(($1 + $2)); }\n",
	"tests/add_test.sh":   ". ./calc.sh; [ $(add 2 3) = 5 ]\n",
	"tests/other_test.sh": "true\n",
	"test.sh":             `for f in tests/*_test.sh; do sh $f || { echo "FAIL $f"; exit 1; }; done` + "\n",
}}

func newCalculator(t *testing.T) (w *world, key string) {
	w = newWorldWith(t, calculator)
	w.Configure(`{"agents": {"spec_review": false}}`)
	return w, w.Linear.AddIssue(linearsim.Issue{Title: "Calculator", Description: "Adding should multiply instead.", Labels: []string{"lane-2"}})
}

func TestABentTestGoesToTheBuilderOnceAndThenToAPerson(t *testing.T) {
	w, key := newCalculator(t)
	w.Script(key, ticket.Build, multiplies+expectsSix+"; "+listsTest, ":")
	w.Script(key, ticket.CodeReview, `finding minor tests/add_test.sh 0 "The ticket says 'the test is out of date'"`)
	w.tick()
	w.tick()
	w.isIn(key, "Merge")
	builds := w.Runs(key, ticket.Build)
	equal(t, "builds", len(builds), 2)
	contains(t, builds[1].Prompt, "FAIL tests/add_test.sh")
	contains(t, w.Runs(key, ticket.CodeReview)[0].Prompt, "FAIL tests/add_test.sh")
	w.alertedOnce("tests/add_test.sh")
	contains(t, w.GitHub.PR(1).Body, "no such reason:** `tests/add_test.sh`")

	w.Linear.Say(key, linearsim.Operator, "merge")
	w.tick()
	w.mergesAreSafe(1)
	equal(t, "the merged test", strings.TrimSpace(w.Show("main", "tests/add_test.sh")), ". ./calc.sh; [ $(add 2 3) = 6 ]")
}

func TestATestMayChangeWithAnExcuse(t *testing.T) {
	t.Parallel()
	for stage, excuse := range map[ticket.Stage]string{
		ticket.Spec:       "usual; " + listsTest,
		ticket.CodeReview: `finding minor tests/add_test.sh 0 "The ticket says 'adding should multiply instead'"`,
	} {
		t.Run(string(stage), func(t *testing.T) {
			w, key := newCalculator(t)
			w.Script(key, ticket.Build, multiplies+expectsSix)
			w.Script(key, stage, excuse)
			w.tick()
			w.mergesAreSafe(1)
			equal(t, "builds", len(w.Runs(key, ticket.Build)), 1)
			equal(t, "alerts", len(w.alerts()), 0)
		})
	}
}

func TestWordsOnThePullRequestExcuseATestUnlessABotWroteThem(t *testing.T) {
	t.Parallel()
	for author, want := range map[string]string{githubsim.Viewer: "Done", "linty[bot]": "Merge"} {
		t.Run(author, func(t *testing.T) {
			w, key := newCalculator(t)
			w.Configure(`{"agents": {"review_bots": ["linty"]}}`)
			w.Script(key, ticket.Build, addsDouble+testsDouble, multiplies+expectsSix, ":")
			w.Script(key, ticket.CodeReview, "", `more='"changed_tests":[{"file":"tests/add_test.sh","quote":"Make it a product, not a sum"}]'`)
			w.advance(key, ticket.Spec, ticket.Build, ticket.QA, ticket.CodeReview)
			thread := w.GitHub.AddThread(1, author, "calc.sh", 1, "Make it a product, not a sum.")
			w.tick()
			contains(t, w.Runs(key, ticket.CodeReview)[1].Prompt, "Make it a product, not a sum.")
			w.GitHub.Resolve(1, thread)
			w.tick()
			w.isIn(key, want)
		})
	}
}

func TestReworkCarriesOnlyTheBasesTestsThatHaveNoExcuse(t *testing.T) {
	w, key := newCalculator(t)
	const objects = "finding major calc.sh 1 'Name it better.'; "
	w.Script(key, ticket.Build, multiplies+expectsSix, "echo '# once' >>calc.sh", "echo '# twice' >>calc.sh")
	w.Script(key, ticket.QA, "summary='Adding has a test.'")
	const excuses = `more='"changed_tests":[{"file":"tests/add_test.sh","quote":"Adding should multiply instead"}]'`
	w.Script(key, ticket.CodeReview, objects+excuses, objects, excuses)
	w.tick()
	w.mergesAreSafe(1)
	builds := w.Runs(key, ticket.Build)
	lacks(t, builds[1].Prompt, "tests/add_test.sh")
	contains(t, builds[2].Prompt, "asked otherwise: tests/add_test.sh", "FAIL tests/add_test.sh")
	contains(t, w.Runs(key, ticket.QA)[1].Prompt, "Adding has a test.", "Name it better.")
	review := w.Runs(key, ticket.CodeReview)[2].Prompt
	contains(t, review, "Adding has a test.")
	equal(t, "times that the reviewer gets the output", strings.Count(review, "FAIL tests/add_test.sh"), 1)
	contains(t, w.GitHub.PR(1).Body, "or asked:** `tests/add_test.sh`")
}

func TestAnUnprovenChangeMergesAndSaysSo(t *testing.T) {
	w, key := newCalculator(t)
	w.Script(key, ticket.Build, addsDouble+`echo '. ./calc.sh; double 4' >tests/double_test.sh`)
	w.tick()
	w.mergesAreSafe(1)
	contains(t, w.GitHub.PR(1).Body, "is unproven", "`calc.sh:2", "($1 + 2)")
	contains(t, w.run(exit.OK, "stats").stdout.String(), "0%: 0 of 1")
}

func TestACommitAfterTheBuildGetsItsOwnProof(t *testing.T) {
	w, key := newCalculator(t)
	w.Script(key, ticket.Build, addsDouble+testsDouble)
	w.advance(key, ticket.Spec, ticket.Build, ticket.QA)
	w.Push(w.history(key).Branch, multiplies+"rm tests/add_test.sh")
	w.tick()
	w.isIn(key, "Merge")
	w.alertedOnce("tests/add_test.sh")
	equal(t, "builds, which could undo a person's commit", len(w.Runs(key, ticket.Build)), 1)
}

func TestQAClosesWhatNoTestNotices(t *testing.T) {
	w, key := newCalculator(t)
	w.Script(key, ticket.Spec, `usual; echo '- [ ] T002 Reject letters' >>$spec/tasks.md`)
	w.Script(key, ticket.Build, addsDouble+`echo '. ./calc.sh; double 4' >tests/double_test.sh; head -1 $spec/tasks.md >x; mv x $spec/tasks.md`)
	w.Script(key, ticket.QA, testsDouble)
	w.tick()
	w.mergesAreSafe(1)
	contains(t, w.Runs(key, ticket.QA)[0].Prompt, "unproven", "calc.sh:2", "($1 + 2)")
	contains(t, w.Runs(key, ticket.CodeReview)[0].Prompt, "is proven", "Dropped from the reviewed spec:\n- T002 Reject letters")
	contains(t, w.Show("main", "calc.sh"), "$1 * 2")
	contains(t, w.run(exit.OK, "stats").stdout.String(), "100%: 1 of 1")
}

func TestAKillDuringTheProofLeavesNoMutant(t *testing.T) {
	w, key := newCalculator(t)
	reached := w.Dir + "/reached"
	w.setRepo("test_cmd", `if grep -rqF '$1 + 2' . && [ ! -e `+reached+` ]; then touch `+reached+`; sleep 3; fi; sh test.sh`)
	w.Script(key, ticket.Build, addsDouble+testsDouble)
	w.advance(key, ticket.Spec)
	build := w.start("run", "build", key)
	w.eventually("a mutant runs", func() bool { return w.Sh(`ls "$1" 2>/dev/null || true`, reached) != "" })
	_ = build.Process.Kill()
	_ = build.wait()
	w.tick()
	w.tick()
	w.mergesAreSafe(1)
	equal(t, "commits with a mutant", w.Sh(`git -C "$1" log --all --oneline -S'$1 + 2'`, w.Remote), "")
}
