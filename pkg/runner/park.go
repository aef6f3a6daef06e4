package runner

import (
	"context"
	"crypto/rand"
	"io"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Park parks a ticket that nobody is working on, from outside the frame. It
// needs only Linear: no claim, no git, no pull request and no child, since any
// of those may be what keeps the ticket from running.
func Park(ctx context.Context, r *repo.Repo, e ticket.Entry, park ticket.Record, progress io.Writer) error {
	park.ID, park.Stage, park.Repo, park.Visit, park.PR = linear.ID(rand.Text()), e.Stage, r.Name, e.Visit, e.PR
	park.Body = park.Render()
	// The label comes first, since a park's record with no label reads as resumed.
	if _, err := r.Tickets.Update(ctx, e.ID, linear.Change{Add: []ticket.Label{ticket.NeedsHuman}}); err != nil {
		return err
	}
	if _, err := r.WriteRecord(ctx, e.ID, park); err != nil {
		return err
	}
	log := newLogger(r, PickOf(e), newLedger(memoOf(r.Dir, e.ID)), progress)
	log.say(park.Title)
	log.escalation(e.Snapshot, park)
	log.warn(alerter{repo: r, log: log, ticket: e.Snapshot}.park(ctx, park))
	return nil
}
