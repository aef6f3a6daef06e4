package board

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"bureau/pkg/dispatch"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Only a viewer's request starts a read, so a board that nobody looks at costs
// nothing. All viewers share each read.

const (
	tickGrace  = 15 * time.Second // how late a running tick's read may be before the board makes its own
	staleAfter = time.Minute      // how late any read may be before the page warns of it
	retryPause = 15 * time.Second // after a read that failed
	workPause  = time.Second      // between two reads that work on this machine calls for
	claimLag   = 10 * time.Second // how long a claim may outlast its stage
	patience   = 2 * time.Second  // how long a page waits for a read, if it has older facts to show
)

// fresh brings the facts up to date before a page is drawn.
func (b *Board) fresh(page pageHandler) pageHandler {
	return func(w http.ResponseWriter, r *http.Request) error {
		b.mu.Lock()
		feeds := slices.Collect(maps.Values(b.feeds))
		b.mu.Unlock()
		awaited := map[*feed]*backgroundRead{}
		for _, f := range feeds {
			b.followJournal(f)
			if read := b.readIfDue(f, time.Now()); read != nil {
				awaited[f] = read
			}
		}
		for f, read := range awaited {
			read.await(patience)
			b.followJournal(f) // the read may have found merges
		}
		return page(w, r)
	}
}

// followJournal takes in what any process has logged in the checkout. It sends no request.
func (b *Board) followJournal(f *feed) {
	b.following.Lock() // so that older news never replaces newer
	defer b.following.Unlock()
	b.mu.Lock()
	readAt := f.ReadAt
	b.mu.Unlock()
	if readAt.IsZero() {
		readAt = time.Now()
	}
	news, err := f.follower.CatchUp(readAt)
	b.mu.Lock()
	defer b.mu.Unlock()
	f.closings, f.journalSize, f.journalErr = news.Closings, news.Size, err
	for _, key := range news.Worked {
		f.worked[key] = time.Now()
	}
	for _, key := range news.Closed {
		if e, ok := f.entry(key); ok && isVisible(e) {
			f.worked[key] = time.Now()
		}
	}
}

// readIfDue starts the read that the facts call for, if any. It gives that read if a page should wait for it.
func (b *Board) readIfDue(f *feed, now time.Time) *backgroundRead {
	b.mu.Lock()
	defer b.mu.Unlock()
	name, before := "tickets "+f.repo.Name, f.repoState
	isDue := now.After(f.Due.Add(choose(f.ticking, tickGrace, 0)).Round(0)) // by the wall clock, which goes on while a laptop sleeps
	tickReadsFirst := f.ticking && f.ReadAt.IsZero()
	if read := b.reads[name]; read != nil {
		return choose(isDue, read, nil)
	}
	if tickReadsFirst || now.Sub(f.triedAt) < choose(f.readErr != nil, retryPause, workPause) {
		return nil
	}
	readWhole := func() *backgroundRead {
		worked := f.worked
		f.worked = map[string]time.Time{}
		return b.startRead(f.repo, name, func(ctx context.Context) { b.readBoard(ctx, f, before, worked) })
	}
	mustRetry := f.readErr != nil && !f.ticking
	switch {
	case isDue, mustRetry:
		return readWhole()
	case len(f.worked) == 0, !b.linearReads.take(now):
	case f.ticking: // its plan has reasons that no other would, so only one ticket is replaced
		key, since := f.takeWorked()
		b.startRead(f.repo, name, func(ctx context.Context) { b.readTicket(ctx, f, before.repo, key, since) })
	default:
		readWhole()
	}
	return nil
}

// takeWorked removes and gives any one of them.
func (f *feed) takeWorked() (key string, since time.Time) {
	for key, since = range f.worked {
		break
	}
	delete(f.worked, key)
	return key, since
}

func (b *Board) readBoard(ctx context.Context, f *feed, before repoState, worked map[string]time.Time) {
	view, err := dispatch.Look(ctx, before.repo, before.Plan)
	runs, _ := before.repo.Live.List()
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.take(f, view)
		err = view.Trouble
	}
	f.readErr, f.triedAt = err, time.Now()
	for key, at := range worked {
		e, onBoard := f.entry(key)
		claimLingers := onBoard && e.Hold == ticket.ForClaim && findRun(runs, key) == nil
		if claimLingers && time.Since(at) < claimLag {
			f.worked[key] = at
		}
	}
}

func (b *Board) readTicket(ctx context.Context, f *feed, r *repo.Repo, key string, workedSince time.Time) {
	s, err := r.Ticket(ctx, key)
	if err == nil {
		b.updateTicket(r.Name, s)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	f.readErr = nil
	if err != nil && !errors.Is(err, linear.ErrNotFound) {
		f.readErr, f.triedAt, f.worked[key] = err, time.Now(), workedSince
	}
}

// isStale reports whether the tickets should have been read again long ago.
func (s repoState) isStale(now time.Time) bool {
	return !s.ReadAt.IsZero() && now.After(s.Due.Add(staleAfter).Round(0))
}
