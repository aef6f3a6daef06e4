package serve

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"bureau/pkg/dispatch"
	"bureau/pkg/phone"
	"bureau/pkg/repo"
	"bureau/pkg/session"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Once is what cron runs: a tick, with all that serve does around one.
func Once(ctx context.Context, r *repo.Repo, progress io.Writer) (plan []ticket.Entry, err error) {
	log := &logger{out: progress}
	log.trouble("Telegram", phone.Obey(ctx, []*repo.Repo{r}, 0, nil))
	if r.Tickets.IsApp() {
		plan, err = withSessions(ctx, r, log)
	} else {
		plan, err = dispatch.Tick(ctx, r, dispatch.Options{Progress: progress})
	}
	log.trouble("after the tick", phone.AfterTick(ctx, r, err))
	return plan, err
}

// withSessions polls only if there is cause to, so that an idle tick stays at one request.
func withSessions(ctx context.Context, r *repo.Repo, log *logger) (plan []ticket.Entry, err error) {
	wakes := newWakes()
	desk := session.Open(ctx, session.Options{
		Dir: sessionsDir(r.Dir), Repos: func() []*repo.Repo { return []*repo.Repo{r} },
		Wake:   func(_, id string) { wakes.send(id) },
		Report: func(_ *repo.Repo, name string, err error) { log.trouble(name, err) },
	})
	if desk.HasNewEvents(r) || desk.HasOpenSessions() { // a stop must be heard before anything starts
		desk.Poll()
		log.trouble(sessions, desk.Flush())
	}
	running, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { desk.Run(running, 5*time.Second) })
	defer background.Wait()
	defer stop()

	for wakes.clear(); ; {
		plan, err = dispatch.Tick(ctx, r, dispatch.Options{
			Progress: log.out, Wake: wakes,
			OnPlan: func(plan []ticket.Entry) { desk.Show(r, plan) },
			Also:   func() []string { return desk.Watched(r.Name) },
		})
		if desk.HasNewEvents(r) {
			desk.Poll()
		}
		log.trouble(sessions, desk.Flush())
		if !wakes.clear() || err != nil {
			return plan, err
		}
	}
}

const sessions = "saving the sessions"

func sessionsDir(parent string) string { return filepath.Join(parent, "sessions") }

// wakes carries the ids of tickets with news to a dispatcher.
type wakes chan string

func newWakes() wakes { return make(wakes, 256) }

// send never blocks. With so many wakes waiting, the whole board is read again anyway.
func (w wakes) send(id string) {
	select {
	case w <- id:
	default:
	}
}

// clear is for a tick about to begin, and reports whether there were any.
func (w wakes) clear() (woken bool) {
	for {
		select {
		case <-w:
			woken = true
		default:
			return woken
		}
	}
}

// logger reports each trouble once, however often it is met.
type logger struct {
	out io.Writer

	mu   sync.Mutex
	said map[string]string
}

// trouble reports whether it is news. Nil ends the trouble.
func (l *logger) trouble(name string, err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		delete(l.said, name)
		return false
	}
	if l.said[name] == err.Error() {
		return false
	}
	if l.said == nil {
		l.said = map[string]string{}
	}
	l.said[name] = err.Error()
	fmt.Fprintf(l.out, "%s: %s\n", name, text.Redact(text.Plain(err.Error())))
	return true
}
