package linear

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
)

// Ticket reads one ticket of any team, by its key or UUID.
func (c *Client) Ticket(ctx context.Context, idOrKey string) (*ticket.Ticket, error) {
	return c.readOne(ctx, idOrKey, false)
}

// TicketAndRelated is Ticket with Related filled in, by the same request.
func (c *Client) TicketAndRelated(ctx context.Context, idOrKey string) (*ticket.Ticket, error) {
	return c.readOne(ctx, idOrKey, true)
}

func (c *Client) readOne(ctx context.Context, idOrKey string, related bool) (*ticket.Ticket, error) {
	k := c.known.Load()
	stale := k.stale()
	var resp *readTicketResponse
	err := c.settled(ctx, func() (_ *placeRow, err error) {
		resp, err = readTicket(ctx, c.api(), idOrKey, c.opts.teamKeys(), stale, related, 0, 0, 0, "", "", "", "")
		return resp.Issue.placeRow(), err
	})
	if errors.Is(err, ErrNotFound) {
		return nil, fault.BadConfig.Errorf("ticket %s was %w; check its key, and that the API key can see its team", idOrKey, ErrNotFound)
	}
	if err == nil && stale {
		k, err = c.learn(ctx, resp.Viewer, resp.WorkflowStates, resp.IssueLabels)
	}
	if err != nil {
		return nil, err
	}
	t, err := c.whole(ctx, k, &resp.Issue)
	if err != nil {
		return nil, &partlyRead{c.outline(k, &resp.Issue), err}
	}
	t.Related = relatedOf(t.Key, &resp.Related)
	return t, nil
}

// whole turns a row into a ticket, reading on wherever a list overflowed.
func (c *Client) whole(ctx context.Context, k *catalogue, row *issueRow) (*ticket.Ticket, error) {
	var (
		labels    pages[labelRow]
		comments  pages[commentRow]
		relations pages[relationRow]
		children  pages[linkRow]
	)
	for page := row; ; {
		if err := cmp.Or(
			labels.add(page.Labels.Nodes, page.Labels.PageInfo),
			comments.add(page.Comments.Nodes, page.Comments.PageInfo),
			relations.add(page.InverseRelations.Nodes, page.InverseRelations.PageInfo),
			children.add(page.Children.Nodes, page.Children.PageInfo),
		); err != nil {
			return nil, err
		}
		if labels.done && comments.done && relations.done && children.done {
			break
		}
		links := max(relations.nextSize(100), children.nextSize(100))
		resp, err := readTicket(ctx, c.api(), row.Id, c.opts.teamKeys(), false, false, labels.nextSize(50), comments.nextSize(250), links,
			labels.after, comments.after, relations.after, children.after)
		if err != nil {
			return nil, err
		}
		page = &resp.Issue
	}

	t := &ticket.Ticket{
		Place: c.place(k, row.placeRow()),
		ID:    row.Id, Key: row.Identifier, Team: row.Team.Key, Title: row.Title, Description: row.Description,
		URL: row.Url, Project: row.Project, Priority: int(row.Priority), Created: row.CreatedAt,
		Delegated: k.delegated(row.Delegate), Writers: []ticket.Person{row.Creator}, Comments: thread(comments.rows),
		Blockers: k.blockers(relations.rows), Children: k.children(children.rows), Stamp: stampOf(row),
	}
	team := k.team(row.Team.Key)
	for _, l := range labels.rows {
		if label, ok := team.label(l); ok {
			t.Labels = append(t.Labels, label)
		}
		if team.mayBeRenamedHold(l) {
			t.Labels = append(t.Labels, ticket.Blocked)
		}
	}
	if ticket.DescribedCommand(t.Orders()) == "" {
		return t, nil
	}
	return t, c.addWriters(ctx, t)
}

func (k *catalogue) blockers(relations []relationRow) (links []ticket.Link) {
	for _, relation := range relations {
		if relation.Type == "blocks" {
			links = append(links, k.link(relation.Issue))
		}
	}
	return links
}

func (k *catalogue) children(rows []linkRow) (links []ticket.Link) {
	for _, row := range rows {
		links = append(links, k.link(row))
	}
	return links
}

func (k *catalogue) link(row linkRow) ticket.Link {
	has := func(label ticket.Label) bool {
		return slices.ContainsFunc(k.teamOf(row.State).labelIDs(label), func(id string) bool { return slices.Contains(row.LabelIds, id) })
	}
	return ticket.Link{
		ID: row.Id, Key: row.Identifier, Title: row.Title, State: k.state(row.State, row.ArchivedAt, row.Trashed),
		Admitted: has(ticket.Lane) || k.delegated(row.Delegate), Parked: has(ticket.NeedsHuman),
	}
}

func (row *issueRow) placeRow() *placeRow {
	return &placeRow{Id: row.Id, ArchivedAt: row.ArchivedAt, Trashed: row.Trashed, State: row.State, StateHistory: row.StateHistory, OtherEnd: row.OtherEnd}
}

