package workspace

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// This file keeps out of commits what must not be pushed, or never could be.
// Once in the history, such a file would fail every later push of the branch.

const (
	maxBlob = 100 << 20 // GitHub's limit
	nested  = "is a changed submodule or nested repository"
)

// markUncommittable sets the reason on each edit that keep accepts and no commit may hold.
func (w *Worktree) markUncommittable(ctx context.Context, s *state, edits []edit, keep func(string) bool) error {
	for _, name := range s.Copied { // the process that copied them may have died
		data, _ := os.ReadFile(filepath.Join(s.Source, name))
		learnSecrets(data)
	}
	for i, e := range edits {
		wanted := keep == nil || keep(e.path)
		if e.uncommittable != "" || !wanted {
			continue
		}
		reason, err := w.whyUncommittable(ctx, s, e.path)
		if err != nil {
			return err
		}
		edits[i].uncommittable, edits[i].rescuePath = reason, e.path
	}
	return nil
}

// whyUncommittable says why no commit may hold the file, or gives "".
func (w *Worktree) whyUncommittable(ctx context.Context, s *state, path string) (string, error) {
	switch info := lstat(w.Dir, path); {
	case info == nil, info.IsDir(), info.Mode().Type() == fs.ModeSymlink:
		return "", nil
	case !info.Mode().IsRegular():
		return "is a pipe or a socket", nil
	case info.Size() > maxBlob:
		if filter, err := w.folder(".").git().line(ctx, "check-attr", "filter", "--", path); strings.HasSuffix(filter, ": lfs") {
			return "", err
		}
		return "is larger than 100 MB", nil
	}
	data, err := os.ReadFile(filepath.Join(w.Dir, path))
	if err != nil {
		return "", err
	}
	for _, key := range keysIn(data) {
		// A secret that the repository holds already is an example, or has leaked before.
		if old, err := yesOrNo(w.clone.command().reading(key).run(ctx, "grep", "--quiet", "--fixed-strings", "-f", "-", s.Tree, s.Tips.BaseTip)); !old {
			return "holds a secret", err
		}
	}
	return "", nil
}

// smallAndSecretFree reports whether these commits are small and hold no secret, not even
// one that a later commit takes out again.
func (c *Clone) smallAndSecretFree(ctx context.Context, revisions ...string) bool {
	patches, git := &firstBytes{limit: 4 << 20}, c.command()
	git.stdout = patches
	_, err := git.run(ctx, slices.Concat([]string{"log", "--format=", "--patch", "-c", "--text", "--no-color", "--no-textconv"}, revisions, []string{"--"})...)
	return err == nil && patches.cut == 0 && len(keysIn(patches.kept)) == 0
}

func keysIn(data []byte) []string {
	return slices.DeleteFunc(text.Keys(), func(key string) bool { return !bytes.Contains(data, []byte(key)) })
}

// learnSecrets finds the keys in a copied file. A large file is data, not settings.
func learnSecrets(data []byte) {
	if len(data) <= 64<<10 {
		text.LearnKeys(string(data))
	}
}

// rescue moves the edits that no commit may hold to where the next reset cannot delete them.
func (w *Worktree) rescue(ctx context.Context, edits []edit) error {
	uncommittable := map[string]edit{}
	for _, e := range edits {
		if e.uncommittable != "" {
			uncommittable[e.rescuePath] = e
		}
	}
	if len(uncommittable) == 0 {
		return nil
	}
	rescueDir := w.workPath("rescued", w.Name+"-"+nonce()[:8])
	var reasons []string
	var tracked []edit
	for _, name := range slices.Sorted(maps.Keys(uncommittable)) {
		from, to, e := filepath.Join(w.Dir, name), filepath.Join(rescueDir, name), uncommittable[name]
		if !exists(from) {
			continue // it moved with its parent
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(from, to)); err != nil {
			return err
		}
		reasons = append(reasons, name+" "+e.uncommittable)
		if e.uncommittable == nested {
			_ = os.Mkdir(from, 0o700) // or the submodule would seem deleted
		} else if e.tracked {
			tracked = append(tracked, e)
		}
	}
	if err := w.folder(".").revert(ctx, tracked); err != nil {
		return err
	}
	return fault.WorktreeDirty.Errorf("commit %w: %s; those files are kept in %s, so make that change by hand or tell the agent to do without it",
		fault.ErrRefused, text.Line(strings.Join(reasons, ", "), 300), rescueDir)
}
