package linear

import (
	"context"
	"errors"
	"time"

	"bureau/pkg/ticket"
)

// retryUnreadableAfter spares Linear's allowance: a flooded thread takes 80 requests to find too long.
const retryUnreadableAfter = 10 * time.Minute

// failedRead is why a ticket could not be read, and when.
type failedRead struct {
	why string
	at  time.Time
}

// partlyRead is the error of a ticket whose first page came, and whose rest did not.
type partlyRead struct {
	outline *ticket.Ticket
	err     error
}

func (p *partlyRead) Error() string { return p.outline.Key + ": " + p.err.Error() }
func (p *partlyRead) Unwrap() error { return p.err }

// Ping sends a read and a write that name no ticket, and change nothing. If
// both are answered, Linear is not down, whatever other requests have met.
func (c *Client) Ping(ctx context.Context) error {
	if _, err := c.refresh(ctx); err != nil {
		return err
	}
	err := c.EditComment(ctx, ID("no comment has this id"), "ping")
	if _, answered := errors.AsType[*refusal](err); answered {
		return nil
	}
	return err
}

// TicketOrOutline is Ticket, for the ticket of which the outline has at least
// the ID. If only this ticket cannot be read, it gives an outline with Unreadable set.
func (c *Client) TicketOrOutline(ctx context.Context, outline *ticket.Ticket) (*ticket.Ticket, error) {
	return c.isolated(ctx, outline, func() (*ticket.Ticket, error) { return c.Ticket(ctx, outline.ID) })
}

// isolated blames a failure of read on the ticket only if Linear answers
// another request, and read then fails again.
func (c *Client) isolated(ctx context.Context, outline *ticket.Ticket, read func() (*ticket.Ticket, error)) (*ticket.Ticket, error) {
	if earlier, ok := c.unreadable.Load(outline.ID); ok {
		if failed := earlier.(failedRead); time.Since(failed.at) < retryUnreadableAfter {
			return unreadable(outline, failed.why), nil
		}
	}
	t, err := read()
	if err != nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrTooLong) {
		if _, down := c.refresh(ctx); down != nil {
			return nil, down
		}
		t, err = read()
	}
	if part, ok := errors.AsType[*partlyRead](err); ok {
		outline, err = part.outline, part.err
	}
	if err == nil || errors.Is(err, ErrNotFound) || ctx.Err() != nil {
		return t, err
	}
	c.unreadable.Store(outline.ID, failedRead{err.Error(), time.Now()})
	return unreadable(outline, err.Error()), nil
}

func (c *Client) outline(k *catalogue, row *issueRow) *ticket.Ticket {
	place := ticket.Place{State: k.state(row.State, row.ArchivedAt, row.Trashed), StateName: row.State.Name}
	return &ticket.Ticket{Place: place, ID: row.Id, Key: row.Identifier, Team: row.Team.Key, Title: row.Title, URL: row.Url}
}

// unreadable keeps only what names the ticket, so that nothing is decided on a stale or partial history.
func unreadable(t *ticket.Ticket, why string) *ticket.Ticket {
	return &ticket.Ticket{Place: t.Place, ID: t.ID, Key: t.Key, Team: t.Team, Title: t.Title, URL: t.URL, Unreadable: why}
}
