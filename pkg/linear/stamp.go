package linear

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"bureau/pkg/ticket"
)

// Linear counts a query's points by its page sizes, so a whole ticket is dear
// even if it is short. A shallow read asks for the same row with the smallest
// pages, which shows whether the ticket needs reading again.

const (
	// stampLife bounds how long a change that no shallow read shows, such as an
	// edit to an older comment, goes unseen. Every stage reads its ticket whole.
	stampLife = 30 * time.Minute

	shallowPage  = 100 // tickets
	shallowLinks = 3   // blockers, and sub-issues, at most

	// ticketsPerPage whole tickets cost about what one page of the board does.
	ticketsPerPage = 8
)

// stampOf sums up a row's own fields and its newest comment.
func stampOf(row *issueRow) ticket.Stamp {
	newest := row.Comments.Nodes[:min(1, len(row.Comments.Nodes))]
	return ticket.Stamp{At: time.Now().Round(0), Sum: sha256.Sum256(fmt.Appendf(nil, "%#v", []any{
		row.Identifier, row.Title, row.Description, row.Priority, row.ArchivedAt.IsZero(), row.Trashed, row.State,
		fmt.Sprint(row.StateHistory, row.OtherEnd, newest), row.Team, row.Project, row.Delegate, slices.Sorted(slices.Values(row.LabelIds)),
	}))}
}

func hasExpired(stamp ticket.Stamp) bool { return time.Since(stamp.At) >= stampLife }

// Unchanged reports whether a ticket that was read still has the same place, words, labels and newest comment.
func (c *Client) Unchanged(ctx context.Context, id string, known ticket.Stamp) (bool, error) {
	if hasExpired(known) {
		return false, nil
	}
	resp, err := readTicket(ctx, c.api(), id, c.opts.teamKeys(), false, false, 1, 1, 1, "", "", "", "")
	if err != nil {
		return false, err
	}
	return stampOf(&resp.Issue).Sum == known.Sum, nil
}

// RefreshBoard is Board for a caller that has read it before. It gives back
// those of the known tickets that have not changed, and reads the rest.
func (c *Client) RefreshBoard(ctx context.Context, opts BoardOptions, known []*ticket.Ticket) ([]*ticket.Ticket, error) {
	anyExpired := slices.ContainsFunc(known, func(t *ticket.Ticket) bool { return hasExpired(t.Stamp) })
	if len(known) > 0 && !anyExpired {
		if board, ok := c.readChanged(ctx, c.boardFilter(opts), known); ok {
			return board, nil
		}
	}
	return c.Board(ctx, opts)
}

// readChanged gives up if reading the whole board is cheaper, or at any failure, which Board can explain.
func (c *Client) readChanged(ctx context.Context, f boardFilter, known []*ticket.Ticket) (board []*ticket.Ticket, ok bool) {
	byID, links := map[string]*ticket.Ticket{}, 1
	for _, t := range known {
		byID[t.ID], links = t, max(links, len(t.Blockers), len(t.Children))
	}
	k, rows, err := c.readShallow(ctx, f, min(len(known)+10, shallowPage), min(links, shallowLinks))
	if err != nil {
		return nil, false
	}
	var changed []int // places in board
	for i := range rows {
		row, t := &rows[i], byID[rows[i].Id]
		if t == nil || stampOf(row).Sum != t.Stamp.Sum || !k.sameLinks(row, t) {
			changed = append(changed, i)
		}
		board = append(board, t)
	}
	if len(changed) > ticketsPerPage*(1+len(rows)/shallowPage) {
		return nil, false
	}
	for _, i := range changed {
		board[i], err = c.Ticket(ctx, rows[i].Id)
		if err != nil {
			return nil, false
		}
	}
	return slices.DeleteFunc(board, func(t *ticket.Ticket) bool { return !f.takes(t) }), true
}

func (c *Client) readShallow(ctx context.Context, f boardFilter, size, links int) (*catalogue, []issueRow, error) {
	k := c.known.Load()
	var rows pages[issueRow]
	for ; !rows.done; size = shallowPage {
		isFirstRead := k.viewer.ID == ""
		resp, err := readBoard(ctx, c.api(), c.opts.teamKeys(), isFirstRead, false, rows.after == "", false, f.lane, f.implementable,
			f.labelIDs, f.doneTypes, f.laterTypes, f.doneSince, rows.after, size, 1, 1, links, "", "", "", "", "")
		if err == nil && isFirstRead {
			k, err = c.learn(ctx, resp.Viewer, resp.WorkflowStates, resp.IssueLabels)
		}
		if err == nil && rows.after == "" {
			c.lastClosed.Store(new(resp.Closed))
		}
		if err == nil {
			err = rows.add(resp.Issues.Nodes, resp.Issues.PageInfo)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return k, rows.rows, nil
}

// sameLinks reports whether the blockers and sub-issues that the row shows are as the ticket has them.
func (k *catalogue) sameLinks(row *issueRow, t *ticket.Ticket) bool {
	agree := func(known, shown []ticket.Link, page pageInfo) bool {
		if showsAll := page.HasNextPage != nil && !*page.HasNextPage; !showsAll {
			known = known[:min(len(known), len(shown))]
		}
		return slices.Equal(known, shown)
	}
	return agree(t.Blockers, k.blockers(row.InverseRelations.Nodes), row.InverseRelations.PageInfo) &&
		agree(t.Children, k.children(row.Children.Nodes), row.Children.PageInfo)
}
