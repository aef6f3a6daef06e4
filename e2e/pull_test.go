package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// newWorldWithFiles is a short world whose base has these files, given as names and contents.
func newWorldWithFiles(t *testing.T, files ...string) *world {
	opts := standin.Options{Files: map[string]string{"test.sh": "true\n"}}
	for i := 0; i < len(files); i += 2 {
		opts.Files[files[i]] = files[i+1]
	}
	w := newWorldWith(t, opts)
	w.Configure(`{"agents": {"spec": false, "spec_review": false, "qa": false, "ci_wait_seconds": 0}}`)
	return w
}

// proposes is the script with which a builder gives a title and a description.
func proposes(title, description string) string {
	return fmt.Sprintf(`more='"title":%q,"description":%q'`, title, description)
}

// lintPR makes CI object to a pull request for which fault says why.
func (w *world) lintPR(fault func(githubsim.PR) string) {
	w.GitHub.SetCI(func(sha string) (string, bool) {
		for _, pr := range w.GitHub.PRs() {
			if pr.Head == sha && fault(pr) != "" {
				return fault(pr), false
			}
		}
		return "ok", true
	})
}

func (w *world) ticksToDone(key string) {
	w.t.Helper()
	for try := 0; try < 4 && w.Linear.Issue(key).State != "Done"; try++ {
		w.start("tick").code()
	}
	w.isIn(key, "Done")
}

func (w *world) gitLog(format, revisions string) string {
	return w.Sh(`git -C "$1" log --format="$2" $3`, w.Remote, format, revisions)
}

func TestThePullRequestFillsTheTemplateAndBriefsWhoeverMerges(t *testing.T) {
	w := newWorldWithFiles(t, "docs/PULL_REQUEST_TEMPLATE.md", "## Reason\n\n<!-- say why -->\n\n## Checks\n\n- [ ] Tests\n")
	w.Configure(`{"agents": {"spec": true}}`)
	key := w.File("Sort the cart")
	const description = "## Reason\n\nDo not merge carts <!-- x -->for @ada, `a[0]`.\n\n## Checks\n\n- [x] Tests"
	w.Script(key, ticket.Build, "usual; echo >stray.txt; "+proposes("feat: sort the cart", description))
	w.ticksToDone(key)

	contains(t, w.Runs(key, ticket.Build)[0].Prompt, "<!-- say why -->", "Recent titles", "Start")
	pr := w.GitHub.PR(1)
	contains(t, pr.Body, "## Reason\n", "- [x] Tests", "[EXP-1](https://linear.app/", "/specs/1-sort-the-cart", "bureau approved", "plan:** `stray.txt`\n", "$0.03")
	lacks(t, pr.Body, "<!--", "```", "@ada")
	equal(t, "edits", pr.Edits, 1)
	equal(t, "readings of the agent's words as a person's", len(w.Runs(key, ticket.Screen)), 0)
	merged := w.gitLog("%B", "-1 main")
	contains(t, merged, "feat: sort the cart (#1)\n\n## Reason", "- [x] Tests")
	lacks(t, merged, "@ada", "Cost", "bureau-seal")
}

func TestReworkKeepsTheDescriptionOfTheWholeChange(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ rework, title, description string }{
		"with only a summary": {"true", "fix: sort the cart", "The cart is sorted by name."},
		"with new words":      {proposes("feat: sort by price", "By price."), "feat: sort by price", "By price."},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorldWithFiles(t)
			key := w.File("fix: sort the cart")
			w.Script(key, ticket.Build, "usual; summary='The cart is sorted by name.'", "usual; summary='Fixed a typo.'; "+c.rework)
			w.Script(key, ticket.CodeReview, "outcome=rework; finding major a 1 typo", "usual")
			w.ticksToDone(key)
			equal(t, "the squash", w.gitLog("%B", "-1 main"), c.title+" (#1)\n\n"+c.description)
		})
	}
}

func TestAPersonsTitleAndDescriptionWin(t *testing.T) {
	w := newWorldWithFiles(t)
	key := w.File("Sort the cart")
	w.Script(key, ticket.Build, "usual; "+proposes("feat: first", "First words."), "usual; pause here; "+proposes("feat: second", "Second words."))
	w.Script(key, ticket.CodeReview, "outcome=rework; finding major a 1 typo", "usual")
	w.advance(key, ticket.Build, ticket.CodeReview)
	w.during(func(*process) {
		w.GitHub.Edit(1, "fix: mine", strings.Replace(w.GitHub.PR(1).Body, "First", "My", 1))
	}, "run", "build").exits(exit.OK)
	w.ticksToDone(key)
	contains(t, w.GitHub.PR(1).Body, "bureau approved")
	equal(t, "the squash", w.gitLog("%B", "-1 main"), "fix: mine (#1)\n\nMy words.")
}

