package session

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"bureau/pkg/intake"
	"bureau/pkg/linear"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// handle turns an event into a record, or tells the person why not.
func (w *worker) handle(e event) error {
	if err := w.read(e.receivedAt); err != nil {
		return err
	}
	if w.view.Repo != "" {
		if served, err := w.switchRepo(w.view.Repo); !served || err != nil {
			return err
		}
	}
	s := w.view.Snapshot
	switch e.Kind {
	case undelegated:
		return nil // reconcile stops the ticket, if it still has no delegate
	case dismissed:
		return w.dismiss(e)
	}
	if i := slices.IndexFunc(s.Comments, func(source ticket.Comment) bool { return source.ID == e.Source }); i >= 0 {
		e.Opening = text.Redact(s.Comments[i].Body)
	}
	t := w.threadFor(e)
	if w.handledEarlier(e) {
		t.Repo = w.view.repo.Name
		return nil
	}
	by, err := w.person(e.User)
	if err != nil {
		return err
	}
	if e.At.Before(t.LastEventAt) {
		return w.obeyLate(t, e, by)
	}
	if s.Rules.MaySteer(by) {
		t.LastEventAt, t.StoppedBy = e.At, ""
		if e.Kind == stopped {
			t.StoppedBy = cmp.Or(by.Name, by.ID)
		}
	}
	return w.obey(t, e, by)
}

// obeyLate deals with an event that a newer one has overtaken. Of a stop and
// anything else, the one that was sent later holds.
func (w *worker) obeyLate(t *thread, e event, by ticket.Person) error {
	if e.Kind == stopped {
		return nil
	}
	if err := w.obey(t, e, by); err != nil {
		return err
	}
	if liftedNewerStop := t.StoppedBy != "" && t.live() && !w.view.FullyStopped(); liftedNewerStop {
		return w.stop(t, e.ID+" came late", t.StoppedBy)
	}
	return nil
}

// obey does what the event asks for.
func (w *worker) obey(t *thread, e event, by ticket.Person) error {
	s := w.view.Snapshot
	awaitsAdmission := !t.Mention && s.Delegated && !s.AdmissionStands() && !s.State.Closed()
	switch {
	case e.Kind == opened && !t.Mention:
		return w.handleDelegation(t, e, by)
	case !s.Rules.MaySteer(by):
		return w.declineNonSteerer(t, e.ID)
	case e.Kind == stopped:
		return w.stop(t, e.ID, by.Name)
	case e.Kind == opened:
		return w.ask(t, e.ID, by, e.Opening)
	case awaitsAdmission && len(w.routing().Named(e.Words)) > 0:
		return w.admit(t, e.ID, by, e.Words)
	case awaitsAdmission:
		// The reply admits the ticket, and is then passed on: Linear may keep no comment of it for the agent to read.
		if err := w.admit(t, e.ID+" admits", by, ""); err != nil || !w.view.AdmissionStands() {
			return err
		}
		return w.obey(t, e, by)
	case ticket.ParseCommand(e.Words) != "" && s.Repo != "":
		return w.request(t, e.ID, by, ticket.ParseCommand(e.Words), e.At)
	case intake.IsPlanApproval(s, e.Words) && s.IsAdmitted():
		return w.approvePlan(t, e.ID, by, e.At)
	case t.Mention || !s.IsAdmitted():
		return w.ask(t, e.ID, by, e.Words)
	}
	return w.note(t, e.ID, by, e.Words)
}

// delegationOpening begins the comment that Linear writes for a delegation.
const delegationOpening = "This thread is for an agent session"

// threadFor finds the event's thread, or starts one that will show the records after the event.
func (w *worker) threadFor(e event) *thread {
	if t := w.threads.find(func(t thread) bool { return t.Session == e.Session }); t != nil {
		return t
	}
	s := w.view.Snapshot
	// No field tells a mention from a delegation. Linear's wording may change, so
	// any session on a ticket that awaits admission counts as its delegation.
	personWroteOpening := e.Opening != "" && !strings.HasPrefix(e.Opening, delegationOpening)
	awaitsAdmission := s.Delegated && !s.AdmissionStands()
	return w.threads.add(thread{
		Session: e.Session, Key: s.Key, LastSeen: today(), Undelegated: !s.Delegated,
		Mention:     personWroteOpening && !awaitsAdmission,
		Active:      e.Kind == opened && !w.handledEarlier(e),
		ShownRecord: s.LastBefore(e.At).ID,
	})
}

// handledEarlier reports whether the ticket shows that the event was dealt with
// before the checkpoint began, as it does after $BUREAU_HOME is deleted.
func (w *worker) handledEarlier(e event) bool {
	w.manager.mu.Lock()
	defer w.manager.mu.Unlock()
	return w.view.SteeredBetween(e.At, w.manager.checkpoint.Created)
}

// person gives the zero Person for no id, and a guest for someone outside the workspace.
func (w *worker) person(id string) (ticket.Person, error) {
	if id == "" {
		return ticket.Person{}, nil
	}
	person, err := w.view.repo.Tickets.Person(w.ctx, id)
	if errors.Is(err, linear.ErrNotFound) {
		return ticket.Person{ID: id, Guest: true}, nil
	}
	return person, err
}
