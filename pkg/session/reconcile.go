package session

import (
	"cmp"
	"fmt"
	"time"

	"bureau/pkg/ticket"
)

// change is something that a ticket shows, and that no event has reported.
type change int

const (
	noChange        change = iota
	delegateRemoved        // from an admitted ticket
	delegateAdded          // to a ticket that is not admitted
	threadMissing          // of an admitted ticket, as after $BUREAU_HOME is deleted
	commentResumes         // a stopped or parked ticket that has no session
)

// reconcile acts on a change that came with no event.
func (w *worker) reconcile() error {
	withdrawn := !w.view.Delegated && !w.view.AdmissionStands()
	for i := range w.threads {
		if t := &w.threads[i]; !t.LastSeen.IsZero() { // zero: expire was called
			t.Key, t.LastSeen, t.Undelegated = w.view.Key, today(), t.Undelegated || withdrawn
		}
	}
	if w.detectChange() == noChange {
		return nil
	}
	// An event may be on its way after all, and it says more, such as who acted.
	if err := w.manager.poll(w.view.repo, w.view.readAt); err != nil {
		return err
	}
	w.manager.mu.Lock()
	eventCame := len(w.box.Events) > w.handled
	w.box.needsRead = eventCame
	w.manager.mu.Unlock()
	if eventCame {
		return nil
	}
	// The view and its configuration may be old, so only a fresh one is acted on.
	r := cmp.Or(findRepo(w.manager.reposAsOf(w.view.readAt), w.view.repo.Name), w.view.repo)
	if err := w.readWith(r); err != nil {
		return err
	}
	return w.applyChange(w.detectChange())
}

func (w *worker) detectChange() change {
	s, t := w.view.Snapshot, w.threads.delegation()
	switch {
	case s.State.Closed():
		return noChange
	case !s.Delegated:
		if s.AdmissionStands() && t != nil && !t.Undelegated {
			return delegateRemoved
		}
	case !s.AdmissionStands():
		if w.needsVetting(t) {
			return delegateAdded
		}
	case t == nil:
		return threadMissing
	case t.Session == "":
		if _, ok := s.ResumingComment(); ok {
			return commentResumes
		}
	}
	return noChange
}

// needsVetting reports whether to look at a delegation that is not admitted. Its thread may be nil.
func (w *worker) needsVetting(t *thread) bool {
	if t != nil && !t.Undelegated {
		// It was declined, or a question is open. A session brings the reply as an event.
		wasDeleted := t.Admitted && !w.view.Stopped() // admitting it again would lift a stop
		if (t.Session != "" && !wasDeleted) || w.box.lastVetting == vettingKey(w.view.Snapshot) {
			return false
		}
	}
	routing := w.routing()
	servedElsewhere := routing.Certain && findRepo(w.manager.servedRepos(), routing.Choices[0].Name) == nil
	return !servedElsewhere
}

// vettingKey changes when vetting could have another result: after a new comment, or after some time.
func vettingKey(s *ticket.Snapshot) string {
	return fmt.Sprint(len(s.Comments), time.Now().Truncate(sweepEvery))
}

func (w *worker) applyChange(found change) error {
	s, t := w.view.Snapshot, w.threads.delegation()
	actID := "after " + s.LastSteering().ID // with no event to name the act, its place in the history does
	switch found {
	case delegateRemoved:
		return w.undelegate(t, actID)
	case delegateAdded:
		if t == nil {
			t = w.threadFor(event{At: time.Now()})
		}
		key := vettingKey(s)
		if t.Admitted { // the admission was deleted, and Linear may never take its id again
			actID += key
		}
		if err := w.vetAndAdmit(t, actID, ticket.Person{}); err != nil {
			return err
		}
		w.box.lastVetting, t.Undelegated = key, false
	case threadMissing:
		w.threadFor(event{At: time.Now()}).Repo = w.view.repo.Name
	case commentResumes:
		reply, _ := s.ResumingComment()
		return w.note(t, reply.ID, reply.Author, reply.Body)
	}
	return nil
}
