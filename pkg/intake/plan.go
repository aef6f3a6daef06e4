package intake

import (
	"context"
	"errors"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// ErrOtherPlan refuses an approval by someone who was not shown the plan that waits for one.
var ErrOtherPlan = errors.New("that is no reply to a plan that waits for approval")

// IsPlanApproval reports whether a person's words are for ApprovePlan, and no note.
func IsPlanApproval(s *ticket.Snapshot, words string) bool {
	asksSomethingElse := s.Has(ticket.NeedsHuman) && s.Latest().AsksQuestion() // such as a flight's gate
	isAboutPlan := s.NeedsPlanApproval() || s.PlanRequest().Exists()
	return ticket.SaysApprove(words) && isAboutPlan && !asksSomethingElse
}

// ApprovePlan records the approval, and lifts bureau's own park. saw says
// whether the person had been shown a request when they replied.
func ApprovePlan(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, actID, from string, saw func(request ticket.Record) bool) error {
	if s.Posted(RecordID(s, actID)) || s.PlanApproved() {
		return nil
	}
	if request := s.PlanRequest(); !request.Exists() || !saw(request) {
		return ErrOtherPlan
	}
	// The label goes first, since one that outlasts the record is a person's.
	if s.HoldIsOurs() {
		if _, err := r.Tickets.Update(ctx, s.ID, linear.Change{Remove: []ticket.Label{ticket.NeedsHuman}}); err != nil {
			return err
		}
	}
	return Post(ctx, r, s, actID, s.PlanApprovalBy(from))
}
