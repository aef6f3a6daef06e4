package stages

import (
	"context"

	"bureau/pkg/ticket"
)

// research leaves the ticket where it is, with facts for the spec.
func research(ctx context.Context, j *Job) (ticket.Record, error) {
	report, err := consult(ctx, j, newest(j), Task{Web: true})
	if err != nil {
		return ticket.Record{}, err
	}
	if report.Outcome != ticket.Finished {
		return notPassed(j, report, ""), nil
	}
	return ticket.Record{Outcome: ticket.Finished, Title: "Research", Summary: report.Summary}, nil
}

func publishResearch(ctx context.Context, j *Job, record *ticket.Record) error {
	if record.Outcome != ticket.Finished {
		return nil
	}
	return j.Linear.RemoveLabel(ctx, ticket.NeedsResearch)
}
