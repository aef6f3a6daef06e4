// Package serve is the scheduler, the webhook listener and the board in one process.
//
// Each repository has a worker that runs the same tick as cron does: as serve
// starts, on the repository's schedule, and whenever a session, the board or
// Telegram wakes it. Nothing is kept from one tick to the next, so a changed
// configuration needs no restart, and one that is broken stops no other.
package serve

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/board"
	"bureau/pkg/clock"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/phone"
	"bureau/pkg/repo"
	"bureau/pkg/runner"
	"bureau/pkg/session"
	"bureau/pkg/text"
)

// Options is the command line.
type Options struct {
	All                    bool // the registered repositories, in place of the one here
	WebhookAddr, BoardAddr string
	Poll                   time.Duration // see session.Manager.Run
	Progress               io.Writer
}

// lookEvery is how soon a changed file, or a freed lock, is noticed.
const lookEvery = 2 * time.Second

type server struct {
	Options
	logger
	home  string
	slots chan struct{} // for the whole machine
	board *board.Board
	desk  *session.Manager
	tasks sync.WaitGroup

	mu      sync.Mutex
	workers map[string]*worker // by checkout
}

// Checkouts lists what would be served.
func Checkouts(all bool) (home string, entries []repo.Registered, err error) {
	if !all {
		cfg, err := config.Load(".")
		if err != nil {
			return "", nil, err
		}
		return cfg.Home, []repo.Registered{{Root: cfg.Root}}, nil
	}
	if home, err = repo.Home(); err != nil {
		return "", nil, err
	}
	if entries, err = repo.Registry(home).Read(); err != nil {
		return "", nil, fault.BadConfig.Errorf("%w", err)
	}
	if len(entries) == 0 {
		return "", nil, fault.BadConfig.Errorf("no repository is registered; run `bureau repo add` in each checkout")
	}
	return home, entries, nil
}

// Run serves until ctx ends, and then waits for the stages to save their work.
func Run(ctx context.Context, opts Options) error {
	home, entries, err := Checkouts(opts.All)
	if err != nil {
		return err
	}
	// The first repository that loads gives the settings of the whole machine.
	var first *repo.Repo
	for _, e := range entries {
		if first, _, err = open(ctx, e.Root); err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	debug.SetGCPercent(50) // it runs for months, and has little to collect
	s := &server{
		Options: opts, out: opts.Progress, home: home,
		slots: make(chan struct{}, first.Config.Agents.MaxParallel), workers: map[string]*worker{},
	}
	page, link := board.Options{Addr: opts.BoardAddr, Token: first.Config.BoardToken, Wake: s.wake}, "/"
	if page.Token == "" {
		token, err := board.OwnToken(home)
		if err != nil {
			return err
		}
		page.Token, page.OpenToView, link = text.NewSecret(token), true, "/?token="+token
	}
	if s.board, err = board.New(page); err != nil {
		return err
	}
	defer s.board.Close()
	dir := home
	if !opts.All {
		dir, entries[0].Name = first.Dir, first.Name
	}
	s.desk = session.Open(ctx, session.Options{
		Dir: sessionsDir(dir), All: opts.All, Wake: s.wake,
		Repos:  func() []*repo.Repo { return s.load(ctx, entries) },
		Report: func(r *repo.Repo, name string, err error) { s.sessionTrouble(ctx, r, name, err) },
	})

	hooks := http.NewServeMux()
	hooks.Handle("POST /linear/webhook", s.desk)
	hooks.HandleFunc("GET /status", s.status)
	for _, site := range []struct {
		name, addr, path string
		handler          http.Handler
	}{{"webhook", opts.WebhookAddr, "/linear/webhook", hooks}, {"board", opts.BoardAddr, link, s.board}} {
		listener, err := net.Listen("tcp", site.addr)
		if err != nil {
			return fault.BadConfig.Errorf("%w; stop what uses it, or choose another --%s-addr", err, site.name)
		}
		web := &http.Server{Handler: site.handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: time.Minute}
		defer web.Close()
		go func() { _ = web.Serve(listener) }()
		fmt.Fprintf(s.out, "%s: http://%s%s\n", site.name, listener.Addr(), site.path)
	}
	if lack := s.desk.SetupWarning(); lack != "" {
		fmt.Fprintln(s.out, lack)
	}

	s.desk.Poll() // a stop must be heard before anything starts
	s.trouble(sessions, s.desk.Flush())
	s.staff(ctx, entries)
	s.tasks.Go(func() { s.desk.Run(ctx, opts.Poll) })
	s.tasks.Go(func() { s.listen(ctx) })
	for clock.Sleep(ctx, lookEvery) {
		s.staff(ctx, s.registered(entries))
	}
	s.tasks.Wait()
	s.trouble(sessions, s.desk.Flush())
	return context.Cause(ctx)
}

// registered reads the registry again, and gives fallback without --all or if it is damaged.
func (s *server) registered(fallback []repo.Registered) []repo.Registered {
	if !s.All {
		return fallback
	}
	entries, err := repo.Registry(s.home).Read()
	if s.report("the registry", err); err != nil {
		return fallback
	}
	return entries
}

// load opens every repository that can be. Its worker reports one that cannot.
func (s *server) load(ctx context.Context, entries []repo.Registered) (repos []*repo.Repo) {
	for _, e := range s.registered(entries) {
		if r, err := repo.Open(ctx, e.Root); err == nil {
			repos = append(repos, r)
		}
	}
	return repos
}

// staff gives each checkout a worker, and stops those of checkouts that were removed.
func (s *server) staff(ctx context.Context, entries []repo.Registered) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.workers, func(root string, w *worker) bool {
		gone := !slices.ContainsFunc(entries, func(e repo.Registered) bool { return e.Root == root })
		if gone {
			w.stop()
		}
		return gone
	})
	for _, e := range entries {
		if s.workers[e.Root] == nil {
			ctx, stop := context.WithCancel(ctx)
			w := &worker{server: s, Registered: e, wakes: newWakes(), bell: make(chan struct{}, 1), stop: stop}
			w.ticking.Store(true)
			s.workers[e.Root] = w
			s.tasks.Go(func() { w.run(ctx) })
		}
	}
}

