package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"bureau/pkg/ticket"
)

// tryGate passes a step's gate, waits for it, or sends the step back.
func tryGate(ctx context.Context, j *Job, id ticket.GateID) (record ticket.Record, err error) {
	record = ticket.Record{Outcome: ticket.Finished}
	switch id.Gate {
	case "approve":
		record = askApproval(j, id)
	case "review":
		var report ticket.Report
		if report, _, err = critique(ctx, j, ""); err == nil && report.Outcome != ticket.Finished {
			record = notPassed(j, report, ticket.InBuild)
		}
		record.Summary = report.Summary
	case "ci":
		record, err = awaitCI(ctx, j)
	}
	asksForMore := slices.ContainsFunc(j.Ticket.FollowUps(), func(note ticket.Record) bool { return !ticket.SaysYes(note.Summary) })
	if asksForMore || id.Gate != "approve" {
		j.Agent.LeaveFollowUpsOpen()
	}
	record.Step, record.Title = id.String(), cmp.Or(record.Title, fmt.Sprintf("Step %s passed its %s gate", id.Step, id.Gate))
	return record, err
}

// askApproval parks the ticket. Resuming it approves, unless a reply says something else.
func askApproval(j *Job, id ticket.GateID) ticket.Record {
	asked := j.Ticket.LastOfStep(id.String())
	if asked.Cause != ticket.Approval || asked.Outcome != ticket.Parked {
		return ticket.Park(ticket.Approval, "The flight needs a person to approve the step above", "Reply `approve`, or say what should change.")
	}
	reply := ticket.Comment{}
	if note := j.Ticket.LastNote(); note.Summary != "" && note.Cause != ticket.Question {
		reply = ticket.Comment{Body: note.Summary, At: note.At}
	}
	if n := len(j.Ticket.Feedback); n > 0 && j.Ticket.Feedback[n-1].At.After(reply.At) {
		reply = j.Ticket.Feedback[n-1]
	}
	if reply.At.After(asked.At) && !ticket.SaysYes(reply.Body) {
		return ticket.Record{Outcome: ticket.Rework, Cause: ticket.Approval, Title: "The step was not approved", Summary: reply.Body}
	}
	return ticket.Record{Outcome: ticket.Finished}
}

func awaitCI(ctx context.Context, j *Job) (record ticket.Record, err error) {
	if j.Tips.Head == "" {
		return ticket.Record{Outcome: ticket.Finished, Summary: "There is no commit to test."}, nil
	}
	// Most CI runs only on pull requests.
	report := flightReport(j)
	if err := openPR(ctx, j, ticket.Record{Summary: report.Summary, Proposal: report.Proposal}); err != nil {
		return record, err
	}
	return j.Gate.AwaitCI(ctx, mergeTarget(j))
}
