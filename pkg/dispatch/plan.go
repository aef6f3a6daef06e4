package dispatch

import (
	"context"
	"time"

	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Plan is where each ticket stands, with the named ones even if they are not on
// the board. It shows any known failure of the base, and writes nothing to Linear or the remote.
func Plan(ctx context.Context, r *repo.Repo, named ...*ticket.Snapshot) ([]ticket.Entry, error) {
	var ids []string
	for _, s := range named {
		ids = append(ids, s.ID)
	}
	plan, err := reader{repo: r, also: func() []string { return ids }}.plan(ctx, &board{}, time.Time{})
	explainReady(r, plan)
	return plan, err
}

// DryRun is the Plan that a tick would begin with. It ignores an earlier failure
// of the base, as a tick does: on GitHub Actions, only the tickets that act in it get a job.
func DryRun(ctx context.Context, r *repo.Repo) ([]ticket.Entry, error) {
	return reader{repo: r}.plan(ctx, &board{}, time.Now())
}

// plan reads the board, and plans as a dispatcher that has done nothing yet.
func (r reader) plan(ctx context.Context, b *board, baseSince time.Time) ([]ticket.Entry, error) {
	if err := r.readAll(ctx, b); err != nil {
		return nil, err
	}
	return ticket.Plan(b.tickets, b.planContext(time.Now(), r.conditions(*b), baseSince)), nil
}
