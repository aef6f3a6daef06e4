package board

import (
	"cmp"
	"slices"

	"bureau/pkg/ticket"
)

// How many cards are drawn. A link leads to the rest.
const (
	maxColumn = 24
	maxHolds  = 6   // holds fill "Needs you" only this far, so that they do not push the columns out of sight
	pageSize  = 120 // of a column that is shown alone
)

// column is a list of cards: a stage's, those that are done, or those that need a person.
type column struct {
	ID, Name  string
	Cards     []*card // those that pass the filter
	Undrawn   int     // those that pass it too, but lie beyond the page, and so have no card
	Filtered  int     // those that do not
	showEmpty bool
}

func (c *column) add(one *card, f filter) {
	if f.matches(*one) {
		c.Cards = append(c.Cards, one)
	} else {
		c.Filtered++
	}
}

// found counts those that pass the filter.
func (c *column) found() int { return len(c.Cards) + c.Undrawn }

// total counts the cards, whatever the filter.
func (c *column) total() int { return c.found() + c.Filtered }

func (c *column) first(n int) []*card { return c.Cards[:min(n, len(c.Cards))] }

func (c *column) lastPage() int { return max(c.found()-1, 0) / pageSize }

func (c *column) page(n int) []*card { return c.first((n + 1) * pageSize)[n*pageSize:] }

// need is why a card needs a person, the most pressing reason first.
type need int

const (
	needsAnswer need = iota // to a question or a plan
	needsAction             // a merge, a review, or a look at why it parked
	isHeld                  // a person set it aside, and so knows of it
)

func (c card) need() need {
	ask, e := c.Ask(), c.entry
	setAside := e.Has(ticket.WIP) || e.Has(ticket.Blocked) || e.Stopped()
	switch {
	case ask.AsksQuestion(), ask.RequestsPlanApproval():
		return needsAnswer
	case setAside && !ask.Exists():
		return isHeld
	}
	return needsAction
}

// sortByNeed keeps the plan's order among cards with the same need.
func (c *column) sortByNeed() {
	slices.SortStableFunc(c.Cards, func(a, b *card) int { return cmp.Compare(a.need(), b.need()) })
}

func (c *column) sortLatestFirst() {
	slices.SortFunc(c.Cards, func(a, b *card) int { return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(b.Ticket, a.Ticket)) })
}

// mostPressing is the cards that the front page shows of a column that is sorted by need.
func (c *column) mostPressing() []*card {
	cards := c.first(maxColumn)
	if firstHold := slices.IndexFunc(cards, func(c *card) bool { return c.need() == isHeld }); firstHold >= 0 {
		return c.first(max(firstHold, maxHolds))
	}
	return cards
}
