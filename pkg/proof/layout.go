package proof

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"bureau/pkg/detect"
)

// Layout names the files that are not as the change has them.
type Layout map[string]Version

// Version is what stands at a path: the base's file, nothing, or Text.
type Version struct {
	FromBase, Absent bool
	Text             string
}

// Dir is a Lab in a directory that holds the change, and that nobody needs afterwards.
// It is not for concurrent use.
type Dir struct {
	Path  string
	Base  fs.FS // has at least the base's versions of the changed files
	Setup func(ctx context.Context) (Outcome, error)
	Shell func(ctx context.Context, command string, limit time.Duration) (Outcome, error)

	originals map[string]entry     // the change's own version of each path that a layout has named
	written   map[string]time.Time // the time that each was last given
	isSetUp   bool
	forBase   bool // setup last ran with the base's dependency files
}

// entry is a file, a symbolic link with its target as data, or nothing.
type entry struct {
	exists bool
	mode   fs.FileMode
	data   []byte
}

// Run implements Lab. It runs Setup first, and again whenever the dependency files change sides.
func (d *Dir) Run(ctx context.Context, trial Trial) (Outcome, error) {
	forBase := slices.ContainsFunc(slices.Collect(maps.Keys(trial.Layout)), detect.IsDependencyFile)
	if err := d.layOut(trial.Layout); err != nil {
		return Outcome{}, fmt.Errorf("lay out the files for the proof: %w", err)
	}
	if needsSetup := !d.isSetUp || forBase != d.forBase; needsSetup && d.Setup != nil {
		if outcome, err := d.Setup(ctx); !outcome.Passed {
			return Outcome{}, cmp.Or(err, ErrSetup)
		}
		d.isSetUp, d.forBase = true, forBase
	}
	return d.Shell(ctx, trial.Command, trial.Limit)
}

// layOut goes through an os.Root, since the tests may have left links that lead anywhere.
func (d *Dir) layOut(layout Layout) error {
	root, err := os.OpenRoot(d.Path)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if d.originals == nil {
		d.originals, d.written = map[string]entry{}, map[string]time.Time{}
	}
	for name := range layout {
		if _, known := d.originals[name]; !known {
			d.originals[name], _ = readEntry(root.FS(), name) // one behind a link is not the change's
		}
	}
	wanted := maps.Clone(d.originals)
	for name, version := range layout {
		switch {
		case version.FromBase:
			if wanted[name], err = readEntry(d.Base, name); err != nil {
				return err
			}
		case version.Absent:
			wanted[name] = entry{}
		default:
			wanted[name] = entry{true, cmp.Or(d.originals[name].mode.Perm(), 0o644), []byte(version.Text)}
		}
	}
	// All removals come first, since a file may take the place of a directory.
	for name, want := range wanted {
		if has, _ := readEntry(root.FS(), name); has.exists == want.exists && has.mode == want.mode && bytes.Equal(has.data, want.data) {
			delete(wanted, name)
			continue
		}
		_ = root.RemoveAll(name) // if it stays in the way, the write says so
		for dir := path.Dir(name); isEmptyDir(root, dir); dir = path.Dir(dir) {
			_ = root.Remove(dir)
		}
	}
	for name, want := range wanted {
		if want.exists {
			err = errors.Join(err, d.write(root, name, want))
		}
	}
	return err
}

func isEmptyDir(root *os.Root, dir string) bool {
	entries, err := fs.ReadDir(root.FS(), dir)
	return dir != "." && err == nil && len(entries) == 0
}

func (d *Dir) write(root *os.Root, name string, e entry) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if e.mode&fs.ModeSymlink != 0 {
		return root.Symlink(string(e.data), name)
	}
	// Python's cache tells two versions of one size apart only by the second in which they were written.
	at := time.Now().Add(time.Second)
	if next := d.written[name].Add(time.Second); next.After(at) {
		at = next
	}
	d.written[name] = at
	return errors.Join(root.WriteFile(name, e.data, e.mode), root.Chtimes(name, at, at))
}

func readEntry(from fs.FS, name string) (entry, error) {
	info, err := fs.Lstat(from, name)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return entry{}, nil
	case err != nil:
		return entry{}, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := fs.ReadLink(from, name)
		return entry{true, fs.ModeSymlink, []byte(target)}, err
	case !info.Mode().IsRegular():
		return entry{}, nil
	}
	data, err := fs.ReadFile(from, name)
	return entry{true, info.Mode().Perm(), data}, err
}
