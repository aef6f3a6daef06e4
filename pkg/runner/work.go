package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"bureau/pkg/linear"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// work is the phase in which the stage runs, with what it has only then.
type work struct {
	stage  ticket.StageInfo
	budget *budget
	agents *agents
	tests  *tests

	baseLock *workspace.Lease // nil unless the stage took it
}

// beginWork makes those parts. Nothing is spent or written yet.
func (r *run) beginWork() {
	spend := &budget{repo: r.repo, dayCap: r.dayCap, claim: r.claim, ledger: r.ledger, log: r.log}
	agents := newAgents(r.repo, r.ticket, r.tree, spend, r.memo, r.log)
	tests := &tests{repo: r.repo, suite: r.suite, tree: r.tree, agents: agents, memo: r.memo, since: r.pick.Since}
	r.work = &work{stage: r.pick.Stage.Info(), budget: spend, agents: agents, tests: tests}
}

// end gives back what the stage has held. A lock that is handed over goes in the dispatcher's next push.
func (w *work) end(ctx context.Context, handOver bool) error {
	w.tests.endTurn()
	if w.baseLock == nil || (handOver && w.baseLock.HandOver() == nil) {
		return nil
	}
	return w.baseLock.Release(ctx)
}

// doWork runs the stage under its deadline, and interrupts it if a person takes the ticket away.
func (r *run) doWork(ctx context.Context) (ticket.Record, error) {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	w := r.work
	poked := make(chan os.Signal, 1)
	signal.Notify(poked, syscall.SIGUSR1)
	defer signal.Stop(poked)

	if w.stage.Agent {
		defer r.ledger.allow(0) // the claim's next push gives back what was not spent
		if err := w.budget.grant(ctx, r.ticket, w.stage); err != nil {
			return ticket.Record{}, err
		}
		r.rememberNote()
		if err := r.showSpecState(ctx); err != nil {
			return ticket.Record{}, err
		}
		go watcher{r.repo, r.ticket.ID, r.ticket.Visit, w.stage.Stage, w.agents, r.ticket}.watch(ctx, poked, interrupt)
	}
	if w.stage.RunsTests || w.stage.MayRunTests {
		if err := w.tests.takeTurn(ctx, r.ticket); err != nil {
			return ticket.Record{}, cmp.Or(context.Cause(ctx), err)
		}
	}
	_, limit := r.repo.Config.Deadlines(w.stage.Stage)
	ctx, stop := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the stage passed its time limit of %s", limit))
	defer stop()
	r.tree.disk.measure()
	if w.stage.Agent {
		go r.tree.disk.guard(ctx, interrupt)
	}

	job := r.newJob()
	stopSaving := r.claim.followSpend(r.claim.lease.Context())
	record, err := stages.Of(w.stage.Stage).Run(ctx, job)
	stopSaving()
	r.keepPR(job)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return record, err
}

// showSpecState moves a ticket from Triage to Spec while that stage runs.
func (r *run) showSpecState(ctx context.Context) error {
	if r.pick.Stage != ticket.Spec || r.ticket.State != ticket.Triage {
		return nil
	}
	place, err := r.repo.Tickets.Update(ctx, r.ticket.ID, linear.Change{To: ticket.InSpec})
	if err != nil {
		return err
	}
	if place.State != ticket.InSpec {
		return overruled("it was moved to " + place.StateName)
	}
	r.ticket.Place = place
	return nil
}
