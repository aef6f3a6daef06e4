package repo

import (
	"context"
	"errors"

	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// This file reads the rest of a family with each of its tickets, so that no decision is made without it.

// snapshot works out the history of a ticket that was read alone.
func (r *Repo) snapshot(ctx context.Context, t *ticket.Ticket) (*ticket.Snapshot, error) {
	s := ticket.Read(t, r.Rules())
	return s, relatives{repo: r, read: map[string]*ticket.Snapshot{}}.addTo(ctx, s)
}

// addFamilies sends requests only for the relatives that the board lacks.
func (r *Repo) addFamilies(ctx context.Context, board []*ticket.Snapshot) error {
	all := relatives{repo: r, read: map[string]*ticket.Snapshot{}, hasBoard: true}
	for _, s := range board {
		all.read[s.ID] = s
	}
	for _, s := range board {
		if err := all.addTo(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// relatives reads each ticket at most once.
type relatives struct {
	repo     *Repo
	read     map[string]*ticket.Snapshot // by id
	hasBoard bool
}

const notFound = "it was deleted, or moved to a team that bureau cannot see"

func (all relatives) addTo(ctx context.Context, s *ticket.Snapshot) error {
	if id := s.ParentID(); id != "" {
		parent, err := all.get(ctx, id, id)
		if err != nil {
			return err
		}
		s.SetParent(parent)
	}
	for _, link := range s.SubIssues() {
		// A routine read of the board checks only a parent's first few links.
		mayBeStale := all.hasBoard && (all.read[link.ID] != nil || !link.State.Closed())
		if link.State != "" && !mayBeStale {
			continue
		}
		sub, err := all.get(ctx, link.ID, link.Key)
		if err != nil {
			return err
		}
		s.Fresher = append(s.Fresher, ticket.Link{ID: link.ID, Key: sub.Key, Title: sub.Title, State: sub.State, Admitted: sub.IsAdmitted(), Parked: sub.Has(ticket.NeedsHuman)})
	}
	return nil
}

func (all relatives) get(ctx context.Context, id, key string) (*ticket.Snapshot, error) {
	if s := all.read[id]; s != nil {
		return s, nil
	}
	t, err := all.repo.Tickets.TicketOrOutline(ctx, &ticket.Ticket{ID: id, Key: key})
	if errors.Is(err, linear.ErrNotFound) {
		t, err = &ticket.Ticket{ID: id, Key: key, State: ticket.Canceled, Unreadable: notFound}, nil
	}
	if err != nil {
		return nil, err
	}
	all.read[id] = ticket.Read(t, all.repo.Rules())
	return all.read[id], nil
}

// RecordsOf reads the records of several tickets in one request. Each snapshot holds only its id, key, title and records.
func (r *Repo) RecordsOf(ctx context.Context, ids []string) (tickets []*ticket.Snapshot, err error) {
	threads, err := r.Tickets.ThreadsOf(ctx, ids, ticket.InEveryRecord)
	rules := r.Rules()
	for _, t := range threads {
		tickets = append(tickets, ticket.Read(t, rules))
	}
	return tickets, err
}

// RecordsOfSubIssues is RecordsOf for those that bureau filed for the ticket's present plan.
func (r *Repo) RecordsOfSubIssues(ctx context.Context, parent *ticket.Snapshot) ([]*ticket.Snapshot, error) {
	var ids []string
	for _, sub := range parent.SubIssues() {
		ids = append(ids, sub.ID)
	}
	return r.RecordsOf(ctx, ids)
}
