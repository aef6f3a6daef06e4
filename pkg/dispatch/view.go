package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// View is a plan for showing to people, with its age.
type View struct {
	Plan   []ticket.Entry
	ReadAt time.Time // when the last read of the whole board began
	Due    time.Time // when the next is worth its requests

	// Trouble is what holds every ticket, or some stages, as far as the reader knows.
	Trouble error
}

func (b board) view(plan []ticket.Entry) View {
	return View{Plan: plan, ReadAt: b.readBegan, Due: b.due()}
}

// Look is Plan for a caller that has an earlier one: it reads only the tickets
// that have changed. It also tells the journal of those that have closed.
func Look(ctx context.Context, r *repo.Repo, earlier []ticket.Entry) (View, error) {
	b := board{readAt: time.Unix(0, 0)} // long due, so the read is a routine one
	for _, e := range earlier {
		b.tickets = append(b.tickets, e.Snapshot)
	}
	plan, err := reader{repo: r}.plan(ctx, &b, time.Time{})
	if err != nil {
		return View{}, err
	}
	explainReady(r, plan)
	view := b.view(plan)
	view.Trouble = journalClosed(ctx, r)
	return view, nil
}

// showView follows the start of a plan's steps, since only then is it known which of them got a slot.
func (l *loop) showView() {
	if l.opts.OnView == nil {
		return
	}
	view := l.state.board.view(slices.Clone(l.state.plan))
	view.Trouble = l.state.trouble()
	slotsTaken := l.repo.AgentsAtWork() >= l.repo.Config.Agents.MaxParallel
	for i, e := range view.Plan {
		if !e.Acts() {
			continue
		}
		t := l.state.tracks[e.ID]
		started := t != nil && t.hasChild()
		childWaits := slotsTaken && e.Do == ticket.Run && e.Stage.Info().Agent
		switch {
		case l.state.down != nil:
			view.Plan[i].Why = "waits for the outage to end"
		case started && !childWaits:
			view.Plan[i].Why = t.why
		case started, l.state.needsSlot:
			view.Plan[i].Why = waitsForSlot(l.repo)
		}
	}
	l.opts.OnView(view)
}

// trouble is the outage that lasts, if any: one that stops every ticket, or an agent's.
func (s state) trouble() error {
	for _, row := range ticket.Stages {
		if why := s.agentDown[row.Stage]; why != "" {
			return cmp.Or(s.down, errors.New(why))
		}
	}
	return s.down
}
