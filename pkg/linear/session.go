package linear

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// The types of activity. The last one sets the session's status.
const (
	Thought     = "thought"
	Action      = "action"
	Elicitation = "elicitation"
	Response    = "response"
	Error       = "error"
)

// Activity is a line in an agent session.
type Activity struct {
	Type              string
	Body              string   // for all but an action
	Action, Parameter string   // for an action
	Ephemeral         bool     // the next activity hides this thought or action
	Continue          bool     // this response leaves the turn open
	Options           []string // the choices of an elicitation
}

type content struct {
	Type      string  `json:"type"`
	Body      string  `json:"body,omitempty"`
	Action    string  `json:"action,omitempty"`
	Parameter *string `json:"parameter,omitempty"` // an action needs it, even if empty
}

type option struct {
	Value string `json:"value"`
}

// Activity posts to a session under an id from ID. It needs an app token.
// Fields that do not suit the type are left out, since Linear refuses them.
func (c *Client) Activity(ctx context.Context, sessionID, id string, a Activity) error {
	body := content{Type: a.Type, Body: text.Head(a.Body, 240_000)}
	var signal string
	var metadata any
	switch {
	case a.Type == Action:
		body = content{Type: a.Type, Action: a.Action, Parameter: &a.Parameter}
	case a.Type == Response && a.Continue:
		signal = "continue"
	case a.Type == Elicitation && len(a.Options) > 0:
		var options []option
		for _, value := range a.Options[:min(len(a.Options), 100)] {
			options = append(options, option{text.Line(value, 256)})
		}
		signal, metadata = "select", map[string][]option{"options": options}
	}
	_, err := createActivity(ctx, c.api(), id, sessionID, body, a.Ephemeral && (a.Type == Thought || a.Type == Action), signal, metadata)
	return stored(err)
}

// The statuses of a plan's step.
const (
	StepPending    = "pending"
	StepInProgress = "inProgress"
	StepCompleted  = "completed"
	StepCanceled   = "canceled"
)

// PlanStep is one line of a session's plan.
type PlanStep struct {
	Content string `json:"content"`
	Status  string `json:"status"`
}

// SetPlan replaces a session's plan. Linear takes 1 to 100 steps.
func (c *Client) SetPlan(ctx context.Context, sessionID string, plan []PlanStep) error {
	if len(plan) == 0 {
		return nil
	}
	_, err := updatePlan(ctx, c.api(), sessionID, plan[:min(len(plan), 100)])
	return err
}

// AddLink shows a link on a session.
func (c *Client) AddLink(ctx context.Context, sessionID, label, url string) error {
	_, err := addSessionLink(ctx, c.api(), sessionID, label, url)
	return err
}

// Session is a conversation that a delegation or a mention opened.
type Session struct {
	ID, TicketID                string // a session outside a ticket has no TicketID
	Status                      string
	Body                        string        // the comment that opened it
	Creator                     ticket.Person // zero if unknown
	Created, Updated, Dismissed time.Time
}

// Prompt is something that a person said in a session.
type Prompt struct {
	ID, SessionID, TicketID string
	Body                    string
	Signal                  string // "stop", or empty
	User                    ticket.Person
	At                      time.Time
}

// IsApp reports whether the client signs in as an app, and not with a person's key.
func (c *Client) IsApp() bool {
	key, isFixed := c.opts.Auth.(fixed)
	return !isFixed || key.prefix != ""
}

// LastSessionEvent is when a session last opened or a prompt last came, in Unix
// milliseconds, as of the last Board. It saves an idle tick from reading the Inbox.
func (c *Client) LastSessionEvent() int64 { return c.lastSessionEvent.Load() }

// Inbox reads bureau's sessions that changed, and the prompts that came, at or
// after since. Both are oldest first.
func (c *Client) Inbox(ctx context.Context, since time.Time) (sessions []Session, prompts []Prompt, err error) {
	var (
		opened pages[sessionRow]
		said   pages[promptRow]
		us     string
	)
	// Most polls find next to nothing, and Linear counts points by the size of the page.
	for size := 8; !opened.done || !said.done; size = 50 {
		resp, err := readInbox(ctx, c.api(), since.UTC(), size, opened.after, said.after)
		if err = cmp.Or(err,
			opened.add(resp.AgentSessions.Nodes, resp.AgentSessions.PageInfo),
			said.add(resp.AgentActivities.Nodes, resp.AgentActivities.PageInfo),
		); err != nil {
			return nil, nil, err
		}
		us = resp.Viewer.ID
		// Sessions take no filter, but come latest change first.
		if n := len(opened.rows); n > 0 && opened.rows[n-1].UpdatedAt.Before(since) {
			opened.done = true
		}
	}
	for _, s := range slices.Backward(opened.rows) {
		if s.AppUser.ID == us && !s.UpdatedAt.Before(since) {
			body := cmp.Or(s.SourceComment.Body, s.Comment.Body)
			sessions = append(sessions, Session{s.Id, s.Issue.Id, s.Status, body, s.Creator, s.CreatedAt, s.UpdatedAt, s.DismissedAt})
		}
	}
	for _, p := range slices.Backward(said.rows) {
		if s := p.AgentSession; s.AppUser.ID == us {
			prompts = append(prompts, Prompt{p.Id, s.Id, s.Issue.Id, p.Content.Body, p.Signal, p.User, p.CreatedAt})
		}
	}
	slices.SortStableFunc(sessions, func(a, b Session) int { return a.Created.Compare(b.Created) })
	slices.SortStableFunc(prompts, func(a, b Prompt) int { return a.At.Compare(b.At) })
	return sessions, prompts, nil
}

// Person looks a user up. A webhook does not say who is a guest.
func (c *Client) Person(ctx context.Context, id string) (ticket.Person, error) {
	resp, err := readPerson(ctx, c.api(), id)
	return resp.User, err
}

// Delegator is who last set the ticket's delegate, zero for an automation. If
// the history does not say, the ticket was made that way, by its creator.
func (c *Client) Delegator(ctx context.Context, ticketID string) (ticket.Person, error) {
	creator, changes, err := c.history(ctx, ticketID)
	if i := slices.IndexFunc(changes, func(change historyRow) bool { return change.ToDelegate.ID != "" }); i >= 0 {
		return changes[i].Actor, nil
	}
	return creator, err
}
