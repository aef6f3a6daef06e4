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
	head     string // "" if there are none
	tree     string // head's
	parents  []string
	messages []string // oldest first
	paths    []string // all that any of them touched
	strayed  bool     // the agent left the ticket's branch
}

// agentCommits takes in what the agent did with git. The files on disk decide
// what is saved, so it puts back what a change of branch or an aborted merge
// took from them.
func (w *Worktree) agentCommits(ctx context.Context, s *state) (commits, error) {
	head, at := cmp.Or(w.newHead(s, "refs/heads/"+s.Branch), s.Tip), w.lentRef("HEAD")
	if at == "" || at == s.Taken {
		at = head
	}
	own, err := w.readCommits(ctx, s, head, at)
	if _, broken := errors.AsType[*gitError](err); broken {
		return commits{}, nil // the agent damaged its repository, but the files are still there
	}
	if own.strayed = at != head; err == nil && own.strayed {
		err = w.mergeIntoFiles(ctx, s, at, head)
	}
	if err != nil || s.Merging == "" || w.lentRef("MERGE_HEAD") != "" || w.lentRef("HEAD") == "" {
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
	out, err := w.clone.git(ctx, slices.Concat([]string{"log", "-z", "--format=/%T %P%n%B", "--topo-order", "--reverse",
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
	if err := w.vet(ctx, s, edits, nil); err != nil {
		return err
	}
	edits, _ = sift(edits, nil)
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

// fit reports whether the agent's commits may be pushed as they are. With LFS
// they never are, since their large files are not in the clone.
func (w *Worktree) fit(ctx context.Context, s *state, own commits, changed []string) bool {
	c := w.clone
	unclean := func(message string) bool { return strings.TrimSpace(clean(message)) != message }
	// A path that the result leaves alone was a copied file, a dropping, a
	// placeholder or a slip that the agent undid.
	unwanted := func(path string) bool {
		_, saved := slices.BinarySearch(changed, path)
		return !saved
	}
	return own.head != "" && !own.strayed && !c.opts.Checkout.Sign && !c.usesLFS() &&
		slices.Contains(own.parents, s.Tip) && slices.Contains(own.parents, cmp.Or(s.Merging, s.Tip)) &&
		!slices.ContainsFunc(own.messages, unclean) && !slices.ContainsFunc(own.paths, unwanted) &&
		c.harmless(ctx, own.head, "^"+s.Tip, "^"+s.Tips.BaseTip)
}
