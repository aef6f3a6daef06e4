package board

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"bureau/pkg/intake"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

const (
	actor = "the operator, on the board"

	writeTimeout    = time.Minute
	readBackTimeout = 20 * time.Second
)

// act does what a form asks, and answers with a receipt: alone for the script,
// and otherwise on the ticket's page or on a page that gives the words back.
func (b *Board) act(w http.ResponseWriter, r *http.Request) {
	f := readForm(r)
	c, err := b.find(r)
	var done receipt
	if err == nil {
		c, done = b.perform(c, f)
	} else {
		done = failure(statusOf(err), "Nothing was sent. %s", errorLine(err))
	}
	done.Draft = f.draft
	switch {
	case r.PostForm.Has("inline"):
		render(w, done.Status, done.banner())
	case done.failed(), !c.isOpen():
		render(w, done.Status, receiptPage(r, c, done))
	default:
		// The fragment keeps the focus on the button, and the button in view.
		http.Redirect(w, r, c.Link()+"&did="+b.keepReceipt(done)+"#"+f.buttonID(), http.StatusSeeOther)
	}
}

// turn lets a ticket take one action at a time, so that each sees the last one's
// write, and a slow note cannot lift a later stop.
type turn struct {
	sync.Mutex
	stopID string // names the next stop. It is kept after a failure, since that write may yet land.
}

// perform reads the ticket, writes, and reads it back, so that the receipt says
// what Linear has and not what was meant. It gives the card as it is afterwards.
func (b *Board) perform(c card, f form) (card, receipt) {
	if why := f.fault(c); why != "" {
		return c, failure(http.StatusBadRequest, "Nothing was sent: %s", why)
	}
	stored, _ := b.turns.LoadOrStore(c.Link(), &turn{stopID: rand.Text()})
	turn := stored.(*turn)
	turn.Lock()
	defer turn.Unlock()

	// Not the request's context: a closed tab must not leave a note posted and its ticket still parked.
	ctx, cancel := context.WithTimeout(b.ctx, writeTimeout)
	defer cancel()
	// The card's snapshot is shared, and may be old, or an outline with no id.
	s, err := c.Repo.Ticket(ctx, cmp.Or(c.entry.ID, c.Ticket))
	if err != nil {
		return c, failure(http.StatusBadGateway, "Nothing was sent this time, since Linear could not be read: %s", errorLine(err))
	}
	a := newAttempt(c, f, s, turn)
	done, isRefused := a.refusal()
	if !isRefused {
		if writes := a.writer(); writes != nil {
			a.writeErr = writes(ctx)
			a.readBack(b.ctx)
		}
		done = a.receipt()
	}
	if f.action == stopAction && a.writeErr == nil {
		turn.stopID = rand.Text()
	}
	b.updateTicket(c.Repo.Name, a.ticket)
	if !isRefused && b.opts.Wake != nil {
		b.opts.Wake(c.Repo.Name, s.ID)
	}
	return cardOf(c, a.ticket), done
}

// cardOf is the card for a newer snapshot of its ticket.
func cardOf(old card, s *ticket.Snapshot) card {
	return newCard(old.Repo, ticket.Entry{Snapshot: s, Step: ticket.Next(s, time.Now())})
}

// isOpen reports whether the ticket can be steered.
func (c card) isOpen() bool {
	return c.entry.Snapshot != nil && !c.entry.State.Closed() && c.Action != ticket.Ignore
}

// isResumable reports whether a park or a stop holds the ticket, which a note lifts.
func isResumable(s *ticket.Snapshot) bool { return s.Has(ticket.NeedsHuman) || s.Stopped() }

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
	case !cardOf(a.card, s).isOpen():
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
