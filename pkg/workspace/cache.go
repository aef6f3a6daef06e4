package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"
	copytree "github.com/otiai10/copy"

	"bureau/pkg/home"
)

// SharedCache is the directory of the downloads and build products that the
// base branch's code has made. No sandbox shows it: each worktree gets a copy,
// so that no ticket can plant code for another.
type SharedCache string

// SharedCacheIn gives the shared cache of the repository whose worktrees are in workDir.
func SharedCacheIn(workDir string) SharedCache { return SharedCache(filepath.Join(workDir, "shared")) }

// Edition describes what a shared cache holds. It is zero if that is empty.
type Edition struct {
	ID      string    `json:"id"`
	Inputs  string    `json:"inputs"`  // a digest of what decided its contents
	Commit  string    `json:"commit"`  // the last that was found to have these inputs
	Places  []string  `json:"places"`  // where its files were made, newest first
	Started time.Time `json:"started"` // when it was last filled from nothing
}

// seedFile names the edition that a worktree's cache was copied from.
const seedFile = "seed"

func (s SharedCache) files() string { return filepath.Join(string(s), "files") }

func (s SharedCache) edition() home.File[Edition] {
	return home.File[Edition](filepath.Join(string(s), "edition.json"))
}

// Edition reads what the cache holds. A record that cannot be read counts as empty.
func (s SharedCache) Edition() Edition {
	e, err := s.edition().Read()
	if err != nil || !exists(s.files()) {
		return Edition{}
	}
	return e
}

// Confirm notes that the cache's inputs are also those of commit.
func (s SharedCache) Confirm(inputs, commit string) error {
	return s.edition().Update(func(e *Edition) error {
		if e.Inputs == inputs {
			e.Commit = commit
		}
		return nil
	})
}

// locked keeps the files from being replaced while another process copies them.
func (s SharedCache) locked(ctx context.Context, writing bool, act func() error) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return diskError(err)
	}
	lock := flock.New(filepath.Join(string(s), "files.lock"))
	defer func() { _ = lock.Close() }()
	take := lock.TryRLockContext
	if writing {
		take = lock.TryLockContext
	}
	if _, err := take(ctx, 20*time.Millisecond); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return diskError(act())
}

// Publish moves the cache of a worktree, in which only the base's code has run, into place.
func (s SharedCache) Publish(ctx context.Context, from *Worktree, e Edition) error {
	e.ID = nonce()
	return s.locked(ctx, true, func() error {
		const maxPlaces = 8
		earlier := slices.DeleteFunc(s.Edition().Places, func(place string) bool { return place == from.Cache() })
		e.Places = append([]string{from.Cache()}, earlier[:min(len(earlier), maxPlaces)]...)
		if err := errors.Join(s.empty(), os.MkdirAll(from.Cache(), 0o700)); err != nil {
			return err
		}
		if err := os.Rename(from.Cache(), s.files()); err != nil {
			return err
		}
		return s.edition().Update(func(stored *Edition) error { *stored = e; return nil })
	})
}

// Drop empties the cache.
func (s SharedCache) Drop(ctx context.Context) error {
	if !exists(s.files()) {
		return nil
	}
	return s.locked(ctx, true, s.empty)
}

// empty forgets the edition first, so that a kill leaves no half of one.
func (s SharedCache) empty() error {
	if err := os.RemoveAll(string(s.edition())); err != nil {
		return err
	}
	return RemoveAll(s.files())
}

// restore replaces the directory at to with a copy of the cache's directory of this name, if there is one.
func (s SharedCache) restore(ctx context.Context, name, to string) error {
	return s.locked(ctx, false, func() error {
		from := filepath.Join(s.files(), name)
		if err := RemoveAll(to); err != nil || !exists(from) {
			return err
		}
		return copyTree(ctx, from, to)
	})
}

// CopyTo makes another shared cache that starts as this one.
func (s SharedCache) CopyTo(ctx context.Context, other SharedCache) error {
	return s.locked(ctx, false, func() error { return copyTree(ctx, string(s), string(other)) })
}

// Seed makes the worktree's cache a copy of the shared one, unless it began as this edition.
func (w *Worktree) Seed(ctx context.Context, from SharedCache) error {
	return from.locked(ctx, false, func() error {
		edition := from.Edition()
		seed, _ := os.ReadFile(w.statePath(seedFile))
		upToDate := string(seed) == edition.ID && exists(w.Cache())
		if edition.ID == "" || upToDate {
			return nil
		}
		if err := w.DropCache(); err != nil {
			return err
		}
		if err := copyTree(ctx, from.files(), w.Cache()); err != nil {
			return errors.Join(err, w.DropCache())
		}
		return writeFile(w.statePath(seedFile), edition.ID)
	})
}

// copyTree keeps the times, which build tools compare. On btrfs and XFS the copy shares its blocks.
func copyTree(ctx context.Context, from, to string) error {
	return copytree.Copy(from, to, copytree.Options{
		PreserveTimes: true, PermissionControl: copytree.AddPermission(0o600), NumOfWorkers: int64(2 * runtime.NumCPU()),
		OnSymlink: func(string) copytree.SymlinkAction { return copytree.Shallow },
		Skip: func(info fs.FileInfo, _, _ string) (bool, error) {
			return info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0, context.Cause(ctx)
		},
	})
}
