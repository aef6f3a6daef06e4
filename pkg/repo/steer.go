package repo

import (
	"context"
	"slices"
	"strings"
	"time"

	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// The methods here are how people steer a ticket, whether from a command, an
// agent session, Telegram or the board. Each takes the id of the person's act,
// so that a repeat writes nothing, and none needs the claim.

// WriteRecord stores a record as a comment with the record's id. Every record is written here.
func (r *Repo) WriteRecord(ctx context.Context, ticketID string, record ticket.Record) (ticket.Place, error) {
	return r.Tickets.Comment(ctx, ticketID, record.ID, record.Render())
}

// Post leaves a record on the ticket, and adds it to s.
func (r *Repo) Post(ctx context.Context, s *ticket.Snapshot, id string, record ticket.Record) error {
	record.ID, record.Repo = linear.ID(s.ID, id), r.Name
	if s.Posted(record.ID) {
		return nil
	}
	place, err := r.WriteRecord(ctx, s.ID, record)
	if err == nil {
		s.Place, record.At = place, time.Now()
		s.Add(record)
	}
	return err
}

// Tags are what the board and the statistics can filter a ticket by.
func (r *Repo) Tags(s *ticket.Snapshot) (tags []string) {
	if f := r.Flight(s.Flight); f != nil {
		tags = append([]string{"flight-" + f.Name}, f.Tags...)
	}
	if name := s.DelegatedBy(); name != "" {
		tags = append(tags, "linear-"+strings.ToLower(strings.Join(strings.Fields(name), "-")))
	}
	return tags
}

// Note passes a person's words to the agent, running or next, and lifts a stop
// or a park. With no words it only resumes the ticket.
func (r *Repo) Note(ctx context.Context, s *ticket.Snapshot, id, from, words string) error {
	note := ticket.Record{Outcome: ticket.Noted, Title: "Follow-up from " + from, Summary: words}
	if words == "" {
		note.Title = "Resumed by " + from
	}
	if err := r.Post(ctx, s, id, note); err != nil {
		return err
	}
	// A label that came after the note belongs to a later park, or to a person.
	parkedSince := s.Records.After(func(rec ticket.Record) bool { return rec.ID == linear.ID(s.ID, id) }).Where(ticket.Is(ticket.Parked))
	if s.Has(ticket.NeedsHuman) && len(parkedSince) == 0 {
		if _, err := r.Tickets.Update(ctx, s.ID, linear.Change{Remove: []ticket.Label{ticket.NeedsHuman}}); err != nil {
			return err
		}
	}
	return r.Live.Poke(s.Key)
}

// Stop interrupts the agent, keeps its work and holds the ticket until the next note.
func (r *Repo) Stop(ctx context.Context, s *ticket.Snapshot, id, from string) error {
	stop := ticket.Record{Outcome: ticket.Stopped, Title: "Stopped by " + from, Remedy: "Reply to the agent, or resume it from the board or with `bureau shepherd`."}
	if err := r.Post(ctx, s, id, stop); err != nil {
		return err
	}
	return r.Live.Poke(s.Key)
}

// Admit gives a ticket to this repository for good, with the lane label, so
// that ticks carry on whatever becomes of the caller. It moves the ticket to
// from, or an unstarted one to Triage.
func (r *Repo) Admit(ctx context.Context, s *ticket.Snapshot, id string, from ticket.State) error {
	routed := slices.Equal(ticket.Owners(s.Ticket, append([]ticket.Inbox{r.Inbox()}, r.rivals()...)), []string{r.Name})
	if s.Repo == "" && !routed || s.Stopped() {
		admitted := ticket.Record{Outcome: ticket.Admitted, Detail: ticket.Admission{Flight: s.Flight, Route: s.RouteKind}, Title: "Taken up in " + r.Name}
		if err := r.Post(ctx, s, id, admitted); err != nil {
			return err
		}
	}
	var change linear.Change
	if !s.IsAdmitted() || from != "" && !s.Has(ticket.Lane) {
		change.Add = []ticket.Label{ticket.Lane}
	}
	if from == "" && s.State == ticket.Unstarted {
		from = ticket.Triage
	}
	if from != s.State {
		change.To = from
	}
	if change.To == "" && change.Add == nil {
		return nil
	}
	_, err := r.Tickets.Update(ctx, s.ID, change)
	return err
}
