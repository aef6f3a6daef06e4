package runner

import (
	"context"

	"bureau/pkg/ticket"
)

// answer replies to questions, and makes no branch. If what a person says
// after the merge asks for more work, it reopens the ticket.
func (r *run) answer(ctx context.Context) (ticket.Record, error) {
	if r.s.State == ticket.Done {
		r.tips.Head = "" // the base has the work, and what came after it
	}
	report, err := r.consult(ctx, task{},
		account("What was built", r.s.Round.Last(ticket.By(ticket.Build, ticket.Finished))),
		account("Your last answer", r.s.Round.Last(ticket.By(ticket.Answer, ticket.Finished))),
		account("Answer this", r.s.Questions()...))
	record := ticket.Record{Outcome: ticket.Finished, Title: "Answer", Summary: report.Summary}
	switch {
	case report.Outcome != ticket.Rework:
	case r.s.State == ticket.Done && r.s.IsAdmitted():
		record.Outcome, record.To, record.Title = ticket.Reopened, ticket.Triage, "Reopened: the work goes on in a new pull request"
	case r.s.State.Closed() || !r.s.IsAdmitted():
		record.Remedy = "To have this done, delegate an open ticket to bureau."
	default:
		record.Remedy = "To have this done, say so in the session where the ticket was delegated."
	}
	return record, err
}
