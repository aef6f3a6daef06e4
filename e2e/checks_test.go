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

func TestChecksPassBeforeCIStarts(t *testing.T) {
	w := newLintedWorld(t, "")
	key := w.File("Greet")
	const slip, mend = "usual; echo shellcheck >slip.txt; echo mypy >>slip.txt", "usual; rm slip.txt"
	w.Script(key, ticket.Build, slip, mend, slip, mend)
	w.Script(key, ticket.QA, "echo mypy >a_test.txt", "echo fine >a_test.txt", "true")
	w.Script(key, ticket.CodeReview, "outcome=rework; finding major a 1 Wrong", "true")
	w.Sh(`mkdir "$1/hooks"; printf '#!/bin/sh\nwhile read -r _ new ref; do case $ref in refs/heads/feat/*) git grep -c mypy $new -- "*.txt" >/dev/null && echo red || echo green;; esac; done >>../pushes\n' >"$1/hooks/post-receive"; chmod +x "$1"/hooks/*`, w.Remote)
	w.start("shepherd", key).code()
	w.isIn(key, "Done")

	builds := w.Runs(key, ticket.Build)
	contains(t, builds[0].Prompt, "- make lint\n- make typecheck\n")
	lacks(t, builds[0].Prompt, "make format")
	contains(t, builds[1].Prompt, "The checks fail", "slip.txt:shellcheck", "slip.txt:mypy")
	contains(t, builds[3].Prompt, "slip.txt:mypy")
	contains(t, w.Runs(key, ticket.QA)[1].Prompt, "a_test.txt:mypy")
	// The one red push is the first build's, before there is a pull request.
	equal(t, "red pushes", strings.Count(w.Sh("cat ../pushes"), "red"), 1)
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
