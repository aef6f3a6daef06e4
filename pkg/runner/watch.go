package runner

import (
	"context"
	"errors"
	"os"
	"time"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// watchEvery keeps a person's cancel within a minute of stopping the agent.
const watchEvery = 45 * time.Second

// overruled is the cause of a run that a person interrupted.
type overruled string

func (o overruled) Error() string { return string(o) }

// watcher follows the ticket while an agent works on it, and reads it whole when it has changed.
type watcher struct {
	repo            *repo.Repo
	ticketID, visit string
	stage           ticket.Stage
	agents          *agents
	lastRead        *ticket.Snapshot
}

// isUnchanged also looks at a sub-issue's parent, whose holds are its own.
func (w watcher) isUnchanged(ctx context.Context) bool {
	for _, s := range w.lastRead.WithParent() {
		if unchanged, _ := w.repo.Tickets.Unchanged(ctx, s.ID, s.Stamp); !unchanged {
			return false
		}
	}
	return true
}

// watch interrupts the work if a person takes the ticket away, and passes
// their follow-ups to the agent. It looks at once when it is poked.
func (w watcher) watch(ctx context.Context, poked <-chan os.Signal, interrupt context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-poked:
		case <-time.After(watchEvery):
			if w.isUnchanged(ctx) {
				continue
			}
		}
		fresh, err := w.repo.Ticket(ctx, w.ticketID)
		if errors.Is(err, linear.ErrNotFound) {
			interrupt(overruled("it was deleted, or moved to a team that bureau cannot see"))
		}
		if err != nil {
			continue // the work goes on, and the ticket is read again before it is delivered
		}
		w.lastRead = fresh
		why := fresh.Overruled(w.visit)
		switch {
		case w.stage == ticket.Answer && !fresh.Silenced(): // a question is answered wherever the ticket is
		case why != "":
			interrupt(overruled(why))
		case fresh.Outdated():
			interrupt(overruled("a follow-up came, and goes to the builder first"))
		default:
			w.agents.offer(fresh.FollowUps())
		}
	}
}
