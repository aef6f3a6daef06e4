package delegate

import (
	"cmp"
	"fmt"
	"time"

	"bureau/pkg/ticket"
)

// infer acts on what the ticket shows and no event told of.
func (c *clerk) infer() error {
	for i := range c.threads {
		if t := &c.threads[i]; !t.Touched.IsZero() {
			t.Key, t.Touched, t.Left = c.view.Key, today(), t.Left || !c.view.Delegated && !taken(c.view.Snapshot)
		}
	}
	act := c.unspoken()
	if act == nil {
		return nil
	}
	// A session may tell of it after all, and knows more. The view may be old, too.
	if err := c.poll(c.view.repo, c.view.at); err != nil {
		return err
	}
	c.mu.Lock()
	told := len(c.folder.Events) > c.handled
	c.folder.unread = told
	c.mu.Unlock()
	if told {
		return nil
	}
	if err := c.readWith(cmp.Or(named(c.reload(c.view.at), c.view.repo.Name), c.view.repo)); err != nil {
		return err
	}
	if act = c.unspoken(); act == nil {
		return nil
	}
	return act()
}

// unspoken gives what infer has to do, or nil.
func (c *clerk) unspoken() func() error {
	s, t := c.view.Snapshot, c.delegation()
	cause := "after " + s.Records.Last(steering).ID
	switch {
	case s.State.Closed():
		return nil
	case !s.Delegated && taken(s) && t != nil && !t.Left:
		return func() error { return c.withdraw(t, cause) }
	case !s.Delegated:
		return nil
	case !taken(s):
		// Only a comment or the passing of time can change a refusal.
		look := fmt.Sprint(len(s.Comments), time.Now().Truncate(sweepEvery))
		if t != nil && !t.Left && (t.Session != "" || c.folder.vetted == look) {
			return nil
		}
		if choices, sure := c.view.repo.Route(s); sure && named(c.current(), choices[0].Name) == nil {
			return nil
		}
		return func() error {
			if t == nil {
				t = c.threadOf(event{At: time.Now()})
			}
			err := c.vet(t, cause, ticket.Person{})
			if err == nil {
				c.folder.vetted, t.Left = look, false
			}
			return err
		}
	case t == nil:
		return func() error { c.threadOf(event{At: time.Now()}).Repo = c.view.repo.Name; return nil }
	case t.Session != "" || len(s.Feedback) == 0:
		return nil
	}
	// With no session, a plain comment is the reply.
	reply, held := s.Feedback[len(s.Feedback)-1], s.Round.Last(ticket.Is(ticket.Parked, ticket.Stopped, ticket.Noted))
	waits := held.Outcome == ticket.Stopped || held.Outcome == ticket.Parked && s.Has(ticket.NeedsHuman)
	if !waits || !reply.At.After(held.At) || ticket.ParseCommand(reply.Body) != "" {
		return nil
	}
	return func() error { return c.note(t, reply.ID, reply.Author, reply.Body) }
}

// withdraw stops a ticket whose delegate was removed.
func (c *clerk) withdraw(t *thread, id string) error {
	r, s := c.view.repo, c.view.Snapshot
	record := ticket.Record{Outcome: ticket.Stopped, Cause: removed, Title: "Stopped, since bureau is no longer the delegate", Remedy: "Delegate the ticket again to go on."}
	if err := r.Post(c.ctx, s, id, record); err != nil {
		return err
	}
	t.Left = true
	c.wrote(t, id)
	return r.Live.Poke(s.Key)
}
