package livecheck

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/gate"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/workspace"
)

const cleanupTimeout = 2 * time.Minute

// cleanUp removes what this run created. After an interruption it leaves the
// note to the watcher, since a write that was cut off may still land.
func (r *run) cleanUp() Result {
	ctx := context.WithoutCancel(r.ctx)
	if r.lease != nil {
		_ = r.lease.Release(ctx) // ends its renewals; remove looks whether the claim is gone
	}
	result := remove(ctx, r.repo, r.folder)
	if r.ctx.Err() != nil {
		return result
	}
	return forget(r.folder, result)
}

// sweep cleans up after earlier runs.
func sweep(ctx context.Context, r *repo.Repo) (results []Result) {
	for f := range abandoned(r.Dir) {
		results = append(results, forget(f, remove(ctx, r, f)))
	}
	return results
}

// forget deletes the note, unless the removal has failed.
func forget(f folder, removal Result) Result {
	if removal.Status == Fail {
		return removal
	}
	if err := os.RemoveAll(string(f)); err != nil {
		return fail("the check's own folder could not be deleted", "delete it by hand").because(err)
	}
	return removal
}

// remove deletes whatever the note names and still exists. One failure does not stop the rest.
func remove(ctx context.Context, r *repo.Repo, f folder) Result {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	var failures []error
	removing := func(what string, err error) {
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", what, err))
		}
	}
	result := ok("everything that the check created is deleted or closed")
	sandbox.Sweep(f.workDir(r))
	removing(f.workDir(r), workspace.RemoveAll(f.workDir(r)))
	n, err := f.note().Read()
	removing("the note", err)

	if n.Claim != "" { // everything on GitHub comes after the claim
		err = r.Connect()
		removing("the claim and the branch", err)
	}
	if err == nil && n.Draft {
		removing("the draft pull request from "+n.Branch, closeDraft(ctx, r, n.Branch))
	}
	if err == nil && n.Branch != "" {
		if err := r.Git.DeleteEmptyBranch(ctx, n.Branch, n.Base); errors.Is(err, workspace.ErrOthersCommits) {
			result = warn("somebody else pushed to the scratch branch, so it was left", "delete it once they no longer need it").about(n.Branch)
		} else {
			removing("the branch "+n.Branch, err)
		}
	}
	if err == nil && n.Claim != "" {
		removing("the claim refs/bureau/claims/"+n.Claim, r.Git.DeleteClaim(ctx, n.Claim))
	}
	for _, t := range n.Tickets {
		removing(t.String(), r.Tickets.DeleteScratch(ctx, t.ID))
	}
	if len(failures) > 0 {
		return fail("not everything that was created could be removed",
			"delete it by hand, or let bureau's login delete it; the next `bureau doctor --live` tries again").because(errors.Join(failures...))
	}
	return result
}

func closeDraft(ctx context.Context, r *repo.Repo, branch string) error {
	pr, err := r.GitHub.FindPR(ctx, branch)
	if err != nil || pr == nil || pr.State != gate.StateOpen {
		return err
	}
	return r.GitHub.ClosePR(ctx, pr.Number)
}

// WatchCommand is the hidden subcommand of doctor that calls Watch.
const WatchCommand = "live-watch"

// startWatcher starts a process in a session of its own, which neither the terminal nor a kill of this group reaches.
func startWatcher(f folder) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(binary, "doctor", WatchCommand, f.id())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}

// Watch waits for a run to end, and removes whatever it has left.
func Watch(ctx context.Context, r *repo.Repo, id string) error {
	f := folderOf(r, id)
	lock := f.lock()
	defer func() { _ = lock.Close() }()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return unlessGone(err)
	}
	if _, err := os.Stat(string(f)); err != nil {
		return unlessGone(err)
	}
	// Only a later pass counts, since the run's last write may land after the first.
	remove(ctx, r, f)
	const laterPasses = 3
	for range laterPasses {
		if !clock.Sleep(ctx, max(settleTime(r.Config), time.Second)) || forget(f, remove(ctx, r, f)).Status != Fail {
			break
		}
	}
	return nil
}

func unlessGone(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
