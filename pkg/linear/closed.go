package linear

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"bureau/pkg/ticket"
)

// ClosedWindow is how long after its last change a closed ticket is listed. The closedPage fragment has the same figure.
const ClosedWindow = 14 * 24 * time.Hour

// ClosedPerRequest whole tickets fit in one request.
const ClosedPerRequest = 30

// Closed names a closed ticket that has one of bureau's records.
type Closed struct {
	ID        string
	UpdatedAt time.Time
}

// closedList is a page of them, the last changed first.
type closedList struct {
	PageInfo pageInfo
	Nodes    []Closed
}

// LastClosed gives the closed tickets that came with the last read of the board, and whether those are all. It sends nothing.
func (c *Client) LastClosed() (closed []Closed, complete bool) {
	list := c.lastClosed.Load()
	if list == nil {
		return nil, true
	}
	return list.Nodes, list.PageInfo.HasNextPage == nil || !*list.PageInfo.HasNextPage
}

// AllClosed lists the closed tickets that have changed within ClosedWindow.
func (c *Client) AllClosed(ctx context.Context) ([]Closed, error) {
	var closed pages[Closed]
	for !closed.done {
		resp, err := listClosed(ctx, c.api(), c.opts.teamKeys(), true, closed.after)
		if err = cmp.Or(err, closed.add(resp.Closed.Nodes, resp.Closed.PageInfo)); err != nil {
			return nil, err
		}
	}
	return closed.rows, nil
}

// ReadClosed reads many tickets whole, in few requests. Those that are gone are
// left out, and one that cannot be read while others can has Unreadable set.
func (c *Client) ReadClosed(ctx context.Context, ids []string) (tickets []*ticket.Ticket, err error) {
	k, err := c.catalogue(ctx)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(ids, ClosedPerRequest) {
		read, err := c.readTogether(ctx, k, some)
		if err != nil { // one ticket's data fails the whole request
			read, err = c.readApart(ctx, some)
		}
		if err != nil {
			return nil, err
		}
		tickets = append(tickets, read...)
	}
	return tickets, nil
}

func (c *Client) readTogether(ctx context.Context, k *catalogue, ids []string) (tickets []*ticket.Ticket, err error) {
	resp, err := readClosed(ctx, c.api(), ids, len(ids), 0, 0, 0, "", "", "", "")
	if err != nil {
		return nil, err
	}
	for i := range resp.Issues.Nodes {
		t, err := c.whole(ctx, k, &resp.Issues.Nodes[i])
		if err != nil {
			return nil, err
		}
		tickets = append(tickets, t)
	}
	return tickets, nil
}

func (c *Client) readApart(ctx context.Context, ids []string) (tickets []*ticket.Ticket, err error) {
	for _, id := range ids {
		t, err := c.TicketOrOutline(ctx, &ticket.Ticket{ID: id, Key: id})
		if err == nil {
			tickets = append(tickets, t)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return tickets, nil
}
