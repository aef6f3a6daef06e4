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
	return readPlan(ctx, r, time.Time{}, named)
}

// DryRun is the Plan that a tick would begin with. It ignores an earlier failure
// of the base, as a tick does: on GitHub Actions, only the tickets that act in it get a job.
func DryRun(ctx context.Context, r *repo.Repo) ([]ticket.Entry, error) {
	return readPlan(ctx, r, time.Now(), nil)
}

func readPlan(ctx context.Context, r *repo.Repo, baseSince time.Time, named []*ticket.Snapshot) ([]ticket.Entry, error) {
	var ids []string
	for _, s := range named {
		ids = append(ids, s.ID)
	}
	read := reader{repo: r, also: func() []string { return ids }}
	var b board
	if err := read.readAll(ctx, &b); err != nil {
		return nil, err
	}
	return ticket.Plan(b.tickets, b.planContext(time.Now(), read.conditions(b), baseSince)), nil
}
