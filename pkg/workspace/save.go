package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Saved is the result of a Save.
type Saved struct {
	Commit  string
	Changed []string // since Prepare, or the previous Save
	Dropped []string // paths that were reverted because keep rejected them
	Spec    string   // the commit of a private spec
	Amended string   // the new message of a commit that the agent reworded, which is not saved
}

// Work is saved work that the remote may lack.
type Work struct {
	Branch string
	From   string // the remote tip that it began from
	Commit string // "" if only a private spec has changed

	Spec     string // a private spec's commit, if that has changed
	SpecFrom string // the one that it began from

	Folded string // if Commit replaces commits that the remote has, the one below them
}

// Push is what puts the work on its branch.
func (w Work) Push() Push {
	return Push{Branch: w.Branch, Commit: w.Commit, Spec: w.Spec, From: w.From, Replaces: w.Folded != ""}
}

// Onto is the commit that the work lies on, or "" for a new branch. All above it is bureau's own.
func (w Work) Onto() string { return cmp.Or(w.Folded, w.From) }

// Exists is false if there is nothing to push.
func (w Work) Exists() bool { return w.Commit != "" || w.Spec != "" }

// Unsaved saves what a worktree that was never finished still holds.
func (w *Worktree) Unsaved(ctx context.Context, message string, keep func(path string) bool) (work Work, ok bool, err error) {
	s, err := w.lockState()
	if err != nil {
		return Work{}, false, err
	}
	if s.Branch == "" {
		return Work{}, false, w.lock.Unlock()
	}
	touched, err := w.hasUnsavedWork(ctx, &s)
	if touched {
		var saved Saved
		saved, err = w.Save(ctx, message, keep)
		s.Tip, s.Spec.Commit = saved.Commit, saved.Spec
	}
	work = Work{Branch: s.Branch, From: s.Tips.Head, Folded: s.Folded}
	if s.Tip != s.Prepared {
		work.Commit = s.Tip
	}
	if s.Spec.Commit != s.SpecFrom {
		work.Spec, work.SpecFrom = s.Spec.Commit, s.SpecFrom
	}
	if err != nil || !work.Exists() {
		return Work{}, false, err
	}
	return work, true, nil
}

// Save commits the agent's work to the clone. The files on disk decide what
// the result holds. The agent's own commits lead up to it if they are safe to
// push, and are otherwise squashed into one. A nil keep keeps every path.
//
// If no commit can hold some edits, the rest is saved and the error
// (fault.WorktreeDirty, ErrRefused) says where those are.
func (w *Worktree) Save(ctx context.Context, message string, keep func(path string) bool) (Saved, error) {
	saved, err := w.save(ctx, message, keep)
	if err != nil && mentions(err.Error(), "permission denied") {
		restorePermissions(w.Dir)
		return w.save(ctx, message, keep)
	}
	return saved, err
}

func (w *Worktree) save(ctx context.Context, message string, keep func(path string) bool) (Saved, error) {
	s, err := w.preparedState()
	if err != nil {
		return Saved{}, err
	}
	if err := os.RemoveAll(string(w.keptFile())); err != nil {
		return Saved{}, err
	}
	droppedSpec, err := w.saveSpec(ctx, &s, keep)
	if err != nil {
		return Saved{}, err
	}
	own, err := w.agentCommits(ctx, &s)
	if err != nil {
		return Saved{}, err
	}
	edits, err := w.edits(ctx, &s)
	if err != nil {
		return Saved{}, err
	}
	if nothingToSave := len(edits) == 0 && own.head == "" && s.Merging == ""; nothingToSave {
		return Saved{Commit: s.Tip, Dropped: droppedSpec, Spec: s.Spec.Commit}, nil
	}
	edits = w.withCommitted(&s, edits, own.paths)
	if err := w.markUncommittable(ctx, &s, edits, keep); err != nil {
		return Saved{}, err
	}
	kept, dropped := partitionEdits(edits, keep)
	top := w.folder(".")
	if err := top.revert(ctx, dropped); err != nil {
		return Saved{}, err
	}
	draft, tree, err := top.snapshot(ctx, kept)
	if err != nil {
		return Saved{}, err
	}
	changed, err := w.clone.git(ctx, "diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", s.Tree, tree)
	if err != nil {
		return Saved{}, err
	}
	saved := Saved{Commit: s.Tip, Changed: splitZ(changed), Dropped: append(paths(dropped), droppedSpec...), Spec: s.Spec.Commit}
	switch {
	case len(dropped) == 0 && w.canPushAsIs(ctx, &s, own, saved.Changed):
		saved.Commit = own.head
		if tree != own.tree {
			saved.Commit, err = w.clone.commit(ctx, tree, message, own.head)
		}
	case changed != "" || s.Merging != "":
		saved.Commit, err = w.squash(ctx, &s, own, tree, message, len(dropped) == 0)
	case len(own.messages) > 0 && len(dropped) == 0 && !slices.Contains(own.parents, s.Tip):
		saved.Amended = own.messages[len(own.messages)-1]
	}
	if err != nil {
		return Saved{}, err
	}
	s.Tip, s.Tree, s.Merging, s.Taken = saved.Commit, tree, "", cmp.Or(own.head, s.Taken)
	for _, e := range kept {
		delete(s.Ignored, quotePath(e.path))
	}
	// State before index: a kill between the two only makes the next Save look again.
	if err := w.writeState(s); err != nil {
		return Saved{}, err
	}
	if err := os.Rename(draft.index, top.index); err != nil {
		return Saved{}, err
	}
	return saved, errors.Join(w.rescue(ctx, edits), top.writeDotGit(s))
}

