package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/gate"
	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// usage is what bureau has asked of the services.
type usage struct{ linear, linearPoints, rest, graphQL, gitHubPoints int }

func (u usage) gitHub() int { return u.rest + u.graphQL }

// usageOf measures what is asked while do runs.
func (w *world) usageOf(do func()) (u usage) {
	seen, linearPoints, gitHubPoints := len(w.Requests("")), w.Linear.Points(), w.GitHub.Points()
	do()
	for _, req := range w.Requests("")[seen:] {
		switch {
		case req.Service == standin.Linear:
			u.linear++
		case req.Service == standin.GitHub && strings.HasPrefix(req.Name, "graphql"):
			u.graphQL++
		case req.Service == standin.GitHub:
			u.rest++
		}
	}
	u.linearPoints, u.gitHubPoints = w.Linear.Points()-linearPoints, w.GitHub.Points()-gitHubPoints
	return u
}

// tickCost ticks, and also counts the git calls that reach the remote.
func (w *world) tickCost() (u usage, gitCalls int) {
	git, _ := exec.LookPath("git")
	w.Write("../bin/git", fmt.Sprintf("#!/bin/sh\necho \"$1\" >>'%s/git-calls'\nexec '%s' \"$@\"\n", w.Dir, git))
	u = w.usageOf(func() { w.tick() })
	calls := w.Sh(`cd "$1"; grep -xE 'ls-remote|fetch|push' git-calls || true; rm git-calls bin/git`, w.Dir)
	return u, len(strings.Fields(calls))
}

// waitingForPeople takes tickets to the gate with merging off, and polls each once.
func (w *world) waitingForPeople(n int) []string {
	w.Configure(`{"agents": {"merge": false}}`)
	keys := w.fileMany(n)
	w.tick()
	w.tick()
	equal(w.t, "pull requests", len(w.GitHub.PRs()), n)
	return keys
}

// tickIsQuiet expects a tick that reads no pull request in full.
func (w *world) tickIsQuiet() {
	w.t.Helper()
	if u, gitCalls := w.tickCost(); u.gitHub() > 3 || gitCalls > 2 {
		w.t.Fatalf("a quiet tick cost %d GitHub requests and %d git calls", u.gitHub(), gitCalls)
	}
}

func (w *world) waitsFile() string {
	found, _ := filepath.Glob(filepath.Join(w.Home, "repos", "*", "waits.json"))
	equal(w.t, "files of waits", len(found), 1)
	return found[0]
}

func TestAQuietTickWithWaitingPullRequestsIsCheap(t *testing.T) {
	w := newShortWorld(t)
	keys := w.waitingForPeople(8)
	w.Linear.AddLabel(keys[0], "blocked")
	w.tick()
	w.tickIsQuiet()

	w.GitHub.Label(3, "docs")
	u, _ := w.tickCost()
	equal(t, "GraphQL requests after one has changed", u.graphQL, 2)
	w.tickIsQuiet()
}

func TestLosingTheKnownWaitsOnlyCostsRequests(t *testing.T) {
	w := newShortWorld(t)
	key := w.waitingForPeople(1)[0]
	story := w.story(key)
	for _, damage := range []string{`rm "$1"`, `echo '{"a' >"$1"`, `echo null >"$1"`} {
		w.Sh(damage, w.waitsFile())
		w.start("tick").code()
		w.tickIsQuiet()
	}
	equal(t, "story", w.story(key), story)
}

func TestAWaitingPullRequestIsReadInFullIfItHasNoFingerprint(t *testing.T) {
	w := newShortWorld(t)
	key := w.waitingForPeople(1)[0]
	var refused atomic.Bool
	w.Intercept(func(req standin.Request, serve func()) bool {
		serve()
		isFirstQuery := req.Service == standin.GitHub && req.Name == "graphql" && !refused.Swap(true)
		return !isFirstQuery
	})
	_ = w.GitHub.MergeByHand(1)
	w.tick()
	w.isIn(key, "Done")
}

