package session

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

const (
	maxWords = ticket.MaxSummary - 100 // bytes, so that a record holds them whole

	minBackoff = 200 * time.Millisecond
	maxBackoff = time.Minute
)

// mailbox is all that the manager knows about one ticket. Manager.mu guards it.
type mailbox struct {
	Events  []event `json:"events,omitempty"`
	Threads threads `json:"threads,omitempty"`

	ticketID string
	saved    []byte // what its file holds

	// What the next worker is to deal with, besides the events.
	view      *view
	run       *journal.Run // the stage whose progress to show
	needsRead bool

	due       bool // there is something for a worker to do
	hasWorker bool
	backoff   time.Duration // zero unless the last worker failed
	retryAt   time.Time

	// The last record that a worker posted. A plan that lacks it is out of date.
	postedID string
	postedAt time.Time

	lastVetting string // see vettingKey; only the mailbox's worker uses it
}

func (box *mailbox) empty() bool { return len(box.Events)+len(box.Threads) == 0 }

// mailbox finds or makes a ticket's mailbox. The caller holds m.mu.
func (m *Manager) mailbox(ticketID string) *mailbox {
	if m.mailboxes[ticketID] == nil {
		m.mailboxes[ticketID] = &mailbox{ticketID: ticketID}
	}
	return m.mailboxes[ticketID]
}

// enqueue saves an event in its ticket's mailbox and has it handled, unless it has been seen before.
func (m *Manager) enqueue(e event) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	// The ticket's id names a file. A session outside any ticket has none.
	if uuid.Validate(e.Ticket) != nil || linear.IsScratch(e.Ticket) || slices.Contains(m.checkpoint.Seen, e.ID) {
		return nil
	}
	box := m.mailbox(e.Ticket)
	if slices.ContainsFunc(box.Events, func(other event) bool { return other.ID == e.ID }) {
		return nil
	}
	e.Words, e.Opening = text.Head(text.Redact(e.Words), maxWords), text.Head(text.Redact(e.Opening), maxWords)
	e.receivedAt, e.acknowledge = time.Now(), m.acknowledger(e)
	box.Events = append(box.Events, e)
	if err := box.save(m.opts.Dir); err != nil {
		box.Events = box.Events[:len(box.Events)-1]
		return err
	}
	m.checkpoint.markSeen(e.ID)
	m.queuedEvents++
	go e.acknowledge() // Linear allows ten seconds, so it must not wait for a worker
	m.schedule(box)
	return nil
}

// acknowledger makes an event's acknowledge function.
func (m *Manager) acknowledger(e event) func() {
	return sync.OnceFunc(func() {
		repos := m.servedRepos()
		if e.Kind != opened || len(repos) == 0 {
			return
		}
		m.ackSlots <- struct{}{}
		defer func() { <-m.ackSlots }()
		// If this fails, the worker's first activity serves as the acknowledgement.
		_ = repos[0].Tickets.Activity(m.ctx, e.Session, linear.ID(e.Session, "ack"), thought("Reading the ticket."))
	})
}

// schedule marks the mailbox as due, and starts a worker unless it has one or is backing off. The caller holds m.mu.
func (m *Manager) schedule(box *mailbox) {
	box.due = true
	if box.hasWorker || time.Now().Before(box.retryAt) || m.ctx.Err() != nil {
		return
	}
	box.hasWorker = true
	m.activeWorkers++
	go func() {
		m.workerSlots <- struct{}{}
		defer func() { <-m.workerSlots }()
		for again := true; again; {
			again = m.finishPass(box, m.runPass(box))
		}
	}()
}

// runPass has a worker process what the mailbox holds now, and saves the result.
func (m *Manager) runPass(box *mailbox) error {
	m.mu.Lock()
	w := &worker{manager: m, ctx: m.ctx, box: box, threads: slices.Clone(box.Threads), view: box.view, run: box.run}
	events, needsRead := slices.Clone(box.Events), box.needsRead
	box.due, box.view, box.run, box.needsRead = false, nil, nil, false
	m.mu.Unlock()

	err := w.process(events, needsRead)

	m.mu.Lock()
	box.Threads, box.Events = w.threads, slices.Delete(box.Events, 0, w.handled)
	m.queuedEvents -= w.handled
	failedBefore := box.backoff > 0
	err = errors.Join(err, box.save(m.opts.Dir))
	if err == nil {
		box.backoff = 0
	} else {
		box.backoff = min(max(2*box.backoff, minBackoff), maxBackoff)
		box.retryAt, box.due, box.needsRead = time.Now().Add(box.backoff), true, true
	}
	m.mu.Unlock()

	if (err != nil || failedBefore) && !errors.Is(err, errTicketLags) {
		m.report(box.ticketID, err)
	}
	return err
}

// finishPass reports whether more has come for another pass. If not, it releases the mailbox.
func (m *Manager) finishPass(box *mailbox, passErr error) (again bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if box.due && passErr == nil && m.ctx.Err() == nil {
		return true
	}
	if !box.due && box.empty() {
		delete(m.mailboxes, box.ticketID)
	}
	box.hasWorker = false
	m.activeWorkers--
	m.workerDone.Broadcast()
	return false
}
