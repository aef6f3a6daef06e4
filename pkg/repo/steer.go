package repo

import (
	"context"

	"bureau/pkg/ticket"
)

// WriteRecord stores a record as a comment with the record's id. Every record is written here.
func (r *Repo) WriteRecord(ctx context.Context, ticketID string, record ticket.Record) (ticket.Place, error) {
	return r.Tickets.Comment(ctx, ticketID, record.ID, record.Render())
}
