package e2e

import (
	"encoding/json"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/journal"
	"bureau/pkg/standin"
)

func (w *world) mergesInStats() int {
	w.t.Helper()
	var stats journal.Stats
	equal(w.t, "stats", json.Unmarshal([]byte(w.run(exit.OK, "stats", "--json").stdout.String()), &stats), nil)
	return stats.Merged
}

func TestAMergeByHandCountsOnceThoughItsTicketClosedFirst(t *testing.T) {
	w := newShortWorld(t)
	w.Configure(`{"agents": {"merge": false}}`)
	keys := w.fileMany(3)
	w.tick()
	merged, cancelled, unmerged := keys[0], keys[1], keys[2]
	for key, state := range map[string]string{merged: "Done", cancelled: "Canceled", unmerged: "Done"} {
		if key != unmerged {
			equal(t, "merging by hand", w.GitHub.MergeByHand(w.history(key).PR), nil)
		}
		w.Linear.Move(key, state)
	}
	story := w.story(merged)
	isIdle := func() {
		t.Helper()
		before := len(w.Requests(""))
		w.tick()
		equal(t, "requests of an idle tick", len(w.Requests(""))-before, 1)
	}

	w.Intercept(func(req standin.Request, serve func()) bool {
		if req.Service != standin.GitHub {
			serve()
		}
		return req.Service != standin.GitHub
	})
	contains(t, w.tick().stderr.String(), "which is closed")
	equal(t, "merges while GitHub is down", w.mergesInStats(), 0)
	w.Intercept(nil)

	otherHome := w.Command(binary, "tick")
	otherHome.Env = append(otherHome.Env, "BUREAU_HOME="+t.TempDir())
	racing := w.launch(otherHome)
	w.tick()
	racing.exits(exit.OK)
	isIdle()
	equal(t, "merges", w.mergesInStats(), 2)
	equal(t, "events of a merge", w.Sh(`grep -c '"outcome":"merged"' logs/events.jsonl`), "2")
	equal(t, "the closed ticket's records", w.story(merged), story)

	// The first release logged its merges, and kept no checks.
	w.Sh("rm logs/.closed.json")
	w.tick()
	equal(t, "merges that are logged twice", w.mergesInStats(), 2)

	// A machine that has seen none of it.
	w.Sh("rm -r logs")
	w.Env = append(w.Env, "BUREAU_HOME="+t.TempDir())
	w.tick()
	isIdle()
	equal(t, "merges on another machine", w.mergesInStats(), 2)
}
