package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// newQueuedWorld has one ticket, whose pull request is in the merge queue.
func newQueuedWorld(t *testing.T) (w *world, key string) {
	w = newShortWorld(t)
	w.GitHub.Protect(githubsim.Protection{Queue: true, Ruleset: true})
	key = w.reviewed("Queued")
	w.tick()
	w.queueIs(1)
	return w, key
}

func (w *world) queueIs(numbers ...int) {
	w.t.Helper()
	equal(w.t, "the merge queue", fmt.Sprint(w.GitHub.Queue()), fmt.Sprint(numbers))
}

func TestEveryReadyPullRequestIsQueuedInOneTick(t *testing.T) {
	t.Parallel()
	for name, rules := range map[string]githubsim.Protection{
		"a ruleset":          {Queue: true, Ruleset: true},
		"classic protection": {Queue: true, Strict: true, Checks: []string{"test"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			w.GitHub.Protect(rules)
			slow, second, third := w.reviewed("Slow CI"), w.reviewed("Second"), w.reviewed("Third")
			w.GitHub.SetChecks(w.GitHub.PR(1).Head, githubsim.Check{Name: "test"})
			w.Push("main", "echo x >other")
			w.tick()
			equal(t, "queued", len(w.GitHub.Queue()), 2)
			equal(t, "CI runs", w.GitHub.CIRuns(), 3)

			w.Linear.Age(second, 72*time.Hour)
			w.GitHub.Age(2, 72*time.Hour)
			w.passCI()
			w.Configure(`{"agents": {"ci_wait_seconds": 1500}}`) // no tick waits for the queue
			w.tick()
			w.GitHub.DrainQueue()
			w.Linear.Move(third, "Done") // as Linear's own integration does
			w.tick()
			for _, key := range []string{slow, second, third} {
				equal(t, "story", w.story(key), "build:done code-review:done merge:started merge:merged")
			}
			equal(t, "alerts", len(w.alerts()), 0)
		})
	}
}

func TestAnObjectionTakesAPullRequestOutOfTheQueue(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ object, relent func(w *world, key string) }{
		"a label": {
			func(w *world, _ string) { w.GitHub.Label(1, "do-not-merge") }, func(w *world, _ string) { w.GitHub.Label(1) },
		},
		"a blocked ticket": {
			func(w *world, key string) { w.Linear.AddLabel(key, "blocked") }, func(w *world, key string) { w.Linear.RemoveLabel(key, "blocked") },
		},
		"a cancel": {
			func(w *world, key string) { w.Linear.Move(key, "Canceled") }, func(w *world, key string) { w.Linear.Move(key, "Merge") },
		},
		"done by hand": {
			func(w *world, key string) { w.Linear.Move(key, "Done") }, func(w *world, key string) { w.Linear.Move(key, "Merge") },
		},
		"taken from bureau": {
			func(w *world, key string) { w.Linear.RemoveLabel(key, "lane-2") }, func(w *world, key string) { w.Linear.AddLabel(key, "lane-2") },
		},
		"a comment": {
			func(w *world, key string) {
				w.Script(key, ticket.Screen, "outcome=needs_human")
				w.Linear.Say(key, linearsim.Operator, "Wait")
			},
			func(w *world, key string) { w.Linear.RemoveLabel(key, "needs-human") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, key := newQueuedWorld(t)
			c.object(w, key)
			w.loseHome()
			w.tick()
			w.queueIs()
			w.tick()
			equal(t, "records of it", strings.Count(w.story(key), "merge:dequeued"), 1)
			c.relent(w, key)
			w.tick()
			w.queueIs(1)
		})
	}
}

func TestShepherdFollowsTheQueue(t *testing.T) {
	w, key := newQueuedWorld(t)
	p := w.start("shepherd", key)
	w.eventually("a poll", func() bool { return strings.Contains(p.stderr.String(), "in the merge queue") })
	w.GitHub.DrainQueue()
	p.exits(exit.OK)
	w.isIn(key, "Done")
}

func TestAConflictInTheQueueIsMended(t *testing.T) {
	w, key := newQueuedWorld(t)
	w.Push("main", "echo other >EXP-1.txt")
	w.Script(key, ticket.Build, "echo both >EXP-1.txt")
	w.tick()
	equal(t, "story", w.story(key), "build:done code-review:done merge:started merge:dequeued merge:rework build:done code-review:done merge:started")
	w.queueIs(1)
}

func TestTheThirdFailureInTheQueueParks(t *testing.T) {
	w, key := newQueuedWorld(t)
	for range 3 {
		w.queueIs(1)
		w.GitHub.FailInQueue(1)
		w.tick()
		w.tick()
	}
	w.isIn(key, "Merge, parked")
	contains(t, w.alerts()[0], "failed_checks")
	w.Linear.RemoveLabel(key, "needs-human")
	w.tick()
	w.queueIs(1)
}

