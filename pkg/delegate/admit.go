package delegate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// errEarly has an event tried again, and is no trouble.
var errEarly = errors.New("the ticket does not show its delegate yet")

// lag is how far a ticket may trail the session that it opened.
const lag = 15 * time.Second

// delegated deals with the session of a delegation.
func (c *clerk) delegated(t *thread, e event, opener ticket.Person) error {
	s := c.view.Snapshot
	admitted := s.Records.Last(ticket.Is(ticket.Admitted))
	switch {
	case !s.Delegated && !taken(s) && time.Since(e.At) < lag:
		return errEarly
	case taken(s) && admitted.At.After(e.At) && admitted.ID != linear.ID(s.ID, e.ID) && (e.Words == "" || s.Stopped()):
		t.Repo = c.view.repo.Name // it was taken up without this event, and admitting it again would lift a stop
		return nil
	}
	t.Held, t.Left = e.Words, false
	return c.vet(t, e.ID, opener)
}

// vet admits a delegated ticket if whoever delegated it may steer. Neither
// witness is enough alone: a session that an automation opened names the
// assignee, and the history leaves out a ticket's first minutes.
func (c *clerk) vet(t *thread, id string, opener ticket.Person) error {
	s := c.view.Snapshot
	if !s.Delegated || s.State.Closed() {
		if s.State.Closed() { // otherwise the session serves again if the delegate comes back
			defer t.forget()
		}
		return c.say(t, id, response("There is nothing to start: this ticket is closed, or no longer delegated to bureau. Reply here to ask about it."))
	}
	by, err := c.view.repo.Tickets.Delegator(c.ctx, s.ID)
	switch opener = cmp.Or(opener, by); {
	case err != nil:
		return err
	case !s.Rules.MaySteer(opener):
		return c.refuse(t, id)
	case !s.Rules.MaySteer(by):
		return c.decline(t, id, "Sorry, bureau cannot tell who delegated this ticket, and an automation may have. Reply here to start it.")
	}
	var answer string
	if t.Session == "" && len(s.Feedback) > 0 {
		answer = s.Feedback[len(s.Feedback)-1].Body
	}
	return c.admit(t, id, opener, answer)
}

// chosen keeps the choices that an answer names.
func chosen(choices []repo.Registered, answer string) []repo.Registered {
	return slices.DeleteFunc(slices.Clone(choices), func(e repo.Registered) bool { return !e.Called(strings.Trim(answer, " \r\n`.!")) })
}

// route finds the ticket's repository, or asks for it. It never guesses.
func (c *clerk) route(t *thread, id, answer string) (routed bool, err error) {
	choices, sure := c.view.repo.Route(c.view.Snapshot)
	if named := chosen(choices, answer); len(named) == 1 {
		choices, sure = named, true
	}
	if sure {
		if routed, err = c.own(choices[0].Name); !routed && err == nil {
			t.forget()
		} else if !routed {
			waits := plain(choices[0].Name) + " takes this ticket, but needs its operator first. Then it starts by itself."
			err = errors.Join(err, c.say(t, id+" waits", thought(waits)))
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
	record := ticket.Record{Outcome: ticket.Admitted, Title: "Delegated by " + by.Name + ", and taken up in " + r.Name, Summary: t.Held}
	admission := ticket.Admission{DelegatedBy: by.Name}
	if record.Summary == "" { // only a webhook brings guidance
		record.Summary = s.Records.Last(ticket.Is(ticket.Admitted)).Summary
	}
	flights, _ := r.Flights()
	f := r.Entry().Match(flights, s.Ticket)
	switch {
	case s.Latest().Outcome != "" && (s.Flight == "" || r.Flight(s.Flight) != nil):
		admission.Flight, admission.Route = s.Flight, s.RouteKind // work under way keeps its course
	case f != nil:
		admission.Flight, admission.Route = f.Name, f.RouteKind()
	}
	record.Detail = admission
	if admission.Flight != "" {
		record.Title += " with the flight " + admission.Flight
	}
	if model := flight.ModelTag(s.Description); model != "" && !slices.ContainsFunc(r.Config.Agents.AllowedModels, func(m string) bool { return strings.EqualFold(m, model) }) {
		record.Remedy = fmt.Sprintf("The model `%s` is not in `agents.allowed_models`, so the usual one is used.", plain(model))
	}
	if s.State == ticket.Unstarted {
		record.To, record.Visit = ticket.Triage, s.Visit
	}
	if err := r.Post(c.ctx, s, id, record); err != nil {
		return err
	}
	t.Left = false
	c.wrote(t, id)
	return c.say(t, id, thought(strings.TrimSpace(plain(record.Title)+". "+record.Remedy)))
}
