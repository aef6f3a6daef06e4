package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// Salvage pushes the work that this machine still holds for a ticket which has
// left the board, so that no run will come for it. It asks Linear nothing, since
// the ticket may be deleted, or in a team that bureau cannot see.
func Salvage(ctx context.Context, r *repo.Repo, pick Pick) error {
	if err := r.Connect(); err != nil {
		return err
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	lease, err := r.Git.Claim(ctx, pick.ID, "")
	if err != nil {
		return err
	}
	err = salvage(ctx, r, lease, pick)
	if lease.Adopted { // its note may hold a record, for the day when the ticket is back
		return errors.Join(err, lease.Abandon(ctx))
	}
	return errors.Join(err, lease.Release(ctx))
}

func salvage(ctx context.Context, r *repo.Repo, lease *workspace.Lease, pick Pick) error {
	tree := newTree(r, pick, nil)
	last := memoOf(r.Dir, pick.ID).read().Note
	if last.Stage == "" { // the memo is lost, so every edit is kept
		last.Stage = ticket.Build
	}
	work, _, err := tree.rescueEarlier(ctx, last)
	if err != nil {
		return err
	}
	if !work.Exists() {
		return tree.finish(ctx)
	}
	tips, err := r.Git.Fetch(ctx, work.Branch)
	if err != nil {
		return err
	}
	if nobodyPushedSince := tips.Head == work.From; nobodyPushedSince {
		_, err = lease.Push(ctx, work.Push())
	} else {
		err = pushToSideBranch(ctx, r.Git, lease, work)
	}
	if errors.Is(err, fault.ErrRefused) {
		where, asideErr := tree.files.SetAside(ctx, cmp.Or(work.Commit, work.Spec))
		return errors.Join(fmt.Errorf("%w\nThe work is set aside as %s", err, where), asideErr)
	}
	if err != nil {
		return err
	}
	return tree.finish(ctx)
}
