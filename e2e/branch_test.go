package e2e

import (
	"strconv"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func (w *world) branches() string {
	return w.Sh(`git -C "$1" for-each-ref --format='%(refname:short)' refs/heads/feat | xargs`, w.Remote)
}

// shipsFrom expects that one tick merges the ticket's only pull request, from the branch that its marker names.
func (w *world) shipsFrom(key, branch string) {
	w.t.Helper()
	w.tick()
	w.isIn(key, "Done")
	equal(w.t, "the marker", w.history(key).Branch, branch)
	equal(w.t, "pull requests", len(w.GitHub.PRs()), 1)
	equal(w.t, "the pull request's branch", w.GitHub.PR(1).Branch, branch)
}

func TestAKilledSpecKeepsItsFilesAndItsBranch(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, meanwhile func(w *world)
		branch            string
	}{
		"the name is taken": {func(w *world) { w.Push("feat/1-killed", "echo theirs >theirs.txt") }, func(*world) {}, "1-killed-v2"},
		"the title changes": {func(*world) {}, func(w *world) { w.Linear.EditTitle("EXP-1", "Renamed") }, "1-killed"},
		"the title changes, and the memo is lost": {func(*world) {}, func(w *world) {
			w.Linear.EditTitle("EXP-1", "Renamed")
			w.Sh(`rm -r "$1"/repos/*/memos`, w.Home)
		}, "1-killed"},
		"the specs move": {func(*world) {}, func(w *world) { w.Configure(`{"repo": {"specs_dir": "plans"}}`) }, "1-killed"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.before(w)
			key := w.File("Killed")
			w.Script(key, ticket.Spec, "usual; pause here")
			w.during(func(p *process) { _ = p.Process.Signal(syscall.SIGKILL) }, "run", "spec", key).exits(-1)
			c.meanwhile(w)
			w.Script(key, ticket.Spec, "outcome=needs_human") // so the files can only be the killed run's
			w.run(exit.NeedsHuman, "run", "spec", key)
			equal(t, "story", w.story(key), "spec:crashed spec:parked")
			equal(t, "the marker", w.history(key).Branch, "feat/"+c.branch)
			contains(t, w.Sh(`git -C "$1" ls-tree -r --name-only "$2"`, w.Remote, "feat/"+c.branch), "specs/"+c.branch+"/spec.md")
		})
	}
}

func TestAFailedPushOpensNoPRFromAnotherBranch(t *testing.T) {
	w := newShortWorld(t)
	w.Push("feat/1-shared", "echo theirs >theirs.txt")
	key := w.File("Shared")
	w.Script(key, ticket.Build, "usual; pause here")
	w.during(func(*process) { w.Sh(`mv "$1" "$1.away"`, w.Remote) }, "run", "build").exits(exit.GitHubFailed)
	w.Sh(`mv "$1.away" "$1"`, w.Remote)
	w.shipsFrom(key, "feat/1-shared-v2")
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 1)
}

func TestANewTitleInMidBuildChangesNoBranch(t *testing.T) {
	w := newShortWorld(t)
	key := w.File("First name")
	w.Script(key, ticket.Build, "usual; pause here")
	w.during(func(*process) { w.Linear.EditTitle(key, "Second name") }, "run", "build").exits(exit.OK)
	w.shipsFrom(key, "feat/1-first-name")
	contains(t, w.GitHub.PR(1).Title, "Second name")
}

func TestTheClaimAloneKeepsTheBranch(t *testing.T) {
	w := newShortWorld(t)
	w.Env = append(w.Env, "BUREAU_CLAIM_SECONDS=4")
	key := w.File("First name")
	started := make(chan *process, 1)
	w.once("/pulls", true, func() { _ = (<-started).Process.Signal(syscall.SIGKILL) })
	p := w.start("run", "build")
	started <- p
	p.exits(-1)
	w.Linear.EditTitle(key, "Second name")
	w.Sh(`rm -r "$1"`, w.Home)
	w.eventually("the claim's end", func() bool { return w.start("run", "build", key).code() == exit.OK })
	w.shipsFrom(key, "feat/1-first-name")
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 1)
}

func TestARefusedPullRequestLeavesItsBranchMarked(t *testing.T) {
	w := newShortWorld(t)
	key := w.File("Refused")
	w.once("/pulls", false, func() { w.Sh(`git -C "$1" branch -m feat/1-refused hidden`, w.Remote) })
	w.run(exit.NeedsHuman, "run", "build")
	w.Sh(`git -C "$1" branch -m hidden feat/1-refused`, w.Remote)
	w.Linear.RemoveLabel(key, "needs-human")
	w.advance(key, ticket.Build)
	equal(t, "branches", w.branches(), "feat/1-refused")
	w.shipsFrom(key, "feat/1-refused")
}

func TestAPersonsMarkerWinsOverARun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ markedBefore, pushFails bool }{
		"on a new ticket": {}, "on a marked one": {markedBefore: true}, "after a failed push": {pushFails: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			key := w.File("Shared")
			mark := func(branch string) {
				w.Linear.Say(key, linearsim.Operator, "<!-- bureau-branch: "+branch+" -->")
			}
			w.Push("mine", "echo theirs >theirs.txt")
			if c.markedBefore {
				w.Push("first", "echo first >first.txt")
				mark("first")
			}
			w.Script(key, ticket.Build, "echo precious >work.txt; pause here", "usual")
			w.during(func(*process) {
				if c.pushFails {
					w.Sh(`mv "$1" "$1.away"`, w.Remote)
				} else {
					mark("mine")
				}
			}, "run", "build").code()
			if c.pushFails {
				w.Sh(`mv "$1.away" "$1"`, w.Remote)
				mark("mine")
			}
			w.tick()
			w.isIn(key, "Done")
			equal(t, "pull requests", len(w.GitHub.PRs()), 1)
			equal(t, "what merged", w.Show("main", "theirs.txt")+w.Show("main", "work.txt"), "theirs")
			contains(t, w.Sh(`git -C "$1" log --all --name-only`, w.Remote), "work.txt")
			equal(t, "cents", int(w.history(key).Records.USD()*100+0.5), 3)
		})
	}
}

func TestAClaimCannotNameAnotherBranch(t *testing.T) {
	t.Parallel()
	for _, marker := range []string{"", "<!-- bureau-branch: first -->"} {
		t.Run(marker, func(t *testing.T) {
			w := newShortWorld(t)
			release := w.Push("release", "echo theirs >theirs.txt")
			w.Push("first", "echo first >first.txt")
			key := w.File("Shared")
			w.Linear.Say(key, linearsim.Operator, marker+"\nGo on.")
			record := ticket.Record{Stage: ticket.Build, Outcome: ticket.Interrupted, Repo: standin.Repo, Branch: "release", Title: "Interrupted"}
			note := `{"id":"X","stage":"build","record":` + strconv.Quote(record.Render()) + `}`
			claim := `{"version":1,"owner":"other (pid 1)","lease":"A","nonce":"B","expires":"2020-01-01T00:00:00Z","note":` + strconv.Quote(note) + `}`
			w.Sh(`cd "$1"; git update-ref "refs/bureau/claims/$3" "$(git commit-tree -m "$2" "$(git mktree </dev/null)")"`, w.Remote, claim, w.Linear.Issue(key).ID)
			w.tick()
			w.isIn(key, "Done")
			equal(t, "the other branch", w.Sh(`git -C "$1" rev-parse release`, w.Remote), release)
			equal(t, "its file on main", w.Show("main", "theirs.txt"), "")
		})
	}
}
