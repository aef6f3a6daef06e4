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

	"bureau/pkg/config"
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
	followedAt time.Time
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
	outages := 0 // ticks in a row that a service has cut short
	for ctx.Err() == nil {
		w.wakes.drain()
		w.follow(ctx)
		stamp := w.configStamp()
		next, err := w.tick(ctx)
		debug.FreeOSMemory() // it may now be idle for long
		w.ticking.Store(false)
		if fault.Is(err, fault.LinearDown, fault.GitHubFailed) {
			w.awaitServices(ctx, next, stamp, outages)
			outages++
		} else {
			w.sleep(ctx, next, stamp)
			outages = 0
		}
		w.ticking.Store(true)
	}
	if r := w.repo.Load(); r != nil {
		w.server.board.Remove(r.Name)
	}
	w.server.report(w.checkout.Name, nil)
	w.server.report(w.checkout.Name+" clone", nil)
}

// tick runs one tick, and gives the time of the next and its own error.
func (w *worker) tick(ctx context.Context) (time.Time, error) {
	r, times, err := open(ctx, w.checkout.Root)
	if err != nil {
		if ctx.Err() == nil {
			w.server.report(w.checkout.Name, err)
			w.server.log.report("Telegram", ReportCannotOpen(ctx, w.checkout.Root, err))
		}
		return time.Now().Add(5 * checkEvery), err
	}
	defer r.Close()
	w.repo.Store(r)
	w.server.board.TickBegins(r)
	clearCannotOpen(r)
	_, refused := r.Flights()
	w.server.report(w.checkout.Name+" flights", errors.Join(refused...))

	_, err = dispatch.Tick(ctx, r, dispatch.Options{
		Progress: w.server.opts.Progress, Slots: w.server.slots, Wake: w.wakes,
		Also:   func() []string { return w.server.sessions.Watched(r.Name) },
		OnPlan: func(plan []ticket.Entry) { w.server.sessions.Show(r, plan) },
		OnView: func(view dispatch.View) {
			w.server.board.Show(r, view)
			w.server.board.SetBanner(w.checkout.Name, nil) // the view tells of any trouble that has outlasted the last tick
		},
		OnNews: func(id string, news merge.Status) { w.server.board.News(r.Name, id, news) },
	})
	if ctx.Err() != nil {
		return time.Time{}, nil
	}
	next := times.Next(time.Now())
	if fault.Is(err, fault.Waiting) { // another tick has the lock
		next = time.Now().Add(checkEvery)
	}
	w.server.log.report(w.checkout.Name, err)
	w.server.board.SetBanner(w.checkout.Name, bannerFor(r, err))
	w.server.board.TickEnds(r, next)
	w.server.log.report(w.checkout.Name+" after the tick", phone.AfterTick(ctx, r, err))
	return next, err
}

// bannerFor leaves out a tick's error that is no trouble, or that the board shows by itself for as long as it lasts.
func bannerFor(r *repo.Repo, err error) error {
	_, isOutage := errors.AsType[*fault.Outage](err)
	anotherTickWorks := fault.Is(err, fault.Waiting) && !isOutage
	isPause := fault.Is(err, fault.UsageLimit) && len(dispatch.Pauses(r)) > 0
	if anotherTickWorks || isPause {
		return nil
	}
	return err
}

// longestCheckupPause bounds how long work waits after a service is back.
const longestCheckupPause = 15 * time.Second

// awaitServices is sleep, but also ends once a checkup passes. A tick can fail
// where a checkup does not, so each earlier outage in a row doubles the first pause.
func (w *worker) awaitServices(ctx context.Context, until time.Time, stamp string, earlierOutages int) {
	for pause := checkEvery << min(earlierOutages, 16); time.Until(until) > pause; pause = min(2*pause, longestCheckupPause) {
		if woken := w.sleep(ctx, time.Now().Add(pause), stamp); woken || w.servicesAnswer(ctx) {
			return
		}
	}
	w.sleep(ctx, until, stamp)
}

func (w *worker) servicesAnswer(ctx context.Context) bool {
	r, err := repo.Open(ctx, w.checkout.Root)
	if err != nil {
		return false
	}
	defer r.Close()
	return dispatch.Checkup(ctx, r) == nil
}

// sleep waits for the time, a wake or a changed configuration. It compares with the wall
// clock, since timers stand still while a laptop sleeps.
func (w *worker) sleep(ctx context.Context, until time.Time, stamp string) (early bool) {
	until = until.Round(0) // drops the monotonic reading
	for len(w.wakes) == 0 && time.Now().Before(until) && w.configStamp() == stamp {
		select {
		case <-ctx.Done():
			return true
		case <-w.wakeSignal:
		case <-time.After(min(time.Until(until), checkEvery)):
		}
	}
	return time.Now().Before(until)
}

// configStamp changes when the operator edits the configuration.
func (w *worker) configStamp() (stamp string) {
	for _, name := range []string{os.Getenv("BUREAU_CONFIG"), filepath.Join(w.checkout.Root, ".bureau.json"), config.EnvPathOf(w.checkout.Root)} {
		if info, err := os.Stat(name); err == nil {
			stamp += fmt.Sprint(info.ModTime(), info.Size())
		}
	}
	return stamp
}
