package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"bureau/pkg/exit"
	"bureau/pkg/github"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// merge sees a pull request through. It holds the claim on the base, so that
// nothing else of bureau's lands between its gate and its merge.
func (r *run) merge(ctx context.Context) (ticket.Record, error) {
	if err := r.needPR(ctx); err != nil {
		return ticket.Record{}, err
	}
	if r.s.MayMerge() {
		held, release, err := r.exclusively(ctx, "merge")
		if err != nil {
			return ticket.Record{}, err
		}
		defer release()
		ctx = held
	}
	v, err := takeSurvey(ctx, r.Repo, r.s, r.pr, r.tips)
	if err != nil {
		return ticket.Record{}, err
	}
	switch ruling := v.rule(); ruling.move {
	case mendCI:
		return r.mendCI(ctx, v)
	case update:
		if err := r.needGreenBase(ctx); err != nil {
			return ticket.Record{}, err
		}
		return ticket.Record{}, r.update(ctx, v)
	case land:
		return r.land(ctx, v)
	default:
		return ruling.or(r.s.Key)
	}
}

// exclusively takes the claim on an act that one ticket at a time may do to the base.
func (r *run) exclusively(ctx context.Context, act string) (context.Context, func(), error) {
	lease, err := r.Git.Claim(ctx, act+"-"+strings.ReplaceAll(r.tips.Base, "/", "-"), "")
	if err != nil {
		return nil, nil, err
	}
	return lease.Context(), func() {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		r.warn(lease.Release(ctx))
	}, nil
}

// update brings the branch up to date by a merge, which needs CI again and no review.
func (r *run) update(ctx context.Context, v *survey) error {
	if _, err := r.lease.Push(ctx, workspace.Push{Branch: r.s.Branch, Commit: v.updated, From: r.tips.Head}); err != nil {
		return err
	}
	return exit.Waiting.Errorf("%s waits: it was brought up to date with %s, and CI runs again", r.s.Key, r.tips.Base)
}

func (r *run) land(ctx context.Context, v *survey) (ticket.Record, error) {
	var none ticket.Record
	method, err := v.facts.Protection.Method(r.Agents.MergeStrategy)
	if err != nil {
		return none, fmt.Errorf("merge %w: %w", exit.ErrRefused, err)
	}
	if err := r.needGreenBase(ctx); err != nil {
		return none, err
	}
	fresh, err := r.Ticket(ctx, r.s.ID)
	if err != nil {
		return none, err
	}
	if why := fresh.Overruled(r.s.Visit); why != "" || !fresh.MayMerge() || fresh.Outdated() || len(v.protected) > 0 && !fresh.Cleared() {
		return none, exit.Waiting.Errorf("%s waits: %s", r.s.Key, cmp.Or(why, "a person has just written on it"))
	}
	r.watchBase(!v.facts.Protection.Queue)

	// The base is read last, and nothing comes between that and the merge.
	if tips, err := r.Git.Fetch(ctx, r.s.Branch); err != nil || tips != r.tips {
		r.watchBase(false)
		return none, cmp.Or(err, exit.Waiting.Errorf("%s waits: a branch moved while the gate was read", r.s.Key))
	}
	if v.facts.Protection.Queue {
		queued := ticket.Record{Outcome: ticket.Started, Cause: ticket.Queued, Commit: r.tips.Head, Code: exit.Waiting, Title: "Added to the merge queue"}
		return queued, r.GitHub.Enqueue(ctx, r.pr, r.tips.Head)
	}
	summary := r.s.Round.Last(ticket.By(ticket.Build, ticket.Finished)).Summary
	commit, err := r.GitHub.Merge(ctx, r.pr, r.tips.Head, method, fmt.Sprintf("%s (#%d)", r.prTitle(), r.pr.Number), github.Neutral(summary, r.s.Key))
	if errors.Is(err, github.ErrTryAgain) || errors.Is(err, exit.ErrRefused) {
		r.watchBase(exit.Of(err) == exit.GitHubFailed && !errors.Is(err, exit.ErrRefused))
	}
	if err != nil {
		return none, err
	}
	record := ticket.Record{Outcome: ticket.Merged, To: ticket.Done, Commit: commit, Title: fmt.Sprintf("Merged into %s (%s)", r.tips.Base, method)}
	for _, item := range v.verdict.Checklist {
		record.Summary += "✓ " + item.Name + "\n"
	}
	if !r.s.Rules.Deploys && (!r.s.Requested(ticket.DeployIt).IsZero() || r.s.Described() == ticket.DeployIt) {
		record.Remedy = "A deploy was asked for, but this repository has no `repo.deploy_cmd`."
	}
	if v.facts.Current {
		record.Remedy = cmp.Or(r.proveMerge(ctx, commit), record.Remedy)
	}
	r.over(ciOutage)
	return record, nil
}
