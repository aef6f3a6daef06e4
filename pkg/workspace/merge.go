package workspace

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// merged is the result of a merge that needed no worktree.
type merged struct {
	commit    string   // "" if it conflicted
	tree      string   // with markers where it conflicted
	conflicts []string // paths
	stages    []string // their index entries
}

// Merge gives a commit that holds both ours and theirs, or the paths that
// conflict. If one holds the other already, it makes no commit.
func (c *Clone) Merge(ctx context.Context, ours, theirs, message string) (commit string, conflicts []string, err error) {
	m, err := c.merge(ctx, ours, theirs, message)
	return m.commit, m.conflicts, err
}

func (c *Clone) merge(ctx context.Context, ours, theirs, message string) (merged, error) {
	if ours == theirs {
		return merged{commit: ours}, checkIDs(ours)
	}
	switch base, err := c.mergeBase(ctx, ours, theirs); {
	case err != nil:
		return merged{}, err
	case base == theirs:
		return merged{commit: ours}, nil
	case base == ours:
		return merged{commit: theirs}, nil
	}
	m, err := c.mergeTree(ctx, ours, theirs)
	if err == nil && len(m.conflicts) == 0 {
		m.commit, err = c.commit(ctx, m.tree, message, ours, theirs)
	}
	return m, err
}

// mergeBase is "" for unrelated commits.
func (c *Clone) mergeBase(ctx context.Context, a, b string) (string, error) {
	return c.cached([]string{"merge base of", a, b}, func() (string, error) {
		switch {
		case c.isRecentAncestor(ctx, a, b):
			return a, nil
		case c.isRecentAncestor(ctx, b, a):
			return b, nil
		}
		out, err := c.ask(ctx, []string{a, b}, "merge-base", a, b)
		if answeredNo(err) {
			return "", nil
		}
		return strings.TrimSpace(out), err
	})
}

func (c *Clone) mergeTree(ctx context.Context, ours, theirs string) (merged, error) {
	out, err := c.git(ctx, "merge-tree", "--write-tree", "--allow-unrelated-histories", "--no-messages", "-z", ours, theirs)
	fields := splitZ(out)
	failed := err != nil && !answeredNo(err) // "no" means conflicts
	if failed || len(fields) == 0 {
		return merged{}, err
	}
	m := merged{tree: fields[0], stages: fields[1:]}
	for _, stage := range m.stages {
		_, path, _ := strings.Cut(stage, "\t")
		m.conflicts = append(m.conflicts, path)
	}
	if err != nil && len(m.conflicts) == 0 {
		m.conflicts = []string{"."} // a conflict between directory renames names no file
	}
	m.conflicts = slices.Compact(m.conflicts)
	return m, nil
}

// CarriesOver reports whether head is approved plus nothing but clean merges
// of the base, so that a verdict on the one holds for the other.
func (c *Clone) CarriesOver(ctx context.Context, approved, head, baseTip string) (bool, error) {
	if head == approved {
		return isID(head), nil
	}
	for _, id := range []string{approved, head} {
		if known, err := c.Has(ctx, id); !known {
			return false, err
		}
	}
	for head != approved {
		info, err := c.Commit(ctx, head)
		if err != nil || len(info.Parents) != 2 {
			return false, err
		}
		ours, theirs := info.Parents[0], info.Parents[1]
		onBase, err := c.IsAncestor(ctx, theirs, baseTip)
		if err == nil && !onBase {
			ours, theirs = theirs, ours
			onBase, err = c.IsAncestor(ctx, theirs, baseTip)
		}
		if !onBase {
			return false, err
		}
		if m, err := c.mergeTree(ctx, ours, theirs); err != nil || len(m.conflicts) > 0 || m.tree != info.Tree {
			return false, err
		}
		head = ours
	}
	return true, nil
}

// commit makes a commit as the operator would, signed if they sign, and worded by the repository's rules.
func (c *Clone) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	rules, err := c.CommitRules(ctx)
	if err != nil {
		return "", err
	}
	return c.commitVerbatim(ctx, tree, c.conform(rules, message), parents...)
}

func (c *Clone) commitVerbatim(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	if c.opts.Checkout.Sign {
		args = append(args, "--gpg-sign")
	}
	id, err := c.command().reading(message+"\n").line(ctx, args...)
	if c.opts.Checkout.Sign && answeredNo(err) {
		return "", fault.BadConfig.Errorf("cannot sign a commit; make the key usable without a prompt, or turn commit.gpgsign off: %w", err)
	}
	return id, err
}

var (
	skipsCI = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]|(skip-checks):\s*true`)
	})
	closesIssue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b:?\s*((?:[\w.-]+/[\w.-]+)?#\d|GH-\d|https?://\S+/issues/\d)`)
	})
)

// sanitizeMessage stops a commit message from leaking a secret, skipping CI, closing an
// issue or moving a ticket.
func sanitizeMessage(message string) string {
	message = skipsCI().ReplaceAllString(text.Redact(text.Plain(message)), "($1$2)")
	return closesIssue().ReplaceAllString(text.WithoutMagicWords(message), "see $1")
}
