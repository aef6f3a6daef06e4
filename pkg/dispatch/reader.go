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

const (
	// smallBoard is the size up to which reading it all costs no more than reading one ticket.
	smallBoard = 30
	// fewNamed tickets are read one by one, in place of the whole board.
	fewNamed = 2
)

// reader fills a board from Linear and git, in as few requests as it can.
type reader struct {
	repo *repo.Repo
	also func() []string // see Options.Also

	withSubIssues bool // naming a parent names the sub-issues that bureau filed for it
}

// readAll reads everything. With no open ticket that is one request, and no git.
func (r reader) readAll(ctx context.Context, b *board) (err error) {
	named, began := len(b.only) > 0, time.Now()
	countsInFlight := r.repo.Config.Agents.MaxConcurrentIssues > 0
	var tickets, known []*ticket.Snapshot
	// A read before its time means that something has happened, so only a routine one relies on what is known.
	if isRoutine := !b.readAt.IsZero() && !time.Now().Before(b.due()); isRoutine {
		known = b.tickets
	}
	if !named || len(b.only) > fewNamed || countsInFlight {
		if tickets, err = r.repo.Board(ctx, known...); err != nil {
			return err
		}
	}
	b.tickets, b.readBegan, b.readAt, b.partial = tickets, began, time.Now(), false
	wanted := slices.Clone(b.only)
	if r.also != nil {
		wanted = append(wanted, r.also()...)
	}
	if err := r.add(ctx, b, wanted); err != nil {
		return err
	}
	if named && r.withSubIssues {
		b.nameSubIssues()
		if err := r.add(ctx, b, slices.Clone(b.only)); err != nil {
			return err
		}
	}
	active := slices.ContainsFunc(b.tickets, func(s *ticket.Snapshot) bool { return ticket.Next(s, b.readAt).Do != ticket.Ignore })
	mayHaveLeftWork := len(ticketWorktrees(r.repo)) > 0 // of a ticket that has left the board
	if active || named || mayHaveLeftWork {
		if err := r.readStaleClaims(ctx, b); err != nil {
			return err
		}
	}
	b.annotate()
	return nil
}

// readForStage reads what it takes to choose a step of the stage: the named ticket, or with no name all.
func (r reader) readForStage(ctx context.Context, b *board, stage ticket.Stage, name string) error {
	if name == "" {
		return r.readAll(ctx, b)
	}
	s, err := r.repo.Ticket(ctx, name)
	if err != nil {
		return err
	}
	b.only, b.tickets = []string{s.ID}, []*ticket.Snapshot{s}
	startsTickets := stage.Info().State == ticket.Triage
	if startsTickets && r.repo.Config.Agents.MaxConcurrentIssues > 0 {
		return r.readAll(ctx, b) // the others count towards the in-flight cap
	}
	err = r.readClaims(ctx, b)
	b.annotate()
	return err
}

// refresh reads one ticket and those that wait for it if the board is large, and otherwise all of it.
func (r reader) refresh(ctx context.Context, b *board, id string) error {
	isCheap := len(b.tickets) <= smallBoard && !b.hasUnreadable()
	if id == "" || isCheap {
		return r.readAll(ctx, b)
	}
	b.partial = true
	err := r.replace(ctx, b, id)
	if s := b.find(id); err == nil && s != nil && len(s.SubIssues()) > 0 {
		return r.readAll(ctx, b) // they may be new, and their steps depend on it
	}
	if s := b.find(id); err == nil && s != nil && s.State.Closed() {
		unblocked := b.dependents(s)
		if len(unblocked) > len(b.tickets)/smallBoard {
			return r.readAll(ctx, b)
		}
		err = r.replace(ctx, b, unblocked...)
	}
	if err == nil {
		err = r.readStaleClaims(ctx, b)
	}
	b.annotate()
	return err
}

func (r reader) replace(ctx context.Context, b *board, ids ...string) error {
	for _, id := range ids {
		known := &ticket.Ticket{ID: id, Key: id}
		if i := b.index(id); i >= 0 {
			known = b.tickets[i].Ticket
			b.tickets = slices.Delete(b.tickets, i, i+1)
		}
		s, err := r.repo.Reread(ctx, known)
		if err == nil {
			b.tickets = append(b.tickets, s)
		} else if !errors.Is(err, linear.ErrNotFound) {
			return err
		}
	}
	return nil
}

// add reads the tickets that the board lacks.
func (r reader) add(ctx context.Context, b *board, ids []string) error {
	return r.replace(ctx, b, slices.DeleteFunc(ids, func(id string) bool { return b.find(id) != nil })...)
}

// ticketWorktrees lists the tickets that have a worktree on this machine, by id.
func ticketWorktrees(r *repo.Repo) []string {
	return slices.DeleteFunc(workspace.WorktreeNames(r.Dir, r.WorkDir), func(name string) bool { return uuid.Validate(name) != nil })
}

func (r reader) readStaleClaims(ctx context.Context, b *board) error {
	if time.Since(b.claimsAt) < rereadEvery {
		return nil
	}
	return r.readClaims(ctx, b)
}

// readClaims also finds the tickets that left the board with a dead claim, and perhaps unsaved work.
func (r reader) readClaims(ctx context.Context, b *board) (err error) {
	if err := r.repo.Connect(); err != nil {
		return err
	}
	b.claims, err = r.repo.Git.Claims(ctx)
	if err != nil {
		return err
	}
	b.claimsAt = time.Now()
	var orphans []string
	for name, claim := range b.claims {
		if claim.Dead && uuid.Validate(name) == nil && b.drives(name) {
			orphans = append(orphans, name)
		}
	}
	return r.add(ctx, b, orphans)
}

// conditions reads only this machine's files, and none for an empty board.
func (r reader) conditions(b board) conditions {
	if len(b.tickets) == 0 {
		return conditions{}
	}
	c := conditions{paused: map[ticket.Stage]string{}, base: suite.Outage(r.repo), flightLimits: map[string]int{}}
	for _, row := range ticket.Stages {
		if err := r.repo.Paused(row.Stage); err != nil {
			c.paused[row.Stage] = err.Error()
		}
	}
	for _, s := range b.tickets {
		if f := r.repo.Flight(s.Flight); f != nil {
			c.flightLimits[s.Flight] = f.MaxConcurrent
		}
	}
	return c
}