func TestAFailedEditIsRepeatedUnlessAPersonHasEditedSince(t *testing.T) {
	t.Parallel()
	for _, addition := range []string{"", "Checked on staging.\n\n"} {
		t.Run(addition, func(t *testing.T) {
			w := newShortWorld(t)
			w.Configure(`{"agents": {"merge": false}}`)
			var edits atomic.Int32
			w.Intercept(func(req standin.Request, serve func()) bool {
				isEdit := req.Service == standin.GitHub && strings.HasPrefix(req.Name, "PATCH")
				if !isEdit || edits.Add(1) > 2 {
					serve()
					return true
				}
				if pr := w.GitHub.PR(1); !strings.HasPrefix(pr.Body, addition) {
					w.GitHub.Edit(1, pr.Title, addition+pr.Body)
				}
				return false
			})
			key := w.File("Flaky")
			w.tick()
			w.isIn(key, "Merge")
			equal(t, "edits after the two that failed", edits.Load() > 2, true)
			contains(t, w.GitHub.PR(1).Body, addition+"The build stage went well.")
			lacks(t, strings.Join(w.alerts(), "\n"), "503")
		})
	}
}

func TestAPullRequestThatAPersonOpenedKeepsItsTitle(t *testing.T) {
	w := newWorldWithFiles(t)
	w.Configure(`{"agents": {"spec": true}}`)
	key := w.File("Totals are a cent off")
	w.advance(key, ticket.Spec)
	_, err := w.GitHub.OpenPR(githubsim.PR{Branch: w.history(key).Branch, Title: "fix: round the total"})
	equal(t, "opening it", err, nil)
	w.Script(key, ticket.Build, "usual; "+proposes("feat: other", "Other words."))
	w.ticksToDone(key)
	equal(t, "subject", w.gitLog("%s", "-1 main"), "fix: round the total (#1)")
}

func TestANewTitleMendsItsCheck(t *testing.T) {
	w := newWorldWithFiles(t)
	w.lintPR(func(pr githubsim.PR) string {
		if strings.HasPrefix(pr.Title, "fix: ") {
			return ""
		}
		return "No release type found in pull request title"
	})
	key := w.File("Totals are a cent off")
	w.Script(key, ticket.Build, "usual", proposes("fix: round the total", ""))
	w.ticksToDone(key)
	equal(t, "CI runs", w.GitHub.CIRuns(), 2)
	heads := w.GitHub.PR(1).Heads
	equal(t, "the first head, which no push replaces", w.gitLog("%P", "-1 "+heads[1]), heads[0])
}

func TestAPersonsTitleThatFailsACheckIsLeftToThem(t *testing.T) {
	w := newWorldWithFiles(t)
	key := w.File("fix: round the total")
	w.Script(key, ticket.Build, "usual", proposes("fix: round it", ""))
	w.advance(key, ticket.Build, ticket.CodeReview)
	pr := w.GitHub.PR(1)
	w.GitHub.Edit(1, "Rounding", pr.Body)
	w.GitHub.SetChecks(pr.Head, githubsim.Check{Name: "PR title", App: "lint", Conclusion: "failure"})
	w.start("tick").code()
	w.isIn(key, "Build, parked")
	equal(t, "title", w.GitHub.PR(1).Title, "Rounding")
	contains(t, w.history(key).Latest().Body, "a title that a person wrote", "fix: round it")
}

func TestANewDescriptionMendsItsCheck(t *testing.T) {
	w := newWorldWithFiles(t)
	w.lintPR(func(pr githubsim.PR) string {
		if strings.Contains(pr.Body, "Risk: low") {
			return ""
		}
		return "The PR description must state the risk"
	})
	key := w.File("fix: round the total")
	w.Script(key, ticket.Build, "usual; "+proposes("", "Rounds <total> for @ada."), proposes("", "Risk: low"))
	w.ticksToDone(key)
	contains(t, w.Runs(key, ticket.Build)[1].Prompt, "Rounds <total> for @ada.")
	equal(t, "the squash", w.gitLog("%B", "-1 main"), "fix: round the total (#1)\n\nRisk: low")
}

