package stages

import (
	"context"

	"bureau/pkg/ticket"
)

// answer replies to questions, and makes no branch. If what a person says
// after the merge asks for more work, it reopens the ticket.
func answer(ctx context.Context, j *Job) (ticket.Record, error) {
	s, commit := j.Ticket, newest(j)
	if s.State == ticket.Done {
		commit = j.Tips.BaseTip // the base has the work, and what came after it
	}
	report, err := consult(ctx, j, commit, Task{},
		recordSection("What was built", s.LastFinished(ticket.Build), s.PartsOutcome()),
		recordSection("Your last answer", s.LastFinished(ticket.Answer)),
		recordSection("Answer this", s.Questions()...))
	record := ticket.Record{Outcome: ticket.Finished, Title: "Answer", Summary: report.Summary}
	switch {
	case report.Outcome != ticket.Rework:
	case s.State == ticket.Done && s.IsAdmitted():
		record.Outcome, record.To, record.Title = ticket.Reopened, ticket.Triage, "Reopened: the work goes on in a new pull request"
	case s.State.Closed() || !s.IsAdmitted():
		record.Remedy = "To have this done, delegate an open ticket to bureau."
	default:
		record.Remedy = "To have this done, say so in the session where the ticket was delegated."
	}
	return record, err
}
