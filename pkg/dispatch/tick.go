package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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
	l := newLoop(r, settingsFor(r, tickGoal), opts)
	unlock, err := lockTick(r)
	if err != nil {
		l.warn(runner.ReportOutage(ctx, r, err))
		return nil, err
	}
	defer unlock()
	l.showLife()
	l.noteLocalOutage(ctx, setDamagedFilesAside(r))

	l.warn(r.Alerts.Flush(ctx))
	if err := r.MendRecords(ctx); err != nil {
		return nil, l.alertAfterRun(ctx, nil, err)
	}
	plan, err := l.drain(ctx)
	if err == nil {
		l.noteLocalOutage(ctx, machineTrouble(l.review(ctx, l.state.takeActs())))
		l.warn(l.cleanUp(ctx, plan))
		l.warn(r.Journal.Prune())
	}
	return plan, l.alertAfterRun(ctx, plan, err)
}

// noteLocalOutage alerts, and makes the outage the run's error, for trouble that the loop does not meet.
func (l *loop) noteLocalOutage(ctx context.Context, outage error) {
	l.warn(runner.ReportOutage(ctx, l.repo, outage))
	l.state.outage = cmp.Or(l.state.outage, outage)
}

// alertAfterRun raises and clears the alerts that are due once the loop is over, and gives the error of the whole run.
func (l *loop) alertAfterRun(ctx context.Context, plan []ticket.Entry, err error) error {
	// While Linear damages records, the plan may rest on one that is wrong.
	if err := cmp.Or(err, l.repo.RecordsOutage()); err != nil {
		if ctx.Err() == nil {
			err = asOutage(err)
			l.warn(runner.ReportOutage(ctx, l.repo, err))
		}
		return err
	}
	if slices.ContainsFunc(plan, func(e ticket.Entry) bool { return e.Hold == ticket.ForLater }) {
		l.warn(runner.ReportOutage(ctx, l.repo, l.repo.CheckDisk()))
		l.noteLocalOutage(ctx, cmp.Or(unreadablePauses(l.repo), fullDisk(l.repo)))
	}
	// A stage clears these alerts too, but every ticket may only be waiting.
	allWorked := l.state.outage == nil
	wholeBoardWorked := allWorked && len(l.state.board.only) == 0
	tookSteps := len(l.state.passed) > 0
	isOver := map[string]bool{
		runner.LinearOutage: true,
		runner.GitHubOutage: wholeBoardWorked && l.state.gitHubAnswered,
		remoteOutage:        allWorked && tookSteps,
		machineOutage:       allWorked && l.state.settings.goal == tickGoal,
		commonOutage:        wholeBoardWorked,
	}
	l.warn(l.repo.Alerts.ClearFunc(func(key string) bool { return isOver[key] }))
	l.warn(merge.CheckBase(ctx, l.repo))
	return l.state.outage
}

// cleanUp removes the worktrees of unclaimed tickets. For those that have left
// the board it also pushes any work that remains, and removes the local notes.
func (l *loop) cleanUp(ctx context.Context, plan []ticket.Entry) error {
	entries := map[string]ticket.Entry{}
	for _, e := range plan {
		entries[e.ID] = e
	}
	unused := func(id string) bool {
		e, known := entries[id]
		return l.state.board.drives(id) && (!known || !isClaimed(e.Snapshot))
	}
	gone := func(id string) bool {
		e, known := entries[id]
		return l.state.board.drives(id) && (!known || e.Do == ticket.Ignore)
	}
	err := l.repo.RemoveWorktrees(ctx, unused)
	for _, id := range ticketWorktrees(l.repo) { // only those that hold work are left
		if unused(id) && gone(id) && l.salvage(ctx, id) {
			err = errors.Join(err, l.repo.RemoveWorktrees(ctx, func(name string) bool { return name == id }))
		}
	}
	return errors.Join(err, runner.Forget(l.repo, gone), runner.DeleteClosedSpecs(ctx, l.repo, gone))
}

// salvage has a child push the work of a ticket that has left the board, and alerts once if it cannot.
func (l *loop) salvage(ctx context.Context, id string) (pushed bool) {
	key := id
	if s, err := l.repo.Ticket(ctx, id); err == nil {
		key = s.Key
	}
	result := runChild(ctx, l.repo, runner.Pick{ID: id, Key: key, Do: ticket.Ignore, Stage: ticket.Build}, l.opts.Progress)
	if result.isError() && ctx.Err() == nil {
		l.warn(fmt.Errorf("%s: %w", key, result.err()))
		l.warn(l.repo.Alerts.Once(ctx, "unpushed "+id, alert.Alert{
			Ticket: key, Fault: result.Kind, Reason: "It has left the board, and its last work could not be pushed: " + result.Reason,
			Remedy: "Nothing, unless that work is wanted. It stays on this machine.",
		}))
	}
	return result.Kind == fault.None
}
