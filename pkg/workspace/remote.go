package workspace

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v6"
	"github.com/gofrs/flock"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Tips are the remote's branches at one moment.
type Tips struct {
	Base    string // the base branch's name
	BaseTip string
	Head    string // "" if the ticket's branch does not exist
}

// Fetch reads the live tips of the base and of branch, which may be "", and
// downloads whichever the clone lacks, and any new tags.
func (c *Clone) Fetch(ctx context.Context, branch string) (tips Tips, err error) {
	if branch != "" {
		if err := checkBranch(branch, c.opts.Base); err != nil {
			return Tips{}, err
		}
	}
	if c.ref(baseRef) == "" && c.writable() == nil {
		// Stages that start together would each download the whole repository.
		first := flock.New(c.path("locks", "first-fetch"))
		defer func() { _ = first.Close() }()
		_, _ = first.TryLockContext(ctx, 50*time.Millisecond)
	}
	err = retry(ctx, func() error {
		refs, defaultBranch, err := c.listRemote(ctx, "HEAD", tagRefs+"*", claimRefs+"*", specRefs+"*", "refs/heads/"+cmp.Or(c.opts.Base, "HEAD"), "refs/heads/"+cmp.Or(branch, "HEAD"))
		if err != nil {
			return err
		}
		c.noteClaims(refs)
		c.noteSpecs(refs)
		tips = Tips{Base: defaultBranch, BaseTip: refs["HEAD"], Head: refs["refs/heads/"+branch]}
		if c.opts.Base != "" {
			tips.Base, tips.BaseTip = c.opts.Base, refs["refs/heads/"+c.opts.Base]
		}
		if tips.Base == "" || tips.BaseTip == "" {
			return fault.BadConfig.Errorf("the remote has no branch %s; push a first commit to it, or set repo.base_branch", cmp.Or(tips.Base, "as its default"))
		}
		if branch != "" {
			if err := checkBranch(branch, tips.Base); err != nil {
				return err
			}
		}
		if err := c.download(ctx, c.command(), map[string]string{baseRef: tips.BaseTip, tipRef(branch): tips.Head}); err != nil {
			return err
		}
		return c.downloadTags(ctx, refs)
	})
	if err != nil {
		return Tips{}, err
	}
	c.mu.Lock()
	c.base = tips.Base
	c.mu.Unlock()
	c.maintain(ctx)
	return tips, nil
}

func checkBranch(branch, base string) error {
	if !text.IsBranchName(branch) {
		return fault.NoBranch.Errorf("%q is not a branch name; correct the ticket's branch marker", text.Line(branch, 100))
	}
	if strings.EqualFold(branch, base) {
		return fault.NoBranch.Errorf("%s is the base branch and cannot be a ticket's; correct the ticket's branch marker", branch)
	}
	return nil
}

// listRemote asks the remote for its refs. It needs no clone.
func (c *Clone) listRemote(ctx context.Context, patterns ...string) (refs map[string]string, defaultBranch string, err error) {
	git := c.command()
	git.clone, git.dir, git.timeout = nil, "/", time.Minute
	out, err := git.run(ctx, append([]string{"ls-remote", "--symref", "origin"}, patterns...)...)
	refs, defaultBranch = parseRemoteRefs(out)
	return refs, defaultBranch, err
}

// parseRemoteRefs reads what ls-remote --symref printed.
func parseRemoteRefs(out string) (refs map[string]string, defaultBranch string) {
	refs = map[string]string{}
	for line := range strings.Lines(out) {
		value, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if isID(value) {
			refs[name] = value
		} else if name == "HEAD" {
			defaultBranch = strings.TrimPrefix(value, "ref: refs/heads/")
		}
	}
	return refs, defaultBranch
}

// download points each ref at its commit, fetching it first. It fetches by id, so
// it shares no ref or FETCH_HEAD with another process that fetches meanwhile.
func (c *Clone) download(ctx context.Context, git command, refs map[string]string) error {
	var wanted []string
	for name, commit := range refs {
		if commit == "" || c.ref(name) == commit {
			delete(refs, name)
		} else {
			wanted = append(wanted, commit)
		}
	}
	if err := fetch(ctx, git, wanted); err != nil {
		return err
	}
	for name, commit := range refs {
		if err := c.setRef(name, commit); err != nil {
			return err
		}
	}
	return nil
}

func fetch(ctx context.Context, git command, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := git.reading(strings.Join(ids, "\n")+"\n").run(ctx, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head",
		"--no-auto-maintenance", "--no-recurse-submodules", "--refmap=", "--stdin", "origin")
	return err
}

// CanPush checks, without writing, that the remote lets this login push.
func (c *Clone) CanPush(ctx context.Context) error {
	return retry(ctx, func() error {
		_, err := c.git(ctx, "push", "--dry-run", "origin", ":"+claimRefs+nonce())
		return err
	})
}

// firstPause is a variable so that tests need not wait.
var firstPause = 250 * time.Millisecond

// retry repeats a call to the remote for as long as git's failure may be temporary.
func retry(ctx context.Context, call func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = firstPause, 2
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := call()
		failed, ok := errors.AsType[*gitError](err)
		switch {
		case err == nil:
		case !ok || !fault.Is(err, fault.Crash):
			err = backoff.Permanent(err)
		case isAuthFailure(failed.words):
			err = backoff.Permanent(fault.GitHubFailed.Errorf("the remote does not let this login in; check origin's URL, and run `gh auth login` or renew GH_TOKEN or the SSH key, or for a GitHub App run `bureau doctor`: %w", err))
		case isRefusal(failed.words):
			err = backoff.Permanent(fault.GitHubFailed.Errorf("the remote %w; check the login's rights and the repository's rules: %w", fault.ErrRefused, err))
		default:
			err = fault.GitHubFailed.Errorf("the remote is not answering properly: %w", err)
			if failed.status == timedOut {
				err = backoff.Permanent(err)
			}
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(5), backoff.WithMaxElapsedTime(30*time.Second))
	if gaveUp := backoff.AsRetryError(err); gaveUp != nil {
		if errors.Is(gaveUp.Cause, context.Cause(ctx)) {
			return gaveUp.Cause
		}
		return gaveUp.LastErr
	}
	return err
}

// isAuthFailure reports whether git's error says that the login was not
// accepted. "Not found" counts: it is GitHub's answer for a private repository.
func isAuthFailure(words string) bool {
	return mentions(words, "authentication failed", "could not read username", "could not read password", "error: 401",
		"permission denied (", "host key verification failed", "repository not found", "' not found")
}

// isRefusal reports whether git's error is one that no retry can change. It
// matches whole phrases, since the error also holds the branch's name.
func isRefusal(words string) bool {
	return !mentions(words, "rate limit", "internal server error") && mentions(words,
		"permission denied", "permission to", "access denied", "error: 403", "is read-only", "read only", "not allowed",
		"hook declined", "push declined", "protected branch", "refusing to", "rule violation", "hidden ref",
		"http 413", "exceeds maximum allowed size", "lfs budget", "data quota", "fsck error",
		"does not support --atomic", "exists; cannot create")
}
