package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/stages"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
)

// check fails, before anything is written, if the stage could not do its work.
func (r *run) check(ctx context.Context) error {
	if err := r.repo.Connect(); err != nil || r.pick.Do != ticket.Run {
		return err
	}
	stage, cfg := r.pick.Stage, r.repo.Config
	r.log.warn(r.repo.MakeRoom(ctx))
	if err := r.repo.Paused(stage); err != nil && !r.pick.mayHaveToDequeue() {
		return err
	}
	r.log.warn(r.repo.KeepReserve())
	if !stage.Info().Agent {
		return nil
	}
	if err := r.awaitSlot(ctx); err != nil {
		return err
	}
	r.dayCap = r.repo.DayCap()
	r.ledger.allow(firstAllowance(r.dayCap, cfg.Agents))
	for _, runner := range r.repo.Runners(stage) {
		if _, err := agent.Check(ctx, repo.AgentRequest(cfg, runner)); err != nil {
			return err
		}
	}
	if _, err := stages.Rules(cfg, string(stage), ""); err != nil {
		return err
	}
	if _, err := r.repo.MCPServers(); err != nil {
		return err
	}
	if cfg.Agents.Sandbox != "off" {
		if err := sandbox.Probe(ctx); err != nil {
			return err
		}
	}

	// Setup and the tests must work on the base, unless this ticket is meant to mend them.
	err := r.suite.Ready(ctx, stage, r.pick.Since)
	if base, ok := errors.AsType[suite.BaseFailure](err); ok {
		if s, readErr := r.repo.Ticket(ctx, r.pick.ID); readErr != nil || base.Excuses(s) {
			return readErr
		}
	}
	return err
}

// mayHaveToDequeue reports whether the step runs in spite of a pause, which would not stop GitHub's queue.
func (p Pick) mayHaveToDequeue() bool { return p.InQueue && p.Stage == ticket.Merge }

// checkPauseOutOfQueue applies the pause after all if GitHub does not have the
// pull request queued, since the step could then only bring a merge nearer.
func (r *run) checkPauseOutOfQueue() error {
	isQueued := r.pr != nil && r.pr.Queue.Queued
	if isQueued || !r.pick.mayHaveToDequeue() {
		return nil
	}
	return r.repo.Paused(r.pick.Stage)
}

// awaitSlot comes before the claim, so that another machine may take the ticket meanwhile.
func (r *run) awaitSlot(ctx context.Context) (err error) {
	cfg := r.repo.Config
	r.slot, err = takeSlot(ctx, cfg.Home, cfg.Agents.MaxParallel, sync.OnceFunc(func() {
		r.log.say(fmt.Sprintf("waits for another stage on this machine to end: agents.max_parallel is %d", cfg.Agents.MaxParallel))
	}))
	if err != nil {
		return err
	}
	r.log.began = time.Now()
	return r.repo.Paused(r.pick.Stage) // a pause may have begun meanwhile
}

func (r *run) freeSlot() {
	if r.slot != nil {
		_ = r.slot.Close()
	}
}
