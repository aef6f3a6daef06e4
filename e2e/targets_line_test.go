package e2e

import (
	"testing"

	"bureau/pkg/standin/githubsim"
)

func conflictingPullRequests(b *testing.B) {
	runs, alerts, parked := newWorld(b).mergeConflictingByHand(8, 4)
	row(b, "Eight conflicting pull requests, merge off, four merged by hand", "",
		count(runs, 8, "more agent runs"), count(alerts, 8, "alerts"), count(parked, 0, "parked"))
}

func approvedAtOnce(b *testing.B) {
	w := newShortWorld(b)
	w.approveAtOnce(10)
	row(b, "Ten pull requests approved by a person at once", "",
		count(10-len(w.GitHub.Merges()), 0, "not merged"), count(w.GitHub.CIRuns(), 19, "CI runs"))
}

func queuedAtOnce(b *testing.B) {
	w := newShortWorld(b)
	w.GitHub.Protect(githubsim.Protection{Queue: true, Ruleset: true})
	for range 10 {
		w.reviewed("Change")
	}
	w.Push("main", "echo x >other")
	w.tick()
	row(b, "Ten approved pull requests, with a merge queue, one tick", "",
		count(10-len(w.GitHub.Queue()), 0, "not queued"), count(w.GitHub.CIRuns()-10, 0, "updates"))
}
