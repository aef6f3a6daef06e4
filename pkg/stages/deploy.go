package stages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

const deployAgain = "Check what is live. Reply `deploy` to run it again."

// deploy runs the operator's own command on the merged commit. Its first
// record is posted before the command starts, so it never runs twice.
func deploy(ctx context.Context, j *Job) (ticket.Record, error) {
	commit, since, err := mergedCommit(ctx, j)
	if err != nil {
		return ticket.Record{}, err
	}
	ctx, err = j.Frame.LockBase(ctx, "deploy")
	if err != nil {
		return ticket.Record{}, err
	}

	// Another deploy may have ended since the tips were read.
	tips, err := j.Git.Fetch(ctx, "")
	if err != nil {
		return ticket.Record{}, err
	}
	if live, err := deployedAfter(ctx, j, commit, since); live != "" || err != nil {
		return ticket.Record{
			Outcome: ticket.Finished, Commit: live, Title: fmt.Sprintf("Already live: %.7s was deployed, and holds this change", live),
			Remedy: "Deploying this ticket's own commit would undo later work. To run the deploy again, ask on the newer ticket.",
		}, err
	}
	if err := j.Deployer.Prepare(ctx, tips, commit); err != nil {
		return ticket.Record{}, err
	}
	if err := j.Frame.Checkpoint(ctx, "started", ticket.Record{Outcome: ticket.Started, Commit: commit, Title: "Deploying"}); err != nil {
		return ticket.Record{}, err
	}
	began := time.Now()
	output, code, err := j.Deployer.Run(ctx, commit)

	record := ticket.Record{Outcome: ticket.Crashed, Commit: commit, Fault: fault.BuildFailed, Remedy: deployAgain}
	record.Evidence = commandEvidence(output)
	switch {
	case err != nil:
		record.Title, record.Summary = "The deploy was cut off, and its result is unknown", err.Error()
	case code != 0:
		record.Title = fmt.Sprintf("The deploy of %.7s failed with exit code %d", commit, code)
	default:
		record.Outcome, record.Fault, record.Remedy = ticket.Finished, fault.None, ""
		record.Title = fmt.Sprintf("Deployed %.7s in %s", commit, time.Since(began).Round(time.Second))
		if j.Settings.VerifiesDeploy {
			record = checkLive(ctx, j, record)
		}
	}
	return record, nil
}

// commandEvidence redacts before it cuts, which could leave half a secret unrecognised.
func commandEvidence(output string) string {
	return text.Tail(text.Redact(text.Plain(output)), ticket.MaxEvidence)
}

// mergedCommit is what to deploy, and a time before it was merged. For a parent it is the last of its sub-issues' merges.
func mergedCommit(ctx context.Context, j *Job) (commit string, since time.Time, err error) {
	if len(j.Ticket.SubIssues()) > 0 {
		commit, err = lastMergeOfSubIssues(ctx, j)
		since = j.Ticket.Created
	} else if j.Ticket.PRState == ticket.PRMerged && j.PR.Base == j.Tips.Base {
		commit, since = j.PR.MergeCommit, j.PR.CreatedAt
	}
	if commit == "" && err == nil {
		err = errors.New("this ticket has no pull request that was merged into " + j.Tips.Base)
	}
	return commit, since, err
}

// deployedAfter gives a later commit than this one that any ticket has deployed, if there is one.
func deployedAfter(ctx context.Context, j *Job, commit string, since time.Time) (string, error) {
	deploys, err := j.Deployer.Since(ctx, since)
	if err != nil {
		return "", err
	}
	for _, other := range slices.Backward(deploys) {
		if !other.WentLive() || other.Commit == commit {
			continue
		}
		// A commit that the clone lacks is not on the base.
		isLater, err := j.Git.Has(ctx, other.Commit)
		if isLater {
			isLater, err = j.Git.IsAncestor(ctx, commit, other.Commit)
		}
		if err != nil {
			return "", err
		}
		if isLater {
			return other.Commit, nil
		}
	}
	return "", nil
}
