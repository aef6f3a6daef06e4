package stages

import (
	"context"

	"bureau/pkg/merge"
	"bureau/pkg/ticket"
)

// advancePR takes the pull request one step towards its merge. It holds the
// lock on the base, so that nothing else of bureau's lands between gate and merge.
// A merge queue keeps that order itself.
func advancePR(ctx context.Context, j *Job) (ticket.Record, error) {
	if err := needPR(ctx, j); err != nil {
		return ticket.Record{}, err
	}
	if j.Ticket.MayMerge() && !j.PR.Queue.Required {
		held, err := j.Frame.LockBase(ctx, "merge")
		if err != nil {
			return ticket.Record{}, err
		}
		ctx = held
	}
	return j.Gate.Advance(ctx, mergeTarget(j))
}

func mergeTarget(j *Job) merge.Target { return merge.Target{PR: j.PR, Tips: j.Tips, Ticket: j.Ticket} }
