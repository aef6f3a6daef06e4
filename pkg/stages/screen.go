package stages

import (
	"context"
	"strings"

	"bureau/pkg/agent"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/ticket"
)

// screen reads what people have written since the approval, on the ticket and
// on the pull request. It changes no code, so small talk costs no build.
func screen(ctx context.Context, j *Job) (ticket.Record, error) {
	if err := needPR(ctx, j); err != nil {
		return ticket.Record{}, err
	}
	unread, requests, err := j.Gate.Remarks(ctx, mergeTarget(j))
	if err != nil {
		return ticket.Record{}, err
	}
	var onTicket strings.Builder
	for _, c := range j.Ticket.UnreadRemarks() {
		onTicket.WriteString(gate.Said(c.Author.Name, "on the ticket", c.At, c.Body))
	}
	said, refs := gate.Quote(onTicket.String(), nil, unread)
	detail := ticket.Screening{Read: j.Ticket.Cursor(), Refs: refs, OnTicket: onTicket.Len() > 0}
	if said == "" {
		return ticket.Record{}, &fault.Wait{Ticket: j.Ticket.Key, Reason: "the comments that were to be read are gone"}
	}
	task := Task{Model: j.Settings.Model, Runner: j.Settings.Runner}
	if task.Runner == agent.DefaultRunner {
		task.Model = j.Settings.Agents.GoalModel
	}
	report, err := consult(ctx, j, newest(j), task,
		summarySection("What was built", j.Ticket.LastFinished(ticket.Build)), section("Read these", said))
	if err != nil {
		return ticket.Record{}, err
	}

	record := ticket.Record{Outcome: ticket.Finished, Commit: j.Tips.Head, Detail: detail, Summary: report.Summary}
	if asksForChange := len(report.Findings) > 0; asksForChange { // whatever the outcome says
		detail.Holds = report.Outcome == ticket.AsksPerson
		report.Outcome = ticket.Rework
	}
	switch report.Outcome {
	case ticket.Finished:
		record.Title = "Read the new comments, which ask for nothing"
	case ticket.Partial:
		record.Title, record.Cause = "Answer", ticket.Question
	case ticket.Rework:
		// The builder gets people's own words, and not only a small model's account of them.
		record.Outcome, record.Cause, record.To = ticket.Rework, ticket.Remarks, ticket.InBuild
		record.Title, record.Summary = "A comment asks for a change", said
		if !j.Gate.FixesComments(j.Ticket) {
			record.Cause = ticket.OnHold
			return record.Parked("Make the change, or move the ticket to Build to have it made."), nil
		}
		record.Summary, detail.Refs = gate.Quote(said, refs, requests)
		detail.ByPeople = gate.AllByPeople(unread) && gate.AllByPeople(requests)
		record.Detail = detail
	default:
		record.Title, record.Cause, record.Summary = "A comment asks to hold the merge", ticket.OnHold, said
		return record.Parked("Nothing, until it may merge."), nil
	}
	return record, nil
}

// publishAnswer replies on the pull request, unless the answer may be to a
// question in Linear, whose readers are fewer.
func publishAnswer(ctx context.Context, j *Job, record *ticket.Record) error {
	marker := "answer: " + record.ID
	askedOnPR := record.Cause == ticket.Question && !record.As[ticket.Screening]().OnTicket
	if !askedOnPR || j.PR == nil || j.PR.HasMarker(marker) {
		return nil
	}
	return j.GitHub.Comment(ctx, j.PR.Number, marker, quote(j, record.Summary))
}
