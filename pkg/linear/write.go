package linear

import (
	"context"
	"errors"
	"slices"
	"time"

	"bureau/pkg/ticket"
)

// stored treats the repeat of a write that has an id as a success.
func stored(err error) error {
	if says(err, "conflict on insert") {
		return nil
	}
	return err
}

// Posted is Linear's answer to a comment.
type Posted struct {
	Place  ticket.Place // where the ticket stands now
	Body   string       // as Linear stores it
	Repeat bool         // the id was in use, so Body is an earlier write's, or empty if that was deleted
}

// Comment posts a comment under an id from ID.
func (c *Client) Comment(ctx context.Context, ticketID, id, body string) (Posted, error) {
	k, err := c.catalogue(ctx)
	if err != nil {
		return Posted{}, err
	}
	resp, err := createComment(ctx, c.api(), id, ticketID, body)
	if stored(err) != nil {
		return Posted{}, err
	}
	if comment := &resp.CommentCreate.Comment; comment.Issue.Id != "" {
		return Posted{Place: c.place(k, &comment.Issue), Body: comment.Body}, nil
	}
	now, err := readComment(ctx, c.api(), ticketID, id)
	if err != nil {
		return Posted{}, err
	}
	earlier := Posted{Place: c.place(k, &now.Issue.placeRow), Repeat: true}
	for _, comment := range now.Issue.Comments.Nodes {
		earlier.Body = comment.Body
	}
	return earlier, nil
}

// EditComment replaces the body of one of bureau's own comments.
func (c *Client) EditComment(ctx context.Context, id, body string) error {
	_, err := c.RewriteComment(ctx, id, body)
	return err
}

// RewriteComment is EditComment that gives the body as Linear stores it.
func (c *Client) RewriteComment(ctx context.Context, id, body string) (string, error) {
	resp, err := updateComment(ctx, c.api(), id, body)
	if err != nil {
		return "", err
	}
	return resp.CommentUpdate.Comment.Body, nil
}

// Attach links a URL to a ticket, once however often it is called.
func (c *Client) Attach(ctx context.Context, ticketID, url, title string) error {
	_, err := createAttachment(ctx, c.api(), ticketID, url, title)
	return err
}

// Change is what Update does. Each part is optional.
type Change struct {
	To          ticket.State
	Add, Remove []ticket.Label
}

// Update moves a ticket and changes its labels, and tells where it stands now.
// That is not change.To if a person moved it while a failed request was retried.
func (c *Client) Update(ctx context.Context, ticketID string, change Change) (ticket.Place, error) {
	k, team, err := c.prepare(ctx, ticketID, change)
	if err != nil {
		return ticket.Place{}, err
	}
	state := team.states[change.To]
	var add, remove []string
	for _, label := range change.Add {
		add = append(add, team.labelIDs(label)[0])
	}
	for _, label := range change.Remove {
		remove = append(remove, team.labelIDs(label)...)
	}

	began := time.Now()
	visit, seen := c.visits.Load(ticketID)
	var last *placeRow // the latest answer
	idle := func() bool { return state == "" && len(add)+len(remove) == 0 }
	write := func(ctx context.Context) error {
		resp, err := updateIssue(ctx, requester(c.send), ticketID, state, add, remove)
		if err != nil {
			return err
		}
		if resp.IssueUpdate.Issue.Id == "" {
			return errors.New("the answer holds no ticket") // so the retry looks
		}
		last = &resp.IssueUpdate.Issue
		return nil
	}
	// writeRest looks first, and writes only what is still to do.
	writeRest := func(ctx context.Context) error {
		resp, err := readPlace(ctx, requester(c.send), ticketID)
		if err != nil {
			return err
		}
		last = &resp.Issue
		place := c.place(k, last)
		hasMoved := place.Since.After(began)
		if seen {
			hasMoved = place.Visit != visit
		}
		if hasMoved || place.State == change.To {
			state = "" // the write landed, or a person moved the ticket
		}
		add = slices.DeleteFunc(add, func(id string) bool { return slices.Contains(resp.Issue.LabelIds, id) })
		remove = slices.DeleteFunc(remove, func(id string) bool { return !slices.Contains(resp.Issue.LabelIds, id) })
		if idle() {
			return nil
		}
		return write(ctx)
	}

	first := !idle()
	err = c.retry(ctx, func(ctx context.Context) error {
		if first {
			first = false
			if err := write(ctx); !says(err, "label not on issue") {
				return err
			}
		}
		return writeRest(ctx)
	})
	if err != nil {
		c.expire() // a state or label may have been deleted
		return ticket.Place{}, err
	}
	if last.isTorn() {
		err = c.settled(ctx, func() (*placeRow, error) {
			resp, err := readPlace(ctx, c.api(), ticketID)
			last = &resp.Issue
			return last, err
		})
	}
	if err != nil {
		return ticket.Place{}, err
	}
	c.noteMove(last)
	return c.place(k, last), nil
}

// prepare gives a catalogue in which the ticket's team has the state and the labels to add.
func (c *Client) prepare(ctx context.Context, ticketID string, change Change) (*catalogue, *teamCatalogue, error) {
	k, err := c.catalogue(ctx)
	if err != nil {
		return nil, nil, err
	}
	team, err := c.teamOfTicket(ctx, k, ticketID)
	if err != nil {
		return nil, nil, err
	}
	if change.To != "" && team.states[change.To] == "" {
		c.expire()
		return nil, nil, team.unknownState(change.To)
	}
	return c.withLabels(ctx, k, team, change.Add)
}

// withLabels gives a catalogue in which the team has the labels. It creates those that are missing.
func (c *Client) withLabels(ctx context.Context, k *catalogue, team *teamCatalogue, labels []ticket.Label) (_ *catalogue, _ *teamCatalogue, err error) {
	for _, label := range labels {
		if len(team.labelIDs(label)) > 0 {
			continue
		}
		name := c.opts.labelName(label)
		if err := c.CreateLabel(ctx, name); err != nil {
			return nil, nil, err
		}
		if k, err = c.refresh(ctx); err != nil {
			return nil, nil, err
		}
		if team = k.team(team.Key); len(team.labelIDs(label)) == 0 {
			return nil, nil, team.unknownLabel(name)
		}
	}
	return k, team, nil
}
