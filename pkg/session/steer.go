package session

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"bureau/pkg/intake"
	"bureau/pkg/ticket"
)

// Each method here passes one kind of act to pkg/intake, and answers in the session.

func (w *worker) note(t *thread, actID string, by ticket.Person, words string) error {
	if err := intake.Note(w.ctx, w.view.repo, w.view.Snapshot, actID, by.Name, strings.TrimSpace(words)); err != nil {
		return err
	}
	w.afterRecord(t, actID)
	return w.say(t, actID, thought("Noted, and passed on to the agent."))
}

// ask keeps the question of a mention until a later reply has named the repository.
func (w *worker) ask(t *thread, actID string, by ticket.Person, words string) error {
	words = cmp.Or(strings.TrimSpace(words), "What is the state of this ticket?")
	question := cmp.Or(t.Pending, words)
	if routed, err := w.route(t, actID, words); !routed {
		if t.Mention {
			t.Pending = question
		}
		return err
	}
	if err := intake.Ask(w.ctx, w.view.repo, w.view.Snapshot, actID, by.Name, question); err != nil {
		return err
	}
	w.afterRecord(t, actID)
	return w.say(t, actID, thought("Looking into it."))
}

func (w *worker) request(t *thread, actID string, by ticket.Person, command ticket.Command, written time.Time) error {
	if !w.view.Rules.MayApprove(by) {
		return w.decline(t, actID, fmt.Sprintf("Sorry, only the people in `linear.approvers` can ask bureau to %s.", command))
	}
	if err := intake.Request(w.ctx, w.view.repo, w.view.Snapshot, actID, by.Name, command, written); err != nil {
		return err
	}
	w.afterRecord(t, actID)
	return w.say(t, actID, thought(fmt.Sprintf("Asked to %s. That covers reviewed work only, and the gate still decides.", command)))
}

func (w *worker) approvePlan(t *thread, actID string, by ticket.Person, written time.Time) error {
	saw := func(request ticket.Record) bool { return written.After(request.At) }
	err := intake.ApprovePlan(w.ctx, w.view.repo, w.view.Snapshot, actID, by.Name, saw)
	if errors.Is(err, intake.ErrOtherPlan) {
		return w.decline(t, actID, "Nothing was done: no plan was waiting for approval when you replied.")
	}
	if err != nil {
		return err
	}
	w.afterRecord(t, actID)
	return w.say(t, actID, thought("Your approval covers this plan, for the ticket as it read then."))
}

// stop does not confirm the stop: mirror does, as for a stop from anywhere else.
func (w *worker) stop(t *thread, actID, from string) error {
	s := w.view.Snapshot
	neverStarted := s.Repo == "" && !s.IsAdmitted()
	stoppedByAnotherAct := s.FullyStopped() && !s.Posted(intake.RecordID(s, actID))
	if neverStarted || stoppedByAnotherAct {
		return w.say(t, actID, response("Nothing is running."))
	}
	if err := intake.Stop(w.ctx, w.view.repo, s, actID, from); err != nil {
		return err
	}
	w.afterRecord(t, actID)
	return nil
}

// dismiss stops the work only if it belongs to the dismissed session.
func (w *worker) dismiss(e event) error {
	s := w.view.Snapshot
	t := w.threads.find(func(t thread) bool { return t.Session == e.Session && t.live() })
	if t == nil || s.FullyStopped() {
		return nil
	}
	ownsWork := s.Delegated
	if t.Mention {
		ownsWork = !s.IsAdmitted() // only its answer can be running
	}
	if !ownsWork {
		return nil
	}
	return w.stop(t, e.ID, "dismissing the session")
}

func (w *worker) undelegate(t *thread, actID string) error {
	if err := intake.Undelegate(w.ctx, w.view.repo, w.view.Snapshot, actID); err != nil {
		return err
	}
	t.Undelegated = true
	w.afterRecord(t, actID)
	return nil
}
