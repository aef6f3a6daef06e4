package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// This file gives disk space back.

// Remove deletes the worktree and its cache, unless it is in use (exit 21). One
// that holds work which is not on the remote (exit 11) loses only its dependencies.
func (w *Worktree) Remove(ctx context.Context) error {
	if w.lock.Locked() {
		return w.busy()
	}
	defer func() { _ = w.lock.Unlock() }()
	s, err := w.hold()
	if err == nil {
		err = w.DropCache() // first, since the rest may have to write
	}
	if err != nil {
		return err
	}
	if err := w.vacate(ctx, w.clone.ref(tipRef(s.Branch))); err != nil {
		// Until it is saved, an ignored file may be one that the agent committed on purpose.
		if w.newHead(&s, "refs/heads/"+s.Branch) == "" {
			return errors.Join(err, w.dropIgnored(ctx))
		}
		return err
	}
	if err := RemoveAll(w.Dir); err != nil {
		return err
	}
	return os.RemoveAll(w.own("."))
}

// DropCache deletes all that earlier runs kept in the worktree's cache.
func (w *Worktree) DropCache() error {
	return errors.Join(os.RemoveAll(w.own(seedFile)), RemoveAll(w.Cache()))
}

// dropIgnored deletes the directories that git ignores, such as node_modules.
func (w *Worktree) dropIgnored(ctx context.Context) error {
	out, err := w.folder(".").git().run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for _, name := range splitZ(out) {
		if dir, isDir := strings.CutSuffix(name, "/"); isDir && lstat(w.Dir, dir) != nil {
			err = errors.Join(err, RemoveAll(filepath.Join(w.Dir, dir)))
		}
	}
	return err
}

// bulky is the size from which a new file on a full disk is not taken for source code.
const bulky = 1 << 20

// DropBulk is for a ticket that has filled the disk. It deletes the cache, the
// ignored directories and then, until there is room, the largest new files, which it names.
func (w *Worktree) DropBulk(ctx context.Context, hasRoom func() bool) (deleted []string, err error) {
	if err := errors.Join(w.DropCache(), w.dropIgnored(ctx)); err != nil || hasRoom() {
		return nil, err
	}
	out, err := w.folder(".").git().run(ctx, "ls-files", "-z", "--others")
	sizes := map[string]int64{}
	for _, name := range splitZ(out) {
		if info := lstat(w.Dir, name); info != nil && info.Size() >= bulky {
			sizes[name] = info.Size()
		}
	}
	largestFirst := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
	for _, name := range largestFirst {
		if !hasRoom() {
			deleted, err = append(deleted, name), errors.Join(err, os.Remove(filepath.Join(w.Dir, name)))
		}
	}
	return deleted, err
}

// WrittenSince is the size of the files in the worktree and its cache that changed after then.
func (w *Worktree) WrittenSince(then time.Time) (bytes uint64) {
	for _, dir := range []string{w.Dir, w.Cache()} {
		_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && info.ModTime().After(then) {
				bytes += uint64(info.Size())
			}
			return nil
		})
	}
	return bytes
}

// RemoveAll also removes read-only directories, such as Go's module cache.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	openUp(dir)
	return os.RemoveAll(dir)
}

// openUp gives the owner back the right to read all under dir, and to change its directories.
func openUp(dir string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		switch info, err := os.Lstat(path); {
		case err != nil:
		case info.IsDir():
			_ = os.Chmod(path, info.Mode()|0o700)
		case info.Mode().IsRegular() && info.Mode()&0o400 == 0:
			_ = os.Chmod(path, info.Mode()|0o400)
		}
		return nil
	})
}
