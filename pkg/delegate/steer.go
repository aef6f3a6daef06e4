package delegate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/linear"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// removed is the cause of a stop that came from removing the delegate.
const removed ticket.Cause = "undelegated"

var steering = ticket.Is(ticket.Admitted, ticket.Noted, ticket.Stopped, ticket.Asked)

// taken reports whether the ticket's delegation has been vetted, and not withdrawn since.
func taken(s *ticket.Snapshot) bool {
	return s.Records.Last(func(r ticket.Record) bool { return r.Outcome == ticket.Admitted || r.Cause == removed }).Outcome == ticket.Admitted
}

// halted reports whether a stop is the last thing that anyone asked for.
func halted(s *ticket.Snapshot) bool {
	return s.Records.Last(ticket.Is(ticket.Admitted, ticket.Noted, ticket.Stopped)).Outcome == ticket.Stopped
}

// old reports whether the event was dealt with before this desk had a memory.
func (c *clerk) old(e event) bool {
	c.mu.Lock()
	born := c.ledger.Born
	c.mu.Unlock()
	return c.view.Records.Last(func(r ticket.Record) bool { return steering(r) && r.At.After(e.At) && r.At.Before(born) }).Outcome != ""
}

// handle turns an event into a record, or says why not.
func (c *clerk) handle(e event) error {
	if err := c.read(e.came); err != nil {
		return err
	}
	if c.view.Repo != "" {
		if ours, err := c.own(c.view.Repo); !ours || err != nil {
			return err
		}
	}
	s := c.view.Snapshot
	switch e.Kind {
	case undelegated:
		return nil // infer sees it on the ticket, where it is still true
	case dismissed:
		return c.dismiss(e)
	}
	if i := slices.IndexFunc(s.Comments, func(source ticket.Comment) bool { return source.ID == e.Source }); i >= 0 {
		e.Opening = text.Redact(s.Comments[i].Body)
	}
	t := c.threadOf(e)
	if c.old(e) {
		t.Repo = c.view.repo.Name
		return nil
	}
	by, err := c.person(e.User)
	if err != nil {
		return err
	}

	// Events come in any order. Of a stop and anything else, the later one holds.
	late := e.At.Before(t.Heard)
	switch {
	case late && e.Kind == stopped:
		return nil
	case !late && s.Rules.MaySteer(by):
		if t.Heard, t.Stopper = e.At, ""; e.Kind == stopped {
			t.Stopper = cmp.Or(by.Name, by.ID)
		}
	}
	if err := c.obey(t, e, by); err != nil || !late || t.Stopper == "" || !t.live() || halted(c.view.Snapshot) {
		return err
	}
	return c.stop(t, e.ID+" came late", t.Stopper)
}

func (c *clerk) obey(t *thread, e event, by ticket.Person) error {
	s := c.view.Snapshot
	switch {
	case e.Kind == opened && !t.Mention:
		return c.delegated(t, e, by)
	case !s.Rules.MaySteer(by):
		return c.refuse(t, e.ID)
	case e.Kind == stopped:
		return c.stop(t, e.ID, by.Name)
	case e.Kind == opened:
		return c.question(t, e.ID, by, e.Opening)
	case !t.Mention && s.Delegated && !taken(s) && !s.State.Closed():
		if choices, _ := c.view.repo.Route(s); len(chosen(choices, e.Words)) > 0 {
			return c.admit(t, e.ID, by, e.Words)
		}
		// The words are for the agent, and Linear may keep no comment of them.
		if err := c.admit(t, e.ID+" admits", by, ""); err != nil || !taken(c.view.Snapshot) {
			return err
		}
		return c.obey(t, e, by)
	case ticket.ParseCommand(e.Words) != "" && s.Repo != "":
		return c.command(t, e, by)
	case t.Mention || !s.IsAdmitted():
		return c.question(t, e.ID, by, e.Words)
	}
	return c.note(t, e.ID, by, e.Words)
}

