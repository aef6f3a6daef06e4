package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/ticket"
)

// land is the one place that merges a pull request.
func (m *Merger) land(ctx context.Context, t Target, j Judgement) (ticket.Record, error) {
	title, body, err := m.commitMessage(ctx, t)
	if err != nil {
		return ticket.Record{}, err
	}
	if err := m.confirmWithTicket(ctx, t, j); err != nil {
		return ticket.Record{}, err
	}
	// This comes before the merge, so that a kill after it leaves the base unproven.
	m.noteMerge(j.Facts, true)

	// The base is read last, and nothing comes between that and the merge.
	if tips, err := m.Reader.Git.Fetch(ctx, t.Ticket.Branch); err != nil || tips != t.Tips {
		m.noteMerge(j.Facts, false)
		return ticket.Record{}, cmp.Or(err, t.waits("a branch moved while the gate was read"))
	}
	commit, err := m.Reader.GitHub.Merge(ctx, t.PR, t.Tips.Head, j.Verdict.Step.Method, title, body)
	if refused := errors.Is(err, fault.ErrRefused); refused || errors.Is(err, github.ErrTryAgain) {
		mayHaveLanded := !refused && fault.Is(err, fault.GitHubFailed)
		m.noteMerge(j.Facts, mayHaveLanded)
	}
	if err != nil {
		return ticket.Record{}, err
	}
	record := mergedRecord(t, j.Verdict, commit)
	if j.Facts.Current {
		record.Remedy = cmp.Or(m.proveMerge(ctx, t, commit), record.Remedy)
	}
	m.Warn(m.Alerts.Clear(ciOutage))
	if t.Ticket.MetBusyBase() {
		m.Warn(m.Alerts.Clear(BusyBaseAlert))
	}
	return record, nil
}

// confirmWithTicket decides again with the ticket as it is now, since a person
// may have written on it while the other facts were read.
func (m *Merger) confirmWithTicket(ctx context.Context, t Target, j Judgement) error {
	fresh, err := m.ReadTicket(ctx, t.Ticket.ID)
	if err != nil {
		return err
	}
	facts := j.Facts
	facts.Ticket = fresh
	if why := facts.Ticket.Overruled(t.Ticket.Visit); why != "" {
		return t.waits(why)
	}
	if gate.Decide(facts, m.Reader.Policy).Step.Action != j.Verdict.Step.Action {
		return t.waits("a person has just written on it")
	}
	return nil
}

func mergedRecord(t Target, verdict gate.Verdict, commit string) ticket.Record {
	record := ticket.Record{Outcome: ticket.Merged, To: ticket.Done, Commit: commit, Title: fmt.Sprintf("Merged into %s (%s)", t.Tips.Base, verdict.Step.Method)}
	for _, item := range verdict.Checklist {
		record.Summary += "✓ " + item.Name + "\n"
	}
	s := t.Ticket
	deployWanted := !s.Requested(ticket.DeployIt).IsZero() || s.Described() == ticket.DeployIt
	if deployWanted && !s.Rules.Deploys {
		record.Remedy = "A deploy was asked for, but this repository has no `repo.deploy_cmd`."
	}
	return record
}
