package ticket

import (
	"fmt"
	"time"
)

// FamilyIDs lists the tickets that share this one's spend cap, itself among them. It is
// empty for a ticket that has the cap to itself. Sub-issues of an earlier plan still count.
func (s *Snapshot) FamilyIDs() []string {
	parent := s.familyHead()
	members := parent.Round.members()
	if len(members) == 0 || s.hasWorkOfItsOwn() {
		return nil
	}
	ids := []string{parent.ID}
	for _, m := range members {
		ids = append(ids, m.id)
	}
	return ids
}

func (s *Snapshot) familyHead() *Snapshot {
	if s.Parent != nil {
		return s.Parent
	}
	return s
}

// hasWorkOfItsOwn reports whether a person has reopened this sub-issue after its merge.
func (s *Snapshot) hasWorkOfItsOwn() bool { return s.Parent != nil && s.RoundNumber() > 1 }

// FamilyUSD is the recorded spend that counts against the shared cap, for a ticket that is
// about to run. Others has the histories of the rest of FamilyIDs. A person who resumes
// any of them at the cap grants it again to all, and no other park resets it.
func (s *Snapshot) FamilyUSD(others []History) (usd float64) {
	atCap := func(r Record) bool { return r.Outcome == Parked && r.Cause == OverBudget }
	since := s.Round.Last(atCap).At
	for _, h := range others {
		var parkedAt time.Time
		for _, r := range h.Round {
			ranAgain := onRoute(r) && Is(Finished, Partial, Rework, Parked)(r) && r.USD > 0
			if ranAgain && parkedAt.After(since) {
				since = parkedAt
			}
			if atCap(r) {
				parkedAt = r.At
			}
		}
	}
	for _, h := range append(others, s.History) {
		usd += h.Round.Where(func(r Record) bool { return r.At.After(since) }).USD()
	}
	return usd
}

// FamilyOverBudget is OverBudget for a ticket whose family has spent this much.
func (s *Snapshot) FamilyOverBudget(usd float64) Record {
	title := fmt.Sprintf("%s and its sub-issues have spent $%.2f, and their cap is $%.2f", s.familyHead().Key, usd, s.Rules.MaxUSD)
	return Park(OverBudget, title, "Raise `agents.max_ticket_usd`, or resume, which grants them the same amount again.")
}
