package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bureau/pkg/text"
)

// A private spec is one that no commit of the branch may hold. It has commits
// of its own, and its files lie in the worktree only for the agent. This file
// has the worktree's part, and spec_ref.go the remote's.

// Spec is a private spec. The zero Spec means that the branch holds its own.
type Spec struct {
	Dir    string `json:"dir"`
	Commit string `json:"commit"` // has the files under Dir; "" until there are any
}

// covers reports whether the path is the spec's, and so never the branch's.
func (s Spec) covers(file string) bool {
	return s.Dir != "" && (file == s.Dir || strings.HasPrefix(file, s.Dir+"/"))
}

// stores reports whether the spec's commits take this path. They leave out what tools make.
func (s Spec) stores(file string) bool {
	name, inside := strings.CutPrefix(file, s.Dir+"/")
	isHidden := strings.Contains("/"+name, "/.")
	return inside && !isHidden && !isInstalled(name) && !strings.Contains(name, "\n")
}

// SpecFiles gives the contents of the files in a spec's directory, by their paths.
func (c *Clone) SpecFiles(ctx context.Context, spec Spec) (map[string][]byte, error) {
	files := map[string][]byte{}
	if spec.Commit == "" {
		return files, nil
	}
	out, err := c.listTree(ctx, spec.Commit)
	if err != nil {
		return nil, err
	}
	for _, line := range splitZ(out) {
		header, file, _ := strings.Cut(line, "\t")
		if _, id, isFile := strings.Cut(header, " blob "); isFile && spec.stores(file) {
			if files[file], err = c.firstBytesOf(ctx, id, maxOpened); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// hiddenSpec is where the spec's directory is while the repository's own commands run.
func (w *Worktree) hiddenSpec() string { return w.workPath("hidden", w.Name) }

// specOnDisk is the spec's directory, or "" if the worktree has none.
func (w *Worktree) specOnDisk(spec Spec) string {
	if info := lstat(w.Dir, spec.Dir); info != nil && info.IsDir() {
		return filepath.Join(w.Dir, spec.Dir)
	}
	return ""
}

// writeSpec makes the spec's directory hold exactly its commit's files.
func (w *Worktree) writeSpec(ctx context.Context, spec Spec) error {
	if spec.Dir == "" {
		return nil
	}
	files, err := w.clone.SpecFiles(ctx, spec)
	if err != nil {
		return err
	}
	// They are written elsewhere first, or after a kill half a file would pass for an edit.
	draft := w.hiddenSpec() + ".draft"
	defer func() { _ = RemoveAll(draft) }()
	err = errors.Join(RemoveAll(w.hiddenSpec()), RemoveAll(w.specOnDisk(spec)), RemoveAll(draft), os.MkdirAll(draft, 0o700))
	if err != nil || len(files) == 0 {
		return diskError(err)
	}
	for name, data := range files {
		if err := writeInside(draft, name, data); err != nil {
			return err
		}
	}
	return w.moveIn(filepath.Join(draft, spec.Dir), spec.Dir)
}

// moveIn makes a directory the worktree's dir, in place of whatever is there or in the way.
func (w *Worktree) moveIn(from, dir string) error {
	if err := writeInside(w.Dir, dir, nil); err != nil { // clears the way of any link
		return err
	}
	to := filepath.Join(w.Dir, dir)
	return errors.Join(os.Remove(to), os.Rename(from, to))
}

// withoutSpec calls run while the spec is out of the worktree. It is moved whole, so a kill loses no edit.
func (w *Worktree) withoutSpec(spec Spec, run func() error) error {
	if spec.Dir == "" || w.specOnDisk(spec) == "" {
		return run()
	}
	dir, hidden := w.specOnDisk(spec), w.hiddenSpec()
	if err := errors.Join(os.MkdirAll(filepath.Dir(hidden), 0o700), RemoveAll(hidden), os.Rename(dir, hidden)); err != nil {
		return err
	}
	for parent := path.Dir(spec.Dir); parent != "."; parent = path.Dir(parent) {
		_ = os.Remove(filepath.Join(w.Dir, parent)) // only an empty one goes
	}
	result := run()
	if err := w.moveIn(hidden, spec.Dir); err != nil {
		return err
	}
	return result
}

// specEdits gives the spec's files that are new or changed on disk. A deleted file is no
// edit: git ignores the directory, so a `git clean` takes it, and the agent could not restore it.
func (w *Worktree) specEdits(ctx context.Context, spec Spec) (map[string][]byte, error) {
	if spec.Dir == "" {
		return nil, nil
	}
	dir := w.specOnDisk(spec)
	if exists(w.hiddenSpec()) {
		dir = w.hiddenSpec()
	}
	saved, err := w.clone.SpecFiles(ctx, spec)
	if err != nil || dir == "" {
		return nil, err
	}
	edits := map[string][]byte{}
	restorePermissions(dir)
	err = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		name := spec.Dir + strings.TrimPrefix(file, dir)
		if err != nil || !entry.Type().IsRegular() || !spec.stores(name) {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Size() > maxOpened {
			return err
		}
		data, err := os.ReadFile(file)
		if len(keysIn(data)) > 0 {
			data = []byte(text.Redact(string(data)))
		}
		if before, known := saved[name]; !known || !bytes.Equal(before, data) {
			edits[name] = data
		}
		return err
	})
	return edits, err
}

// saveSpec commits the edits to the spec that keep accepts, and reverts and names the others.
func (w *Worktree) saveSpec(ctx context.Context, s *state, keep func(path string) bool) (dropped []string, err error) {
	edits, err := w.specEdits(ctx, s.Spec)
	if err != nil {
		return nil, err
	}
	for name := range edits {
		if keep != nil && !keep(name) {
			dropped = append(dropped, name)
			delete(edits, name)
		}
	}
	if len(edits) > 0 {
		if s.Spec.Commit, err = w.clone.commitSpec(ctx, s.Spec.Commit, edits); err != nil {
			return nil, err
		}
		if err := w.writeState(*s); err != nil {
			return nil, err
		}
	}
	return dropped, w.writeSpec(ctx, s.Spec)
}

// commitSpec makes a commit that adds these files to its parent's, if it has one. No filter or attribute applies.
func (c *Clone) commitSpec(ctx context.Context, parent string, files map[string][]byte) (string, error) {
	const scratch, message = "refs/import", "Save the spec\n"
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter %s\ndata %d\n%s", scratch, c.identity(time.Now()), len(message), message)
	if parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", name, len(files[name]), files[name])
	}
	fmt.Fprintf(&script, "\nget-mark :1\nreset %s\n", scratch) // so git writes no ref, and takes no lock
	return c.command().reading(script.String()).line(ctx, "fast-import", "--quiet")
}
