package session

import (
	"cmp"
	"fmt"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

const (
	progressEvery  = time.Minute      // at most
	keepAliveEvery = 10 * time.Minute // Linear calls a session stale after 30
)

// mirror shows a session what it has not seen. After a failure it goes on from the same place.
func (w *worker) mirror(t *thread) error {
	if w.view != nil && w.view.repo.Name == t.Repo {
		for _, show := range []func(*thread) error{w.showBoardLink, w.showChecklist, w.showRecords, w.showStatus} {
			if err := show(t); err != nil {
				return err
			}
		}
	}
	a, due := t.progressUpdate(w.run)
	if !due {
		return nil
	}
	if w.run != nil {
		t.progress, t.progressAt = w.run.Doing, time.Now()
	}
	return w.say(t, time.Now().String(), a)
}

// progressUpdate is an activity that the next one replaces: what the agent is
// doing or, with no run, the ticket's status again to keep the session alive.
func (t thread) progressUpdate(run *journal.Run) (a linear.Activity, due bool) {
	if !t.live() || !t.Active || t.Session == "" {
		return a, false
	}
	goingStale := time.Since(t.LastActivityAt) >= keepAliveEvery
	showsRun := run != nil && (!t.Mention || run.Stage == ticket.Answer)
	if !showsRun {
		return ephemeralThought(t.status), goingStale && t.status != ""
	}
	hasNews := run.Doing != t.progress && time.Since(t.progressAt) >= progressEvery
	a = linear.Activity{Type: linear.Action, Action: string(run.Stage), Parameter: cmp.Or(safeLine(run.Doing), "running"), Ephemeral: true}
	return a, goingStale || hasNews
}

// showBoardLink links a session to its ticket's page. The board has one only for a ticket that is admitted.
func (w *worker) showBoardLink(t *thread) error {
	v := w.view
	page := v.repo.BoardURL(v.Key)
	if page == "" || page == t.ShownBoard || t.Session == "" || !v.IsAdmitted() {
		return nil
	}
	if err := v.repo.Tickets.AddLink(w.ctx, t.Session, "Board", page); err != nil && !isPermanent(err) {
		return err
	}
	t.ShownBoard = page
	return nil
}

// showChecklist shows a delegation its route, and the link to its pull request.
func (w *worker) showChecklist(t *thread) error {
	v := w.view
	if t.Mention || t.Session == "" || !v.IsAdmitted() {
		return nil
	}
	steps := checklist(v.Snapshot, v.repo.Flight(v.Flight))
	if digest := linear.ID(fmt.Sprint(steps)); digest != t.ShownChecklist {
		if err := v.repo.Tickets.SetPlan(w.ctx, t.Session, steps); err != nil && !isPermanent(err) {
			return err
		}
		t.ShownChecklist = digest
	}
	if v.PR != 0 && v.PR != t.ShownPR {
		if err := v.repo.Tickets.AddLink(w.ctx, t.Session, fmt.Sprint("Pull request ", v.PR), v.repo.PullURL(v.PR)); err != nil && !isPermanent(err) {
			return err
		}
		t.ShownPR = v.PR
	}
	return nil
}

func (w *worker) showRecords(t *thread) error {
	for record, before := range w.view.RecordsAfter(t.ShownRecord) {
		a := activityOf(record)
		wouldReopen := before.Stopped() && a.Type == linear.Thought // Linear would show a stopped session as working
		if a.Type != "" && !wouldReopen && w.belongsIn(t, record, before) {
			if err := w.say(t, record.ID, a); err != nil {
				return err
			}
		}
		t.ShownRecord = record.ID
	}
	return nil
}

// belongsIn reports whether a record is for this thread. A mention gets only
// answers and stops. A delegation gets everything but the answers to mentions.
func (w *worker) belongsIn(t *thread, record ticket.Record, before *ticket.Snapshot) bool {
	isAnswer := record.Stage == ticket.Answer
	if t.Mention {
		return isAnswer || record.Outcome == ticket.Stopped
	}
	// In the delegation of an admitted ticket, a reply is a follow-up and never a question.
	mentionAsked := before.LastNote().Cause == ticket.Question && (w.view.IsAdmitted() || w.threads.hasMention())
	return !isAnswer || !mentionAsked
}

// showStatus says what the ticket waits for, or ends a thread that has nothing more to show.
func (w *worker) showStatus(t *thread) error {
	v := w.view
	if isFinished(t, v) {
		return w.finish(t)
	}
	t.status = safeLine(v.Key + ": " + v.Why)
	if v.Acts() && t.ShownWait != "" { // the wait is over, and if a sweep saw that, no dispatcher knows
		w.manager.opts.Wake(t.Repo, v.ID)
	}
	if v.Acts() || v.Hold == ticket.ForClaim {
		t.ShownWait = ""
		return nil
	}
	// The record of a park, a stop or a wait for a review has said it already.
	parkIsLifting := v.Has(ticket.NeedsHuman) && v.NotedSincePark()
	needsSaying := t.ShownWait != t.status && t.Active && !v.Stopped() && !parkIsLifting
	if needsSaying {
		if err := w.say(t, t.status+v.Visit+t.ShownRecord, waitActivity(v.Entry, t.status)); err != nil {
			return err
		}
	}
	t.ShownWait = t.status
	return nil
}

func isFinished(t *thread, v *view) bool {
	if v.State.Closed() && v.Do == ticket.Ignore {
		return true
	}
	onlyForAnswers := t.Mention || (!v.Delegated && !v.IsAdmitted())
	answered := len(v.Questions()) == 0 || v.FullyStopped()
	return onlyForAnswers && answered
}

// finish closes the session. The thread of a delegation stays while its ticket
// is open, since Linear may use the same session if it is delegated again.
func (w *worker) finish(t *thread) error {
	v := w.view
	if t.Active {
		goodbye := response("There is nothing more to do here. The ticket is in " + safeLine(v.StateName) + ".")
		if err := w.say(t, "over"+v.Visit+t.ShownRecord, goodbye); err != nil {
			return err
		}
	}
	t.Repo = ""
	if t.Mention || v.State.Closed() {
		t.expire()
	}
	return nil
}