func TestWhatAPersonDoesInTheQueueStands(t *testing.T) {
	w, key := newQueuedWorld(t)
	w.GitHub.DequeueByHand(1)
	w.tick()
	w.tick()
	w.queueIs()
	equal(t, "alerts", len(w.alerts()), 1)
	w.Linear.Say(key, linearsim.Operator, "merge")
	w.tick()
	w.queueIs(1)

	w.Configure(`{"agents": {"merge": false}}`)
	w.reviewed("Left to a person")
	w.tick()
	w.GitHub.EnqueueByHand(2)
	w.tick()
	w.queueIs(1, 2)
}

func TestAPauseDoesNotKeepAHeldPullRequestQueued(t *testing.T) {
	w, _ := newQueuedWorld(t)
	w.Sh(`echo '{"operator":{"why":"lunch"}}' >"$1/pauses.json"`, w.Home)
	w.GitHub.Label(1, "do-not-merge")
	w.start("tick").code()
	w.start("tick").code()
	w.queueIs()
}

func TestARemovalByHandOutlastsAPush(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"conflict", "update-branch"} {
		t.Run(how, func(t *testing.T) {
			w, key := newQueuedWorld(t)
			w.GitHub.DequeueByHand(1)
			w.tick()
			w.queueIs()
			if how == "conflict" {
				w.Push("main", "echo other >EXP-1.txt")
				w.Script(key, ticket.Build, "echo both >EXP-1.txt")
			} else {
				w.Push("main", "echo other >other.txt")
				w.Sh(`d=$(mktemp -d); git clone -q -b "$2" "$1" $d; cd $d; git -c user.name=a -c user.email=a@b merge -q --no-edit origin/main; git push -q; cd /; rm -rf $d`, w.Remote, w.history(key).Branch)
			}
			w.tick()
			w.tick()
			w.queueIs()
		})
	}
}

func TestAnObjectionDequeuesThoughTheRecordIsDeleted(t *testing.T) {
	w, key := newQueuedWorld(t)
	cs := w.Linear.Issue(key).Comments
	w.Linear.DeleteComment(cs[len(cs)-1].ID, false)
	w.Script(key, ticket.Screen, "outcome=needs_human")
	w.Linear.Say(key, linearsim.Operator, "Wait, do not merge")
	w.tick()
	w.tick()
	w.queueIs()
}

func TestACancelDequeuesWhileEverySlotIsTaken(t *testing.T) {
	w, key := newQueuedWorld(t)
	w.Configure(`{"agents": {"max_parallel": 1}}`)
	w.Script(w.fileForBuild(), ticket.Build, "pause here; usual")
	w.during(func(*process) {
		w.Linear.Move(key, "Canceled")
		w.eventually("it leaves the queue", func() bool { return len(w.GitHub.Queue()) == 0 })
	}, "tick").code()
}

func TestAPersonsOwnEntryInTheQueueOutlastsTheirComment(t *testing.T) {
	w := newShortWorld(t)
	w.GitHub.Protect(githubsim.Protection{Queue: true, Ruleset: true})
	w.GitHub.SetPermission("ada", "write")
	w.Configure(`{"agents": {"merge": false}}`)
	w.reviewed("Left to a person")
	w.tick()
	w.GitHub.Review(1, "ada", "APPROVED", "Looks good, thanks")
	w.GitHub.EnqueueByHand(1)
	w.tick()
	w.queueIs(1)
}

func TestARemovalByHandStandsWhoeverQueuedIt(t *testing.T) {
	w := newShortWorld(t)
	w.GitHub.Protect(githubsim.Protection{Queue: true, Ruleset: true})
	key := w.reviewed("Second thoughts")
	w.GitHub.EnqueueByHand(1)
	w.GitHub.DequeueByHand(1)
	w.tick()
	w.queueIs()
	w.Linear.Say(key, linearsim.Operator, "merge")
	w.tick()
	w.queueIs(1)
}

func TestNothingJoinsTheQueueDuringAPause(t *testing.T) {
	w := newShortWorld(t)
	w.GitHub.Protect(githubsim.Protection{Queue: true, Ruleset: true})
	key := w.reviewed("Cut off before it was queued")
	cutOff := ticket.Record{Stage: ticket.Merge, Outcome: ticket.Started, Cause: ticket.Queued, Repo: standin.Repo, Commit: w.GitHub.PR(1).Head, Title: "Queued"}
	w.Linear.Say(key, linearsim.Operator, cutOff.Render())
	equal(t, "on record as queued", w.history(key).InQueue(), true)
	w.Sh(`echo '{"operator":{"why":"lunch"}}' >"$1/pauses.json"`, w.Home)
	w.start("tick").code()
	w.queueIs()
	w.Sh(`rm "$1/pauses.json"`, w.Home)
	w.tick()
	w.queueIs(1)
}
