package github_test

import (
	"testing"
	"time"

	"bureau/pkg/standin/githubsim"
)

func (w *world) fingerprint() string { return must(w.Fingerprints(w.t.Context(), "", []int{1}))[1] }

func TestAFingerprintChangesWithEachFact(t *testing.T) {
	w := newWorld(t)
	pr, sim := w.open(), w.sim
	sim.HoldCI(true)
	checks := func(conclusions ...string) func() {
		return func() {
			sim.SetChecks(pr.Head, githubsim.Check{Name: "test", Conclusion: conclusions[0]}, githubsim.Check{Name: "lint", Conclusion: conclusions[1]})
		}
	}
	var thread, comment int64
	last := w.fingerprint()
	for _, step := range []struct {
		name   string
		change func()
	}{
		{"CI ends", func() { sim.HoldCI(false) }},
		{"CI runs again", checks("", "")},
		{"a job fails", checks("failure", "")},
		{"a status", func() { sim.SetResults(pr.Head, nil, nil, []githubsim.Status{{Context: "ci", State: "pending"}}) }},
		{"a status ends", func() { sim.SetResults(pr.Head, nil, nil, []githubsim.Status{{Context: "ci", State: "success"}}) }},
		{"a comment", func() { sim.Say(1, "ada", `"hasNextPage":true`); comment = sim.PR(1).Comments[0].ID }},
		{"an edit", func() { sim.EditComment(1, comment, "/hold") }},
		{"a review", func() { sim.Review(1, "ada", "APPROVED", "") }},
		{"a thread", func() { thread = sim.AddThread(1, "ada", "a.go", 1, "Why?") }},
		{"a reply", func() { sim.Reply(1, thread, "bob", "Because") }},
		{"an edit in a thread", func() { sim.EditComment(1, thread, "Why not?") }},
		{"a resolved thread", func() { sim.Resolve(1, thread) }},
		{"a label", func() { sim.Label(1, "wip") }},
		{"the title", func() { sim.Edit(1, "WIP", "") }},
		{"the description", func() { sim.Edit(1, "WIP", "Not yet") }},
		{"a draft and back", func() { sim.SetDraft(1, true); sim.SetDraft(1, false) }},
		{"its age", func() { sim.Age(1, time.Hour) }},
		{"the base", func() { w.push("trunk", "Meanwhile") }},
		{"merge methods", func() { sim.Protect(githubsim.Protection{Methods: []string{"merge"}}) }},
		{"a required check", func() { sim.Protect(githubsim.Protection{Methods: []string{"merge"}, Checks: []string{"ci"}}) }},
		{"a ruleset", func() { sim.Protect(githubsim.Protection{Ruleset: true}) }},
		{"a rule", func() { sim.Protect(githubsim.Protection{Ruleset: true, Queue: true}) }},
		{"a push", func() { w.push(pr.Branch, "More") }},
		{"a close", func() { sim.Close(1) }},
	} {
		step.change()
		next := w.fingerprint()
		if next == last || next == "" || next != w.fingerprint() {
			t.Fatalf("after %s: %q, then %q, then %q", step.name, last, next, w.fingerprint())
		}
		last = next
	}
}

func TestAPullRequestThatIsNotReadWholeHasNoFingerprint(t *testing.T) {
	w := newWorld(t)
	w.open()
	for range 101 {
		w.sim.Say(1, "ada", "More")
	}
	w.want("fingerprint", w.fingerprint(), "")
}
