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

// land is the one place that merges a pull request, or adds it to the merge queue.
func (m *Merger) land(ctx context.Context, t Target, j Judgement) (ticket.Record, error) {
	if err := m.confirmWithTicket(ctx, t, j.Facts); err != nil {
		return ticket.Record{}, err
	}
	queue := j.Facts.Protection.Queue
	// This comes before the merge, so that a kill after it leaves the base unproven.
	m.noteMerge(j.Facts, !queue)

	// The base is read last, and nothing comes between that and the merge.
	if tips, err := m.Reader.Git.Fetch(ctx, t.Ticket.Branch); err != nil || tips != t.Tips {
		m.noteMerge(j.Facts, false)
		return ticket.Record{}, cmp.Or(err, t.waits("a branch moved while the gate was read"))
	}
	if queue {
		queued := ticket.Record{Outcome: ticket.Started, Cause: ticket.Queued, Commit: t.Tips.Head, Fault: fault.Waiting, Title: "Added to the merge queue"}
		return queued, m.Reader.GitHub.Enqueue(ctx, t.PR, t.Tips.Head)
	}
	title := fmt.Sprintf("%s (#%d)", m.Title, t.PR.Number)
	summary := github.Neutral(t.Ticket.LastFinished(ticket.Build).Summary, t.Ticket.Key)
	commit, err := m.Reader.GitHub.Merge(ctx, t.PR, t.Tips.Head, j.Verdict.Step.Method, title, summary)
	if refused := errors.Is(err, fault.ErrRefused); refused || errors.Is(err, github.ErrTryAgain) {
		mayHaveLanded := !refused && fault.Is(err, fault.GitHubFailed)
		m.noteMerge(j.Facts, mayHaveLanded)
	}
	if err != nil {
		return ticket.Record{}, err
	}
	record := mergedRecord(t, j.Verdict, commit)
	if j.Facts.Current {
		record.Remedy = cmp.Or(m.proveMerge(ctx, t, j.Facts, commit), record.Remedy)
	}
	m.Warn(m.Alerts.Clear(ciOutage))
	return record, nil
}

// confirmWithTicket decides again with the ticket as it is now, since a person
// may have written on it while the other facts were read.
func (m *Merger) confirmWithTicket(ctx context.Context, t Target, facts gate.Facts) error {
	fresh, err := m.ReadTicket(ctx, t.Ticket.ID)
	if err != nil {
		return err
	}
	facts.Ticket = fresh
	if why := facts.Ticket.Overruled(t.Ticket.Visit); why != "" {
		return t.waits(why)
	}
	if gate.Decide(facts, m.Reader.Policy).Step.Action != gate.Land {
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