func (s *server) crew() []*worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.workers), func(a, b *worker) int { return strings.Compare(a.Root, b.Root) })
}

func (s *server) wake(repoName, ticketID string) {
	for _, w := range s.crew() {
		if r := w.repo.Load(); repoName == "" || strings.EqualFold(w.Name, repoName) || r != nil && r.Name == repoName {
			w.wakes.send(ticketID)
			select {
			case w.bell <- struct{}{}:
			default:
			}
		}
	}
}

func (s *server) status(w http.ResponseWriter, _ *http.Request) {
	status, crew := "idle", s.crew()
	if s.desk.Busy() || len(crew) == 0 || slices.ContainsFunc(crew, func(w *worker) bool { return len(w.wakes) > 0 || w.ticking.Load() }) {
		status = "busy"
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"status":%q}`, status)
}

// report shows a trouble on the board while it lasts, and prints it once.
func (s *server) report(name string, err error) bool {
	s.board.Trouble(name, err)
	return s.trouble(name, err)
}

// sessionTrouble alerts too: with a login that Linear refuses, the next tick may be far off.
func (s *server) sessionTrouble(ctx context.Context, r *repo.Repo, name string, err error) {
	if s.report(name, err) && r != nil && fault.Is(err, fault.LinearDown) {
		s.trouble("Telegram", runner.ReportOutage(ctx, r, err))
	}
}

// listen obeys Telegram.
func (s *server) listen(ctx context.Context) {
	for pause := 200 * time.Millisecond; clock.Sleep(ctx, pause); {
		var repos []*repo.Repo
		for _, w := range s.crew() {
			if r := w.repo.Load(); r != nil && phone.Listens(r) {
				repos = append(repos, r)
			}
		}
		err := phone.Obey(ctx, repos, 25*time.Second, s.wake)
		if ctx.Err() == nil {
			s.report("Telegram", err)
		}
		if pause = time.Second; err != nil {
			pause = 30 * time.Second
		}
	}
}
