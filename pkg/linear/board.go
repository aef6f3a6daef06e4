package linear

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
)

// BoardOptions widens the board.
type BoardOptions struct {
	// InQueue keeps a ticket that is closed or not admitted, since its pull request is in the merge queue.
	InQueue func(*ticket.Ticket) bool
	// DoneSince adds tickets completed since then that may hold a command.
	DoneSince time.Time
	// LaterSince adds those that may hold a finding for later. If DoneSince is set too, its time counts.
	LaterSince time.Time
}

// boardFilter has the variables that choose the board's tickets.
type boardFilter struct {
	lane, implementable string
	labelIDs, doneTypes []string
	laterTypes          []string
	doneSince           time.Time
	inQueue             func(*ticket.Ticket) bool
}

func (c *Client) boardFilter(opts BoardOptions) boardFilter {
	f := boardFilter{c.opts.labelName(ticket.Lane), c.opts.labelName(ticket.Implementable), []string{}, []string{}, []string{}, time.Unix(0, 0).UTC(), opts.InQueue}
	for _, label := range []ticket.Label{ticket.Lane, ticket.Implementable} {
		if id := strings.ToLower(strings.TrimSpace(c.opts.Labels[label].ID)); uuid.Validate(id) == nil {
			f.labelIDs = append(f.labelIDs, id)
		}
	}
	if !opts.DoneSince.IsZero() {
		f.doneTypes, f.doneSince = []string{"completed"}, opts.DoneSince.UTC()
	}
	if !opts.LaterSince.IsZero() {
		f.laterTypes, f.doneSince = []string{"completed"}, cmp.Or(opts.DoneSince, opts.LaterSince).UTC()
	}
	return f
}

func (f boardFilter) takes(t *ticket.Ticket) bool {
	mayBeAdmitted := t.Delegated || t.Has(ticket.Lane) || t.Has(ticket.Implementable) || t.Unreadable != ""
	mayHaveWork := t.State == ticket.Done && len(f.doneTypes)+len(f.laterTypes) > 0
	isOpen := mayBeAdmitted && (!t.State.Closed() || mayHaveWork)
	return isOpen || (f.inQueue != nil && f.inQueue(t))
}

// Board reads the teams' open tickets that have the lane label or
// ai-implementable, or are delegated to bureau. One that cannot be read while
// the others can is among them, with Unreadable set.
func (c *Client) Board(ctx context.Context, opts BoardOptions) ([]*ticket.Ticket, error) {
	filter := c.boardFilter(opts)
	board, err := c.readInPages(ctx, filter)
	if fault.Is(err, fault.LinearDown) {
		// One ticket's data fails the whole page that holds it.
		if singly, ok := c.readSingly(ctx, filter); ok {
			board, err = singly, nil
		}
	}
	if err != nil {
		return nil, err
	}
	board = slices.DeleteFunc(board, func(t *ticket.Ticket) bool { return !filter.takes(t) })
	// A board that nothing can enter must not look idle.
	if k := c.known.Load(); len(board) == 0 && !k.viewer.App && !slices.ContainsFunc(k.teams, (*teamCatalogue).canAdmit) {
		c.expire()
		return nil, k.team("").unknownLabel(filter.lane)
	}
	return board, nil
}

func (c *Client) readInPages(ctx context.Context, f boardFilter) ([]*ticket.Ticket, error) {
	var board pages[*ticket.Ticket]
	for k := c.known.Load(); !board.done; {
		stale := k.stale()
		read := func(sessions bool) (*readBoardResponse, error) {
			return readBoard(ctx, c.api(), c.opts.teamKeys(), stale, sessions, board.after == "", false, f.lane, f.implementable,
				f.labelIDs, f.doneTypes, f.laterTypes, f.doneSince, board.after, 0, 0, 0, 0, "", "", "", "", "")
		}
		sessions := c.IsApp() && board.after == ""
		resp, err := read(sessions)
		if _, refused := errors.AsType[*refusal](err); refused && sessions {
			resp, err = read(false) // an app without sessions still has a board
		}
		if err == nil && stale {
			k, err = c.learn(ctx, resp.Viewer, resp.WorkflowStates, resp.IssueLabels)
		}
		if err != nil {
			return nil, err
		}
		if board.after == "" {
			c.lastClosed.Store(new(resp.Closed))
		}
		for _, row := range resp.AgentSessions.Nodes {
			c.lastSessionEvent.Store(max(c.lastSessionEvent.Load(), row.CreatedAt.UnixMilli()))
		}
		for _, row := range resp.AgentActivities.Nodes {
			c.lastSessionEvent.Store(max(c.lastSessionEvent.Load(), row.CreatedAt.UnixMilli()))
		}
		page := make([]*ticket.Ticket, len(resp.Issues.Nodes))
		for i := range page {
			row := &resp.Issues.Nodes[i]
			page[i], err = c.isolated(ctx, c.outline(k, row), func() (*ticket.Ticket, error) { return c.whole(ctx, k, row) })
			if err != nil {
				return nil, err
			}
		}
		if err := board.add(page, resp.Issues.PageInfo); err != nil {
			return nil, err
		}
	}
	return board.rows, nil
}

// maxUnreadInARow tickets that fail before any has been read show that the fault is in none of them.
const maxUnreadInARow = 3

// readSingly lists the board, and reads each ticket with a request of its own.
func (c *Client) readSingly(ctx context.Context, f boardFilter) (board []*ticket.Ticket, ok bool) {
	k, err := c.catalogue(ctx)
	var listed pages[listedRow]
	for err == nil && !listed.done {
		resp, listErr := readBoard(ctx, c.api(), c.opts.teamKeys(), false, false, false, true, f.lane, f.implementable,
			f.labelIDs, f.doneTypes, f.laterTypes, f.doneSince, listed.after, shallowPage, 1, 1, 1, "", "", "", "", "")
		err = cmp.Or(listErr, listed.add(resp.Issues.Listed, resp.Issues.PageInfo))
	}
	if err != nil {
		return nil, false
	}
	anyRead := false
	for _, row := range listed.rows {
		place := ticket.Place{State: k.state(row.State, time.Time{}, false), StateName: row.State.Name}
		t, err := c.TicketOrOutline(ctx, &ticket.Ticket{Place: place, ID: row.Id, Key: row.Identifier, Team: k.teamOf(row.State).Key, URL: row.Url})
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, false
		}
		board, anyRead = append(board, t), anyRead || t.Unreadable == ""
		if !anyRead && len(board) == maxUnreadInARow {
			return nil, false
		}
	}
	return board, true
}
