package dispatch

import (
	"context"
	"slices"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Status says why tickets are not moving.
type Status struct {
	Repo     string         `json:"repo"`
	LastTick time.Time      `json:"last_tick,omitzero"` // in this checkout
	Pauses   []string       `json:"pauses"`
	Tickets  []TicketStatus `json:"tickets"` // those that need a person first
}

// TicketStatus is a card, with more for a ticket that was named.
type TicketStatus struct {
	ticket.Card
	Live    *journal.Run    `json:"live,omitempty"` // on this machine
	Records []RecordSummary `json:"records,omitempty"`
	Remedy  string          `json:"remedy,omitempty"`
	Gate    []string        `json:"gate,omitempty"` // what its pull request waits for
}

// RecordSummary is a record in short.
type RecordSummary struct {
	At       time.Time      `json:"at"`
	Stage    ticket.Stage   `json:"stage,omitempty"`
	Outcome  ticket.Outcome `json:"outcome"`
	USD      float64        `json:"cost_usd"`
	Title    string         `json:"title"`
	Summary  string         `json:"summary,omitempty"`
	Findings []string       `json:"findings,omitempty"`
}

// ReadStatus gives the status of the board or, if name is not empty, of that ticket. It writes nothing.
func ReadStatus(ctx context.Context, r *repo.Repo, name string) (Status, error) {
	var named []*ticket.Snapshot
	if name != "" {
		s, err := r.TicketOrOutline(ctx, name)
		if err != nil {
			return Status{}, err
		}
		named = append(named, s)
	}
	plan, err := Plan(ctx, r, named...)
	if err != nil {
		return Status{}, err
	}
	live, err := r.Live.List()
	status := Status{Repo: r.Name, LastTick: r.LastTick(), Pauses: Pauses(r), Tickets: []TicketStatus{}}
	urgent := 0
	for _, e := range plan {
		shown := e.Do != ticket.Ignore
		if name != "" {
			shown = e.ID == named[0].ID
		}
		if !shown {
			continue
		}
		t := TicketStatus{Card: e.Card()}
		if i := slices.IndexFunc(live, func(run journal.Run) bool { return run.Ticket == e.Key }); i >= 0 {
			t.Live = &live[i]
		}
		if name != "" {
			t.explain(ctx, r, e)
		}
		if t.NeedsYou {
			status.Tickets, urgent = slices.Insert(status.Tickets, urgent, t), urgent+1
		} else {
			status.Tickets = append(status.Tickets, t)
		}
	}
	return status, err
}

// explain adds the ticket's records, and what its pull request waits for.
func (t *TicketStatus) explain(ctx context.Context, r *repo.Repo, e ticket.Entry) {
	line := func(s string) string { return text.Line(text.Redact(s), 500) }
	for _, record := range e.Records {
		summary := RecordSummary{record.At, record.Stage, record.Outcome, record.USD, line(record.Title), line(record.Summary), nil}
		for _, finding := range record.Findings {
			summary.Findings = append(summary.Findings, line(finding.String()))
		}
		t.Records = append(t.Records, summary)
	}
	if t.NeedsYou {
		t.Remedy = line(e.Latest().Remedy)
	}
	if !e.AtGate() || e.Do == ticket.Ignore {
		return
	}
	switch status, err := merge.Inspect(ctx, r, e.Snapshot); {
	case err != nil: // the rest is still worth showing
		t.Gate = []string{line("unknown: " + err.Error())}
	case status.PRState != ticket.PROpenOrUnread:
		t.Gate = []string{"the pull request is no longer open, which the next tick acts on"}
	case status.Gate != nil:
		for _, reason := range status.Gate.Reasons {
			t.Gate = append(t.Gate, line(reason.Text))
		}
		if len(t.Gate) == 0 && status.Why != "" {
			t.Gate = []string{line(status.Why)}
		}
	}
}
