package runner

import (
	"cmp"
	"context"
	"slices"

	"bureau/pkg/intake"
	"bureau/pkg/ticket"
)

// This file is the frame's part in filing a ticket's sub-issues, and in closing their parent.

// file files the sub-issues that are missing, in their order, and makes listing the record that names them all.
func (r *run) file(ctx context.Context, subs []ticket.NewSubIssue, listing ticket.Record) (ticket.Record, error) {
	parent := r.ticket
	var filed []*ticket.Snapshot
	for _, sub := range subs {
		sub.Origin.Source = parent.ID
		s, err := intake.File(ctx, r.repo, intake.Filing{
			ID: sub.ID, From: sub.From, Title: sub.Title, Description: sub.Description, BlockedBy: sub.BlockedBy, Origin: sub.Origin,
			Labels: slices.Concat(sub.Labels, parent.NotYetLabels()),
			Team:   parent.Team, ParentID: parent.ID, ProjectID: parent.Project.ID, Priority: parent.Priority, StartAt: ticket.Triage,
		})
		if err != nil {
			return ticket.Record{}, err
		}
		filed = append(filed, s)
	}
	return listing.Listing(filed), nil
}

// fileSubIssues takes a step that has some to file. A kill leaves no record, so the step is repeated.
func (r *run) fileSubIssues(ctx context.Context, step ticket.Step) error {
	listing, err := r.file(ctx, step.ToFile, step.Record)
	if err != nil {
		return r.parkIfRefused(ctx, err)
	}
	if r.ticket.IsSplit() {
		kept, err := r.dropSpecBranch(ctx)
		r.log.warn(err)
		if kept != "" {
			listing.Summary = "The branch " + kept + " stays as it is, and no sub-issue builds on it. Close any pull request of it, and delete it, when it is no longer wanted."
		}
	}
	return r.conclude(ctx, listing)
}

// closeParent ends a split ticket whose parts are done.
func (r *run) closeParent(ctx context.Context, done ticket.Record) error {
	subs, err := r.repo.RecordsOfSubIssues(ctx, r.ticket)
	if err != nil {
		return err
	}
	return r.conclude(ctx, done.HeardBy(subs))
}

// dropSpecBranch deletes the branch that an earlier spec of a split ticket made. It
// keeps and names one that holds anything else, or whose last commit is a person's.
func (r *run) dropSpecBranch(ctx context.Context) (kept string, err error) {
	change := r.claim.note.Change
	if change.Branch == "" {
		return "", nil
	}
	tips, err := r.repo.Git.Fetch(ctx, change.Branch)
	if err != nil {
		return change.Branch, err
	}
	if tips.Head == "" {
		return "", nil
	}
	changed, err := r.repo.Git.Changed(ctx, tips.BaseTip, tips.Head)
	holdsMore := slices.ContainsFunc(changed, func(file string) bool { return !change.InSpecDir(file) })
	if err != nil || holdsMore || r.pr != nil || !r.ticket.PushedOnly(tips.Head) {
		return change.Branch, err
	}
	if err := r.repo.Git.DeleteBranch(ctx, change.Branch, tips.Head); err != nil {
		return change.Branch, err
	}
	return "", nil
}

func (f frame) File(ctx context.Context, name string, subs []ticket.NewSubIssue, listing ticket.Record) error {
	listing.Title = cmp.Or(listing.Title, "Filed sub-issues")
	listing, err := f.run.file(ctx, subs, listing)
	if err != nil {
		return err
	}
	return f.Checkpoint(ctx, name, listing)
}

func (l linearTicket) SubIssues(ctx context.Context) ([]*ticket.Snapshot, error) {
	return l.repo.RecordsOfSubIssues(ctx, l.ticket)
}
