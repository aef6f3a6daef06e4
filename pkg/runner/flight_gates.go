package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/ticket"
)

// tryGate passes a step's gate, waits for it, or sends the step back.
func (r *run) tryGate(ctx context.Context, id string) (record ticket.Record, err error) {
	step, kind, _ := strings.Cut(id, "@")
	record = ticket.Record{Outcome: ticket.Finished}
	switch kind {
	case "approve":
		record = r.askApproval(id)
	case "review":
		// With no commit yet, what is reviewed is the step's response.
		defer func(head string) { r.tips.Head = head }(r.tips.Head)
		r.tips.Head = cmp.Or(r.tips.Head, r.tips.BaseTip)
		var report ticket.Report
		if report, err = r.critique(ctx); err == nil && report.Outcome != ticket.Finished {
			record = r.recordOf(report, ticket.InBuild)
		}
		record.Summary = report.Summary
	case "ci":
		record, err = r.awaitCI(ctx)
	}
	if slices.ContainsFunc(r.s.FollowUps(), func(note ticket.Record) bool { return !approves(note.Summary) }) || kind != "approve" {
		r.unhear()
	}
	record.Step, record.Title = id, cmp.Or(record.Title, fmt.Sprintf("Step %s passed its %s gate", step, kind))
	return record, err
}

// askApproval parks the ticket. Resuming it approves, unless a reply says something else.
func (r *run) askApproval(id string) ticket.Record {
	asked := r.s.Round.Last(func(rec ticket.Record) bool { return rec.Step == id })
	if asked.Cause != ticket.Approval || asked.Outcome != ticket.Parked {
		return ticket.Park(ticket.Approval, "The flight needs a person to approve the step above", "Reply `approve`, or say what should change.")
	}
	reply := ticket.Comment{}
	if note := r.s.Round.Last(ticket.Is(ticket.Noted)); note.Summary != "" && note.Cause != ticket.Question {
		reply = ticket.Comment{Body: note.Summary, At: note.At}
	}
	if n := len(r.s.Feedback); n > 0 && r.s.Feedback[n-1].At.After(reply.At) {
		reply = r.s.Feedback[n-1]
	}
	if reply.At.After(asked.At) && !approves(reply.Body) {
		return ticket.Record{Outcome: ticket.Rework, Cause: ticket.Approval, Title: "The step was not approved", Summary: reply.Body}
	}
	return ticket.Record{Outcome: ticket.Finished}
}

func approves(reply string) bool {
	return slices.Contains([]string{"approve", "approved", "yes", "ok", "lgtm"}, strings.ToLower(strings.Trim(reply, " \r\n.!")))
}

func (r *run) awaitCI(ctx context.Context) (record ticket.Record, err error) {
	if r.tips.Head == "" {
		return ticket.Record{Outcome: ticket.Finished, Summary: "There is no commit to test."}, nil
	}
	// Most CI runs only on pull requests.
	if err := r.openPR(ctx, r.flown().Summary); err != nil {
		return record, err
	}
	return r.merger().AwaitCI(ctx, r.mergeTarget())
}