// visits are the spans at one end of a ticket's stateHistory.
type visits struct{ Nodes []span }

type span struct {
	ID, StateID        string
	StartedAt, EndedAt time.Time
}

func (s span) open() bool { return s.EndedAt.IsZero() }

func (c *Client) place(k *catalogue, row *placeRow) ticket.Place {
	place := ticket.Place{State: k.state(row.State, row.ArchivedAt, row.Trashed), StateName: row.State.Name}
	// The schema promises no order, and every guard against overruling a person rests on the visit.
	latest := row.StateHistory.Nodes
	if !slices.ContainsFunc(latest, span.open) && slices.ContainsFunc(row.OtherEnd.Nodes, span.open) {
		latest = row.OtherEnd.Nodes
	}
	for _, visit := range latest {
		if visit.open() {
			place.Visit, place.Since = visit.ID, visit.StartedAt
		} else {
			place.LastVisit = visit.ID
		}
	}
	if c.isOthersScratch(row.Id) {
		place.State = ticket.Canceled
	}
	c.visits.Store(row.Id, place.Visit)
	c.lastStates.Store(row.Id, row.State)
	return place
}

// thread puts comments, which come newest first, in the order of writing.
func thread(rows []commentRow) []ticket.Comment {
	comments := slices.Grow([]ticket.Comment(nil), len(rows))
	for _, row := range slices.Backward(rows) {
		// An integration may write in a person's name, without that person's word.
		byIntegration := row.BotActor.Type != "" && !row.User.App
		if row.ExternalUser.Id != "" || byIntegration {
			row.User = ticket.Person{}
		}
		comments = append(comments, ticket.Comment{ID: row.Id, Body: row.Body, At: row.CreatedAt, Author: row.User, Thread: row.ParentId})
	}
	slices.SortStableFunc(comments, func(a, b ticket.Comment) int { return a.At.Compare(b.At) })
	return comments
}

// ThreadsSince reads the comments that contain some text, in every team, since a
// ticket may have moved. Each ticket holds only its id, key, title and those comments.
func (c *Client) ThreadsSince(ctx context.Context, since time.Time, contains string) (tickets []*ticket.Ticket, err error) {
	if _, err := c.catalogue(ctx); err != nil { // for Viewer, without which no marker is trusted
		return nil, err
	}
	var comments pages[postedRow]
	for !comments.done {
		resp, err := readComments(ctx, c.api(), since.UTC(), contains, comments.after)
		if err = cmp.Or(err, comments.add(resp.Comments.Nodes, resp.Comments.PageInfo)); err != nil {
			return nil, err
		}
	}
	return threads(comments.rows), nil
}

// ThreadsOf is ThreadsSince for the tickets with these ids, open or not, from their beginning.
func (c *Client) ThreadsOf(ctx context.Context, ids []string, contains string) ([]*ticket.Ticket, error) {
	var comments pages[postedRow]
	for len(ids) > 0 && !comments.done {
		resp, err := readCommentsOf(ctx, c.api(), ids, contains, comments.after)
		if err = cmp.Or(err, comments.add(resp.Comments.Nodes, resp.Comments.PageInfo)); err != nil {
			return nil, err
		}
	}
	return threads(comments.rows), nil
}

// threads groups comments by their tickets.
func threads(posted []postedRow) (tickets []*ticket.Ticket) {
	rows := map[string][]commentRow{}
	for _, row := range posted {
		key := row.Issue.Identifier
		if rows[key] == nil {
			tickets = append(tickets, &ticket.Ticket{ID: row.Issue.Id, Key: key, Title: row.Issue.Title})
		}
		rows[key] = append(rows[key], row.commentRow)
	}
	for _, t := range tickets {
		t.Comments = thread(rows[t.Key])
	}
	return tickets
}

// CommentsSince is the comments of ThreadsSince, ticket after ticket.
func (c *Client) CommentsSince(ctx context.Context, since time.Time, contains string) (comments []ticket.Comment, err error) {
	tickets, err := c.ThreadsSince(ctx, since, contains)
	for _, t := range tickets {
		comments = append(comments, t.Comments...)
	}
	return comments, err
}

// history reads a ticket's changes, newest first. Linear leaves out those of
// its first three minutes.
func (c *Client) history(ctx context.Context, ticketID string) (creator ticket.Person, changes []historyRow, err error) {
	var history pages[historyRow]
	for !history.done {
		resp, err := readHistory(ctx, c.api(), ticketID, history.after)
		if err = cmp.Or(err, history.add(resp.Issue.History.Nodes, resp.Issue.History.PageInfo)); err != nil {
			return creator, nil, err
		}
		creator = resp.Issue.Creator
	}
	slices.SortStableFunc(history.rows, func(a, b historyRow) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return creator, history.rows, nil
}
