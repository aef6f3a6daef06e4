package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// passCI ends the CI of every open pull request.
func (w *world) passCI() {
	for _, pr := range w.GitHub.PRs() {
		if pr.State == "OPEN" {
			w.GitHub.SetChecks(pr.Head, githubsim.Check{Name: "test", Conclusion: "success"})
		}
	}
}

func (w *world) loseHome() { w.Sh(`rm -r "$1"`, w.Home) }

// outpaceCI has main move once during each of several runs of CI.
func (w *world) outpaceCI(rounds int) {
	w.GitHub.HoldCI(true)
	for range rounds {
		w.Push("main", "echo more >>people.txt")
		w.passCI()
		w.tick()
	}
}

func TestABusyBaseCostsThreeUpdatesEachAndOneAlert(t *testing.T) {
	w := newShortWorld(t)
	first, second := w.reviewed("First"), w.reviewed("Second")
	w.outpaceCI(2)
	w.loseHome()
	w.outpaceCI(7)
	equal(t, "heads of the first", len(w.GitHub.PR(1).Heads), 4)
	equal(t, "heads of the second", len(w.GitHub.PR(2).Heads), 4)
	equal(t, "alerts", len(w.alerts()), 1)
	contains(t, w.alerts()[0], "merge queue")

	for range 4 { // the base is quiet
		w.passCI()
		w.tick()
	}
	w.isIn(first, "Done")
	w.isIn(second, "Done")
	w.mergesAreSafe(2)
}

func TestAReplyGrantsMoreUpdatesOnABusyBase(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("Wanted")
	w.outpaceCI(4)
	w.Linear.Say(key, linearsim.Operator, "merge")
	w.outpaceCI(5)
	equal(t, "heads", len(w.GitHub.PR(1).Heads), 7)
	equal(t, "story", w.story(key), "build:done code-review:done merge:awaiting merge:awaiting")
}

func TestAFlakeOnTheBaseIsRunAgain(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("First")
	tip := w.Sh(`git -C "$1" rev-parse main`, w.Remote)
	var runs atomic.Int32
	w.GitHub.SetCI(func(sha string) (string, bool) { return "flake", sha != tip || runs.Add(1) > 1 })
	w.run(exit.Waiting, "run", "merge")
	w.passCI()
	w.GitHub.HoldCI(true)
	w.tick()
	w.mergesAreSafe(0) // not while the second run goes
	w.GitHub.HoldCI(false)
	w.tick()
	w.isIn(key, "Done")
	equal(t, "alerts", len(w.alerts()), 0)
}

func TestARedBaseIsRunAgainOnlyOnce(t *testing.T) {
	w := newShortWorld(t)
	w.reviewed("First")
	tip := w.Sh(`git -C "$1" rev-parse main`, w.Remote)
	var runs atomic.Int32
	w.GitHub.SetCI(func(sha string) (string, bool) { return "broken", sha != tip || runs.Add(1) == 0 })
	w.run(exit.Waiting, "run", "merge")
	w.loseHome()
	w.tick()
	w.tick()
	equal(t, "runs of the base's CI", runs.Load(), 2)
	equal(t, "alerts", len(w.alerts()), 1)
	w.mergesAreSafe(0)
}

// fileConflicting leaves n approved pull requests to a person, each with a new last line in one file.
func (w *world) fileConflicting(n int) (keys []string) {
	w.Configure(`{"agents": {"merge": false, "spec": false, "spec_review": false}}`)
	w.Push("main", "echo start >list.txt")
	w.Script("", ticket.Build, `if grep -q '^<<<<<<<' list.txt; then grep -Ev '^(<<<<<<<|=======|>>>>>>>)' list.txt >next; mv next list.txt
		else echo $BUREAU_TICKET >>list.txt; fi`)
	for i := range n {
		keys = append(keys, w.File(fmt.Sprint("Change ", i)))
	}
	w.tick()
	return keys
}

// mergeConflictingByHand gives what the merges cost.
func (w *world) mergeConflictingByHand(filed, merged int) (runs, alerts, parked int) {
	keys := w.fileConflicting(filed)
	runs, alerts = len(w.Runs("", "")), len(w.alerts())
	for _, key := range keys[:merged] {
		if err := w.GitHub.MergeByHand(w.history(key).PR); err != nil {
			w.t.Fatal(err)
		}
		w.tick()
	}
	for _, key := range keys {
		if slices.Contains(w.Linear.Issue(key).Labels, string(ticket.NeedsHuman)) {
			parked++
		}
	}
	return len(w.Runs("", "")) - runs, len(w.alerts()) - alerts, parked
}

func TestEachMergeByHandCostsOneMend(t *testing.T) {
	runs, alerts, parked := newWorld(t).mergeConflictingByHand(4, 2)
	equal(t, "runs, alerts and parks", [3]int{runs, alerts, parked}, [3]int{4, 2, 0})
}

func TestAConflictIsMendedOutOfTurnOnRequestOrAfterADay(t *testing.T) {
	w := newWorld(t)
	keys := w.fileConflicting(3)
	builds := func(key string) int { return len(w.Runs(key, ticket.Build)) }
	w.Push("main", "echo theirs >>list.txt")
	contains(t, w.tick().stdout.String(), "mended after "+keys[0])
	w.Linear.Age(keys[0], 25*time.Hour)
	w.tick()
	equal(t, "builds", [3]int{builds(keys[0]), builds(keys[1]), builds(keys[2])}, [3]int{2, 2, 1})

	w.Linear.Say(keys[2], linearsim.Operator, "merge")
	w.tick()
	equal(t, "builds on request", builds(keys[2]), 2)
}

func TestAWaitingPullRequestIsNotMendedForEver(t *testing.T) {
	w := newWorld(t)
	key := w.fileConflicting(1)[0]
	w.Script(key, ticket.Build, "echo $BUREAU_TICKET >list.txt")
	for i := range 4 {
		w.Push("main", fmt.Sprintf("echo %d >list.txt", i))
		w.tick()
	}
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 3)
	w.isIn(key, "Merge")
	w.Linear.Say(key, linearsim.Operator, "merge")
	w.tick()
	equal(t, "builds on request", len(w.Runs(key, ticket.Build)), 4)
	lacks(t, w.story(key), "parked")
}

// approveAtOnce has a reviewer approve n waiting pull requests in one sitting, while CI outlasts a tick.
func (w *world) approveAtOnce(n int) {
	w.GitHub.Protect(githubsim.Protection{Reviews: 1})
	w.GitHub.SetPermission("ada", "write")
	w.fileMany(n)
	w.tick()
	for i := range n {
		w.GitHub.Review(i+1, "ada", "APPROVED", "")
	}
	w.GitHub.HoldCI(true)
	for round := 0; round < 2*n && len(w.GitHub.Merges()) < n; round++ {
		w.passCI()
		w.tick()
		w.tick()
	}
}

func TestPullRequestsThatAPersonApprovesStandInLine(t *testing.T) {
	w := newShortWorld(t)
	w.approveAtOnce(4)
	w.mergesAreSafe(4)
	equal(t, "CI runs", w.GitHub.CIRuns(), 7)
	equal(t, "alerts", strings.Count(strings.Join(w.alerts(), ""), "waits for a person's review"), 4)
}
