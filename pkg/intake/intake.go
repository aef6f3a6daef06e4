// Package intake is how work and words come in. A command, Telegram, the board
// and a Linear agent session all call the same functions here, and each leaves
// a record on the ticket. The pipeline reads those records, and never learns
// where they came from.
//
//   - Filing creates a ticket of bureau's own, once for each cause (file.go).
//   - Routing picks the repository that takes a ticket (route.go).
//   - Admitting gives the ticket to that repository (admit.go), and may choose
//     a flight: the operator's recipe for a kind of ticket (flight.go).
//   - Steering is what a person says afterwards (steer.go). A note reaches the
//     agent, and resumes the ticket. A question gets an answer, and changes no
//     code. A request asks for a merge or a deploy. A stop holds the ticket
//     until the next note or admission.
//
// Each write takes an actID, which names the person's act: the id of a session's
// event, a Telegram message or a form. The record's id derives from it, so an
// act that is handled twice writes once. No write needs the ticket's claim.
//
// The caller checks that the person may steer or approve, since only it knows
// who they are. What the records mean is in pkg/ticket/steering.go.
package intake

import (
	"context"
	"time"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// RecordID is the id of the record that an act leaves on the ticket.
func RecordID(s *ticket.Snapshot, actID string) string { return linear.ID(s.ID, actID) }

// Post leaves the record of an act on the ticket, unless it is there already, and adds it to s.
func Post(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, actID string, record ticket.Record) error {
	record.ID, record.Repo = RecordID(s, actID), r.Name
	if s.Posted(record.ID) {
		return nil
	}
	place, err := r.WriteRecord(ctx, s.ID, record)
	if err != nil {
		return err
	}
	s.Place, record.At = place, time.Now()
	s.Add(record)
	return nil
}