// withCommitted adds what shows only in the agent's commits: ignored files that
// it added on purpose, files that setup had made too, and submodules that it
// pointed elsewhere.
func (w *Worktree) withCommitted(s *state, edits []edit, committed []string) []edit {
	listed := map[string]bool{}
	for _, e := range edits {
		listed[e.path] = true
	}
	for _, path := range committed {
		_, isModule := s.Modules[path]
		generated := w.generated(s, path)
		switch info := lstat(w.Dir, path); {
		case listed[path], slices.Contains(s.Copied, path), s.Spec.covers(path):
		case generated && !isModule:
			edits = append(edits, edit{path: path, generated: true})
		case generated, info == nil:
		case isModule:
			edits = append(edits, edit{path: path, uncommittable: nested, rescuePath: path})
		case !info.IsDir():
			edits = append(edits, edit{path: path})
		}
	}
	return edits
}

// partitionEdits splits edits into those to commit and those to revert. One that cannot be
// committed is in neither list, and nor is a generated file that keep rejects.
func partitionEdits(edits []edit, keep func(string) bool) (kept, dropped []edit) {
	for _, e := range edits {
		switch {
		case e.uncommittable != "":
		case keep == nil || keep(e.path):
			kept = append(kept, e)
		case !e.generated:
			dropped = append(dropped, e)
		}
	}
	return kept, dropped
}

func paths(edits []edit) (list []string) {
	for _, e := range edits {
		list = append(list, e.path)
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// revert makes the edited paths match the index again.
func (f folder) revert(ctx context.Context, edits []edit) error {
	if len(edits) == 0 {
		return nil
	}
	out, err := f.git().run(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	indexed := splitZ(out)
	var restore []string
	for _, path := range paths(edits) {
		if _, tracked := slices.BinarySearch(indexed, path); tracked {
			restore = append(restore, path)
		} else if err := os.Remove(filepath.Join(f.dir, path)); err != nil {
			return err
		}
	}
	if len(restore) > 0 {
		_, err = f.git().reading(joinZ(restore)).run(ctx, "checkout-index", "--force", "-z", "--stdin")
	}
	return err
}

// snapshot gives the tree of the index plus edits, and a draft that holds it.
func (f folder) snapshot(ctx context.Context, edits []edit) (draft folder, tree string, err error) {
	if draft, err = f.withDraftIndex(); err != nil {
		return draft, "", err
	}
	// Paths below a directory that became a file or a link are left out: --replace removes their entries.
	list := slices.DeleteFunc(paths(edits), func(path string) bool { return behindSymlink(f.dir, path) })
	if len(list) > 0 {
		if _, err := draft.git().reading(joinZ(list)).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
			return draft, "", err
		}
	}
	tree, err = draft.git().line(ctx, "write-tree")
	return draft, tree, err
}

// squash makes one commit of tree, and keeps the agent's messages in its own.
func (w *Worktree) squash(ctx context.Context, s *state, own commits, tree, message string, noneDropped bool) (string, error) {
	parents := []string{s.Tip}
	if s.Merging != "" {
		parents = append(parents, s.Merging)
	} else if own.head != "" && noneDropped {
		// If the agent merged the base, a second parent keeps the base's changes out of
		// the pull request's diff. If paths were dropped, it would make them look reverted.
		base, err := w.clone.mergeBase(ctx, own.head, s.Tips.BaseTip)
		if err != nil {
			return "", err
		}
		had, err := w.clone.IsAncestor(ctx, cmp.Or(base, s.Tip), s.Tip)
		if err != nil {
			return "", err
		}
		if !had {
			parents = append(parents, base)
		}
	}
	return w.clone.commit(ctx, tree, strings.Join(append([]string{message}, own.messages...), "\n\n"), parents...)
}
