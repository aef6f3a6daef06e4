package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// This file serves `bureau doctor --live`, which pushes a claim and a branch only to delete them.

// ErrOthersCommits means that somebody else has pushed to a scratch branch.
var ErrOthersCommits = errors.New("it holds somebody else's commits")

// EmptyCommit makes a commit that changes no file, and asks CI to pass over it.
func (c *Clone) EmptyCommit(ctx context.Context, parent, subject string) (string, error) {
	info, err := c.Commit(ctx, parent)
	if err != nil {
		return "", err
	}
	rules, err := c.CommitRules(ctx)
	if err != nil {
		return "", err
	}
	return c.commitVerbatim(ctx, info.Tree, rules.Conform(subject+"\n\n[skip ci] This commit changes nothing.", c.author()), parent)
}

// Commit is what the claim's ref holds on the remote.
func (l *Lease) Commit() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.commit
}

// DeleteClaim removes a claim whose owner is known to have ended, if the remote has it.
func (c *Clone) DeleteClaim(ctx context.Context, name string) error {
	return retry(ctx, func() error {
		claims, err := c.readClaims(ctx, name)
		claim, exists := claims[name]
		if err != nil || !exists {
			return err
		}
		if err := c.deleteRef(ctx, claimRefs+name, claim.commit); err != nil {
			return err
		}
		c.forgetLease(claim.lease)
		return nil
	})
}

// DeleteEmptyBranch removes a branch if the remote has it, and only if its tip
// is a commit of this clone that changes nothing since base.
func (c *Clone) DeleteEmptyBranch(ctx context.Context, branch, base string) error {
	_ = os.Remove(filepath.Join(c.gitDir, tipRef(branch)))
	ref := "refs/heads/" + branch
	return retry(ctx, func() error {
		refs, _, err := c.listRemote(ctx, ref)
		tip := refs[ref]
		if err != nil || tip == "" {
			return err
		}
		isEmpty, err := c.Has(ctx, tip)
		if isEmpty {
			isEmpty, err = c.SameTree(ctx, tip, base)
		}
		if err != nil || !isEmpty {
			return cmp.Or(err, ErrOthersCommits)
		}
		return c.deleteRef(ctx, ref, tip)
	})
}

// DeleteBranch removes a branch from the remote, unless its tip has changed since it was seen.
func (c *Clone) DeleteBranch(ctx context.Context, branch, seen string) error {
	return c.deleteRef(ctx, "refs/heads/"+branch, seen)
}

func (c *Clone) deleteRef(ctx context.Context, ref, seen string) error {
	git := c.command()
	git.timeout = time.Minute
	_, err := git.run(ctx, "push", "--quiet", "--force-with-lease="+ref+":"+seen, "origin", ":"+ref)
	return err
}
