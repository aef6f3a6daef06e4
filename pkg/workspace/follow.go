package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// This file keeps a managed checkout: one that bureau cloned to take its
// settings from. Nobody pulls it, so it follows the remote's default branch.

// managedMark tells such a checkout from the operator's own, which bureau never moves. It is also its lock.
func managedMark(root string) string { return filepath.Join(root, ".git", "bureau-managed") }

// IsManaged reports whether bureau made the checkout at root.
func IsManaged(root string) bool {
	_, err := os.Stat(managedMark(root))
	return err == nil
}

// InitManaged makes an empty managed checkout in a directory, for Follow to fill.
func InitManaged(ctx context.Context, root, remote string) error {
	if _, err := Git(ctx, root, "init", "--quiet"); err != nil {
		return err
	}
	if _, err := Git(ctx, root, "remote", "add", "--", "origin", remote); err != nil {
		return err
	}
	return os.WriteFile(managedMark(root), nil, 0o600)
}

// Follow brings a managed checkout to the tip of the remote's default branch,
// even a renamed or rewritten one. It fails rather than lose a person's edits,
// files or commits. Of opts it takes the remote and the login.
func Follow(ctx context.Context, root string, opts Options) error {
	lock := flock.New(managedMark(root))
	defer func() { _ = lock.Close() }()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	app := useApp(&opts)
	git := command{app: app, dir: root, env: environ(opts)}.with("GIT_LFS_SKIP_SMUDGE=1") // no setting is a large file
	remote := opts.Checkout.Remote

	var branch, tip string
	isCurrent := false
	err := retry(ctx, func() error {
		quick := git
		quick.timeout = time.Minute
		listed, err := quick.run(ctx, "ls-remote", "--symref", "--", remote, "HEAD")
		if err != nil {
			return err
		}
		refs, defaultBranch := parseRemoteRefs(listed)
		branch, tip = defaultBranch, refs["HEAD"]
		if tip == "" || !text.IsBranchName(branch) {
			return fault.BadConfig.Errorf("the remote has no default branch; push a first commit to it")
		}
		if isCurrent = isAt(ctx, git, branch, tip); isCurrent {
			return nil
		}
		_, err = git.run(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", remote, tip)
		return err
	})
	if err != nil || isCurrent {
		return err
	}
	// A checkout that is cut off would leave files of two commits.
	return moveTo(context.WithoutCancel(ctx), git, branch, tip)
}

// isAt reports whether tip is checked out, and known as the remote's branch.
func isAt(ctx context.Context, git command, branch, tip string) bool {
	both, _ := git.line(ctx, "rev-parse", "HEAD", "refs/remotes/origin/"+branch) // which fails if either is missing
	return both == tip+"\n"+tip
}

// moveTo notes the remote's new tip last, since the old one tells a person's commits from those that were rewritten there.
func moveTo(ctx context.Context, git command, branch, tip string) error {
	unpushed, err := git.line(ctx, "rev-list", "--ignore-missing", "-n1", "HEAD", "refs/heads/"+branch, "--not", tip, "--remotes=origin", "--")
	if err != nil {
		return err
	}
	if unpushed != "" {
		return fault.WorktreeDirty.Errorf("it has commit %.7s, which is not pushed; push or drop it", unpushed)
	}
	_, err = git.run(ctx, "checkout", "--quiet", "--no-overwrite-ignore", "-B", branch, tip, "--")
	if _, refused := errors.AsType[*gitError](err); refused {
		return fault.WorktreeDirty.Errorf("%w", err)
	} else if err != nil {
		return err
	}
	tracking := "refs/remotes/origin/" + branch
	for _, args := range [][]string{
		{"config", "branch." + branch + ".remote", "origin"}, // so that a person can push from it
		{"config", "branch." + branch + ".merge", "refs/heads/" + branch},
		{"symbolic-ref", "refs/remotes/origin/HEAD", tracking},
		{"update-ref", tracking, tip},
	} {
		if _, err := git.run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}
