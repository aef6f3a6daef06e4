package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// edit is a path whose file differs from bureau's index.
type edit struct {
	path          string
	tracked       bool
	generated     bool   // it is as setup or tests left it, so there is nothing to revert
	uncommittable string // why no commit can hold it, if none can
	rescuePath    string // what must then be moved out: the path, or the repository that holds it
}

// quotePath keeps a path that is not UTF-8 whole in JSON.
func quotePath(path string) string { return strconv.Quote(path) }

// scan lists every difference on disk that .gitignore does not hide, and
// removes the placeholders that a killed sandbox leaves.
func (w *Worktree) scan(ctx context.Context, s *state) ([]edit, error) {
	var edits []edit
	for _, dir := range append(slices.Sorted(maps.Keys(s.Modules)), ".") {
		f := w.folder(dir)
		replacedByLink := dir != "." && behindSymlink(w.Dir, dir+"/.git")
		if replacedByLink || isEmpty(f.dir) {
			continue // rescued, or deleted by hand
		}
		out, err := f.git().run(ctx, "ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard")
		if err != nil {
			return nil, err
		}
		for _, entry := range splitZ(out) {
			e := edit{path: path.Join(dir, entry[2:]), tracked: entry[0] != '?'}
			info := lstat(w.Dir, e.path)
			_, isModule := s.Modules[e.path]
			isPlaceholder := !e.tracked && info != nil && info.Mode() == 0o444 && info.Size() == 0
			changedModule := isModule && info != nil && info.IsDir()
			switch {
			case s.Spec.covers(e.path):
				continue
			case isPlaceholder:
				_ = os.Remove(filepath.Join(w.Dir, e.path))
				continue
			case dir != ".":
				e.uncommittable, e.rescuePath = nested, dir
			case strings.HasSuffix(entry, "/"), changedModule:
				e.uncommittable, e.rescuePath = nested, e.path
			}
			edits = append(edits, e)
		}
	}
	return edits, nil
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return len(entries) == 0 && !os.IsPermission(err)
}

// edits lists the differences that are the agent's.
func (w *Worktree) edits(ctx context.Context, s *state) ([]edit, error) {
	all, err := w.scan(ctx, s)
	if err != nil {
		return nil, err
	}
	if s.Aside {
		if err := w.markGenerated(s, all); err != nil {
			return nil, err
		}
	}
	var own []edit
	for _, e := range all {
		e.generated = w.generated(s, e.path)
		// A generated file that was written again since is the agent's work: one that cannot commit has no other way to say so.
		regenerated := e.generated && w.writtenSinceSetup(s, e.path)
		byAgent := !e.generated || regenerated
		if byAgent && !slices.Contains(s.Copied, e.path) {
			own = append(own, e)
		}
	}
	return own, nil
}

// markGenerated ends a run of setup or tests. It records every difference as
// their product, but for the agent's edits that were pending when they began.
func (w *Worktree) markGenerated(s *state, differences []edit) error {
	s.Ignored = map[string]string{}
	for _, e := range differences {
		if !s.Pending[quotePath(e.path)] {
			s.Ignored[quotePath(e.path)] = w.fingerprint(e.path)
		}
	}
	s.Aside, s.Pending, s.Settled = false, nil, time.Now()
	return w.writeState(*s)
}

func (w *Worktree) writtenSinceSetup(s *state, path string) bool {
	info := lstat(w.Dir, path)
	return info != nil && !s.Settled.IsZero() && info.ModTime().After(s.Settled)
}

// generated reports whether the file is as setup or tests left it.
func (w *Worktree) generated(s *state, path string) bool {
	before, ignored := s.Ignored[quotePath(path)]
	return ignored && before == w.fingerprint(path)
}

func (w *Worktree) fingerprint(path string) string {
	info := lstat(w.Dir, path)
	if info == nil {
		return "gone"
	}
	path = filepath.Join(w.Dir, path)
	if !info.Mode().IsRegular() {
		target, _ := os.Readlink(path)
		return info.Mode().String() + quotePath(target)
	}
	if info.Size() > maxBlob {
		return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	sum := sha256.New()
	if file, err := os.Open(path); err == nil {
		_, _ = io.Copy(sum, file)
		_ = file.Close()
	}
	return fmt.Sprintf("%s%.12x", info.Mode(), sum.Sum(nil))
}

// Aside runs setup or tests. What they leave stays on disk, but is saved only
// if the agent commits it or changes it further, even if this process is killed meanwhile.
// A private spec is out of sight until then. The error is run's own, unless git failed.
func (w *Worktree) Aside(ctx context.Context, run func() error) error {
	s, err := w.preparedState()
	if err != nil {
		return err
	}
	pending, err := w.edits(ctx, &s)
	if err != nil {
		return err
	}
	s.Aside, s.Pending = true, map[string]bool{}
	for _, e := range pending {
		s.Pending[quotePath(e.path)] = true
	}
	if err := w.writeState(s); err != nil {
		return err
	}
	result := w.withoutSpec(s.Spec, run)
	if _, err := w.edits(context.WithoutCancel(ctx), &s); err != nil {
		return err
	}
	return result
}

func (w *Worktree) preparedState() (state, error) {
	s, err := w.lockState()
	if err == nil && s.Branch == "" {
		err = fmt.Errorf("%s is not prepared", w.Dir)
	}
	return s, err
}

// hasUnsavedWork reports whether the agent edited or committed since the last Save.
func (w *Worktree) hasUnsavedWork(ctx context.Context, s *state) (bool, error) {
	edits, err := w.edits(ctx, s)
	if err != nil {
		return false, err
	}
	specEdits, err := w.specEdits(ctx, s.Spec)
	return len(edits)+len(specEdits) > 0 || w.newHead(s, "refs/heads/"+s.Branch) != "", err
}

// newHead is the commit that a ref of the agent's repository names, or "" if it is already saved.
func (w *Worktree) newHead(s *state, ref string) string {
	if head := w.agentRef(ref); head != s.Tip && head != s.Taken {
		return head
	}
	return ""
}
