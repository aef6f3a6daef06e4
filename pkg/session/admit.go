package session

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"bureau/pkg/intake"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// maxTicketLag is how long after a delegation's event Linear may still show the ticket with no delegate.
const maxTicketLag = 15 * time.Second

// errTicketLags has an event tried again, and is not reported.
var errTicketLags = errors.New("the ticket does not show its delegate yet")

// handleDelegation deals with the event that opens a delegation's session.
func (w *worker) handleDelegation(t *thread, e event, opener ticket.Person) error {
	s := w.view.Snapshot
	if !s.Delegated && !s.AdmissionStands() && time.Since(e.At) < maxTicketLag {
		return errTicketLags
	}
	// If the ticket was admitted before this event arrived, admitting it again
	// would lift a stop. That is worth a record only to add the event's guidance.
	admission := s.Admission()
	admittedMeanwhile := s.AdmissionStands() && admission.At.After(e.At) && admission.ID != intake.RecordID(s, e.ID)
	if admittedMeanwhile && (e.Words == "" || s.Stopped()) {
		t.Repo = w.view.repo.Name
		return nil
	}
	t.Pending, t.Undelegated = e.Words, false
	return w.vetAndAdmit(t, e.ID, opener)
}

// vetAndAdmit admits a delegated ticket if both the session's opener and the
// delegator in the ticket's history may steer. Neither is enough alone: a
// session that an automation opened names the assignee, and the history leaves
// out a ticket's first minutes.
func (w *worker) vetAndAdmit(t *thread, actID string, opener ticket.Person) error {
	s := w.view.Snapshot
	if s.State.Closed() {
		t.expire() // on an open ticket, the session serves again if the delegate comes back
	}
	if s.State.Closed() || !s.Delegated {
		return w.say(t, actID, response("There is nothing to start: this ticket is closed, or no longer delegated to bureau. Reply here to ask about it."))
	}
	delegator, err := w.view.repo.Tickets.Delegator(w.ctx, s.ID)
	if err != nil {
		return err
	}
	opener, t.Admitted = cmp.Or(opener, delegator), false
	switch {
	case !s.Rules.MaySteer(opener):
		return w.declineNonSteerer(t, actID)
	case !s.Rules.MaySteer(delegator):
		return w.decline(t, actID, "Sorry, bureau cannot tell who delegated this ticket, and an automation may have. Reply here to start it.")
	}
	var reply string
	if t.Session == "" { // a plain comment may name the repository
		reply = s.LastComment().Body
	}
	return w.admit(t, actID, opener, reply)
}

// admit lets the pipeline start on a delegated ticket, once its repository is known. The reply may name that.
func (w *worker) admit(t *thread, actID string, by ticket.Person, reply string) error {
	if routed, err := w.route(t, actID, reply); !routed {
		return err
	}
	if !w.view.Rules.MaySteer(by) { // the chosen repository may be stricter than the one that read the ticket first
		return w.declineNonSteerer(t, actID)
	}
	record, err := intake.AdmitDelegated(w.ctx, w.view.repo, w.view.Snapshot, actID, by.Name, t.Pending)
	if err != nil {
		return err
	}
	t.Undelegated, t.Admitted = false, true
	w.afterRecord(t, actID)
	return w.say(t, actID, thought(strings.TrimSpace(safeLine(record.Title)+". "+record.Remedy)))
}

// route switches to the repository that the rules or the reply name. If there
// is no single one, it asks. It never guesses.
func (w *worker) route(t *thread, actID, reply string) (routed bool, err error) {
	routing := w.routing()
	if named := routing.Named(reply); len(named) == 1 {
		routing = intake.Routing{Choices: named, Certain: true}
	}
	switch {
	case len(routing.Choices) == 0:
		return false, w.decline(t, actID, "No repository takes this team's tickets. The operator can add one with `bureau repo add`.")
	case !routing.Certain:
		return false, w.sayOrComment(t, actID, askForRepo(routing))
	}
	name := routing.Choices[0].Name
	served, err := w.switchRepo(name)
	switch {
	case served:
		return err == nil, err
	case err == nil: // another process serves it
		t.expire()
		return false, nil
	}
	waits := safeLine(name) + " takes this ticket, but needs its operator first. Then it starts by itself."
	return false, errors.Join(err, w.say(t, actID+" waits", thought(waits)))
}

func askForRepo(routing intake.Routing) linear.Activity {
	ask := linear.Activity{Type: linear.Elicitation}
	for _, choice := range routing.Choices {
		ask.Options = append(ask.Options, choice.Name)
	}
	slices.Sort(ask.Options)
	ask.Body = "Which repository is this for? Reply with its name: `" + strings.Join(ask.Options, "`, `") + "`."
	return ask
}