func TestAStepMendsItsTitleAtAFlightsGate(t *testing.T) {
	w := newWorld(t).asApp().buildOnly().flying("", "## change\n> gate: ci\nDo it.\n")
	w.lintPR(func(pr githubsim.PR) string {
		if strings.HasPrefix(pr.Title, "fix: ") {
			return ""
		}
		return "No release type found in pull request title"
	})
	w.Script("", ticket.Build, "usual; "+proposes("Greet", "It greets."), proposes("fix: greet", ""))
	key, _, _ := w.delegated("Add a greeting")
	w.tick()
	equal(t, "steps", w.flown(key), "change:done change@ci:rework change:done change@ci:done")
	equal(t, "title", w.GitHub.PR(1).Title, "fix: greet")
	contains(t, w.GitHub.PR(1).Body, "It greets.")
}

func TestTheProofOutlivesTheSpecsFoldedCommit(t *testing.T) {
	w, key := newCalculator(t)
	w.Script(key, ticket.Spec, "usual; "+listsTest)
	w.Script(key, ticket.Build, multiplies+expectsSix, `more='"commit_message":"fix: multiply"'`)
	w.advance(key, ticket.Spec, ticket.Build, ticket.QA, ticket.CodeReview)
	w.GitHub.SetChecks(w.GitHub.PR(1).Head, githubsim.Check{Name: "DCO", App: "dco", Conclusion: "action_required"})
	w.start("run", "merge", key).code()
	w.advance(key, ticket.Build)
	equal(t, "losing the home", os.RemoveAll(w.Home), nil)
	w.Push(w.history(key).Branch, "echo ': more' >>calc.sh")
	w.ticksToDone(key)
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 2)
}

func TestANewMessageMendsOnlyBureausCommits(t *testing.T) {
	w := newWorldWithFiles(t)
	key := w.File("Totals are a cent off")
	theirs := w.Push("theirs", "echo >theirs.txt")
	w.Linear.Say(key, linearsim.Operator, "<!-- bureau-branch: theirs -->")
	w.Script(key, ticket.Build, "usual; git add -A; git commit -qm wip; echo >more.txt",
		`more='"commit_message":"Round it"'`, `more='"commit_message":"fix: round the total"'`)
	w.Linear.Move(key, "Build")
	w.advance(key, ticket.Build, ticket.CodeReview)
	w.GitHub.SetChecks(w.GitHub.PR(1).Head, githubsim.Check{Name: "DCO", App: "dco", Conclusion: "action_required"})
	w.start("run", "merge", key).code()
	w.advance(key, ticket.Build, ticket.CodeReview)
	// The second fold stops where the first did. This check's name says nothing of what it judges.
	w.GitHub.SetChecks(w.GitHub.PR(1).Head, githubsim.Check{Name: "House rules", App: "rules", Conclusion: "action_required"})
	w.ticksToDone(key)
	equal(t, "alerts", len(w.alerts()), 0)
	equal(t, "the branch", w.gitLog("%s %P", theirs+".."+w.GitHub.PR(1).Head), "fix: round the total "+theirs)
}

func TestANewTitleMendsCommitsThatACheckObjectsTo(t *testing.T) {
	w := newWorldWithFiles(t)
	w.Configure(`{"agents": {"spec": true}}`)
	w.lintPR(func(pr githubsim.PR) string {
		if strings.Contains(w.gitLog("%s", "main.."+pr.Head), "EXP-1: ") {
			return "type may not be empty"
		}
		return ""
	})
	key := w.File("Totals are a cent off")
	w.Script(key, ticket.Build, "usual", proposes("fix: round the total", ""))
	w.ticksToDone(key)
	equal(t, "the branch", w.gitLog("%s", w.GitHub.PR(1).Head), "fix: round the total\nStart")
}

