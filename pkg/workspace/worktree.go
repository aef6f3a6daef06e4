package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"bureau/pkg/exit"
	"bureau/pkg/home"
)

// Worktree is one ticket's files, kept between stages. From Prepare or Unsaved
// until Finish, it belongs to this process. It is not for concurrent use.
type Worktree struct {
	Name string
	Dir  string

	clone *Clone
	lock  *flock.Flock
}

// Start says what a worktree is to hold.
type Start struct {
	Branch    string
	Commit    string
	Tips      Tips
	Merge     string   // a commit to merge in, if any
	CopyFrom  string   // the operator's checkout
	CopyFiles []string // files to copy from there, which are never committed
}

// state is what the next process needs to save the work of one that was
// killed. Without a Branch, the worktree holds nothing of value.
type state struct {
	Branch   string            `json:"branch"`
	Tips     Tips              `json:"tips"`
	Prepared string            `json:"prepared"` // the commit that the agent started on
	Tip      string            `json:"tip"`      // the same, or the last one saved
	Tree     string            `json:"tree"`     // what the index holds: Tip's tree, but for a conflicted merge
	Merging  string            `json:"merging"`  // the other parent of that merge
	Taken    string            `json:"taken"`    // the agent's last commit that a Save took in
	Modules  map[string]string `json:"modules"`  // submodules: path to commit
	Copied   []string          `json:"copied"`
	Source   string            `json:"source"`  // where they were copied from
	Ignored  map[string]string `json:"ignored"` // left by setup or tests: quoted path to fingerprint
	Aside    bool              `json:"aside"`   // setup or tests are running
	Pending  map[string]bool   `json:"pending"` // the agent's unsaved edits when they began, quoted
}

// Worktree gives the worktree called name, which need not exist yet.
func (c *Clone) Worktree(name string) *Worktree {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.worktrees[name] == nil {
		c.worktrees[name] = &Worktree{name, c.path("work", name), c, flock.New(c.path("locks", "work-"+digest(name)))}
	}
	return c.worktrees[name]
}

