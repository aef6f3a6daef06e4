package merge

import (
	"context"

	"bureau/pkg/gate"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// ReadPR reads the ticket's pull request, and notes in s what became of it.
func ReadPR(ctx context.Context, r *repo.Repo, s *ticket.Snapshot) (pr *gate.PR, err error) {
	if !s.MayHavePR() {
		return nil, nil
	}
	if s.PR != 0 {
		pr, err = r.GitHub.PR(ctx, s.PR)
	}
	if pr != nil && pr.State == gate.StateOpen && pr.Branch != s.Branch { // a later marker names another branch
		pr, s.PR = nil, 0
	}
	if err == nil && (pr == nil || pr.State == gate.StateClosed) {
		// Its number may not have reached a record, or a person may have opened another.
		var found *gate.PR
		if found, err = r.GitHub.FindPR(ctx, s.Branch); found != nil && found.Number != s.PR {
			pr, err = r.GitHub.PR(ctx, found.Number)
		}
	}
	if err != nil || pr == nil {
		return nil, err
	}
	s.PR = pr.Number
	s.PRState = map[string]ticket.PRState{gate.StateMerged: ticket.PRMerged, gate.StateClosed: ticket.PRClosed}[pr.State]
	return pr, nil
}
