package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// commits are those that the agent made since the last Save.
type commits struct {
	head       string // "" if there are none
	tree       string // head's
	parents    []string
	messages   []string // oldest first
	authors    []string
	paths      []string // all that any of them touched
	leftBranch bool     // the agent left the ticket's branch
}

// agentCommits imports and describes the commits that the agent made. Only the
// files on disk are saved, so if the agent switched branches or aborted a merge,
// it merges what that removed back into the files.
func (w *Worktree) agentCommits(ctx context.Context, s *state) (commits, error) {
	head, at := cmp.Or(w.newHead(s, "refs/heads/"+s.Branch), s.Tip), w.agentRef("HEAD")
	if at == "" || at == s.Taken {
		at = head
	}
	own, err := w.readCommits(ctx, s, head, at)
	if _, broken := errors.AsType[*gitError](err); broken {
		return commits{}, nil // the agent damaged its repository, but the files are still there
	}
	own.leftBranch = at != head
	if err == nil && own.leftBranch {
		err = w.mergeIntoFiles(ctx, s, at, head)
	}
	// The agent has either committed the merge that it was given, or aborted it.
	mergeEnded := s.Merging != "" && w.agentRef("MERGE_HEAD") == "" && w.agentRef("HEAD") != ""
	if err != nil || !mergeEnded {
		return own, err
	}
	merged, err := w.clone.IsAncestor(ctx, s.Merging, at)
	if err == nil && !merged {
		err = w.mergeIntoFiles(ctx, s, at, s.Merging)
	}
	return own, err
}

// readCommits brings the agent's commits into the clone, and reads them there.
func (w *Worktree) readCommits(ctx context.Context, s *state, head, at string) (commits, error) {
	if head == s.Tip && at == s.Tip {
		return commits{}, nil
	}
	revisions := []string{head, at, "^" + s.Tip, "^" + cmp.Or(s.Merging, s.Tip), "^" + s.Tips.BaseTip}
	if err := w.importCommits(ctx, revisions); err != nil {
		return commits{}, err
	}
	// No path starts with a slash, so one marks each commit.
	out, err := w.clone.git(ctx, slices.Concat([]string{"log", "-z", "--format=/%T %P%n%an <%ae>%n%B", "--topo-order", "--reverse",
		"-c", "--root", "--name-only", "--no-renames", "--no-show-signature", "--no-color"}, revisions, []string{"--"})...)
	own := parseLog(out)
	own.head = at
	return own, err
}

func parseLog(out string) (own commits) {
	for _, field := range splitZ(out) {
		commit, isCommit := strings.CutPrefix(field, "/")
		if !isCommit {
			if path := strings.TrimPrefix(field, "\n"); path != "" {
				own.paths = append(own.paths, path)
			}
			continue
		}
		ids, message, _ := strings.Cut(commit, "\n")
		author, message, _ := strings.Cut(message, "\n")
		own.authors = append(own.authors, author)
		tree, parents, _ := strings.Cut(ids, " ")
		own.tree = tree
		own.parents = append(own.parents, strings.Fields(parents)...)
		own.messages = append(own.messages, strings.TrimSpace(message))
	}
	return own
}

// mergeIntoFiles merges other into the files on disk, which began from at.
func (w *Worktree) mergeIntoFiles(ctx context.Context, s *state, at, other string) error {
	edits, err := w.edits(ctx, s)
	if err != nil {
		return err
	}
	if err := w.markUncommittable(ctx, s, edits, nil); err != nil {
		return err
	}
	edits, _ = partitionEdits(edits, nil)
	draft, tree, err := w.folder(".").snapshot(ctx, edits)
	if err != nil {
		return err
	}
	left, err := w.clone.command().line(ctx, "commit-tree", tree, "-p", at, "-m", "What the agent left")
	if err != nil {
		return err
	}
	m, err := w.clone.mergeTree(ctx, left, other)
	if err == nil && m.tree != tree {
		_, err = draft.git().run(ctx, "read-tree", "--reset", "-u", m.tree)
	}
	return err
}

// canPushAsIs reports whether the agent's commits may be pushed as they are. With LFS
// they never are, since their large files are not in the clone.
func (w *Worktree) canPushAsIs(ctx context.Context, s *state, own commits, changed []string) bool {
	c := w.clone
	if own.head == "" {
		return false
	}
	rules, err := c.CommitRules(ctx)
	needsRewording := func(message string) bool { return err != nil || c.conform(rules, message) != message }
	// A path that a commit touched and the result does not change must stay out of the
	// history: a copied or generated file, a sandbox's placeholder, or a mistake since undone.
	unwanted := func(path string) bool {
		_, saved := slices.BinarySearch(changed, path)
		return !saved
	}
	mustRewrite := c.opts.Checkout.Sign || c.usesLFS() || slices.ContainsFunc(own.authors, func(author string) bool { return author != c.author() })
	buildsOnTip := slices.Contains(own.parents, s.Tip) && slices.Contains(own.parents, cmp.Or(s.Merging, s.Tip))
	publishable := !slices.ContainsFunc(own.messages, needsRewording) && !slices.ContainsFunc(own.paths, unwanted)
	return !own.leftBranch && !mustRewrite && buildsOnTip && publishable && c.smallAndSecretFree(ctx, own.head, "^"+s.Tip, "^"+s.Tips.BaseTip)
}
