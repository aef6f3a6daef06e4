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

	"bureau/pkg/fault"

	"golang.org/x/sys/unix"
)

// This file frees disk space.

// Remove deletes the worktree and its cache, unless it is in use (fault.Waiting). One
// that holds work which is not on the remote (fault.WorktreeDirty) loses only its dependencies.
func (w *Worktree) Remove(ctx context.Context) error {
	if w.lock.Locked() {
		return w.busyError()
	}
	defer func() { _ = w.lock.Unlock() }()
	s, err := w.lockState()
	if err == nil {
		err = w.DropCache() // first, since the steps below may need disk space
	}
	if err != nil {
		return err
	}
	if err := w.discardState(ctx, w.clone.ref(tipRef(s.Branch))); err != nil {
		// Until it is saved, an ignored file may be one that the agent committed on purpose.
		if w.newHead(&s, "refs/heads/"+s.Branch) == "" {
			return errors.Join(err, w.dropIgnored(ctx, s.Spec))
		}
		return err
	}
	if err := RemoveAll(w.Dir); err != nil {
		return err
	}
	return os.RemoveAll(w.statePath("."))
}

// DropDependencies deletes the cache and what setup installed, and leaves the
// source files. It does nothing to a worktree that is in use or may hold work.
func (w *Worktree) DropDependencies(ctx context.Context) error {
	if w.lock.Locked() || !exists(w.Dir) {
		return nil
	}
	defer func() { _ = w.lock.Unlock() }()
	s, err := w.lockState()
	if fault.Is(err, fault.Waiting) || s.Branch != "" {
		return nil
	}
	if err != nil {
		return err
	}
	if err := os.RemoveAll(string(w.keptFile())); err != nil {
		return err
	}
	return errors.Join(w.DropCache(), w.dropIgnored(ctx, s.Spec))
}

// DropCache deletes all that earlier runs kept in the worktree's cache.
func (w *Worktree) DropCache() error {
	return errors.Join(os.RemoveAll(w.statePath(seedFile)), RemoveAll(w.Cache()))
}

// dropIgnored deletes the directories that git ignores, such as node_modules, but none with a private spec in it.
func (w *Worktree) dropIgnored(ctx context.Context, spec Spec) error {
	out, err := w.folder(".").git().run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for _, name := range splitZ(out) {
		dir, isDir := strings.CutSuffix(name, "/")
		holdsSpec := spec.covers(dir) || strings.HasPrefix(spec.Dir, name)
		if isDir && !holdsSpec && lstat(w.Dir, dir) != nil {
			err = errors.Join(err, RemoveAll(filepath.Join(w.Dir, dir)))
		}
	}
	return err
}

// largeFile is the size below which a file on a full disk is taken for source code.
const largeFile = 64 << 10

// DropBulk is for a ticket that has filled the disk. It deletes the cache, and
// then the files written since a time, largest first, until they take no more
// than the allowed bytes. It names what it deleted.
func (w *Worktree) DropBulk(ctx context.Context, since time.Time, allowed uint64) (deleted []string, err error) {
	if err := w.DropCache(); err != nil {
		return nil, err
	}
	top := w.folder(".")
	out, err := top.git().run(ctx, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return nil, err
	}
	groups, total := w.fileGroups(since, splitZ(out))
	negligible, gone := max(largeFile, total/100), map[string]bool{}
	for _, h := range groups {
		if total <= allowed || h.size < negligible {
			break
		}
		total, deleted = total-h.size, append(deleted, h.name)
		for _, file := range h.files {
			gone[file] = true
			err = errors.Join(err, os.Remove(filepath.Join(w.Dir, file)))
		}
	}

	// A tracked file goes back to what it was, or it would count as deleted.
	tracked, listErr := top.git().run(ctx, "ls-files", "-z", "--deleted")
	var restore []edit
	for _, name := range splitZ(tracked) {
		if gone[name] {
			restore = append(restore, edit{path: name})
		}
	}
	return deleted, errors.Join(err, listErr, top.revert(ctx, restore))
}

// A fileGroup is deleted as a whole: a large file, or the small new files of one directory.
type fileGroup struct {
	name  string
	files []string
	size  uint64
}

// fileGroups groups the files written since a time, largest first. untracked is git's
// list of new files and whole new directories.
func (w *Worktree) fileGroups(since time.Time, untracked []string) (groups []*fileGroup, total uint64) {
	isNew, byName := map[string]bool{}, map[string]*fileGroup{}
	for _, name := range untracked {
		isNew[name] = true
	}
	groupOf := func(file string, size uint64) string {
		if size >= largeFile {
			return file
		}
		if isNew[file] {
			return "the new files in " + filepath.Dir(file)
		}
		for dir := filepath.Dir(file); dir != "."; dir = filepath.Dir(dir) {
			if isNew[dir+"/"] {
				return dir + "/"
			}
		}
		return "" // a small edit, or a part of .git
	}
	total = sizeChangedSince(w.Dir, since, func(path string, size uint64) {
		file := strings.TrimPrefix(path, w.Dir+"/")
		if name := groupOf(file, size); name != "" {
			h := cmp.Or(byName[name], &fileGroup{name: name})
			h.files = append(h.files, file)
			h.size += size
			byName[name] = h
		}
	})
	return slices.SortedFunc(maps.Values(byName), func(a, b *fileGroup) int { return cmp.Compare(b.size, a.size) }), total
}

// WrittenSince is the size of the files in the worktree and its cache that changed after then.
func (w *Worktree) WrittenSince(then time.Time) uint64 {
	return sizeChangedSince(w.Dir, then, nil) + sizeChangedSince(w.Cache(), then, nil)
}

// sizeChangedSince adds up the disk blocks of the files below dir that changed since then, and calls each for every one.
func sizeChangedSince(dir string, since time.Time, each func(path string, size uint64)) (total uint64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, changed := changedSince(path, since); changed && info.Mode&unix.S_IFMT == unix.S_IFREG {
			size := uint64(info.Blocks) * 512
			total += size
			if each != nil {
				each(path, size)
			}
		}
		return nil
	})
	return total
}

// changedSince goes by the change time, which no program can set back.
func changedSince(path string, since time.Time) (info unix.Stat_t, changed bool) {
	err := unix.Lstat(path, &info)
	return info, err != nil || time.Unix(info.Ctim.Unix()).After(since)
}

// RemoveAll also removes read-only directories, such as Go's module cache.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	restorePermissions(dir)
	return os.RemoveAll(dir)
}

// restorePermissions gives the owner back the right to read all under dir, and to change its directories.
func restorePermissions(dir string) {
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
