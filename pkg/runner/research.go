package runner

import (
	"context"

	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// research leaves the ticket where it is, with facts for the spec.
func (r *run) research(ctx context.Context) (ticket.Record, error) {
	report, err := r.consult(ctx, task{web: true})
	if err != nil {
		return ticket.Record{}, err
	}
	if report.Outcome != ticket.Finished {
		return r.recordOf(report, ""), nil
	}
	return ticket.Record{Outcome: ticket.Finished, Title: "Research", Summary: report.Summary}, nil
}

func (r *run) publishResearch(ctx context.Context, record *ticket.Record) (err error) {
	if record.Outcome == ticket.Finished {
		_, err = r.Repo.Tickets.Update(ctx, r.s.ID, linear.Change{Remove: []ticket.Label{ticket.NeedsResearch}})
	}
	return err
}
