package serve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"bureau/pkg/dispatch"
	"bureau/pkg/fault"
	"bureau/pkg/merge"
	"bureau/pkg/phone"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// worker ticks one checkout.
type worker struct {
	server   *server
	checkout repo.Registered
	wakes    wakeQueue
	// wakeSignal ends a sleep without taking from wakes, so that busy has no gap before ticking is set.
	wakeSignal chan struct{}
	stop       context.CancelFunc
	ticking    atomic.Bool
	repo       atomic.Pointer[repo.Repo] // as last loaded
}

// serves also knows the name that the checkout's remote has now, which the registry may not.
func (w *worker) serves(repoName string) bool {
	r := w.repo.Load()
	return strings.EqualFold(w.checkout.Name, repoName) || (r != nil && r.Name == repoName)
}

func (w *worker) wake(ticketID string) {
	w.wakes.send(ticketID)
	select {
	case w.wakeSignal <- struct{}{}:
	default:
	}
}

func (w *worker) busy() bool { return len(w.wakes) > 0 || w.ticking.Load() }

// run ticks until ctx ends, and then takes the repository off the board.
func (w *worker) run(ctx context.Context) {
	for ctx.Err() == nil {
		w.wakes.drain()
		stamp := w.configStamp()
		next := w.tick(ctx)
		debug.FreeOSMemory() // it may now be idle for long
		w.ticking.Store(false)
		w.sleep(ctx, next, stamp)
		w.ticking.Store(true)
	}
	if r := w.repo.Load(); r != nil {
		w.server.board.Show(r, nil)
	}
	w.server.report(w.checkout.Name, nil)
}

// tick runs one tick, and gives the time of the next.
func (w *worker) tick(ctx context.Context) time.Time {
	r, times, err := open(ctx, w.checkout.Root)
	if err != nil {
		if ctx.Err() == nil {
			w.server.report(w.checkout.Name, err)
		}
		return time.Now().Add(5 * checkEvery)
	}
	defer r.Close()
	w.repo.Store(r)
	_, refused := r.Flights()
	w.server.report(w.checkout.Name+" flights", errors.Join(refused...))

	_, err = dispatch.Tick(ctx, r, dispatch.Options{
		Progress: w.server.opts.Progress, Slots: w.server.slots, Wake: w.wakes,
		Also: func() []string { return w.server.sessions.Watched(r.Name) },
		OnPlan: func(plan []ticket.Entry) {
			w.server.board.Show(r, plan)
			w.server.sessions.Show(r, plan)
		},
		OnNews: func(id string, news merge.Status) { w.server.board.News(r.Name, id, news) },
	})
	if ctx.Err() != nil {
		return time.Time{}
	}
	w.server.report(w.checkout.Name, err)
	w.server.log.report(w.checkout.Name+" after the tick", phone.AfterTick(ctx, r, err))
	next, soon := times.Next(time.Now()), time.Now().Add(time.Minute)
	switch kind := fault.Of(err); {
	case kind == fault.Waiting: // another tick has the lock
		return time.Now().Add(checkEvery)
	case kind == fault.LinearDown && soon.Before(next): // the outage may have cost a wake its answer
		return soon
	}
	return next
}

// sleep waits for the time, a wake or a changed configuration. It compares with the wall
// clock, since timers stand still while a laptop sleeps.
func (w *worker) sleep(ctx context.Context, until time.Time, stamp string) {
	until = until.Round(0) // drops the monotonic reading
	for len(w.wakes) == 0 && time.Now().Before(until) && w.configStamp() == stamp {
		select {
		case <-ctx.Done():
			return
		case <-w.wakeSignal:
		case <-time.After(min(time.Until(until), checkEvery)):
		}
	}
}

// configStamp changes when the operator edits the configuration.
func (w *worker) configStamp() (stamp string) {
	for _, name := range []string{os.Getenv("BUREAU_CONFIG"), filepath.Join(w.checkout.Root, ".bureau.json"), filepath.Join(w.checkout.Root, ".env")} {
		if info, err := os.Stat(name); err == nil {
			stamp += fmt.Sprint(info.ModTime(), info.Size())
		}
	}
	return stamp
}
