package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// These follow work, findings and money through parks, kills and second attempts.

// spent expects the records and the journal to agree on a ticket's spend.
func (w *world) spent(key, want string) {
	w.t.Helper()
	var logged float64
	for line := range strings.Lines(w.Sh("cat logs/events.jsonl")) {
		var e struct {
			USD float64 `json:"cost_usd"`
		}
		equal(w.t, "a line of the journal", json.Unmarshal([]byte(line), &e), nil)
		logged += e.USD
	}
	equal(w.t, "spend in records and journal", fmt.Sprintf("%.2f %.2f", w.history(key).Records.USD(), logged), want+" "+want)
}

func TestSpendIsCountedOnce(t *testing.T) {
	t.Parallel()
	const forbid = `mkdir "$1/hooks"; printf '#!/bin/sh\n! grep -q refs/heads/' >"$1/hooks/pre-receive"; chmod +x "$1/hooks/pre-receive"`
	for name, spoil := range map[string]func(*world){
		"a forbidden push":   func(w *world) { w.Sh(forbid, w.Remote) },
		"a conflicting push": func(w *world) { w.Push("feat/1-dear", "echo theirs >EXP-1.txt") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			key := w.File("Dear")
			w.Script(key, ticket.Build, "usual; usd=3; pause here", "usual; usd=0")
			w.during(func(*process) { spoil(w) }, "shepherd", key).exits(exit.NeedsHuman)
			w.spent(key, "3.02")
			w.Sh(`rm -rf "$1/hooks"`, w.Remote)
			w.Linear.RemoveLabel(key, "needs-human")
			w.tick()
			w.isIn(key, "Done")
			w.spent(key, "3.04")
		})
	}
}

func TestAKilledRunOfAMovedTicketKeepsItsSpendAndBranch(t *testing.T) {
	w := newWorld(t)
	key := w.File("Moved")
	w.Script(key, ticket.Spec, `usual; echo '{"type":"assistant","message":{"id":"m","content":[],"usage":{"input_tokens":500000}}}'
		echo '{"type":"system","subtype":"init","session_id":"s"}'; pause here`)
	p := w.start("run", "spec")
	w.eventually("the memo has the spend", func() bool { return strings.Contains(w.Sh(`cat "$1"/repos/*/memos/*.json || :`, w.Home), `"spent":2`) })
	w.Linear.AddLabel(key, "wip")
	_ = p.Process.Kill()
	p.code()
	w.tick()
	equal(t, "story", w.story(key), "spec:interrupted")
	equal(t, "branch", w.history(key).Branch, "feat/1-moved")
	w.spent(key, "2.00")
}

func TestStaleWorkStaysOffABranchThatMovedOn(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	key := w.File("Laptop")
	w.Script(key, ticket.Build, "echo stale >stale.txt; usd=3; pause here", "usual")
	w.during(func(*process) {
		w.expireClaims()
		for range 3 { // the crash, the way back to Build, and the build
			other := w.Command(binary, "run", map[string]string{"Triage": "spec", "Build": "build", "Spec": "spec"}[w.Linear.Issue(key).State], key)
			other.Env = append(other.Env, "BUREAU_HOME="+filepath.Join(w.Dir, "other-machine"))
			w.launch(other).code()
		}
		w.isIn(key, "Build Review")
	}, "shepherd", key).code()
	w.tick()
	w.isIn(key, "Done")
	equal(t, "stale work on the base", w.Show("main", "stale.txt"), "")
	contains(t, w.refs(), "feat/1-laptop-saved-")
	w.spent(key, "3.02")
}

func TestSomeoneElsesBranchIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.Sh(`git push -q "$1" HEAD:refs/heads/feat/1-taken`, w.Remote)
	w.Push("feat/1-taken", "echo theirs >theirs.txt")
	key := w.File("Taken")
	w.run(exit.OK, "shepherd", key)
	equal(t, "their work on the base", w.Show("main", "theirs.txt"), "")
	equal(t, "our work on their branch", w.Show("feat/1-taken", "EXP-1.txt"), "")
}

