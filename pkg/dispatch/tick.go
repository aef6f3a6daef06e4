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
	"bureau/pkg/exit"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// Tick drains the board, tidies up, and gives the last plan. What became of
// single tickets is in the plan; only an outage is an error.
func Tick(ctx context.Context, r *repo.Repo, opts Options) ([]ticket.Entry, error) {
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return nil, exit.BadConfig.Errorf("%w; set BUREAU_HOME to a place that bureau can write", err)
	}
	lock := flock.New(r.TickLock())
	if free, err := lock.TryLock(); !free {
		return nil, cmp.Or(err, exit.Waiting.Errorf("another tick is running in %s", r.Root))
	}
	defer func() { _ = lock.Close() }()
	_ = os.Chtimes(r.TickLock(), time.Time{}, time.Now()) // for LastTick

	d := newDrain(r, opts)
	d.warn(r.Alerts.Flush(ctx))
	plan, err := d.run(ctx)
	if err == nil {
		d.warn(d.watchdog(ctx, plan))
		d.warn(d.tidy(ctx, plan))
		d.warn(r.Journal.Prune())
	}
	return plan, d.finish(ctx, plan, err)
}

// finish says what has to be said once the loop is over.
func (d *drain) finish(ctx context.Context, plan []ticket.Entry, err error) error {
	if err != nil {
		if ctx.Err() == nil {
			d.warn(stages.ReportOutage(ctx, d.Repo, err))
		}
		return err
	}
	d.warn(d.Alerts.Clear(stages.LinearOutage))
	// Tickets that only wait run no stage that could end an outage of GitHub.
	if d.outage == nil && len(d.board.only) == 0 && d.answered {
		d.warn(d.Alerts.Clear(stages.GitHubOutage))
	}
	if slices.ContainsFunc(plan, func(e ticket.Entry) bool { return e.Hold == ticket.ForLater }) {
		d.warn(stages.ReportOutage(ctx, d.Repo, d.CheckDisk()))
	}
	for _, e := range plan {
		if e.Hold == ticket.ForRouting {
			d.warn(d.Alerts.Once(ctx, "routing "+e.ID, alert.Alert{Ticket: e.Key, Title: e.Title, Code: exit.Waiting, Reason: e.Why, Links: []string{e.URL}}))
		}
	}
	d.warn(stages.CheckBase(ctx, d.Repo))
	return d.outage
}

// tidy frees what this machine holds for tickets that wait, and forgets those that have left the board.
func (d *drain) tidy(ctx context.Context, plan []ticket.Entry) error {
	onBoard, claimed := map[string]bool{}, map[string]bool{}
	for _, e := range plan {
		onBoard[e.ID], claimed[e.ID] = e.Do != ticket.Ignore, e.Claim.Owner != "" && !e.Claim.Dead
	}
	err := d.RemoveWorktrees(ctx, func(id string) bool { return d.board.drives(id) && !claimed[id] })
	return errors.Join(err, stages.Forget(d.Repo, func(id string) bool { return d.board.drives(id) && !onBoard[id] }))
}
