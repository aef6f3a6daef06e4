package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/intake"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/ticket"
)

// Batch is what a person asked to have shepherded.
type Batch struct {
	Tickets []*ticket.Snapshot
	From    ticket.State // where to put them first, if anywhere
	NoMerge bool
}

// Check refuses a batch that could not run, before anything is written.
func (b Batch) Check(ctx context.Context, r *repo.Repo) error {
	for _, s := range b.Tickets {
		inOtherRepo := s.Repo != "" && !strings.EqualFold(s.Repo, r.Name)
		if inOtherRepo || !strings.EqualFold(s.Team, s.Rules.Team) {
			return fault.BadConfig.Errorf("%s is not this repository's: %s", s.Key, ticket.Next(s, time.Now()).Why)
		}
		if trouble := r.Tickets.TeamTrouble(s.Team); trouble != nil {
			return trouble
		}
		if b.From != "" && !r.Tickets.HasState(s.Team, b.From) {
			return fault.BadConfig.Errorf("team %s has no %s state; choose another --from-stage", s.Team, b.From.Name())
		}
	}
	if err := r.Connect(); err != nil || r.Config.DryRun {
		return err
	}
	// Each stage checks the agent and the sandbox itself. They are checked here
	// only if Shepherd will write to a ticket before any stage runs.
	needsAdmitting := func(s *ticket.Snapshot) bool { return !s.IsAdmitted() || s.State == ticket.Unstarted }
	writesFirst := b.From != "" || b.NoMerge || slices.ContainsFunc(b.Tickets, needsAdmitting)
	if !writesFirst {
		return nil
	}
	runner, _ := r.Config.Agent(ticket.Build)
	if _, err := agent.Check(ctx, repo.AgentRequest(r.Config, runner)); err != nil || r.Config.Agents.Sandbox == "off" {
		return err
	}
	return sandbox.Probe(ctx)
}

// Shepherd admits the tickets and takes them as far as they can go. It gives
// their last steps, and the error of the first that did not get there.
func Shepherd(ctx context.Context, r *repo.Repo, b Batch, opts Options) ([]ticket.Entry, error) {
	for _, s := range b.Tickets {
		opts.Only = append(opts.Only, s.ID)
		if s.State.Closed() && b.From == "" {
			continue
		}
		// The hold comes first: once the ticket is admitted, any tick may take it.
		alreadyHeld := s.MergeHold().Exists() && !s.MayMerge()
		if b.NoMerge && !alreadyHeld {
			hold := ticket.Record{Outcome: ticket.NoMerge, Title: "bureau will not merge this ticket by itself", Remedy: "Merge its pull request by hand, or reply `merge` once it is approved."}
			if err := intake.Post(ctx, r, s, rand.Text(), hold); err != nil {
				return nil, err
			}
		}
		if err := intake.Admit(ctx, r, s, rand.Text(), b.From); err != nil {
			return nil, err
		}
	}
	set := settingsFor(r, shepherdGoal)
	set.ciWait = gate.CIDeadline + time.Minute
	l := newLoop(r, set, opts)
	plan, err := l.drain(ctx)
	plan = l.state.board.driven(plan)
	if err == nil {
		l.warn(l.review(ctx, nil))
		l.warn(l.cleanUp(ctx, plan))
	}
	err = l.alertAfterRun(ctx, plan, err)
	var waits error
	for i, e := range plan {
		if waitsOnlyForOthersIn(plan, e) {
			continue
		}
		kind := l.outcome(&plan[i])
		short := kind.Errorf("%s stopped short: %s", e.Key, className(kind)) // its step says why
		if kind == fault.Waiting {
			waits = cmp.Or(waits, short)
		} else if kind != fault.None {
			err = cmp.Or(err, short)
		}
	}
	return plan, cmp.Or(err, waits)
}

// waitsOnlyForOthersIn reports whether e is a parent that has got as far as its open sub-issues, which are all in the plan.
func waitsOnlyForOthersIn(plan []ticket.Entry, e ticket.Entry) bool {
	open := slices.DeleteFunc(e.SubIssues(), func(sub ticket.Link) bool { return sub.State.Closed() })
	isLeftOut := func(sub ticket.Link) bool {
		return !slices.ContainsFunc(plan, func(other ticket.Entry) bool { return other.ID == sub.ID })
	}
	return e.Hold == ticket.ForBlocker && len(open) > 0 && !slices.ContainsFunc(open, isLeftOut)
}

// outcome says why a ticket stopped short. It is fault.None if the ticket is closed, or
// as far as the configuration lets it go. A failed deploy's title replaces e.Why.
func (l *loop) outcome(e *ticket.Entry) fault.Kind {
	t := l.state.tracks[e.ID]
	deploy := e.LastDeploy()
	switch {
	case e.State == ticket.Done && deploy.Outcome == ticket.Crashed && t != nil:
		e.Why = deploy.Title
		return cmp.Or(deploy.Fault, fault.Crash)
	case e.State == ticket.Canceled, e.State == ticket.Done && e.Do == ticket.Ignore:
		return fault.None
	case e.Record.Outcome == ticket.Deferred: // it is merged, and the next tick files the rest
		return fault.None
	case e.Has(ticket.NeedsHuman):
		return fault.NeedsHuman
	case e.Hold == ticket.ForPR && e.Latest().Cause == ticket.MergeOff:
		return fault.None
	case e.Hold == ticket.ForLater && l.repo.Paused(e.Stage) != nil:
		return fault.Of(l.repo.Paused(e.Stage))
	case t == nil, t.result.Kind == fault.None, t.result.Kind == fault.QueueEmpty:
		return fault.Waiting
	}
	return t.result.Kind
}
