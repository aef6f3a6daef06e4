package dispatch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// smallBoard is the size up to which reading it all costs no more than reading one ticket.
const smallBoard = 30

// board is what a dispatcher knows of the tickets and their claims.
type board struct {
	*repo.Repo
	only []string // ids; if any, the other tickets only count towards the in-flight cap
	also func() []string

	tickets  []*ticket.Snapshot
	claims   map[string]workspace.Claim
	prs      map[string]ticket.PRState
	readAt   time.Time
	claimsAt time.Time
	partial  bool // single tickets have been read since the whole was
}

func (b *board) drives(id string) bool { return len(b.only) == 0 || slices.Contains(b.only, id) }

func (b *board) find(id string) *ticket.Snapshot {
	if i := slices.IndexFunc(b.tickets, func(s *ticket.Snapshot) bool { return s.ID == id }); i >= 0 {
		return b.tickets[i]
	}
	return nil
}

// read reads everything. With no open ticket that is one request, and no git.
func (b *board) read(ctx context.Context) (err error) {
	var tickets []*ticket.Snapshot
	if len(b.only) == 0 || len(b.only) > 2 || b.Agents.MaxConcurrentIssues > 0 {
		if tickets, err = b.Board(ctx); err != nil {
			return err
		}
	}
	b.tickets, b.readAt, b.partial = tickets, time.Now(), false
	wanted := slices.Clone(b.only)
	if b.also != nil {
		wanted = append(wanted, b.also()...)
	}
	if err := b.add(ctx, wanted); err != nil {
		return err
	}
	active := slices.ContainsFunc(b.tickets, func(s *ticket.Snapshot) bool { return ticket.Next(s, b.readAt).Do != ticket.Ignore })
	if (active || len(b.only) > 0) && time.Since(b.claimsAt) >= rereadEvery {
		if err := b.readClaims(ctx); err != nil {
			return err
		}
	}
	b.overlay()
	return nil
}

// add reads the tickets that the board lacks.
func (b *board) add(ctx context.Context, ids []string) error {
	for _, id := range ids {
		if b.find(id) != nil {
			continue
		}
		s, err := b.Ticket(ctx, id)
		if err == nil {
			b.tickets = append(b.tickets, s)
		} else if !errors.Is(err, linear.ErrNotFound) {
			return err
		}
	}
	return nil
}

// readClaims also finds the tickets that left the board with a dead claim, and perhaps unsaved work.
func (b *board) readClaims(ctx context.Context) (err error) {
	if err := b.Connect(); err != nil {
		return err
	}
	if b.claims, err = b.Git.Claims(ctx); err != nil {
		return err
	}
	b.claimsAt = time.Now()
	var orphans []string
	for name, claim := range b.claims {
		if claim.Dead && uuid.Validate(name) == nil && b.drives(name) {
			orphans = append(orphans, name)
		}
	}
	return b.add(ctx, orphans)
}

// overlay adds to fresh snapshots what Linear does not know.
func (b *board) overlay() {
	for i, s := range b.tickets {
		claim, own := b.claims[s.ID], *s // others may hold the old one
		own.Claim, own.PRState = ticket.Claim{Owner: claim.Owner, Dead: claim.Dead}, b.prs[s.ID]
		b.tickets[i] = &own
	}
}

// refresh reads one ticket if the board is large, and otherwise all of it.
func (b *board) refresh(ctx context.Context, id string) error {
	if id == "" || len(b.tickets) <= smallBoard || b.claimsAt.IsZero() {
		return b.read(ctx)
	}
	b.tickets, b.partial = slices.DeleteFunc(b.tickets, func(s *ticket.Snapshot) bool { return s.ID == id }), true
	if err := b.add(ctx, []string{id}); err != nil {
		return err
	}
	if s := b.find(id); s != nil && s.State.Closed() && slices.ContainsFunc(b.tickets, func(other *ticket.Snapshot) bool {
		return slices.ContainsFunc(append(slices.Clone(other.Blockers), other.Children...), func(l ticket.Link) bool { return l.Key == s.Key })
	}) {
		return b.read(ctx)
	}
	b.overlay()
	return nil
}

// paused says which stages cannot start now, and why.
func paused(r *repo.Repo, tickets []*ticket.Snapshot) map[ticket.Stage]string {
	why := map[ticket.Stage]string{}
	for _, row := range ticket.Stages {
		if len(tickets) == 0 {
			break
		}
		if err := r.Paused(row.Stage); err != nil {
			why[row.Stage] = err.Error()
		}
	}
	return why
}

func flightCaps(r *repo.Repo, tickets []*ticket.Snapshot) map[string]int {
	caps := map[string]int{}
	for _, s := range tickets {
		if f := r.Flight(s.Flight); f != nil {
			caps[s.Flight] = f.MaxConcurrent
		}
	}
	return caps
}

// Plan is what a tick would do now, with the named tickets even if they are
// not on the board. It writes nothing to Linear or the remote.
func Plan(ctx context.Context, r *repo.Repo, named ...*ticket.Snapshot) ([]ticket.Entry, error) {
	b := board{Repo: r, also: func() (ids []string) {
		for _, s := range named {
			ids = append(ids, s.ID)
		}
		return ids
	}}
	if err := b.read(ctx); err != nil {
		return nil, err
	}
	return ticket.Plan(b.tickets, ticket.Scene{Now: time.Now(), Paused: paused(r, b.tickets), Flights: flightCaps(r, b.tickets)}), nil
}
