// Package serve is the scheduler, the webhook listener and the board in one process.
//
// Each repository has a worker that runs the same tick as cron does: as serve
// starts, on the repository's schedule, and whenever a session, the board or
// Telegram wakes it. Nothing is kept from one tick to the next, so a changed
// configuration needs no restart, and one that is broken stops no other.
//
// A wake asks a worker to look at a ticket now (wake.go). Errors are reported
// under a topic, such as a repository's name: each is printed once, and stays on
// the board until its topic is cleared (log.go). Once is the same work for cron,
// with no listeners (once.go).
package serve

import (
	"context"
	"fmt"
	"io"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/board"
	"bureau/pkg/clock"
	"bureau/pkg/fault"
	"bureau/pkg/phone"
	"bureau/pkg/repo"
	"bureau/pkg/runner"
	"bureau/pkg/session"
)

// Options is the command line.
type Options struct {
	All                    bool // the registered repositories, in place of the one here
	WebhookAddr, BoardAddr string
	Poll                   time.Duration // see session.Manager.Run
	Progress               io.Writer
}

// checkEvery is how soon a changed file, or a freed lock, is noticed.
const checkEvery = 2 * time.Second

// server is what the repositories' workers share.
type server struct {
	opts     Options
	log      *errorLog
	home     string
	slots    chan struct{} // bounds the stages of all repositories together
	board    *board.Board
	sessions *session.Manager
	tasks    sync.WaitGroup

	mu      sync.Mutex
	workers map[string]*worker // by checkout
}

// Run serves until ctx ends, and then waits for the stages to save their work.
func Run(ctx context.Context, opts Options) error {
	home, checkouts, err := Checkouts(opts.All)
	if err != nil {
		return err
	}
	first, err := openFirst(ctx, checkouts) // its settings hold for the whole machine
	if err != nil {
		return err
	}
	// It runs for months, has little to collect, and leaves the work to its
	// children. Each further processor would hold memory of its own.
	debug.SetGCPercent(25)
	runtime.GOMAXPROCS(1)
	s := &server{
		opts: opts, log: newErrorLog(opts.Progress), home: home,
		slots: make(chan struct{}, first.Config.Agents.MaxParallel), workers: map[string]*worker{},
	}
	boardPath, err := s.openBoard(first.Config.BoardToken)
	if err != nil {
		return err
	}
	defer s.board.Close()
	dir := home
	if !opts.All {
		dir, checkouts[0].Name = first.Dir, first.Name
	}
	s.sessions = session.Open(ctx, session.Options{
		Dir: sessionsDir(dir), All: opts.All, Wake: s.wake,
		Repos:  func() []*repo.Repo { return openAll(ctx, s.currentCheckouts(checkouts)) },
		Report: func(r *repo.Repo, topic string, err error) { s.reportSessionError(ctx, r, topic, err) },
	})

	webhookServer, err := s.listen("webhook", opts.WebhookAddr, webhookPath, s.webhookRoutes())
	if err != nil {
		return err
	}
	defer webhookServer.Close()
	boardServer, err := s.listen("board", opts.BoardAddr, boardPath, freeMemoryAfter(s.board))
	if err != nil {
		return err
	}
	defer boardServer.Close()
	if warning := s.sessions.SetupWarning(); warning != "" {
		fmt.Fprintln(opts.Progress, warning)
	}

	s.sessions.Poll() // a stop must be heard before anything starts
	s.log.report(savingSessions, s.sessions.Flush())
	s.syncWorkers(ctx, checkouts)
	s.tasks.Go(func() { s.sessions.Run(ctx, opts.Poll) })
	s.tasks.Go(func() { s.pollTelegram(ctx) })
	for clock.Sleep(ctx, checkEvery) {
		s.syncWorkers(ctx, s.currentCheckouts(checkouts))
	}
	s.tasks.Wait()
	s.log.report(savingSessions, s.sessions.Flush())
	return context.Cause(ctx)
}

// syncWorkers gives each checkout a worker, and stops those of checkouts that were removed.
func (s *server) syncWorkers(ctx context.Context, checkouts []repo.Registered) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for root, w := range s.workers {
		if !slices.ContainsFunc(checkouts, func(e repo.Registered) bool { return e.Root == root }) {
			w.stop()
			delete(s.workers, root)
		}
	}
	for _, checkout := range checkouts {
		if s.workers[checkout.Root] == nil {
			ctx, stop := context.WithCancel(ctx)
			w := &worker{server: s, checkout: checkout, wakes: newWakeQueue(), wakeSignal: make(chan struct{}, 1), stop: stop}
			w.ticking.Store(true)
			s.workers[checkout.Root] = w
			s.tasks.Go(func() { w.run(ctx) })
			s.tasks.Go(func() { w.pollTriggers(ctx) })
		}
	}
}

func (s *server) sortedWorkers() []*worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.workers), func(a, b *worker) int { return strings.Compare(a.checkout.Root, b.checkout.Root) })
}

// wake wakes the named repository's worker or, with no name, all of them.
func (s *server) wake(repoName, ticketID string) {
	for _, w := range s.sortedWorkers() {
		if repoName == "" || w.serves(repoName) {
			w.wake(ticketID)
		}
	}
}

// report prints an error once, and shows it on the board until nil clears its topic.
func (s *server) report(topic string, err error) (isNew bool) {
	s.board.SetBanner(topic, err)
	return s.log.report(topic, err)
}

// reportSessionError also alerts about an outage, since the tick that would do so may be far off.
func (s *server) reportSessionError(ctx context.Context, r *repo.Repo, topic string, err error) {
	if isNew := s.report(topic, err); isNew && r != nil && fault.Is(err, fault.LinearDown) {
		s.log.report("Telegram", runner.ReportOutage(ctx, r, r.Tickets.Ping(ctx))) // the error may be one ticket's
	}
}

// pollTelegram acts on messages from Telegram until ctx ends.
func (s *server) pollTelegram(ctx context.Context) {
	for pause := 200 * time.Millisecond; clock.Sleep(ctx, pause); {
		var repos []*repo.Repo
		for _, w := range s.sortedWorkers() {
			if r := w.repo.Load(); r != nil && phone.TakesCommands(r) {
				repos = append(repos, r)
			}
		}
		err := phone.HandleMessages(ctx, repos, 25*time.Second, s.wake)
		if ctx.Err() == nil {
			s.report("Telegram", err)
		}
		pause = time.Second
		if err != nil {
			pause = 30 * time.Second
		}
	}
}