// person gives the zero Person for no id, and a guest for someone outside the workspace.
func (c *clerk) person(id string) (by ticket.Person, err error) {
	if id != "" {
		if by, err = c.view.repo.Tickets.Person(c.ctx, id); errors.Is(err, linear.ErrNotFound) {
			return ticket.Person{ID: id, Guest: true}, nil
		}
	}
	return by, err
}

// decline answers without closing a session in which work goes on.
func (c *clerk) decline(t *thread, id, why string) error {
	if t.live() {
		return c.tell(t, id, linear.Activity{Type: linear.Response, Body: why, Continue: t.Active})
	}
	if t.Mention && t.Held == "" {
		defer t.forget()
	}
	return c.tell(t, id, linear.Activity{Type: linear.Error, Body: why})
}

func (c *clerk) refuse(t *thread, id string) error {
	who := "full members of this workspace"
	if len(c.view.Rules.Steerers) > 0 {
		who = "the people in `linear.steerers`"
	}
	next := "reply here"
	if t.Session == "" {
		next = "delegate the ticket again"
	}
	return c.decline(t, id, fmt.Sprintf("Sorry, bureau takes instructions only from %s, so it has done nothing. One of them can %s.", who, next))
}

func (c *clerk) note(t *thread, id string, by ticket.Person, words string) error {
	if err := c.view.repo.Note(c.ctx, c.view.Snapshot, id, by.Name, strings.TrimSpace(words)); err != nil {
		return err
	}
	c.wrote(t, id)
	return c.say(t, id, thought("Noted, and passed on to the agent."))
}

// question has the answer stage run, which makes no branch.
func (c *clerk) question(t *thread, id string, by ticket.Person, words string) error {
	words = cmp.Or(strings.TrimSpace(words), "What is the state of this ticket?")
	asked := cmp.Or(t.Held, words)
	if routed, err := c.route(t, id, words); !routed {
		if t.Mention {
			t.Held = asked
		}
		return err
	}
	record := ticket.Record{Outcome: ticket.Noted, Cause: ticket.Question, Title: "Question from " + by.Name, Summary: asked}
	if err := c.view.repo.Post(c.ctx, c.view.Snapshot, id, record); err != nil {
		return err
	}
	c.wrote(t, id)
	return c.say(t, id, thought("Looking into it."))
}

func (c *clerk) command(t *thread, e event, by ticket.Person) error {
	command := ticket.ParseCommand(e.Words)
	if !c.view.Rules.MayApprove(by) {
		return c.decline(t, e.ID, fmt.Sprintf("Sorry, only the people in `linear.approvers` can ask bureau to %s.", command))
	}
	record := ticket.Record{Outcome: ticket.Asked, Detail: ticket.Request{Command: command}, Title: fmt.Sprintf("%s asks to %s", by.Name, command)}
	if err := c.view.repo.Post(c.ctx, c.view.Snapshot, e.ID, record); err != nil {
		return err
	}
	c.wrote(t, e.ID)
	return c.say(t, e.ID, thought(fmt.Sprintf("Asked to %s. That covers reviewed work only, and the gate still decides.", command)))
}

// stop leaves the one response to mirror, which shows a stop from anywhere.
func (c *clerk) stop(t *thread, id, from string) error {
	if s := c.view.Snapshot; s.Repo == "" && !s.IsAdmitted() || halted(s) && !s.Posted(linear.ID(s.ID, id)) {
		return c.say(t, id, response("Nothing is running."))
	}
	if err := c.view.repo.Stop(c.ctx, c.view.Snapshot, id, from); err != nil {
		return err
	}
	c.wrote(t, id)
	return nil
}

// dismiss stops the work only if it is this session's.
func (c *clerk) dismiss(e event) error {
	t := c.find(func(t thread) bool { return t.Session == e.Session && t.live() })
	if s := c.view.Snapshot; t == nil || t.Mention && s.IsAdmitted() || !t.Mention && !s.Delegated || halted(s) {
		return nil
	}
	return c.stop(t, e.ID, "dismissing the session")
}