func TestEveryCommitFollowsTheRules(t *testing.T) {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("ssh-keygen is not installed")
	}
	w := newWorldWithFiles(t, ".commitlintrc.json", "{}")
	w.Configure(`{"agents": {"spec": true}}`)
	w.Sh(`ssh-keygen -q -t ed25519 -N '' -f "$2/key"; cd "$1"; git config gpg.format ssh; git config user.signingKey "$2/key"
		git config commit.gpgSign true; git config format.signOff true`, w.Checkout, w.Dir)
	key := w.File("Sort the cart")
	w.Script(key, ticket.Build, "usual; git add -A; git -c commit.gpgSign=false commit -qm 'Sorted it'")
	w.advance(key, ticket.Spec)
	w.Push("main", "echo >before-build.txt")
	w.advance(key, ticket.Build, ticket.CodeReview)
	base := w.Push("main", "echo >before-merge.txt")
	w.ticksToDone(key)

	commits := strings.Fields(w.gitLog("%H", base+".."+w.GitHub.PR(1).Head))
	equal(t, "the spec, the build and two merges", len(commits), 4)
	for _, commit := range commits {
		contains(t, w.Sh(`git -C "$1" cat-file commit "$2"`, w.Remote, commit), "gpgsig", "\n\nchore: ", "\n\nSigned-off-by: ")
	}
	contains(t, w.gitLog("%B", "-1 main"), "\n\nSigned-off-by: ")
}

func TestAPushIsRewordedForARuleset(t *testing.T) {
	w := newWorldWithFiles(t)
	const hook = `#!/bin/sh
while read old new ref; do case $ref in refs/heads/*)
	git log --format=%s $new --not --all | grep -qv '^\[EXP-' && echo '- Commit message must match a given regex pattern: ^\[EXP-\d+\] ' && exit 1
esac; done; exit 0`
	equal(t, "the hooks", os.MkdirAll(filepath.Join(w.Remote, "hooks"), 0o700), nil)
	equal(t, "the hook", os.WriteFile(filepath.Join(w.Remote, "hooks", "pre-receive"), []byte(hook), 0o700), nil)
	key := w.File("Sort the cart")
	w.ticksToDone(key)
	equal(t, "subject", w.gitLog("%s", "-1 "+w.GitHub.PR(1).Head), "[EXP-1] Sort the cart")
}

func TestEachThreadGetsItsOwnAnswer(t *testing.T) {
	w := newWorldWithFiles(t)
	key := w.File("Sort the cart")
	w.advance(key, ticket.Build, ticket.CodeReview)
	w.GitHub.SetPermission("ada", "write")
	answered := w.GitHub.AddThread(1, "ada", "a.go", 1, "Rename it.")
	w.GitHub.AddThread(1, "ada", "b.go", 2, "And test it.")
	w.Script(key, ticket.Build, fmt.Sprintf(`usual; more='"replies":[{"thread":%d,"text":"Renamed to total."}]'`, answered))
	w.tick()
	contains(t, w.Runs(key, ticket.Build)[1].Prompt, fmt.Sprint("thread ", answered))
	threads := w.GitHub.PR(1).Threads
	contains(t, threads[0].Comments[1].Body, "Renamed to total.")
	contains(t, threads[1].Comments[1].Body, "no answer of its own")
}

func TestAReviewIsAskedForOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ owners, want string }{
		"of the code owners":         {"* @gone @ada\n/docs/ @grace", "ada"},
		"else of the ticket's owner": {"* @gone @operator", "grace"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorldWithFiles(t, ".github/CODEOWNERS", c.owners)
			w.GitHub.Protect(githubsim.Protection{Reviews: 1})
			w.GitHub.SetPermission("ada", "write")
			w.GitHub.SetPermission("grace", "write")
			key := w.Linear.AddIssue(linearsim.Issue{Title: "Sort", Labels: []string{"lane-2"}, Assignee: ticket.Person{ID: "g", Name: "Grace", Email: "grace@example.com"}})
			w.tick()
			w.Push(w.history(key).Branch, "echo >more.txt")
			w.tick()
			w.isIn(key, "Merge")
			equal(t, "asked", strings.Join(w.GitHub.PR(1).Requested, " "), c.want)
		})
	}
}

func TestALoneOperatorGetsNoWarningAboutReviewers(t *testing.T) {
	w := newWorldWithFiles(t)
	w.GitHub.Protect(githubsim.Protection{Reviews: 1})
	key := w.File("Sort")
	w.advance(key, ticket.Build, ticket.CodeReview)
	p := w.run(exit.OK, "run", "merge", key)
	contains(t, w.story(key), "merge:awaiting")
	lacks(t, p.stderr.String()+p.stdout.String(), "nobody was asked")
}