func TestAChangeAmongTheSpecsIsAChange(t *testing.T) {
	w := newWorld(t)
	key := w.File("Add a test")
	w.Script(key, ticket.Build, "tick; echo '<!-- checked -->' >specs/cart_spec.html")
	w.run(exit.OK, "shepherd", key)
	for _, stage := range []ticket.Stage{ticket.QA, ticket.CodeReview} {
		contains(t, w.Runs(key, stage)[0].Prompt, "+<!-- checked -->")
		lacks(t, w.Runs(key, stage)[0].Prompt, "T001")
	}
}

func TestAStrayFileCostsATurnAndNoCrash(t *testing.T) {
	w := newWorld(t)
	key := w.File("Stray")
	w.Script(key, ticket.Spec, "usual; echo x >notes.txt", ":")
	w.Script(key, ticket.QA, "mkdir tests; echo x >tests/new; echo x >coverage.out", ":")
	w.run(exit.OK, "shepherd", key)
	equal(t, "story", w.story(key), happyStory)
	again := w.Runs(key, ticket.QA)[1]
	contains(t, strings.Join(again.Args, " ")+again.Prompt, "--resume", "coverage.out")
	equal(t, "files", w.Show("main", "tests/new")+w.Show("main", "notes.txt")+w.Show("main", "coverage.out"), "x")
}

func TestAParksFindingsFollowTheTicket(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	key := w.File("Parked")
	w.Script(key, ticket.CodeReview, `outcome=needs_human; finding major a.go 1 "drops the table"`, "")
	w.run(exit.NeedsHuman, "shepherd", key)
	w.Linear.Move(key, "Build")
	w.Linear.RemoveLabel(key, "needs-human")
	w.run(exit.OK, "shepherd", key)
	contains(t, w.Runs(key, ticket.Build)[1].Prompt, "drops the table", "A person moved")
	lacks(t, w.Runs(key, ticket.Build)[0].Prompt, "A person moved")
}

func TestAPersonIsAskedForATaskExactlyOnce(t *testing.T) {
	w := newWorld(t)
	key := w.File("Rotate")
	w.Script(key, ticket.Spec, `usual; echo '- [ ] T002 [Human] Rotate the key' >>"$spec/tasks.md"`)
	w.Script(key, ticket.Build, `outcome=needs_human; summary="Which colour?"`, "usual")
	w.Script(key, ticket.CodeReview, "outcome=rework", "")
	for _, question := range []string{"Which colour?", "Rotate the key"} {
		contains(t, w.run(exit.NeedsHuman, "shepherd", key).stderr.String(), question)
		w.Linear.RemoveLabel(key, "needs-human")
	}
	w.run(exit.OK, "shepherd", key)
}

func TestARedBaseCallsTheBuilderOnceForEachWord(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	w.diagnose("--run")
	w.Push("main", "touch broken")
	key := w.File("Mend the base")
	w.Script(key, ticket.Build, "usual", "usual", "rm broken")
	w.tick()
	w.Linear.Say(key, linearsim.Operator, ticket.Record{Outcome: ticket.Noted, Title: "A follow-up", Summary: "Look again."}.Render())
	w.tick()
	w.tick()
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 2)
	w.Linear.Say(key, linearsim.Member, "This ticket is the fix.")
	w.tick()
	w.isIn(key, "Done")
	contains(t, w.Runs(key, ticket.Build)[2].Prompt, "it is broken")
}

func TestABuilderMendsTheSetupThatItBroke(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"repo": {"setup_cmd": "! cat manifest"}}`)
	key := w.File("Depend")
	w.Script(key, ticket.Build, "usual; echo 'lock file is stale' >manifest", "usual", "rm manifest")
	w.run(exit.OK, "shepherd", key)
	contains(t, w.story(key), "build:partial build:partial build:done qa:done")
	contains(t, w.Runs(key, ticket.Build)[1].Prompt, "lock file is stale")
}

func TestABadBranchMarkerParks(t *testing.T) {
	t.Parallel()
	for _, branch := range []string{"main", "a..b"} {
		t.Run(branch, func(t *testing.T) {
			w := newWorld(t)
			key, before := w.File("Marked"), w.refs()
			w.Linear.Say(key, linearsim.Operator, "<!-- bureau-branch: "+branch+" -->")
			for range 4 {
				w.tick()
			}
			w.isIn(key, "Triage, parked")
			contains(t, w.history(key).Latest().Summary, "correct the ticket's branch marker")
			equal(t, "remote", w.refs(), before)
		})
	}
}
