package e2e

import (
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/ticket"
)

// newLintedWorld has two detected checks. Each fails on any file that holds its name.
func newLintedWorld(t *testing.T, notes string) *world {
	w := newWorldWith(t, standin.Options{Files: map[string]string{
		"test.sh": "true\n", "notes.txt": notes, "Makefile": "lint:\n\t@shellcheck\ntypecheck:\n\t@mypy\nformat:\n\tblack .\n",
	}})
	for _, tool := range []string{"shellcheck", "mypy"} {
		w.Write("../bin/"+tool, "#!/bin/sh\n! grep -r --exclude=Makefile --exclude-dir=.git "+tool+" .\n")
	}
	return w
}

// countRedPushes watches for pushes of a ticket's branch that fail the type check.
func (w *world) countRedPushes() func() int {
	w.Write("../remote.git/hooks/post-receive", `#!/bin/sh
while read -r _ new ref; do
	case $ref in refs/heads/feat/*) git grep -q mypy "$new" -- "*.txt" && echo red || echo green;; esac
done >>../pushes
`)
	return func() int { return strings.Count(w.Sh("cat ../pushes"), "red") }
}

func TestChecksPassBeforeCIStarts(t *testing.T) {
	w := newLintedWorld(t, "")
	key := w.File("Greet")
	const slip, mend = "usual; echo shellcheck >slip.txt; echo mypy >>slip.txt", "usual; rm slip.txt"
	w.Script(key, ticket.Build, slip, mend, slip, mend)
	w.Script(key, ticket.QA, "echo mypy >a_test.txt", "echo fine >a_test.txt", "true")
	w.Script(key, ticket.CodeReview, "outcome=rework; finding major a 1 Wrong", "true")
	redPushes := w.countRedPushes()
	w.start("shepherd", key).code()
	w.isIn(key, "Done")

	builds := w.Runs(key, ticket.Build)
	contains(t, builds[0].Prompt, "- make lint\n- make typecheck\n")
	lacks(t, builds[0].Prompt, "make format")
	contains(t, builds[1].Prompt, "The checks fail", "slip.txt:shellcheck", "slip.txt:mypy")
	contains(t, builds[3].Prompt, "slip.txt:mypy")
	contains(t, w.Runs(key, ticket.QA)[1].Prompt, "a_test.txt:mypy")
	// The one red push is the first build's, before there is a pull request.
	equal(t, "red pushes", redPushes(), 1)
}

func TestQAsEditsThatFailTheChecksAreDropped(t *testing.T) {
	w := newLintedWorld(t, "")
	w.Configure(`{"agents": {"spec": false, "spec_review": false, "max_build_passes": 2}}`)
	key := w.File("Greet")
	w.Script(key, ticket.QA, "echo mypy >a_test.txt")
	redPushes := w.countRedPushes()
	w.run(exit.OK, "shepherd", key)
	equal(t, "story", w.story(key), "build:done qa:done code-review:done merge:merged")
	equal(t, "QA's runs", len(w.Runs(key, ticket.QA)), 2)
	equal(t, "red pushes", redPushes(), 0)
	contains(t, w.history(key).LastFinished(ticket.QA).Body, "not on the branch", "a_test.txt:mypy")
}

func TestAFlightsStepsPassTheChecksBeforeCI(t *testing.T) {
	w := newLintedWorld(t, "").buildOnly().flying("", "## one\n> gate: ci\nDo it.\n## two\n> needs: one\nMore.\n## three\n> needs: two\nEnd.\n")
	w.Configure(`{"agents": {"max_build_passes": 2}}`)
	key := w.File("Greet")
	const slip = "echo mypy >slip.txt"
	w.Script(key, ticket.Build, slip, "echo one >slip.txt", slip, "echo two >slip.txt", slip)
	redPushes := w.countRedPushes()
	w.tick()
	equal(t, "steps", w.flown(key), "one:done one@ci:done two:done three:parked")
	contains(t, w.Runs(key, ticket.Build)[3].Prompt, "slip.txt:mypy")
	contains(t, w.lastOnPhone(), "Step three fails the checks", "slip.txt:mypy")
	equal(t, "red pushes, of which the park's is one", redPushes(), 1)
}

func TestADetectedCheckThatFailsOnTheBaseIsLeftOut(t *testing.T) {
	w := newLintedWorld(t, "mypy")
	key := w.File("Greet")
	w.Script(key, ticket.Build, "usual; echo shellcheck >slip.txt", "usual; rm slip.txt")
	w.start("shepherd", key).code()
	w.isIn(key, "Done")
	builds := w.Runs(key, ticket.Build)
	contains(t, builds[1].Prompt, "slip.txt:shellcheck")
	lacks(t, builds[1].Prompt, "make typecheck")
	contains(t, w.run(exit.OK, "doctor", "--offline").stdout.String(), "left out", "notes.txt:mypy")

	w.Configure(`{"repo": {"check_cmd": "make typecheck"}}`)
	held := w.File("Wave")
	w.start("tick").code()
	equal(t, "agent runs", len(w.Runs(held, "")), 0)
	contains(t, strings.Join(w.alerts(), "\n"), "the check command fails on main")

	w.Configure(`{"repo": {"check_cmd": "none"}}`)
	w.run(exit.OK, "shepherd", held)
	lacks(t, w.Runs(held, ticket.Build)[0].Prompt, "make lint")
}

func TestACheckThatBreaksOnTheBaseLaterIsLeftOut(t *testing.T) {
	w := newLintedWorld(t, "")
	key := w.File("Greet")
	w.advance(key, ticket.Spec)
	w.Push("main", "echo mypy >notes.txt")
	w.run(exit.OK, "shepherd", key)
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 1)
}
