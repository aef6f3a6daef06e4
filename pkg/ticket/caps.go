package ticket

import (
	"fmt"
	"strings"

	"bureau/pkg/fault"
)

// The third crash parks a ticket, and so does the third refusal in a row.
const maxStrikes = 3

// Park is the record of a ticket that needs a person.
func Park(cause Cause, title, remedy string) Record {
	return Record{Cause: cause, Title: title}.Parked(remedy)
}

// Parked turns r into a park. The ticket stays where it is, so that the same
// stage resumes.
func (r Record) Parked(remedy string) Record {
	r.Outcome, r.To, r.Fault = Parked, "", fault.NeedsHuman
	r.Remedy = strings.TrimSpace(remedy + " Remove the `" + string(NeedsHuman) + "` label to resume.")
	return r
}

// OverBudget is the park of a ticket at its spend cap. extra is spend that no record holds yet.
func (s *Snapshot) OverBudget(extra float64) Record {
	title := fmt.Sprintf("This ticket has spent $%.2f, and its cap is $%.2f", s.Counted().USD()+extra, s.Rules.MaxUSD)
	return Park(OverBudget, title, "Split the ticket, or raise `agents.max_ticket_usd`. Resuming grants the same amount again.")
}

// Capped is r, or a park if r would take one of the ticket's loops past its cap.
func (s *Snapshot) Capped(r Record) Record {
	isPersonsTurn := r.AwaitsPerson() || r.Cause == PlanApproval
	if !onRoute(r) || isPersonsTurn {
		return r
	}
	earlier, limit, unit := s.capFor(r)
	count := len(earlier) + 1
	if unit == "" || count < limit {
		return r
	}
	r.Title = fmt.Sprintf("%s (%d %s)", r.Title, count, unit)
	return r.Parked("Fix the cause above, or say in a comment how to go on.")
}

// capFor gives the earlier records that count towards the same cap as r, the
// count at which the ticket parks, and what is counted. unit is empty if r has no cap.
func (s *Snapshot) capFor(r Record) (earlier Records, limit int, unit string) {
	work := s.Counted().Where(onRoute)
	switch r.Outcome {
	case Crashed:
		return work.Where(Is(Crashed)), maxStrikes, "crashes"
	case Refused:
		endsStreak := func(e Record) bool { return !Is(Refused, Started)(e) || e.AwaitsPerson() }
		return work.After(endsStreak).Where(Is(Refused)), maxStrikes, "refusals in a row"
	case Partial:
		passes := append(work.After(By(r.Stage, Finished)).Where(By(r.Stage, Partial)), r)
		counted, advances := passes.SinceAdvance()
		if advances {
			return nil, 0, ""
		}
		return counted[:len(counted)-1], s.Rules.MaxPasses, "passes"
	case Rework:
		allowed := s.Rules.MaxFixes
		if r.Stage == CodeReview {
			allowed = s.Rules.MaxReviews
		}
		if r.Cause == Conflict { // the gate has its own cap for those that come while a person is waited for
			work = work.After(func(e Record) bool { return e.AwaitsPerson() && e.Cause != BusyBase })
		}
		sameCause := func(e Record) bool { return e.Cause == r.Cause }
		return work.Where(By(r.Stage, Rework)).Where(sameCause), allowed + 1, "rounds"
	}
	return nil, 0, ""
}

// SinceAdvance keeps the passes from the last one that had more tasks ticked than
// any before it, and reports whether that is the newest. Ticking a task again is no advance.
func (rs Records) SinceAdvance() (counted Records, isNewest bool) {
	counted = rs
	most := 0
	for i, pass := range rs {
		ticked := pass.As[Scope]().Ticked
		isNewest = ticked > most
		if isNewest {
			counted, most = rs[i:], ticked
		}
	}
	return counted, isNewest
}
