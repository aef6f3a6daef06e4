package dispatch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// smallBoard is the size up to which reading it all costs no more than reading one ticket.
const smallBoard = 30

// board is what a dispatcher knows of the tickets and their claims.
type board struct {
	*repo.Repo
	only  []string // ids; if any, the other tickets only count towards the in-flight cap
	also  func() []string
	since time.Time // a failure of the base that is older gets a new try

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

// due is when to read everything again. A large board takes many requests, and
// Linear allows only so many an hour.
func (b *board) due() time.Time {
	return b.readAt.Add(rereadEvery * time.Duration(1+len(b.tickets)/200))
}

// refresh reads one ticket and those that wait for it if the board is large, and otherwise all of it.
func (b *board) refresh(ctx context.Context, id string) error {
	if id == "" || len(b.tickets) <= smallBoard {
		return b.read(ctx)
	}
	b.partial = true
	err := b.replace(ctx, id)
	if s := b.find(id); err == nil && s != nil && s.State.Closed() {
		var freed []string
		for _, other := range b.tickets {
			if slices.ContainsFunc(slices.Concat(other.Blockers, other.Children), func(l ticket.Link) bool { return l.Key == s.Key }) {
				freed = append(freed, other.ID)
			}
		}
		if len(freed) > len(b.tickets)/smallBoard {
			return b.read(ctx)
		}
		err = b.replace(ctx, freed...)
	}
	if err == nil && time.Since(b.claimsAt) >= rereadEvery {
		err = b.readClaims(ctx)
	}
	b.overlay()
	return err
}

func (b *board) replace(ctx context.Context, ids ...string) error {
	b.tickets = slices.DeleteFunc(b.tickets, func(s *ticket.Snapshot) bool { return slices.Contains(ids, s.ID) })
	return b.add(ctx, ids)
}

// scene is what holds tickets back before a dispatcher has done anything.
func (b *board) scene() ticket.Scene {
	scene := ticket.Scene{
		Now: time.Now(), Paused: map[ticket.Stage]string{}, Flights: map[string]int{},
		Busy: map[string]string{}, Resting: map[string]string{}, Woken: map[string]bool{}, Aside: map[string]bool{},
	}
	if len(b.tickets) == 0 {
		return scene
	}
	for _, row := range ticket.Stages {
		if err := b.Paused(row.Stage); err != nil {
			scene.Paused[row.Stage] = err.Error()
		}
	}
	base := suite.Outage(b.Repo)
	for _, s := range b.tickets {
		if b.heldByBase(base, s) {
			scene.Resting[s.ID] = base.Title() + "; each tick tries again, and `bureau doctor --run` says more"
		}
		if f := b.Flight(s.Flight); f != nil {
			scene.Flights[s.Flight] = f.MaxConcurrent
		}
		if !b.drives(s.ID) {
			scene.Resting[s.ID] = "it was not named"
		}
	}
	return scene
}

// heldByBase reports whether the ticket's next stage would only meet a failure that is already known.
func (b *board) heldByBase(base suite.BaseFailure, s *ticket.Snapshot) bool {
	if !base.FoundAfter(b.since) {
		return false
	}
	step := ticket.Next(s, time.Now())
	return step.Do == ticket.Run && base.Stops(step.Stage) && !base.Excuses(s)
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
	return ticket.Plan(b.tickets, b.scene()), nil
}
