package board

import (
	"context"
	"time"

	"bureau/pkg/repo"
)

// allowance rations the reads that viewers cause, however many pages they open.
type allowance struct {
	every time.Duration // in the long run
	burst int           // after a quiet time

	spentUntil time.Time
}

// With the routine read of each minute, these keep a busy `serve` within a quarter of each service's hourly limits.
var (
	linearAllowance = allowance{every: 45 * time.Second, burst: 40}
	gateAllowance   = allowance{every: 75 * time.Second, burst: 20}
)

func (a *allowance) take(now time.Time) bool {
	if full := now.Add(-time.Duration(a.burst) * a.every); a.spentUntil.Before(full) {
		a.spentUntil = full
	}
	if a.spentUntil.Add(a.every).After(now) {
		return false
	}
	a.spentUntil = a.spentUntil.Add(a.every)
	return true
}

// backgroundRead outlasts the request that began it, so that a slow service does not freeze the pages.
type backgroundRead struct {
	began time.Time
	done  chan struct{}
}

// startRead runs read, and lists it under its name meanwhile. The caller holds the lock.
func (b *Board) startRead(r *repo.Repo, name string, read func(context.Context)) *backgroundRead {
	started := &backgroundRead{time.Now(), make(chan struct{})}
	b.reads[name], b.readRepos[r] = started, true
	go func() {
		defer close(started.done)
		ctx, cancel := context.WithTimeout(b.ctx, backgroundTimeout)
		defer cancel()
		read(ctx)
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.reads, name)
		if len(b.reads) == 0 {
			b.release()
		}
	}()
	return started
}

// backgroundTimeout outlasts a client's own retries, whose error says more, and the read of a large board.
const backgroundTimeout = 2 * time.Minute

// await waits until the read has ended, or has run for so long.
func (r *backgroundRead) await(longest time.Duration) {
	select {
	case <-r.done:
	case <-time.After(time.Until(r.began.Add(longest))):
	}
}

// release ends the git processes that reads have started. A tick that runs will end its own. The caller holds the lock.
func (b *Board) release() {
	for r := range b.readRepos {
		if f := b.feeds[r.Name]; f == nil || f.repo != r || !f.ticking {
			r.Close()
		}
	}
	clear(b.readRepos)
}
