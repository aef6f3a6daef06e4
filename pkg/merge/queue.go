package merge

import (
	"context"
	"errors"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/ticket"
)

// enqueue leaves the merge to GitHub's queue, which tests it against the base
// as it is by then. The record comes first, so that no kill can leave a queued pull request that nobody follows.
func (m *Merger) enqueue(ctx context.Context, t Target, j Judgement) error {
	if err := m.confirmWithTicket(ctx, t, j); err != nil {
		return err
	}
	if record := j.Verdict.Step.Record; record.Exists() {
		if err := m.Checkpoint(ctx, "queue", record); err != nil {
			return err
		}
	}
	if err := m.Reader.GitHub.Enqueue(ctx, t.PR, t.Tips.Head); err != nil {
		return err
	}
	m.Warn(m.Alerts.Clear(BusyBaseAlert))
	return t.waits("it is in the merge queue")
}

// LeaveQueue does what a record of ticket.Dequeued says, and gives it with its
// cause. If the pull request is already out it has none, and the gate finds out why.
func LeaveQueue(ctx context.Context, client *github.Client, pr *gate.PR, record ticket.Record) (ticket.Record, error) {
	if pr == nil || !pr.Queue.Queued {
		record.Title = "The pull request is out of the merge queue"
		return record, nil
	}
	err := client.Dequeue(ctx, pr)
	if errors.Is(err, fault.ErrRefused) { // a park would not stop the queue, and a closed ticket cannot have one
		return ticket.Record{
			Stage: ticket.Merge, Outcome: ticket.Awaiting, Cause: ticket.Forbidden, Summary: record.Summary + "\n" + err.Error(),
			Title: "The pull request should not merge, and GitHub will not let bureau take it out of the merge queue", Remedy: "Take it out by hand.",
		}, nil
	}
	record.Cause = ticket.Withdrawn
	return record, err
}
