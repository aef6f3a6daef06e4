package stages

import (
	"context"
	"errors"
	"fmt"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
)

// checkLive runs the operator's check after a deploy that succeeded. It first
// posts that success, so that a kill from here on is reported as a check that was cut off.
func checkLive(ctx context.Context, j *Job, deployed ticket.Record) ticket.Record {
	commit := deployed.Commit
	ran := deployed
	ran.Outcome, ran.Cause, ran.Title = ticket.Started, ticket.LiveCheck, deployed.Title+". Checking what is live"
	j.Frame.Warn(j.Frame.Checkpoint(ctx, "deployed", ran)) // the last record says it too

	limit := j.Settings.VerifyLimit
	tooSlow := fmt.Errorf("repo.verify_cmd passed its time limit of %s", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, tooSlow)
	defer cancel()
	began := time.Now()
	output, code, err := j.Deployer.Verify(ctx, commit)

	record := ticket.FailedLiveCheck(commit, "failed")
	switch {
	case errors.Is(err, tooSlow):
		record.Summary = tooSlow.Error()
	case err != nil:
		record = ticket.FailedLiveCheck(commit, "was cut off")
		record.Summary = err.Error()
	case code != 0:
		record.Title += fmt.Sprintf(" with exit code %d", code)
	default:
		title := fmt.Sprintf("%s, and the check of what is live passed in %s", deployed.Title, time.Since(began).Round(time.Second))
		return ticket.Record{Outcome: ticket.Finished, Commit: commit, Title: title, Evidence: commandEvidence(output)}
	}
	record.Fault, record.Evidence = fault.BuildFailed, commandEvidence(output)
	return record
}
