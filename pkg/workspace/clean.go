package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bureau/pkg/home"
)

// installDirs are kept by a package manager, which sees for itself what they lack.
var installDirs = []string{"node_modules", ".venv"}

// Clean makes the worktree hold its saved commit and nothing that an agent
// left beside it or in its home directory. Call it after Save. With
// sameDependencies, what setup installed stays if nothing has touched it since.
func (w *Worktree) Clean(ctx context.Context, shared SharedCache, sameDependencies bool) error {
	s, err := w.preparedState()
	if err != nil {
		return err
	}
	if homeDir := filepath.Join(w.Cache(), "home"); anyChanged(homeDir, s.Settled, func(string) bool { return true }) {
		if err := shared.restore(ctx, "home", homeDir); err != nil {
			return err
		}
	}
	var spare []string
	if sameDependencies && hasUntouchedInstall(w.Dir, s.Settled) {
		spare = installDirs
	}
	// If this is killed halfway, the missing files are nobody's edits.
	s.Aside, s.Pending = true, nil
	if err := w.writeState(s); err != nil {
		return err
	}
	unchanged, err := w.populate(ctx, &s, s.Copied, spare...)
	if err != nil {
		return err
	}
	return w.recordBaseline(ctx, &s, unchanged)
}

// hasUntouchedInstall reports whether dir holds installed packages, none of which has changed since then.
func hasUntouchedInstall(dir string, since time.Time) bool {
	found := false
	changed := anyChanged(dir, since, func(path string) bool {
		installed := isInstalled(path)
		found = found || installed
		return installed
	})
	return found && !changed
}

// anyChanged reports whether a file below dir, among those that count, has changed since then.
func anyChanged(dir string, since time.Time, counts func(path string) bool) (changed bool) {
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !counts(strings.TrimPrefix(path, dir)) {
			return err
		}
		if _, changed = changedSince(path, since); changed {
			return fs.SkipAll
		}
		return nil
	})
	return changed || err != nil
}

func isInstalled(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return slices.Contains(installDirs, part) })
}

// keptState describes a worktree that no agent has touched since it was cleaned and set up.
type keptState struct {
	State state  `json:"state"`
	Setup string `json:"setup"` // the caller's name for how it was set up
}

func (w *Worktree) keptFile() home.File[keptState] {
	return home.File[keptState](w.statePath("kept.json"))
}

// Keep lets the next stage Resume the worktree. Any Save or Prepare ends that.
func (w *Worktree) Keep(setup string) error {
	s, err := w.preparedState()
	if err != nil {
		return err
	}
	return diskError(w.keptFile().Update(func(k *keptState) error { *k = keptState{s, setup}; return nil }))
}

// Resume is Prepare for a worktree that was kept at start's commit, with this
// setup. It leaves the files as they are, and reports false for any other.
func (w *Worktree) Resume(ctx context.Context, start Start, setup string) (bool, error) {
	current, err := w.lockState()
	k, _ := w.keptFile().Read()
	s := k.State
	usable := current.Branch == "" && k.Setup == setup && s.Tip == start.Commit && s.Branch == start.Branch && s.Spec.Dir == start.Spec.Dir
	if err != nil || !usable || !exists(w.Dir) {
		return false, err
	}
	if err := os.Remove(string(w.keptFile())); err != nil {
		return false, err
	}
	s.Prepared, s.Tips = s.Tip, start.Tips
	s.Spec, s.SpecFrom = start.Spec, start.Spec.Commit
	if err := w.writeSpec(ctx, s.Spec); err != nil {
		return false, err
	}
	if err := w.folder(".").writeDotGit(s); err != nil {
		return false, err
	}
	return true, w.writeState(s)
}
