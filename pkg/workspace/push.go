package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Push is work to put on a ticket's branch.
type Push struct {
	Branch   string
	Commit   string                          // "" if only Spec is to be pushed
	Spec     string                          // a private spec's new commit, if it has one
	From     string                          // the remote tip that the work began from, "" for a new branch
	Replaces bool                            // Commit takes the place of bureau's own commits up to From; if a person has pushed since, both stay
	Subjects []string                        // to choose from, if the remote refuses the commits' own
	Note     func(finalCommit string) string // the claim's next note; nil keeps it
}

// branchUpdate moves a branch from old, which is "", an ancestor of commit, or replaced by it.
// With no name it moves none.
type branchUpdate struct {
	name, old, commit string
	spec              string // a private spec's commit, which goes in the same push
}

var errMoved = errors.New("the branch moved")

// Push puts the work on its branch, and gives the commit that holds it: a
// merge, if a person pushed meanwhile. Work that cannot join theirs goes to a
// side branch, which the error names.
func (l *Lease) Push(ctx context.Context, p Push) (finalCommit string, err error) {
	c := l.clone
	if p.Commit == "" && p.Spec != "" {
		return "", l.push(ctx, p.Note, "", &branchUpdate{spec: p.Spec})
	}
	if err := c.checkPush(ctx, p); err != nil {
		return "", err
	}
	head := p.From
	for range 5 {
		commit, obstacle, err := c.mergeWithHead(ctx, p, head)
		if err != nil {
			return "", err
		}
		switch {
		case obstacle != "":
			return "", l.pushToSideBranch(ctx, p, obstacle)
		case commit == head && commit != p.Commit: // the branch already holds the work, and later commits
			return p.Commit, l.push(ctx, p.Note, p.Commit, &branchUpdate{spec: p.Spec})
		}
		err = l.push(ctx, p.Note, commit, &branchUpdate{p.Branch, head, commit, p.Spec})
		if refusedForCommits(err) && head == p.From && !p.Replaces {
			if commit, err = c.remake(ctx, err, head, commit, p.Subjects); err == nil {
				err = l.push(ctx, p.Note, commit, &branchUpdate{p.Branch, head, commit, p.Spec})
			}
		}
		if refusedForCommits(err) {
			return "", fmt.Errorf("%w\nbureau's commits take their author and signature from git's settings in your checkout: user.email, commit.gpgSign and user.signingKey", err)
		}
		if err == nil {
			return commit, c.setRef(tipRef(p.Branch), commit)
		} else if !errors.Is(err, errMoved) {
			return "", err
		}
		tips, err := c.Fetch(ctx, p.Branch)
		if err != nil {
			return "", err
		}
		head = tips.Head
	}
	return "", fault.GitHubFailed.Errorf("%s keeps moving while bureau pushes; the work is kept for the next pick", p.Branch)
}

func (c *Clone) checkPush(ctx context.Context, p Push) error {
	c.mu.Lock()
	base := c.base
	c.mu.Unlock()
	err := cmp.Or(checkBranch(p.Branch, base), checkIDs(p.Commit, cmp.Or(p.From, p.Commit)))
	if err == nil && base == "" {
		_, err = c.Fetch(ctx, p.Branch)
	}
	return err
}

// mergeWithHead gives a commit that holds both the work and the branch's head, or says
// why there can be none.
func (c *Clone) mergeWithHead(ctx context.Context, p Push, head string) (commit, obstacle string, err error) {
	switch {
	case head == "" && p.From == "":
		return p.Commit, "", nil
	case head == "":
		return "", "was deleted", nil
	case p.Replaces && (head == p.From || head == p.Commit):
		return p.Commit, "", nil
	case head != p.From && p.From != "":
		if grew, err := c.IsAncestor(ctx, p.From, head); err != nil || !grew {
			return "", "was rewritten", err
		}
	}
	commit, conflicts, err := c.Merge(ctx, p.Commit, head, "Merge the commits pushed to "+p.Branch)
	if len(conflicts) > 0 {
		obstacle = "gained commits that conflict in " + text.Line(strings.Join(conflicts, ", "), 300)
	}
	return commit, obstacle, err
}

// pushToSideBranch saves work that cannot join its branch, and gives the error that says so.
func (l *Lease) pushToSideBranch(ctx context.Context, p Push, obstacle string) error {
	side := p.Branch + "-saved-" + p.Commit[:7]
	// A side branch that exists with other commits is from an earlier try.
	if err := l.push(ctx, nil, "", &branchUpdate{name: side, commit: p.Commit}); err != nil && !errors.Is(err, errMoved) {
		return err
	}
	return fault.RebaseRejected.Errorf("push %w: %s %s while bureau worked; the work is on %s, so merge that branch or delete it",
		fault.ErrRefused, p.Branch, obstacle, side)
}

func (l *Lease) push(ctx context.Context, note func(string) string, commit string, branch *branchUpdate) error {
	if c := l.clone; branch.name != "" && c.usesLFS() {
		ref := "refs/heads/" + branch.name
		update := fmt.Sprintln(ref, branch.commit, ref, cmp.Or(branch.old, c.ref(baseRef)))
		if err := retry(ctx, func() error {
			_, err := c.command().reading(update).run(ctx, "lfs", "pre-push", "origin")
			return err
		}); err != nil {
			return err
		}
	}
	next := func() *storedClaim {
		if note == nil {
			return l.newClaim(l.Note())
		}
		return l.newClaim(note(commit))
	}
	err := l.update(ctx, next, branch)
	failed, isGitError := errors.AsType[*gitError](err)
	if slowBranchPush := isGitError && failed.status == timedOut && branch.name != ""; !slowBranchPush {
		return err
	}
	// Renewals wait for a push to end, so the claim is extended before the second, longer try.
	l.extraTerm.Store(int64(6 * l.clone.opts.ClaimFor))
	defer l.extraTerm.Store(0)
	if err := l.SetNote(ctx, l.Note()); err != nil {
		return err
	}
	return l.update(ctx, next, branch)
}

// usesLFS costs no process: git-lfs makes this folder when it first handles a file.
func (c *Clone) usesLFS() bool { return exists(c.path("git", "lfs", "objects")) }

// atomicPush is one push. The branch's update is a fast-forward, unless Push.Replaces. Its
// --force-with-lease is there to fail if a person has reset or deleted the branch.
func (l *Lease) atomicPush(ctx context.Context, claim string, branch *branchUpdate) error {
	git, ref := l.clone.command(), claimRefs+l.name
	git.timeout = time.Minute
	args := []string{"push", "--quiet", "--atomic", "--force-with-lease=" + ref + ":" + l.commit, "origin", claim + ":" + ref}
	if branch != nil && branch.name != "" {
		git.timeout, ref = l.clone.opts.ClaimFor/3+time.Duration(l.extraTerm.Load()), "refs/heads/"+branch.name
		args = append(args, "--force-with-lease="+ref+":"+branch.old, branch.commit+":"+ref)
	}
	pushesSpec := branch != nil && branch.spec != ""
	if pushesSpec { // the claim's compare-and-swap guards it
		args = append(args, "+"+branch.spec+":"+specRefs+l.name)
	}
	_, err := git.run(ctx, args...)
	if err == nil && pushesSpec {
		l.clone.noteSpec(l.name, branch.spec)
	}
	return err
}
