package linear

import (
	"testing"
	"time"

	sim "bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// unstamped copies the tickets without their stamps, which differ from read to read.
func unstamped(board []*ticket.Ticket) (copies []ticket.Ticket) {
	for _, t := range board {
		copies = append(copies, *t)
		copies[len(copies)-1].Stamp = ticket.Stamp{}
	}
	return copies
}

func TestAShallowReadShowsEveryChange(t *testing.T) {
	const key, blocker = "EXP-1", "EXP-2"
	for name, c := range map[string]struct {
		change   func(*world)
		ownField bool // so Unchanged sees it too
		requests int32
	}{
		"nothing":         {func(*world) {}, false, 1},
		"a comment":       {func(w *world) { w.Say(key, sim.Member, "Wait") }, true, 2},
		"a lost comment":  {func(w *world) { w.DropLastComment(key) }, true, 2},
		"a label":         {func(w *world) { w.AddLabel(key, "wip") }, true, 2},
		"the title":       {func(w *world) { w.EditTitle(key, "Another") }, true, 2},
		"the description": {func(w *world) { w.EditDescription(key, sim.Member, "More") }, true, 2},
		"a delegate":      {func(w *world) { w.Delegate(key, sim.Member) }, true, 2},
		"away and back":   {func(w *world) { w.Move(key, "Build"); w.Move(key, "Triage") }, true, 2},
		"a cancel":        {func(w *world) { w.Move(key, "Canceled") }, true, 1},
		"an archive":      {func(w *world) { w.Archive(key) }, true, 1},
		"no lane":         {func(w *world) { w.RemoveLabel(key, "lane-2") }, true, 1},
		"a new ticket":    {func(w *world) { w.admit(sim.Issue{}) }, false, 2},
		"a blocker ends":  {func(w *world) { w.Move(blocker, "Done") }, false, 2},
		"another blocker": {func(w *world) { w.Block(w.AddIssue(sim.Issue{}), key) }, false, 2},
		"a sub-issue":     {func(w *world) { w.AddIssue(sim.Issue{Parent: key}) }, false, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w, ctx := start(t), t.Context()
			w.admit(sim.Issue{})
			w.Block(w.AddIssue(sim.Issue{}), key)
			w.admit(sim.Issue{})
			for range 30 {
				w.Say(key, sim.Member, "A remark")
			}
			client := w.client(Options{})
			known := ok(client.Board(ctx, BoardOptions{}))
			c.change(w)

			w.requests.Store(0)
			got := ok(client.RefreshBoard(ctx, BoardOptions{}, known))
			equal(t, w.requests.Load(), c.requests)
			equal(t, unstamped(got), unstamped(ok(client.Board(ctx, BoardOptions{}))))
			equal(t, ok(client.Unchanged(ctx, key, known[1].Stamp)), !c.ownField)
		})
	}
}

func TestAnOldStampIsNotTrusted(t *testing.T) {
	w, ctx := start(t), t.Context()
	key, client := w.admit(sim.Issue{Title: "True"}), w.client(Options{})
	known := ok(client.Board(ctx, BoardOptions{}))
	known[0].Title = "Stale"
	equal(t, ok(client.RefreshBoard(ctx, BoardOptions{}, known))[0].Title, "Stale")
	known[0].Stamp.At = time.Now().Add(-stampLife)
	equal(t, ok(client.RefreshBoard(ctx, BoardOptions{}, known))[0].Title, "True")
	equal(t, ok(client.Unchanged(ctx, key, known[0].Stamp)), false)
}
