package delegate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

const (
	lookBack = 7 * 24 * time.Hour // of the first poll
	overlap  = time.Minute        // between polls, for clocks that differ and rows that show late

	beatEvery  = 2 * time.Second
	sweepEvery = 2 * time.Minute // a board costs Linear far more than the inbox
	chatEvery  = 30 * time.Second
	keepAlive  = 10 * time.Minute // Linear calls a session stale after 30
)

// Run polls, retries and shows progress until ctx ends. If every is zero, it
// polls every 5 s, or every 30 s where webhooks come too.
func (d *Desk) Run(ctx context.Context, every time.Duration) {
	beats := time.NewTicker(min(cmp.Or(every, beatEvery), beatEvery))
	defer beats.Stop()
	for polled := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-beats.C:
		}
		repos := d.reload(time.Now().Add(-30 * time.Second))
		if len(repos) == 0 {
			continue
		}
		d.beat(repos)
		usual := 5 * time.Second
		if slices.ContainsFunc(repos, hooked) {
			usual = 30 * time.Second
		}
		if pace := cmp.Or(every, usual); time.Since(polled) >= pace-beatEvery/2 {
			polled = time.Now()
			d.Poll()
			for _, r := range repos {
				d.sweep(r, min(24*pace, sweepEvery))
			}
		}
	}
}

// Expects reports whether a poll may find something: a session is under way,
// or r's board has shown that one has news.
func (d *Desk) Expects(r *repo.Repo, underWay bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if stirred := r.Tickets.Stirred(); stirred > d.ledger.Stirred {
		return true
	}
	for _, f := range d.folders {
		if underWay && (len(f.Events) > 0 || slices.ContainsFunc(f.Threads, thread.live)) {
			return true
		}
	}
	return false
}

// Poll takes in what no webhook brought.
func (d *Desk) Poll() {
	if repos := d.current(); len(repos) > 0 {
		d.warn("", d.poll(repos[0], time.Now()))
	}
}

// poll does nothing if one has begun since asOf.
func (d *Desk) poll(r *repo.Repo, asOf time.Time) error {
	d.polling.Lock()
	defer d.polling.Unlock()
	if d.polled.After(asOf) {
		return nil
	}
	began, stirred := time.Now(), r.Tickets.Stirred()
	d.mu.Lock()
	born, since := d.ledger.Born, cmp.Or(d.ledger.Since, began.Add(-lookBack))
	d.mu.Unlock()
	sessions, prompts, err := r.Tickets.Inbox(d.ctx, since)
	if err != nil {
		return err
	}
	var events []event
	openings := map[string]string{}
	for _, s := range sessions {
		openings[s.ID] = s.Body
		e := event{ID: s.ID, Kind: opened, Ticket: s.TicketID, Session: s.ID, User: s.Creator.ID, At: s.Created, Opening: s.Body}
		switch {
		case s.Dismissed.After(since):
			e.ID, e.Kind, e.User, e.At = s.ID+" dismissed", dismissed, "", s.Dismissed
		case !s.Dismissed.IsZero(), s.Created.Before(since), s.Created.Before(born) && s.Status == "complete", s.Creator.App:
			continue
		}
		events = append(events, e)
	}
	for _, p := range slices.DeleteFunc(prompts, func(p linear.Prompt) bool { return p.User.App }) {
		events = append(events, event{
			ID: p.ID, Kind: promptKind(p.Signal), Ticket: p.TicketID, Session: p.SessionID, User: p.User.ID, At: p.At,
			Opening: openings[p.SessionID], Words: p.Body,
		})
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	for _, e := range events {
		if err := d.take(e); err != nil {
			return err
		}
		stirred = max(stirred, e.At.UnixMilli())
	}

	d.polled = began
	d.mu.Lock()
	defer d.mu.Unlock()
	// Finding nothing is not worth a write each time.
	if l := &d.ledger; l.unsaved || stirred > l.Stirred || began.Sub(l.Since) > 10*overlap {
		l.Since, l.Stirred, l.unsaved = began.Add(-overlap), max(l.Stirred, stirred), true
	}
	for _, f := range d.folders {
		if f.called {
			d.call(f)
		}
	}
	return d.saveLedger()
}

// sweep reads a board that no dispatcher has shown lately. It finds what no
// session tells of: a new or removed delegate, a comment, a blocker that closed.
func (d *Desk) sweep(r *repo.Repo, every time.Duration) {
	d.mu.Lock()
	fresh := time.Since(d.shown[r.Name]) < every
	d.mu.Unlock()
	if fresh {
		return
	}
	board, err := r.Board(d.ctx) // if this fails, so does the tick, which reports it
	var plan []ticket.Entry
	for _, s := range board {
		plan = append(plan, entry(s))
	}
	if d.Show(r, plan); err != nil {
		return
	}
	for _, id := range d.Watched(r.Name) {
		d.mu.Lock()
		if f := d.folders[id]; f != nil && !slices.ContainsFunc(plan, func(e ticket.Entry) bool { return e.ID == id }) {
			f.unread = true
			d.call(f)
		}
		d.mu.Unlock()
	}
}

func entry(s *ticket.Snapshot) ticket.Entry {
	return ticket.Entry{Snapshot: s, Step: ticket.Next(s, time.Now())}
}

// beat calls a clerk to each folder that has a retry due, or a session to keep informed.
func (d *Desk) beat(repos []*repo.Repo) {
	running := map[string]*journal.Run{}
	for _, r := range repos {
		runs, _ := r.Live.List() // only a display is lost
		for _, run := range runs {
			running[run.Ticket] = &run
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range d.folders {
		for _, t := range f.Threads {
			if _, due := t.pulse(running[t.Key]); due || time.Since(t.Touched) > forgetting {
				f.doing, f.called = running[t.Key], true
			}
		}
		if f.called {
			d.call(f)
		}
	}
}
