package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/ticket"
)

const privateSpecs = `{"repo": {"keep_specs": false}}`

// pushedFiles lists every path that any commit of any branch has touched.
func (w *world) pushedFiles() string {
	return w.Sh(`git -C "$1" log --branches -m --name-only --format=`, w.Remote)
}

func (w *world) specRefs() string {
	return strings.TrimSpace(w.Sh(`git -C "$1" for-each-ref refs/bureau/specs`, w.Remote))
}

// specCopies is what each copy of the spec on the ticket says.
func (w *world) specCopies(key string) (copies []string) {
	for _, record := range w.history(key).Records.Where(ticket.Is(ticket.Copied)) {
		copies = append(copies, record.Summary)
	}
	return copies
}

func TestAPrivateSpecReachesOnlyTheTicket(t *testing.T) {
	const strict = "[ ! -e specs ]"
	w := newWorldWith(t, standin.Options{Files: map[string]string{"test.sh": strict}, CI: strict})
	w.Configure(privateSpecs)
	w.Configure(`{"agents": {"merge_strategy": "merge"}}`)
	key := w.File("Keep the spec out")
	const commitsIt = `; git add -A; git add -f "$spec"; git commit -qm "Add it all"`
	w.Script(key, ticket.Spec, "usual"+commitsIt)
	w.Script(key, ticket.ReviewSpec, `echo "Round half up." >>"$spec/spec.md"`)
	w.Script(key, ticket.Build, `grep -q "half up" "$spec/spec.md" && usual`+commitsIt)
	w.Script(key, ticket.QA, `grep -q '\[x\]' "$spec/tasks.md" || outcome=needs_human; git clean -fdxq`)
	w.Script(key, ticket.CodeReview, `grep -q '\[x\]' "$spec/tasks.md" || outcome=needs_human`)
	w.tick()

	w.isIn(key, "Done")
	contains(t, w.pushedFiles(), key+".txt")
	lacks(t, w.pushedFiles(), "specs/")
	equal(t, "refs of specs", w.specRefs(), "")
	copies := w.specCopies(key)
	equal(t, "copies", len(copies), 2)
	contains(t, copies[1], "Round half up.", "## Files", "T001")
}

func TestAPrivateSpecSurvivesKillsAndALostHome(t *testing.T) {
	w := newWorld(t)
	w.Configure(privateSpecs)
	key := w.File("Survive")
	w.Script(key, ticket.Spec, `usual; echo "First thoughts" >>"$spec/spec.md"; git add -f "$spec"; git commit -qm Spec; pause here`, "true")
	w.during(func(p *process) { _ = p.Process.Signal(syscall.SIGKILL); p.code() }, "run", "spec", key)
	w.advance(key, ticket.Spec)
	contains(t, w.story(key), "spec:crashed")
	if err := os.RemoveAll(w.Home); err != nil {
		t.Fatal(err)
	}
	w.advance(key, ticket.ReviewSpec)
	contains(t, w.specCopies(key)[0], "First thoughts")

	// The ticket is cancelled while its killed build lies on this machine.
	w.Script(key, ticket.Build, `usual; git add -f .; git commit -qm Half; pause again`)
	p := w.start("run", "build", key)
	equal(t, "the builder paused", w.Reached("again"), true)
	_ = p.Process.Signal(syscall.SIGKILL)
	p.code()
	w.Release("again")
	w.Linear.Move(key, "Backlog")
	w.tick()
	contains(t, w.pushedFiles(), key+".txt")
	lacks(t, w.pushedFiles(), "specs/")
	contains(t, w.Sh(`git -C "$1" grep T001 "refs/bureau/specs/$2"`, w.Remote, w.Linear.Issue(key).ID), "[x]")

	w.Linear.Move(key, "Canceled")
	w.run(exit.OK, "run", "spec", w.File("Other work")) // any fetch finds the specs that are left
	w.tick()
	equal(t, "refs of specs", w.specRefs(), "")
}

func TestASpecStaysWhereItWasWritten(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"spec_review": false, "qa": false}}`)
	kept := w.File("Kept")
	w.advance(kept, ticket.Spec)
	w.Configure(privateSpecs)
	private := w.File("Private")
	w.advance(private, ticket.Spec)
	w.advance(kept, ticket.Build)
	w.Configure(`{"repo": {"keep_specs": true}}`)
	w.tick()

	w.isIn(kept, "Done")
	w.isIn(private, "Done")
	contains(t, w.Show(w.Base, "specs/1-kept/tasks.md"), "[x]")
	lacks(t, w.pushedFiles(), "specs/2-private")
}

func TestAnotherMachineCopiesAPushedSpecToTheTicket(t *testing.T) {
	w := newWorld(t)
	w.Configure(privateSpecs)
	key := w.File("Hand it over")
	w.Intercept(func(req standin.Request, serve func()) bool {
		if req.Name == "graphql createComment" {
			return false
		}
		serve()
		return true
	})
	w.run(exit.LinearDown, "run", "spec", key)
	w.Intercept(nil)
	if err := os.RemoveAll(w.Home); err != nil {
		t.Fatal(err)
	}
	w.advance(key, ticket.Spec)
	equal(t, "story", w.story(key), "spec-copy spec:done")
	equal(t, "runs of the spec stage", len(w.Runs(key, ticket.Spec)), 1)
	contains(t, w.specCopies(key)[0], "T001")
}

func TestTheProofReadsAPrivateSpecAsItWasReviewed(t *testing.T) {
	w, key := newCalculator(t)
	w.Configure(privateSpecs)
	w.Script(key, ticket.Spec, "usual; "+listsTest+`; echo '- [ ] T002 Reject letters' >>$spec/tasks.md`)
	// The builder empties the plan, and drops a task.
	const meddles = "; echo Gone >$spec/plan.md; head -1 $spec/tasks.md >x; mv x $spec/tasks.md"
	w.Script(key, ticket.Build, multiplies+expectsSix+meddles)
	w.advance(key, ticket.Spec)
	if err := os.RemoveAll(w.Home); err != nil {
		t.Fatal(err)
	}
	w.tick()
	w.mergesAreSafe(1)
	equal(t, "builds", w.builds(key), 1)
	contains(t, w.Runs(key, ticket.CodeReview)[0].Prompt, "Dropped from the reviewed spec", "T002 Reject letters")
	lacks(t, w.pushedFiles(), "specs/")
}
