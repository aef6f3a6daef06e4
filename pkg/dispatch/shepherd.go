package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/exit"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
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
	}
	if b.From != "" && !r.Tickets.HasState(b.From) {
		return fault.BadConfig.Errorf("the team has no %s state; choose another --from-stage", b.From.Name())
	}
	if err := r.Connect(); err != nil || r.Config.DryRun {
		return err
	}
	// Stages check this themselves. Only a batch that writes first has to know now.
	if !slices.ContainsFunc(b.Tickets, func(s *ticket.Snapshot) bool {
		return b.From != "" || b.NoMerge || !s.IsAdmitted() || s.State == ticket.Unstarted
	}) {
		return nil
	}
	runner, _ := r.Config.Agent(ticket.Build)
	if _, err := agent.Check(ctx, repo.AgentRequest(r.Config, runner)); err != nil || r.Config.Agents.Sandbox == "off" {
		return err
	}
	return sandbox.Probe(ctx)
}

// Shepherd admits the tickets and sees them as far as they can go. It gives
// their last steps, and the error of the first that did not get there.
func Shepherd(ctx context.Context, r *repo.Repo, b Batch, opts Options) ([]ticket.Entry, error) {
	for _, s := range b.Tickets {
		opts.Only = append(opts.Only, s.ID)
		if s.State.Closed() && b.From == "" {
			continue
		}
		// The hold comes first: once the ticket is admitted, any tick may take it.
		if held := s.Round.Last(ticket.Is(ticket.NoMerge)); b.NoMerge && (held.Outcome == "" || s.MayMerge()) {
			hold := ticket.Record{Outcome: ticket.NoMerge, Title: "bureau will not merge this ticket by itself", Remedy: "Merge its pull request by hand, or reply `merge` once it is approved."}
			if err := r.Post(ctx, s, rand.Text(), hold); err != nil {
				return nil, err
			}
		}
		if err := r.Admit(ctx, s, rand.Text(), b.From); err != nil {
			return nil, err
		}
	}
	set := settingsFor(r, shepherdGoal)
	set.ciWait = gate.CIDeadline + time.Minute
	l := newLoop(r, set, opts)
	plan, err := l.drain(ctx)
	plan = l.state.board.driven(plan)
	if err == nil {
		l.warn(l.tidy(ctx, plan))
	}
	err = l.finish(ctx, plan, err)
	var waits error
	for i, e := range plan {
		code := l.shortfall(&plan[i])
		short := code.Errorf("%s stopped short: %s", e.Key, exit.For(code).Class()) // its step says why
		if code == fault.Waiting {
			waits = cmp.Or(waits, short)
		} else if code != fault.None {
			err = cmp.Or(err, short)
		}
	}
	return plan, cmp.Or(err, waits)
}

// shortfall is OK if a ticket is closed, or as far as the configuration lets it go.
func (l *loop) shortfall(e *ticket.Entry) fault.Kind {
	t := l.state.tracks[e.ID]
	deploy := e.Round.Last(func(r ticket.Record) bool { return r.Stage == ticket.Deploy })
	switch {
	case e.State == ticket.Done && deploy.Outcome == ticket.Crashed && t != nil:
		e.Why = deploy.Title
		return cmp.Or(deploy.Fault, fault.Crash)
	case e.State == ticket.Canceled, e.State == ticket.Done && e.Do == ticket.Ignore:
		return fault.None
	case e.Has(ticket.NeedsHuman):
		return fault.NeedsHuman
	case e.Hold == ticket.ForPR && e.Latest().Cause == ticket.MergeOff:
		return fault.None
	case e.Hold == ticket.ForLater && l.repo.Paused(e.Stage) != nil:
		return fault.Of(l.repo.Paused(e.Stage))
	case t == nil, t.result.Kind == "", t.result.Kind == fault.None, t.result.Kind == fault.QueueEmpty:
		return fault.Waiting
	}
	return t.result.Kind
}
