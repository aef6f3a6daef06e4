package board

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"time"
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
		if c.isOpen() {
			b.wake(c) // so that every page soon shows it, if this is an outage
		}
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
	c = cardOf(c.Repo, a.ticket)
	if !isRefused {
		b.wake(c)
	}
	return c, done
}

func (b *Board) wake(c card) {
	if b.opts.Wake != nil {
		b.opts.Wake(c.Repo.Name, c.entry.ID)
	}
}
