package serve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/robfig/cron/v3"

	"bureau/pkg/dispatch"
	"bureau/pkg/fault"
	"bureau/pkg/merge"
	"bureau/pkg/phone"
	"bureau/pkg/repo"
	"bureau/pkg/schedule"
	"bureau/pkg/ticket"
)

// worker ticks one checkout.
type worker struct {
	*server
	repo.Registered
	wakes   wakes
	bell    chan struct{} // rung with each wake, which stays queued until ticking is set, so that /status never misses it
	stop    context.CancelFunc
	ticking atomic.Bool
	repo    atomic.Pointer[repo.Repo] // as last loaded
}

// open loads a checkout, and its schedule.
func open(ctx context.Context, root string) (*repo.Repo, cron.Schedule, error) {
	r, err := repo.Open(ctx, root)
	if err != nil {
		return nil, nil, err
	}
	times, err := Schedule(r)
	return r, times, err
}

// Schedule says when a repository is ticked.
func Schedule(r *repo.Repo) (cron.Schedule, error) {
	return schedule.Parse(time.Duration(r.Config.Agents.PollIntervalMinutes)*time.Minute, r.Config.Agents.Schedule)
}

func (w *worker) run(ctx context.Context) {
	for ctx.Err() == nil {
		w.wakes.clear()
		settings := w.settings()
		next := w.tick(ctx)
		debug.FreeOSMemory() // it may now be idle for long
		w.ticking.Store(false)
		w.rest(ctx, next, settings)
		w.ticking.Store(true)
	}
	if r := w.repo.Load(); r != nil {
		w.board.Show(r, nil)
	}
	w.report(w.Name, nil)
}

// tick gives the time of the next.
func (w *worker) tick(ctx context.Context) time.Time {
	r, times, err := open(ctx, w.Root)
	if err != nil {
		if ctx.Err() == nil {
			w.report(w.Name, err)
		}
		return time.Now().Add(5 * lookEvery)
	}
	defer r.Close()
	w.repo.Store(r)
	_, refused := r.Flights()
	w.report(w.Name+" flights", errors.Join(refused...))

	_, err = dispatch.Tick(ctx, r, dispatch.Options{
		Progress: w.out, Slots: w.slots, Wake: w.wakes,
		Also: func() []string { return w.desk.Watched(r.Name) },
		OnPlan: func(plan []ticket.Entry) {
			w.board.Show(r, plan)
			w.desk.Show(r, plan)
		},
		OnNews: func(id string, news merge.Status) { w.board.News(r.Name, id, news) },
	})
	if ctx.Err() != nil {
		return time.Time{}
	}
	w.report(w.Name, err)
	w.trouble(w.Name+" after the tick", phone.AfterTick(ctx, r, err))
	next, soon := times.Next(time.Now()), time.Now().Add(time.Minute)
	switch code := fault.Of(err); {
	case code == fault.Waiting: // another tick has the lock
		return time.Now().Add(lookEvery)
	case code == fault.LinearDown && soon.Before(next): // it may have been woken, and have done nothing
		return soon
	}
	return next
}

// rest waits for the time, a wake or new settings. It compares with the wall
// clock, since timers stand still while a laptop sleeps.
func (w *worker) rest(ctx context.Context, until time.Time, settings string) {
	for until = until.Round(0); len(w.wakes) == 0 && time.Now().Before(until) && w.settings() == settings; {
		select {
		case <-ctx.Done():
			return
		case <-w.bell:
		case <-time.After(min(time.Until(until), lookEvery)):
		}
	}
}

// settings changes when the operator edits the configuration.
func (w *worker) settings() (stamp string) {
	for _, name := range []string{os.Getenv("BUREAU_CONFIG"), filepath.Join(w.Root, ".bureau.json"), filepath.Join(w.Root, ".env")} {
		if info, err := os.Stat(name); err == nil {
			stamp += fmt.Sprint(info.ModTime(), info.Size())
		}
	}
	return stamp
}
