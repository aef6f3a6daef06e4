package dispatch

import (
	"bureau/pkg/merge"
	"bureau/pkg/ticket"
)

// queuePollIsDue has a tick that is busy anyway look at a queued pull request
// every minute, since the queue would merge it over a person's objection.
func (r *reducer) queuePollIsDue(e ticket.Entry) bool {
	keepsTickBusy := func(t *track) bool { return t.hasChild() || t.phase == polling }
	return e.InQueue() && r.now.Sub(r.track(e.ID).polledAt) >= rereadEvery && r.anyTrack(keepsTickBusy)
}

// postponable is a poll's part of ticket.PlanContext.Conflicts.
func postponable(status merge.Status) []string {
	if status.Gate == nil {
		return nil
	}
	return status.Gate.Step.Postponable
}
