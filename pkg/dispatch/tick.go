package dispatch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/runner"
	"bureau/pkg/ticket"
)

// Tick runs steps until no ticket can advance, cleans up, and gives the last plan. What became of
// single tickets is in the plan; only an outage is an error.
func Tick(ctx context.Context, r *repo.Repo, opts Options) ([]ticket.Entry, error) {
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return nil, fault.BadConfig.Errorf("%w; set BUREAU_HOME to a place that bureau can write", err)
	}
	lock := flock.New(r.TickLock())
	if free, err := lock.TryLock(); !free {
		return nil, cmp.Or(err, fault.Waiting.Errorf("another tick is running in %s", r.Config.Root))
	}
	defer func() { _ = lock.Close() }()
	_ = os.Chtimes(r.TickLock(), time.Time{}, time.Now()) // for LastTick

	l := newLoop(r, settingsFor(r, tickGoal), opts)
	l.warn(r.Alerts.Flush(ctx))
	if err := r.MendRecords(ctx); err != nil {
		return nil, l.alertAfterRun(ctx, nil, err)
	}
	plan, err := l.drain(ctx)
	if err == nil {
		l.warn(l.watchdog(ctx, plan))
		l.warn(l.cleanUp(ctx, plan))
		l.warn(r.Journal.Prune())
	}
	return plan, l.alertAfterRun(ctx, plan, err)
}

// alertAfterRun raises and clears the alerts that are due once the loop is over, and gives the error of the whole run.
func (l *loop) alertAfterRun(ctx context.Context, plan []ticket.Entry, err error) error {
	// While Linear damages records, the plan may rest on one that is wrong.
	if err := cmp.Or(err, l.repo.RecordsOutage()); err != nil {
		if ctx.Err() == nil {
			l.warn(runner.ReportOutage(ctx, l.repo, err))
		}
		return err
	}
	l.warn(l.repo.Alerts.Clear(runner.LinearOutage))
	// A stage clears this alert when GitHub works again. If every ticket only waits, a poll has to.
	wholeBoardWorked := l.state.outage == nil && len(l.state.board.only) == 0
	if wholeBoardWorked && l.state.gitHubAnswered {
		l.warn(l.repo.Alerts.Clear(runner.GitHubOutage))
	}
	if slices.ContainsFunc(plan, func(e ticket.Entry) bool { return e.Hold == ticket.ForLater }) {
		l.warn(runner.ReportOutage(ctx, l.repo, l.repo.CheckDisk()))
	}
	for _, e := range plan {
		if e.Hold == ticket.ForRouting {
			l.warn(l.repo.Alerts.Once(ctx, "routing "+e.ID, alert.Alert{Ticket: e.Key, Title: e.Title, Fault: fault.Waiting, Reason: e.Why, Links: []string{e.URL}}))
		}
	}
	l.warn(merge.CheckBase(ctx, l.repo))
	return l.state.outage
}

// cleanUp removes the worktrees of unclaimed tickets, and the local notes of those that have left the board.
func (l *loop) cleanUp(ctx context.Context, plan []ticket.Entry) error {
	onBoard, claimed := map[string]bool{}, map[string]bool{}
	for _, e := range plan {
		onBoard[e.ID], claimed[e.ID] = e.Do != ticket.Ignore, isClaimed(e.Snapshot)
	}
	err := l.repo.RemoveWorktrees(ctx, func(id string) bool { return l.state.board.drives(id) && !claimed[id] })
	return errors.Join(err, runner.Forget(l.repo, func(id string) bool { return l.state.board.drives(id) && !onBoard[id] }))
}