func TestEveryChangeEndsAQuietWait(t *testing.T) {
	t.Parallel()
	type act = func(w *world, key string)
	hub := func(do func(*githubsim.Server)) act { return func(w *world, _ string) { do(w.GitHub) } }
	held := "A person has put the merge on hold"
	for name, c := range map[string]struct {
		before, change act
		record         string // is in the title of a record that follows
	}{
		"a review": {
			hub(func(h *githubsim.Server) { h.Protect(githubsim.Protection{Reviews: 1}) }),
			hub(func(h *githubsim.Server) { h.Review(1, "ada", "APPROVED", "") }), "Merged",
		},
		"a resolved thread": {
			func(w *world, _ string) { w.GitHub.AddThread(1, "ada", "a.go", 1, "Rename it") },
			hub(func(h *githubsim.Server) { h.Resolve(1, h.PR(1).Threads[0].ID) }), "Merged",
		},
		"the rules": {
			hub(func(h *githubsim.Server) { h.Protect(githubsim.Protection{Reviews: 1, Ruleset: true}) }),
			hub(func(h *githubsim.Server) { h.Protect(githubsim.Protection{Ruleset: true}) }), "Merged",
		},
		"an edited comment": {
			hub(func(h *githubsim.Server) { h.Say(1, "ada", "/hold") }),
			hub(func(h *githubsim.Server) { h.EditComment(1, h.PR(1).Comments[len(h.PR(1).Comments)-1].ID, "/unhold") }), "Merged",
		},
		"CI ends": {
			hub(func(h *githubsim.Server) { h.SetChecks(h.PR(1).Head, githubsim.Check{Name: "test"}) }),
			hub(func(h *githubsim.Server) {
				h.SetChecks(h.PR(1).Head, githubsim.Check{Name: "test", Conclusion: "success"})
			}), "Merged",
		},
		"a red rerun": {
			nil, hub(func(h *githubsim.Server) {
				h.SetChecks(h.PR(1).Head, githubsim.Check{Name: "test", Conclusion: "failure"})
			}), "CI failed",
		},
		"a comment":         {nil, hub(func(h *githubsim.Server) { h.Say(1, "ada", "/hold") }), held},
		"a label":           {nil, hub(func(h *githubsim.Server) { h.Label(1, "wip") }), held},
		"a draft":           {nil, hub(func(h *githubsim.Server) { h.SetDraft(1, true) }), held},
		"the title":         {nil, hub(func(h *githubsim.Server) { h.Edit(1, "WIP: not yet", "") }), held},
		"a close":           {nil, hub(func(h *githubsim.Server) { h.Close(1) }), "closed"},
		"a merge by hand":   {nil, hub(func(h *githubsim.Server) { _ = h.MergeByHand(1) }), "erged"},
		"a push":            {nil, func(w *world, _ string) { w.Push(w.GitHub.PR(1).Branch, "echo >late") }, "not reviewed"},
		"the configuration": {nil, func(w *world, _ string) { w.Configure(`{"agents": {"merge": true}}`) }, "Merged"},
		"a reply":           {nil, func(w *world, key string) { w.Linear.Say(key, linearsim.Operator, "merge") }, "Merged"},
		"a ticket's label":  {nil, func(w *world, key string) { w.Linear.AddLabel(key, "Do not merge") }, held},
		"the description":   {nil, func(w *world, key string) { w.Linear.EditDescription(key, linearsim.Operator, "More") }, "edited"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			w.GitHub.SetPermission("ada", "write")
			key := w.reviewed("First")
			if c.before == nil {
				w.Configure(`{"agents": {"merge": false}}`)
			} else {
				c.before(w, key)
			}
			w.tick()
			w.tick()
			if name != "CI ends" { // for which each tick starts the merge stage
				w.tickIsQuiet()
			}
			equal(t, "merges", len(w.GitHub.Merges()), 0)

			known := len(w.history(key).Records)
			c.change(w, key)
			w.tick()
			var titles []string
			for _, record := range w.history(key).Records[known:] {
				titles = append(titles, record.Title)
			}
			contains(t, strings.Join(titles, "\n"), c.record)
		})
	}
}

func TestAMovedBaseEndsAQuietWait(t *testing.T) {
	w := newShortWorld(t)
	w.waitingForPeople(1)
	w.tickIsQuiet()
	w.Push("main", "echo >meanwhile")
	u, _ := w.tickCost()
	equal(t, "GraphQL requests, with the full read", u.graphQL, 2)
}

func TestPollsOfPendingCIAreCheapAndSeeItEnd(t *testing.T) {
	w := newShortWorld(t)
	w.Configure(`{"agents": {"ci_wait_seconds": 200}}`)
	w.GitHub.HoldCI(true)
	key := w.reviewed("Slow")
	asked := func(suffix string) (n int) {
		for _, req := range w.Requests(standin.GitHub) {
			if strings.HasSuffix(req.Name, suffix) {
				n++
			}
		}
		return n
	}
	tick := w.start("tick")
	w.eventually("several polls", func() bool { return asked("/rules/branches/main") >= 8 })
	equal(t, "full reads of CI: the stage's, and the first two polls'", asked("/check-runs"), 3)
	w.GitHub.HoldCI(false)
	tick.code()
	w.isIn(key, "Done")
}

func TestADeadlineEndsAQuietWait(t *testing.T) {
	w := newShortWorld(t)
	w.Configure(`{"agents": {"ci_wait_seconds": 200}}`)
	w.GitHub.HoldCI(true)
	key := w.reviewed("Slow")
	almost := gate.CIDeadline - 6*time.Second
	w.Linear.Age(key, almost)
	w.GitHub.Age(1, almost)
	w.start("shepherd", key).code()
	w.isIn(key, "Merge, parked")
	equal(t, "cause", w.history(key).Latest().Cause, ticket.RedCI)
}

func TestACancelStopsTheAgentWithinAMinute(t *testing.T) {
	w := newWorld(t)
	key := w.File("Cancel")
	w.Script(key, ticket.Spec, `usual; sleep 60`)
	p := w.start("run", "spec")
	w.agentStarted(key, ticket.Spec)
	w.Linear.Move(key, "Canceled")
	p.exits(exit.OK) // had the agent slept to its end, the record would say "done"
	equal(t, "story", w.story(key), "spec:interrupted")
}

// Who has write access is in no fingerprint.
func TestAnOldWaitIsReadAgain(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("First")
	w.GitHub.SetPermission("ada", "write")
	w.GitHub.Say(1, "ada", "/hold")
	w.tick()
	w.tick()
	w.GitHub.SetPermission("ada", "read")
	w.tickIsQuiet()

	var waits map[string]map[string]json.RawMessage
	data, _ := os.ReadFile(w.waitsFile())
	equal(t, "error", json.Unmarshal(data, &waits), nil)
	wait := waits[w.Linear.Issue(key).ID]
	var until time.Time
	_ = json.Unmarshal(wait["until"], &until)
	equal(t, "how long it is trusted", time.Until(until).Round(time.Hour), 6*time.Hour)
	wait["until"] = wait["from"]
	data, _ = json.Marshal(waits)
	equal(t, "error", os.WriteFile(w.waitsFile(), data, 0o600), nil)
	w.tick()
	w.isIn(key, "Done")
}
