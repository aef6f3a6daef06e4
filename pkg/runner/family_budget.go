package runner

import (
	"context"
	"slices"
	"time"

	"bureau/pkg/ticket"
)

// overshootUSD is kept free while sub-issues run side by side, since each may pass its share by one reply.
const overshootUSD = 1

// readFamily reads the spend cap that a parent and its sub-issues share. Like readDay, it reads the claims first.
func (b *budget) readFamily(ctx context.Context, s *ticket.Snapshot) (pool, error) {
	others := slices.DeleteFunc(s.FamilyIDs(), func(id string) bool { return id == s.ID })
	claims, err := b.repo.Git.Claims(ctx)
	if err != nil {
		return pool{}, err
	}
	relatives, err := b.repo.RecordsOf(ctx, others)
	if err != nil {
		return pool{}, err
	}
	var histories []ticket.History
	for _, relative := range relatives {
		histories = append(histories, relative.History)
	}
	b.familyUSD = s.FamilyUSD(histories) + b.ledger.unrecorded()
	family := pool{name: "the cap that it shares with its parent or sub-issues", left: s.Rules.MaxUSD - b.familyUSD}
	if family.left < roundingUSD {
		return pool{}, errTicketCap
	}
	for _, id := range others {
		family.held += heldBy(claims[id], time.Now())
	}
	if family.held > 0 {
		family.held += overshootUSD
	}
	return family, nil
}

// overBudget is the park of a ticket that has spent all that it may.
func (b *budget) overBudget(s *ticket.Snapshot) ticket.Record {
	if b.sharesCap {
		return s.FamilyOverBudget(b.familyUSD + b.ledger.spentByRun().usd)
	}
	return s.OverBudget(b.ledger.unrecorded())
}
