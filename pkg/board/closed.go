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

// departed gives, once each, the tickets that the plan does not show.
func (s repoState) departed() iter.Seq[journal.Closing] {
	return func(yield func(journal.Closing) bool) {
		seen := map[string]bool{}
		for _, c := range s.cards() {
			seen[c.Ticket] = true
		}
		for _, list := range [][]journal.Closing{s.closings, s.former} {
			for _, closing := range list {
				if !seen[closing.Ticket] && !yield(closing) {
					return
				}
				seen[closing.Ticket] = true
			}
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

// closedCards gives the period's merges, which are those that `bureau stats` counts.
// A search also reaches the earlier ones, and the tickets that left without a merge.
func (s repoState) closedCards(since time.Time, search string) (merged, unmerged []*card) {
	for closing := range s.departed() {
		inPeriod := closing.Merged && !closing.At.Before(since)
		isWanted := inPeriod || (search != "" && hasEveryWord(closing.Ticket+" "+closing.Title, search))
		switch {
		case !isWanted:
		case closing.Merged:
			merged = append(merged, new(s.closedCard(closing)))
		default:
			unmerged = append(unmerged, new(s.closedCard(closing)))
		}
	}
	return merged, unmerged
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
			c = newCard(s.repo, ticket.Entry{Snapshot: whole, Step: ticket.Next(whole, time.Now())})
		}
		c.closing, c.unread = &closing, err
		c.Done = closing.Merged && c.entry.State.Closed()
		return c, true
	}
	return card{}, false
}
