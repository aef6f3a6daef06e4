package intake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Note passes a person's words to the agent, running or next, and lifts a stop
// or a park. With no words it only resumes the ticket.
func Note(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, actID, from, words string) error {
	note := ticket.Record{Outcome: ticket.Noted, Title: "Follow-up from " + from, Summary: words}
	if words == "" {
		note.Title = "Resumed by " + from
	}
	if err := Post(ctx, r, s, actID, note); err != nil {
		return err
	}
	// If this act is a repeat, the label may belong to a later park, which the note does not lift.
	if s.Has(ticket.NeedsHuman) && !s.ParkedAfter(RecordID(s, actID)) {
		if _, err := r.Tickets.Update(ctx, s.ID, linear.Change{Remove: []ticket.Label{ticket.NeedsHuman}}); err != nil {
			return err
		}
	}
	return r.Live.Poke(s.Key)
}

// Ask has the answer stage reply to a question. It makes no branch, and lifts no stop or park.
func Ask(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, actID, from, question string) error {
	return Post(ctx, r, s, actID, ticket.Record{Outcome: ticket.Noted, Cause: ticket.Question, Title: "Question from " + from, Summary: question})
}

// Request records that an approver asks for a merge or a deploy. The gate still decides.
func Request(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, actID, from string, command ticket.Command, written time.Time) error {
	return Post(ctx, r, s, actID, ticket.Record{
		Outcome: ticket.Asked, Detail: ticket.Request{Command: command}, Title: fmt.Sprintf("%s asks to %s", from, command),
		Heard: written.UnixMilli(), // it covers only what had been reviewed by then
	})
}

// Stop interrupts the agent, keeps its work and holds the ticket until the next note or admission.
func Stop(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, actID, from string) error {
	return interrupt(ctx, r, s, actID, ticket.Record{
		Outcome: ticket.Stopped, Title: "Stopped by " + from, Remedy: "Reply to the agent, or resume it from the board or with `bureau shepherd`.",
	})
}

// Undelegate stops a ticket whose delegate was removed, until it is delegated again.
func Undelegate(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, actID string) error {
	return interrupt(ctx, r, s, actID, ticket.Record{
		Outcome: ticket.Stopped, Cause: ticket.Undelegated,
		Title: "Stopped, since bureau is no longer the delegate", Remedy: "Delegate the ticket again to go on.",
	})
}

// interrupt posts a stop, and has a stage that runs on this machine read the ticket at once.
func interrupt(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, actID string, stop ticket.Record) error {
	if err := Post(ctx, r, s, actID, stop); err != nil {
		return err
	}
	err := r.Live.Poke(s.Key)
	for _, sub := range s.SubIssues() { // which the stop holds too
		err = errors.Join(err, r.Live.Poke(sub.Key))
	}
	return err
}
