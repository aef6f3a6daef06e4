package runner

import (
	"context"
	"errors"
	"fmt"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// This file is the frame's part in a private spec: one that repo.keep_specs keeps off the branch.

// findSpec gives the change's private spec, or the zero Spec if the branch holds it. Call it after a Fetch.
func (r *run) findSpec(ctx context.Context, change stages.Change, tips workspace.Tips) (workspace.Spec, error) {
	return r.repo.Git.FindSpec(ctx, r.ticket.ID, change.SpecDir, tips, !r.repo.Config.Repo.KeepSpecs)
}

// withoutStaleSpec drops an earlier run's edits to the spec if the remote's has changed since that run began.
func withoutStaleSpec(ctx context.Context, git *workspace.Clone, ticketID string, work workspace.Work) (workspace.Work, error) {
	if work.Spec == "" {
		return work, nil
	}
	if _, err := git.Fetch(ctx, work.Branch); err != nil {
		return work, err
	}
	tip, err := git.SpecTip(ctx, ticketID)
	if tip != work.SpecFrom && tip != work.Spec {
		work.Spec = ""
	}
	return work, err
}

// showPrivateSpec puts the spec that a record names on the ticket, where it outlives its ref.
func (r *run) showPrivateSpec(ctx context.Context, record ticket.Record) error {
	isCutShort := record.Outcome == ticket.Interrupted || record.Outcome == ticket.Crashed
	if record.SpecCommit == "" || isCutShort {
		return nil
	}
	if r.work == nil { // another machine may have written it
		if _, err := r.repo.Git.Fetch(ctx, ""); err != nil {
			return err
		}
		if _, err := r.repo.Git.SpecTip(ctx, r.ticket.ID); err != nil {
			return err
		}
	}
	if known, err := r.repo.Git.Has(ctx, record.SpecCommit); !known {
		return err
	}
	files, err := r.repo.Git.SpecFiles(ctx, workspace.Spec{Dir: record.SpecDir, Commit: record.SpecCommit})
	if err != nil {
		return err
	}
	return r.showSpec(ctx, record.SpecDir, files)
}

// showSpec posts a copy of the spec, unless the ticket's newest copy says the same.
func (r *run) showSpec(ctx context.Context, dir string, files map[string][]byte) error {
	return r.show(ctx, "spec", r.ticket.SpecCopy(dir, files))
}

// show posts records that are no stage's result, and carry no cost. The name tells them from the run's others.
func (r *run) show(ctx context.Context, name string, records []ticket.Record) error {
	for i, record := range records {
		record.ID, record.Repo = linear.ID(r.claim.note.ID, fmt.Sprint(name, " ", i)), r.repo.Name
		if _, err := r.repo.WriteRecord(ctx, r.ticket.ID, record); err != nil {
			return err
		}
	}
	return nil
}

// DeleteClosedSpecs removes the private specs of closed tickets from the remote.
// It asks Linear only about those that are gone from the board.
func DeleteClosedSpecs(ctx context.Context, r *repo.Repo, gone func(ticketID string) bool) (failed error) {
	for _, id := range workspace.KnownSpecs(r.Dir) {
		if !gone(id) {
			continue
		}
		if err := r.Connect(); err != nil {
			return err
		}
		switch s, err := r.Ticket(ctx, id); {
		case err == nil && s.State.Closed():
			failed = errors.Join(failed, r.Git.DeleteSpec(ctx, id))
		case ctx.Err() == nil: // it may come back, or be hidden from this login only
			failed = errors.Join(failed, r.Git.ForgetSpec(id))
		}
	}
	return failed
}
