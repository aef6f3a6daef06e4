package e2e

import (
	"fmt"
	"strings"
	"testing"

	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func TestAHoldIsStatedOnceAndEndsWhenLifted(t *testing.T) {
	t.Parallel()
	type act = func(w *world, key string)
	says := func(user, words string) act { return func(w *world, _ string) { w.GitHub.Say(1, user, words) } }
	edits := func(title, body string) act { return func(w *world, _ string) { w.GitHub.Edit(1, title, body) } }
	reviews := func(state, body string) act {
		return func(w *world, _ string) { w.GitHub.Review(1, "ada", state, body) }
	}
	for reason, c := range map[string]struct{ hold, lift act }{
		"is a draft": {
			func(w *world, _ string) { w.GitHub.SetDraft(1, true) }, func(w *world, _ string) { w.GitHub.SetDraft(1, false) },
		},
		"labelled do-not-merge/hold": {
			func(w *world, _ string) { w.GitHub.Label(1, "do-not-merge/hold") }, func(w *world, _ string) { w.GitHub.Label(1) },
		},
		"EXP-1 is labelled Do not merge": {
			func(w *world, key string) { w.Linear.AddLabel(key, "Do not merge") }, func(w *world, key string) { w.Linear.RemoveLabel(key, "Do not merge") },
		},
		"title":                    {edits("[WIP] EXP-1: First", ""), edits("EXP-1: First", "")},
		"description":              {edits("EXP-1: First", "**Do not merge** until Friday"), edits("EXP-1: First", "- [ ] WIP")},
		"ada put the pull request": {says("ada", "/hold for the release"), says("ada", "/hold cancel")},
		"says /unhold":             {reviews("APPROVED", "Good.\r\n/hold"), says("ada", "/unhold")},
		"requested by ada":         {reviews("CHANGES_REQUESTED", ""), reviews("APPROVED", "")},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newShortWorld(t)
			w.GitHub.SetPermission("ada", "write")
			key := w.reviewed("First")
			c.hold(w, key)
			w.GitHub.Say(1, "stranger", "/unhold")
			for range 4 {
				w.tick()
			}
			w.isIn(key, "Merge")
			equal(t, "alerts", len(w.alerts()), 1)
			contains(t, w.alerts()[0], reason)

			c.lift(w, key)
			w.GitHub.Say(1, "stranger", "/hold")
			w.tick()
			w.mergesAreSafe(1)
			equal(t, "agent runs", len(w.Runs(key, ""))-len(w.Runs(key, ticket.Screen)), 2)
		})
	}
}

func TestNoReplyMergesOrParksAHeldPullRequest(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("First")
	w.GitHub.SetDraft(1, true)
	w.Push("main", "echo other >EXP-1.txt") // a conflict, which can wait
	for range 4 {
		w.Linear.Say(key, linearsim.Operator, "merge")
		w.tick()
	}
	w.isIn(key, "Merge")
	equal(t, "story", w.story(key), "build:done code-review:done"+strings.Repeat(" merge:refused", 4))
}

func TestABuildLeavesAPersonsDraft(t *testing.T) {
	w := newShortWorld(t)
	w.GitHub.SetPermission("ada", "write")
	key := w.reviewed("First")
	w.GitHub.SetDraft(1, true)
	w.GitHub.AddThread(1, "ada", "EXP-1.txt", 1, "Rename it")
	w.tick()
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 2)
	equal(t, "a draft", w.GitHub.PR(1).Draft, true)
}

func TestAnObjectionThatQuotesBureauIsHeard(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"ada", githubsim.Viewer} {
		t.Run(user, func(t *testing.T) {
			w := newShortWorld(t)
			w.GitHub.SetPermission("ada", "write")
			key := w.reviewed("First")
			w.Script(key, ticket.Screen, "outcome=rework")
			const objection = "No: this breaks refunds."
			w.GitHub.Say(1, user, "> "+strings.ReplaceAll(w.GitHub.PR(1).Comments[0].Body, "\n", "\n> ")+"\n\n"+objection)
			w.tick()
			contains(t, w.Runs(key, ticket.Build)[1].Prompt, objection)
		})
	}
}

func TestAPendingReview(t *testing.T) {
	t.Parallel()
	t.Run("is not yet said", func(t *testing.T) {
		w := newShortWorld(t)
		key := w.reviewed("First")
		w.GitHub.AddPendingThread(1, githubsim.Viewer, "EXP-1.txt", 1, "Half a thought")
		w.tick()
		equal(t, "story", w.story(key), "build:done code-review:done merge:merged")
	})
	t.Run("makes a reply wait", func(t *testing.T) {
		w := newShortWorld(t)
		key := w.reviewed("First")
		w.GitHub.AddThread(1, githubsim.Viewer, "EXP-1.txt", 1, "Rename it")
		w.GitHub.Review(1, githubsim.Viewer, "PENDING", "")
		for range 4 {
			p := w.start("tick")
			p.code()
			contains(t, p.stdout.String()+p.stderr.String(), "pending review")
		}
		w.isIn(key, "Build")
		w.GitHub.Review(1, githubsim.Viewer, "COMMENTED", "")
		w.tick()
		w.isIn(key, "Merge")
		equal(t, "comments in the thread", len(w.GitHub.PR(1).Threads[0].Comments), 2)
		equal(t, "builds", len(w.Runs(key, ticket.Build)), 2)
	})
}

func TestARenamedHoldingLabelStillHolds(t *testing.T) {
	t.Parallel()
	for _, label := range []string{"needs-human", "blocked", "wip"} {
		for how, rename := range map[string]func(*world){
			"in Linear": func(w *world) { w.tick(); w.Linear.RenameLabel(label, "later") },
			"in Linear, with the home lost": func(w *world) {
				w.File("Earlier")
				w.tick()
				w.Sh(`rm -rf "$1"`, w.Home)
				w.Linear.RenameLabel(label, "later")
			},
			"unseen": func(w *world) { w.Linear.RenameLabel(label, "On hold") },
			"in the configuration": func(w *world) {
				w.Linear.DefineLabel(linearsim.Label{Name: "other"})
				w.Configure(fmt.Sprintf(`{"linear": {"labels": {%q: "other"}}}`, strings.ReplaceAll(label, "-", "_")))
			},
		} {
			t.Run(label+" "+how, func(t *testing.T) {
				w := newShortWorld(t)
				key := w.File("Held")
				w.Linear.AddLabel(key, label)
				rename(w)
				w.tick()
				equal(t, "agent runs", len(w.Runs(key, "")), 0)
				w.Linear.RemoveLabel(key, w.Linear.Issue(key).Labels[1])
				w.tick()
				w.isIn(key, "Done")
			})
		}
	}
}
