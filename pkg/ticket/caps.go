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

// OverBudget is the park of a ticket at its spend cap, with extra not yet recorded.
func (s *Snapshot) OverBudget(extra float64) Record {
	title := fmt.Sprintf("This ticket has spent $%.2f, and its cap is $%.2f", s.Counted().USD()+extra, s.Rules.MaxUSD)
	return Park(OverBudget, title, "Split the ticket, or raise `agents.max_ticket_usd`. Resuming grants the same amount again.")
}

// Capped is r, or a park if r would take one of the ticket's loops past its cap.
func (s *Snapshot) Capped(r Record) Record {
	earlier := s.Counted().Where(onRoute)
	var limit int
	var what string
	switch {
	case !onRoute(r):
		return r
	case r.Outcome == Crashed:
		earlier, limit, what = earlier.Where(Is(Crashed)), maxStrikes, "crashes"
	case r.Outcome == Refused:
		earlier = earlier.After(func(e Record) bool { return !Is(Refused, Started)(e) }).Where(Is(Refused))
		limit, what = maxStrikes, "refusals in a row"
	case r.Outcome == Partial:
		earlier = earlier.After(By(r.Stage, Finished)).Where(By(r.Stage, Partial))
		limit, what = s.Rules.MaxPasses, "passes"
	case r.Outcome == Rework:
		earlier = earlier.Where(func(e Record) bool { return By(r.Stage, Rework)(e) && e.Cause == r.Cause })
		limit, what = s.Rules.MaxFixes+1, "rounds"
		if r.Stage == CodeReview {
			limit = s.Rules.MaxReviews + 1
		}
	default:
		return r
	}
	if count := len(earlier) + 1; count >= limit {
		r.Title = fmt.Sprintf("%s (%d %s)", r.Title, count, what)
		return r.Parked("Fix the cause above, or say in a comment how to go on.")
	}
	return r
}
