package delegate

import (
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// vet admits a delegated ticket if whoever delegated it may steer. Neither
// witness is enough alone: a session that an automation opened names the
// assignee, and the history leaves out a ticket's first minutes.
func (c *clerk) vet(t *thread, id string, opener ticket.Person) error {
	s := c.view.Snapshot
	if !s.Delegated || s.State.Closed() {
		defer t.forget()
		return c.say(t, id, response("There is nothing to start: this ticket is closed, or no longer delegated to bureau. Reply here to ask about it."))
	}
	by, err := c.view.repo.Tickets.Delegator(c.ctx, s.ID)
	if err != nil {
		return err
	}
	if !s.Rules.MaySteer(by) || opener.ID != "" && !s.Rules.MaySteer(opener) {
		return c.refuse(t, id)
	}
	var answer string
	if t.Session == "" && len(s.Feedback) > 0 {
		answer = s.Feedback[len(s.Feedback)-1].Body
	}
	return c.admit(t, id, by, answer)
}

// route finds the ticket's repository, or asks for it. It never guesses.
func (c *clerk) route(t *thread, id, answer string) (routed bool, err error) {
	choices, sure := c.view.repo.Route(c.view.Snapshot)
	if chosen := slices.DeleteFunc(slices.Clone(choices), func(e repo.Registered) bool {
		return !e.Called(strings.Trim(answer, " \r\n`.!"))
	}); len(chosen) == 1 {
		choices, sure = chosen, true
	}
	if sure {
		if routed, err = c.own(choices[0].Name); !routed && err == nil {
			t.forget()
		}
		return routed && err == nil, err
	}
	if len(choices) == 0 {
		return false, c.decline(t, id, "No repository takes this team's tickets. The operator can add one with `bureau repo add`.")
	}
	ask := linear.Activity{Type: linear.Elicitation}
	for _, choice := range choices {
		ask.Options = append(ask.Options, choice.Name)
	}
	slices.Sort(ask.Options)
	ask.Body = "Which repository is this for? Reply with its name: `" + strings.Join(ask.Options, "`, `") + "`."
	return false, c.tell(t, id, ask)
}

// admit writes the record that lets the pipeline start on a delegated ticket.
func (c *clerk) admit(t *thread, id string, by ticket.Person, answer string) error {
	if routed, err := c.route(t, id, answer); !routed {
		return err
	}
	r, s := c.view.repo, c.view.Snapshot
	if !s.Rules.MaySteer(by) { // the chosen repository may be stricter
		return c.refuse(t, id)
	}
	record := ticket.Record{Outcome: ticket.Admitted, Title: fmt.Sprintf("Delegated by %s, and taken up in %s", by.Name, r.Name), Summary: t.Held}
	if record.Summary == "" { // only a webhook brings guidance
		record.Summary = s.Records.Last(ticket.Is(ticket.Admitted)).Summary
	}
	flights, _ := r.Flights()
	f := r.Entry().Match(flights, s.Ticket)
	switch {
	case s.Latest().Outcome != "" && (s.Flight == "" || r.Flight(s.Flight) != nil):
		record.Flight, record.Course = s.Flight, s.Course // work under way keeps its course
	case f != nil:
		record.Flight, record.Course = f.Name, f.Course()
	}
	if record.Flight != "" {
		record.Title += " with the flight " + record.Flight
	}
	if s.State == ticket.Unstarted {
		record.To, record.Visit = ticket.Triage, s.Visit
	}
	if err := r.Post(c.ctx, s, id, record); err != nil {
		return err
	}
	t.Left = false
	c.wrote(t, id)
	return c.say(t, id, thought(plain(record.Title)+"."))
}
