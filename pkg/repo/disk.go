package repo

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"bureau/pkg/fault"
	"bureau/pkg/sandbox"
	"bureau/pkg/workspace"
)

// CheckDisk refuses new work when it could not be saved.
func (r *Repo) CheckDisk() error {
	for _, dir := range []string{r.Config.Home, r.WorkDir, r.Config.Root} {
		free, err := sandbox.FreeDisk(dir) // fails for a folder that does not exist yet
		if need := uint64(max(r.Config.Agents.MinFreeDiskMB, 1)) << 20; err == nil && free < need {
			return fault.Waiting.Errorf("%w: %d MB are free under %s, and agents.min_free_disk_mb is %d", workspace.ErrDiskFull, free>>20, dir, need>>20)
		}
	}
	return nil
}

func (r *Repo) reservePath() string { return filepath.Join(r.Dir, "reserve") }

// KeepReserve writes a small file for MakeRoom to delete. On a full disk, that
// space lets bureau save the agent's edits and remember that it has alerted.
func (r *Repo) KeepReserve() error {
	if _, err := os.Stat(r.reservePath()); err == nil {
		return nil
	}
	filler := make([]byte, 512<<10)
	_, _ = rand.Read(filler) // zeros would take no room on a disk that compresses
	return errors.Join(os.MkdirAll(r.Dir, 0o700), os.WriteFile(r.reservePath(), filler, 0o600))
}

// MakeRoom gives up what bureau can fetch again, for as long as the disk is
// low: first its reserve, then the worktrees that no stage is using, then each
// repository's shared cache.
func (r *Repo) MakeRoom(ctx context.Context) (err error) {
	if r.CheckDisk() == nil {
		return nil
	}
	_ = os.Remove(r.reservePath())
	if err := r.RemoveWorktrees(ctx, func(string) bool { return r.CheckDisk() != nil }); err != nil {
		return err
	}
	all, _ := filepath.Glob(filepath.Join(filepath.Dir(r.WorkDir), "*"))
	for _, workDir := range all {
		if r.CheckDisk() != nil {
			err = errors.Join(err, workspace.SharedCacheIn(workDir).Drop(ctx))
		}
	}
	return err
}

// RemoveWorktrees removes those that are not wanted, with their caches. One that
// is in use stays, and so does any work that is not on the remote.
func (r *Repo) RemoveWorktrees(ctx context.Context, unwanted func(name string) bool) (failed error) {
	for _, name := range workspace.WorktreeNames(r.Dir, r.WorkDir) {
		if !unwanted(name) {
			continue
		}
		if err := r.Connect(); err != nil {
			return err
		}
		if err := r.Git.Worktree(name).Remove(ctx); !fault.Is(err, fault.Waiting) && !fault.Is(err, fault.WorktreeDirty) {
			failed = errors.Join(failed, err)
		}
	}
	return failed
}
