package serve

import (
	"context"
	"io"
	"path/filepath"
	"sync"
	"time"

	"bureau/pkg/dispatch"
	"bureau/pkg/phone"
	"bureau/pkg/repo"
	"bureau/pkg/session"
	"bureau/pkg/ticket"
	"bureau/pkg/trigger"
)

// Once is what cron runs: a tick, with all that serve does around one.
func Once(ctx context.Context, r *repo.Repo, progress io.Writer) (plan []ticket.Entry, err error) {
	log := newErrorLog(progress)
	clearCannotOpen(r)
	log.report("Telegram", phone.HandleMessages(ctx, []*repo.Repo{r}, 0, nil))
	_, err = (&trigger.Poller{Progress: progress}).Poll(ctx, r)
	log.report("triggers", err)
	if r.Tickets.IsApp() {
		plan, err = tickWithSessions(ctx, r, log)
	} else {
		plan, err = dispatch.Tick(ctx, r, dispatch.Options{Progress: progress})
	}
	log.report("after the tick", phone.AfterTick(ctx, r, err))
	return plan, err
}

// tickWithSessions ticks until the sessions bring no more work. It polls them
// only if they may have news, so that an idle tick stays at one request.
func tickWithSessions(ctx context.Context, r *repo.Repo, log *errorLog) (plan []ticket.Entry, err error) {
	wakes := newWakeQueue()
	sessions := session.Open(ctx, session.Options{
		Dir: sessionsDir(r.Dir), Repos: func() []*repo.Repo { return []*repo.Repo{r} },
		Wake:   func(_, id string) { wakes.send(id) },
		Report: func(_ *repo.Repo, topic string, err error) { log.report(topic, err) },
	})
	if sessions.HasNewEvents(r) || sessions.HasOpenSessions() { // a stop must be heard before anything starts
		sessions.Poll()
		log.report(savingSessions, sessions.Flush())
	}
	running, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { sessions.Run(running, 5*time.Second) })
	defer background.Wait()
	defer stop()

	wakes.drain()
	for {
		plan, err = dispatch.Tick(ctx, r, dispatch.Options{
			Progress: log.out, Wake: wakes,
			OnPlan: func(plan []ticket.Entry) { sessions.Show(r, plan) },
			Also:   func() []string { return sessions.Watched(r.Name) },
		})
		if sessions.HasNewEvents(r) {
			sessions.Poll()
		}
		log.report(savingSessions, sessions.Flush())
		if !wakes.drain() || err != nil {
			return plan, err
		}
	}
}

// savingSessions is the topic of errors from session.Manager.Flush.
const savingSessions = "saving the sessions"

func sessionsDir(parent string) string { return filepath.Join(parent, "sessions") }
