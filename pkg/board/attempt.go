package board

import (
	"context"
	"crypto/rand"
	"net/http"

	"bureau/pkg/intake"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// attempt is one try at a form's action.
type attempt struct {
	form
	card   card             // as the board knew it before
	ticket *ticket.Snapshot // the newest reading

	actID    string
	isRepeat bool // an earlier try has done the same

	writeErr, readBackErr error
}

func newAttempt(c card, f form, s *ticket.Snapshot, t *turn) *attempt {
	a := &attempt{form: f, card: c, ticket: s}
	switch f.action {
	case resumeAction:
		a.actID, a.isRepeat = f.noteID(s)
	case stopAction:
		if s.Posted(intake.RecordID(s, t.stopID)) { // it landed late
			t.stopID = rand.Text()
		}
		a.actID, a.isRepeat = t.stopID, s.FullyStopped()
	}
	return a
}

func (a *attempt) isPosted() bool { return a.ticket.Posted(intake.RecordID(a.ticket, a.actID)) }

// refusal says why the ticket, as it is now, does not take the action.
func (a *attempt) refusal() (why receipt, refuses bool) {
	s := a.ticket
	switch {
	case a.action == resumeAction && a.isRepeat:
		return receipt{}, false
	case !cardOf(a.card.Repo, s).isOpen():
		return failure(http.StatusConflict, "Nothing was sent. %s", a.outlook()), true
	case a.action != resumeAction:
		return receipt{}, false
	case a.namesQuestion && a.Question != s.QuestionDigest():
		change := choose(s.OpenQuestion().Exists(), "the question has changed. Read it", "the question no longer waits for an answer. Read what has happened")
		why = failure(http.StatusConflict, "Nothing was sent, since %s, then send your words again if they still apply.", change)
		why.QuestionChanged = true
		return why, true
	case a.Note == "" && !isResumable(s):
		return failure(http.StatusBadRequest, "Nothing was sent: the note is empty, and there is nothing to resume."), true
	case intake.IsPlanApproval(s, a.Note) && !s.PlanRequest().Exists():
		return failure(http.StatusConflict, "Nothing was approved, since no plan waits for approval."), true
	}
	return receipt{}, false
}

// writer gives the action's write to Linear, or nil if there is nothing to write.
func (a *attempt) writer() func(context.Context) error {
	r, s := a.card.Repo, a.ticket
	relabel := func(change linear.Change) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := r.Tickets.Update(ctx, s.ID, change)
			return err
		}
	}
	switch {
	case a.action == resumeAction && intake.IsPlanApproval(s, a.Note):
		wasShown := func(ticket.Record) bool { return true } // refusal has compared the questions
		return func(ctx context.Context) error { return intake.ApprovePlan(ctx, r, s, a.actID, actor, wasShown) }
	case a.action == resumeAction && !s.State.Closed(): // a repeat finishes what the first try left undone
		return func(ctx context.Context) error { return intake.Note(ctx, r, s, a.actID, actor, a.Note) }
	case a.action == stopAction && !a.isRepeat:
		return func(ctx context.Context) error { return intake.Stop(ctx, r, s, a.actID, actor) }
	case a.action == onAction:
		return relabel(linear.Change{Remove: []ticket.Label{a.label}})
	case a.action == offAction:
		return relabel(linear.Change{Add: []ticket.Label{a.label}})
	}
	return nil
}

// readBack has its own time, since a failed write may have used up the other's.
func (a *attempt) readBack(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, readBackTimeout)
	defer cancel()
	s, err := a.card.Repo.Ticket(ctx, a.ticket.ID)
	if err != nil {
		a.readBackErr = err
		return
	}
	a.ticket = s
	if onlyAnswerLost := a.writeErr != nil && a.isPosted(); onlyAnswerLost {
		_ = a.card.Repo.Live.Poke(s.Key) // a running stage also reads its ticket by itself
	}
}
