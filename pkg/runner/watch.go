package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"bureau/pkg/sandbox"
	"bureau/pkg/ticket"
)

// watchEvery keeps a person's cancel within a minute of stopping the agent.
const watchEvery = 45 * time.Second

// watched runs work under the stage's deadline, and interrupts it if a person
// takes the ticket away. The watcher also looks at once on SIGUSR1.
func (r *run) watched(ctx context.Context, work func(*run, context.Context) (ticket.Record, error)) (ticket.Record, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	poked := make(chan os.Signal, 1)
	signal.Notify(poked, syscall.SIGUSR1)
	defer signal.Stop(poked)

	r.heard, r.followUps = newestNote(r.s), make(chan ticket.Records, 1)
	if r.stage.Info().Agent {
		if err := r.start(ctx); err != nil {
			return ticket.Record{}, err
		}
		go r.watch(ctx, r.s.ID, r.s.Visit, poked, cancel)
	}
	if r.runsCommands() {
		if err := r.prepareCommands(ctx); err != nil {
			return ticket.Record{}, cmp.Or(context.Cause(ctx), err)
		}
	}
	r.freeAtStart, _ = sandbox.FreeDisk(r.Repo.Config.WorkHome())
	limit := time.Duration(r.Repo.Config.Agents.StageTimeoutSeconds) * time.Second
	ctx, stop := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the stage passed its time limit of %s", limit))
	defer stop()

	if r.stage.Info().Agent {
		go r.guardDisk(ctx, cancel)
	}
	record, err := work(r, ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return record, err
}

func (r *run) watch(ctx context.Context, id, visit string, poked <-chan os.Signal, interrupt context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-poked:
		case <-time.After(watchEvery):
		}
		fresh, err := r.Repo.Ticket(ctx, id)
		if err != nil {
			continue // the work goes on, and is checked again before it is delivered
		}
		why := fresh.Overruled(visit)
		switch {
		case r.stage == ticket.Answer && !fresh.Silenced():
		case why != "":
			interrupt(overruling(why))
		case fresh.Outdated():
			interrupt(overruling("a follow-up came, and goes to the builder first"))
		default:
			select {
			case <-r.followUps: // nobody took the last lot, and this one holds it too
			default:
			}
			r.followUps <- fresh.FollowUps()
		}
	}
}

func newestNote(s *ticket.Snapshot) int64 {
	if note := s.Records.Last(ticket.Is(ticket.Noted)); note.Outcome != "" {
		return note.At.UnixMilli()
	}
	return 0
}