// Worktrees lists those on disk.
func (c *Clone) Worktrees() ([]*Worktree, error) {
	entries, err := os.ReadDir(c.path("state"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []*Worktree
	for _, entry := range entries {
		all = append(all, c.Worktree(entry.Name()))
	}
	return all, err
}

func (w *Worktree) own(file string) string { return w.clone.path("state", w.Name, file) }
func (w *Worktree) anchor() string         { return "refs/work/" + w.Name }

// hold locks the worktree and reads its state.
func (w *Worktree) hold() (state, error) {
	if !validRef(w.Name) || strings.Contains(w.Name, "/") {
		return state{}, exit.BadConfig.Errorf("%q cannot name a worktree", w.Name)
	}
	if err := w.clone.writable(); err != nil {
		return state{}, err
	}
	if free, err := w.lock.TryLock(); !free {
		return state{}, cmp.Or(err, w.busy())
	}
	if info, err := os.Lstat(w.Dir); err == nil && !info.IsDir() {
		_ = os.Remove(w.Dir) // a link would send the next reset elsewhere
	}
	return home.File[state](w.own("state.json")).Read()
}

func (w *Worktree) busy() error {
	return exit.Waiting.Errorf("a running stage is using %s; let it finish", w.Dir)
}

func (w *Worktree) store(s state) error {
	if err := w.clone.setRef(w.anchor(), s.Tip); err != nil {
		return err
	}
	return diskError(home.File[state](w.own("state.json")).Update(func(stored *state) error {
		*stored = s
		return nil
	}))
}

// Prepare makes the worktree hold exactly start. A clean merge becomes a
// commit; one that conflicts is left in progress, and its paths are returned.
func (w *Worktree) Prepare(ctx context.Context, start Start) (conflicts []string, err error) {
	if err := cmp.Or(checkBranch(start.Branch, start.Tips.Base), checkIDs(start.Commit, start.Tips.BaseTip)); err != nil {
		return nil, err
	}
	if err := w.vacate(ctx, start.Tips.Head); err != nil {
		return nil, err
	}
	message := "Merge " + start.Tips.Base + " into " + start.Branch
	m, err := w.clone.merge(ctx, start.Commit, cmp.Or(start.Merge, start.Commit), message)
	if err != nil {
		return nil, err
	}
	s := state{Branch: start.Branch, Tips: start.Tips, Prepared: m.commit, Tip: m.commit, Tree: m.commit, Source: start.CopyFrom, Modules: map[string]string{}}
	if len(m.conflicts) > 0 {
		s.Prepared, s.Tip, s.Tree, s.Merging = start.Commit, start.Commit, m.tree, start.Merge
	}
	top := w.folder(".")
	if err := top.reset(ctx, s.Tree); err != nil {
		return nil, err
	}
	if err := w.addModules(ctx, top, s.Tree, start.Tips.BaseTip, s.Modules); err != nil {
		return nil, err
	}
	if s.Copied, err = w.copyIn(start.CopyFrom, start.CopyFiles); err != nil {
		return nil, err
	}
	if err := top.lend(s); err != nil {
		return nil, err
	}
	if s.Merging != "" {
		if err := top.lendConflict(ctx, m, s.Merging, message); err != nil {
			return nil, err
		}
	}
	// A file that was committed against its .gitattributes differs from the start.
	s.Aside = true
	_, err = w.edits(ctx, &s)
	return m.conflicts, err
}

// vacate forgets what the worktree holds, unless that is work which the commit
// pushed lacks.
func (w *Worktree) vacate(ctx context.Context, pushed string) error {
	s, err := w.hold()
	if err != nil {
		return err
	}
	if s.Branch != "" {
		unsaved, err := w.touched(ctx, &s)
		if err == nil && !unsaved && s.Tip != s.Prepared {
			safe := false
			if pushed != "" {
				safe, err = w.clone.IsAncestor(ctx, s.Tip, pushed)
			}
			unsaved = !safe
		}
		if err != nil {
			return err
		}
		if unsaved {
			return exit.WorktreeDirty.Errorf("%s holds work that is not on the remote; run the ticket's stage again to push it", w.Dir)
		}
	}
	return w.forget()
}

func (w *Worktree) forget() error {
	if err := os.RemoveAll(w.own("state.json")); err != nil {
		return err
	}
	return os.RemoveAll(w.clone.path("git", w.anchor()))
}

// Finish says that the work is pushed or worthless. The files stay as they are
// until the next Prepare, which must reset them anyway.
func (w *Worktree) Finish(context.Context) error {
	if _, err := w.hold(); err != nil {
		return err
	}
	return errors.Join(w.forget(), w.lock.Unlock())
}

// DropCache deletes all that earlier runs kept in the worktree's cache.
func (w *Worktree) DropCache() error { return removeAll(w.clone.Cache(w.Dir)) }

// SetAside is Finish for work that the remote will never take. The commit stays
// in the clone, and the answer says where.
func (w *Worktree) SetAside(ctx context.Context, commit string) (where string, err error) {
	ref := "refs/aside/" + commit
	if err := w.clone.setRef(ref, commit); err != nil {
		return "", err
	}
	return ref + " in " + w.clone.path("git"), w.Finish(ctx)
}

// Remove deletes the worktree and its cache, unless it is in use (exit 21) or
// holds work that is not on the remote (exit 11).
func (w *Worktree) Remove(ctx context.Context) error {
	if w.lock.Locked() {
		return w.busy()
	}
	defer func() { _ = w.lock.Unlock() }()
	s, err := w.hold()
	if err == nil {
		err = w.vacate(ctx, w.clone.ref(tipRef(s.Branch)))
	}
	if err == nil {
		err = errors.Join(removeAll(w.Dir), w.DropCache())
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(w.own("."))
}

// removeAll also removes read-only directories, such as Go's module cache.
func removeAll(dir string) error {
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

func (w *Worktree) copyIn(from string, names []string) (copied []string, err error) {
	for _, name := range names {
		name = filepath.Clean(name)
		if !filepath.IsLocal(name) || beyondLink(w.Dir, name) {
			return nil, exit.BadConfig.Errorf("%s is outside the repository or behind a symbolic link; correct repo.copy_files", name)
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return nil, exit.BadConfig.Errorf("%w; create the file, or take it out of repo.copy_files", err)
		}
		if err := put(w.Dir, name, data); err != nil {
			return nil, err
		}
		learnSecrets(data)
		copied = append(copied, name)
	}
	return copied, nil
}
