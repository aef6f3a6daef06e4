package board

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/ticket"
)

// closedLife is how long viewers share a read of a ticket that has left the plan.
const closedLife = 5 * time.Minute

// departed gives the tickets that the plan does not show, once each: first the journal's, newest first.
func (s repoState) departed() iter.Seq[journal.Closing] {
	return func(yield func(journal.Closing) bool) {
		seen := map[string]bool{}
		for _, c := range s.cards() {
			seen[c.Ticket] = true
		}
		for _, closing := range s.closings {
			if !seen[closing.Ticket] && !yield(closing) {
				return
			}
		}
		for _, closing := range s.former {
			inJournal := slices.ContainsFunc(s.closings, func(c journal.Closing) bool { return c.Ticket == closing.Ticket })
			if !seen[closing.Ticket] && !inJournal && !yield(closing) {
				return
			}
			seen[closing.Ticket] = true
		}
	}
}

// closedCard is drawn from the journal alone.
func (s repoState) closedCard(closing journal.Closing) card {
	place := ticket.Place{State: ticket.Canceled, StateName: cmp.Or(closing.State, "Closed"), Since: closing.At}
	if closing.Merged {
		place.State, place.StateName = ticket.Done, cmp.Or(closing.State, ticket.Done.Name())
	}
	outline := &ticket.Snapshot{
		Ticket: &ticket.Ticket{Place: place, ID: closing.Ticket, Key: closing.Ticket, Title: cmp.Or(closing.Title, closing.Ticket)},
		Rules:  &ticket.Rules{}, PR: closing.PR, Flight: closing.Flight,
	}
	c := newCard(s.repo, ticket.Entry{Snapshot: outline, Do: ticket.Ignore, Why: "left the board without a merge"})
	c.USD, c.closing = closing.USD, &closing
	return c
}

// addClosed adds the period's merges, which are those that `bureau stats` counts.
// A search also reaches the earlier ones, and the tickets that left without a merge.
// There can be thousands, so only those that the page may show get a card.
func (s repoState) addClosed(done, unmerged *column, v view, since time.Time) {
	drawn := map[*column]int{}
	for closing := range s.departed() {
		to := choose(closing.Merged, done, unmerged)
		inPeriod := closing.Merged && !closing.At.Before(since)
		passes := v.takesRepo(s.repo.Name) && v.takes(closing.Ticket, closing.Title, closing.Flight, closing.Tags)
		isOnPage := drawn[to] < maxColumn || (v.Column == to.ID && drawn[to]/pageSize <= v.Page)
		switch {
		case !inPeriod && (v.Search == "" || !passes):
		case !passes:
			to.Filtered++
		case isOnPage:
			to.Cards = append(to.Cards, new(s.closedCard(closing)))
			drawn[to]++
		default:
			to.Undrawn++
		}
	}
}

// findClosed reads a ticket that has left the plan. While Linear fails, its card has only what the journal says.
func (b *Board) findClosed(s repoState, key string) (card, bool) {
	hasKey := func(c journal.Closing) bool { return strings.EqualFold(c.Ticket, key) }
	for _, list := range [][]journal.Closing{s.closings, s.former} {
		i := slices.IndexFunc(list, hasKey)
		if i < 0 {
			continue
		}
		closing := list[i]
		whole, err := cached(b, fmt.Sprint("ticket ", s.repo.Name, closing.Ticket, closing.At), closedLife, func(ctx context.Context) (*ticket.Snapshot, error) {
			return s.repo.Ticket(ctx, closing.Ticket)
		})
		c := s.closedCard(closing)
		if err == nil {
			c = cardOf(s.repo, whole)
		}
		c.closing, c.unread = &closing, err
		c.Done = closing.Merged && c.entry.State.Closed()
		return c, true
	}
	return card{}, false
}
