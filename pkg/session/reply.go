package session

import (
	"fmt"
	"time"

	"bureau/pkg/linear"
)

// say posts an activity to the thread's session, if it has one. The activity's
// id derives from cause, so saying it again posts nothing.
func (w *worker) say(t *thread, cause string, a linear.Activity) error {
	repos := w.manager.servedRepos()
	if t.Session == "" || len(repos) == 0 {
		return nil
	}
	// A session that is gone, or refuses these words, must not hold up the ticket's other events.
	if err := repos[0].Tickets.Activity(w.ctx, t.Session, linear.ID(t.Session, cause), a); err != nil && !isPermanent(err) {
		return err
	}
	t.LastActivityAt = time.Now()
	t.Active = a.Type == linear.Thought || a.Type == linear.Action || a.Continue
	if a.Type == linear.Error {
		t.ShownChecklist = "" // Linear clears it
	}
	return nil
}

// sayOrComment is for what a person must see. With no session, it comments on the ticket.
func (w *worker) sayOrComment(t *thread, cause string, a linear.Activity) error {
	if t.Session != "" {
		return w.say(t, cause, a)
	}
	_, err := w.view.repo.Tickets.Comment(w.ctx, w.view.ID, linear.ID(w.view.ID, cause, a.Body), a.Body)
	return err
}

// decline says why nothing was done. It leaves a session open if work goes on in it.
func (w *worker) decline(t *thread, cause, why string) error {
	if t.live() {
		return w.sayOrComment(t, cause, linear.Activity{Type: linear.Response, Body: why, Continue: t.Active})
	}
	if t.Mention && t.Pending == "" {
		t.expire()
	}
	return w.sayOrComment(t, cause, linear.Activity{Type: linear.Error, Body: why})
}

// declineNonSteerer answers someone who may not steer.
func (w *worker) declineNonSteerer(t *thread, cause string) error {
	who := "full members of this workspace"
	if len(w.view.Rules.Steerers) > 0 {
		who = "the people in `linear.steerers`"
	}
	next := "reply here"
	if t.Session == "" {
		next = "delegate the ticket again"
	}
	return w.decline(t, cause, fmt.Sprintf("Sorry, bureau takes instructions only from %s, so it has done nothing. One of them can %s.", who, next))
}
