package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/text"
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
	Spec      Spec
}

// state is what the next process needs to save the work of one that was
// killed. Without a Branch, the worktree holds nothing of value.
type state struct {
	Branch   string            `json:"branch"`
	Tips     Tips              `json:"tips"`
	Prepared string            `json:"prepared"`         // the commit that the agent started on
	Tip      string            `json:"tip"`              // the last commit saved, or else Prepared
	Tree     string            `json:"tree"`             // what the index holds: Tip's tree, or that of a merge with conflicts
	Merging  string            `json:"merging"`          // the other parent of that merge
	Folded   string            `json:"folded,omitempty"` // if Reword has replaced commits that the remote has, the one below them
	Taken    string            `json:"taken"`            // the agent's last commit that a Save imported
	Modules  map[string]string `json:"modules"`          // submodules: path to commit
	Copied   []string          `json:"copied"`
	Source   string            `json:"source"`           // where they were copied from
	Ignored  map[string]string `json:"ignored"`          // left by setup or tests: quoted path to fingerprint
	Settled  time.Time         `json:"settled,omitzero"` // when setup, tests or a reset last ended
	Aside    bool              `json:"aside"`            // setup or tests are running
	Pending  map[string]bool   `json:"pending"`          // quoted paths that the agent had edited when they began

	Spec     Spec   `json:"spec,omitzero"`       // as last saved
	SpecFrom string `json:"spec_from,omitempty"` // its commit when the agent started
}

// Worktree gives the worktree called name, which need not exist yet.
func (c *Clone) Worktree(name string) *Worktree {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.worktrees[name] == nil {
		c.worktrees[name] = &Worktree{name, c.locate(name), c, flock.New(c.path("locks", "work-"+digest(name)))}
	}
	return c.worktrees[name]
}

// locate gives a worktree's directory. One that exists under Options.Dir is used
// even if WorkDir is another, since it may hold unsaved work. It moves at its next Prepare.
func (c *Clone) locate(name string) string {
	if beside := c.path("work", name); exists(beside) {
		return beside
	}
	return c.workPath("work", name)
}

// WorktreeNames lists the worktrees that have anything on disk, for a clone with these directories.
func WorktreeNames(dir, workDir string) (names []string) {
	for _, folder := range []string{filepath.Join(dir, "state"), filepath.Join(workDir, "work"), filepath.Join(workDir, "cache")} {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if entry.IsDir() {
				names = append(names, entry.Name())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Cache is where the worktree's code keeps what must survive a reset.
func (w *Worktree) Cache() string { return w.workPath("cache", w.Name) }

// workPath gives a path in the work folder that holds this worktree. That is on
// the same disk, so its files can be linked or moved there.
func (w *Worktree) workPath(parts ...string) string {
	return filepath.Join(w.Dir, "../..", filepath.Join(parts...))
}

func (w *Worktree) statePath(file string) string { return w.clone.path("state", w.Name, file) }

// keepAliveRef keeps git from collecting the saved commits.
func (w *Worktree) keepAliveRef() string { return "refs/work/" + w.Name }

// lockState locks the worktree and reads its state.
func (w *Worktree) lockState() (state, error) {
	if !text.IsBranchName(w.Name) || strings.Contains(w.Name, "/") {
		return state{}, fault.BadConfig.Errorf("%q cannot name a worktree", w.Name)
	}
	if err := w.clone.writable(); err != nil {
		return state{}, err
	}
	if !w.lock.Locked() {
		if free, err := w.lock.TryLock(); !free {
			return state{}, cmp.Or(err, w.busyError())
		}
		w.Dir = w.clone.locate(w.Name) // another process may have moved it
	}
	if info, err := os.Lstat(w.Dir); err == nil && !info.IsDir() {
		_ = os.Remove(w.Dir) // a link would send the next reset elsewhere
	}
	return home.File[state](w.statePath("state.json")).Read()
}

func (w *Worktree) busyError() error {
	return fault.Waiting.Errorf("a running stage is using %s; let it finish", w.Dir)
}

func (w *Worktree) writeState(s state) error {
	if err := w.clone.setRef(w.keepAliveRef(), s.Tip); err != nil {
		return err
	}
	if err := w.clone.setRef(w.keepAliveRef()+"-spec", cmp.Or(s.Spec.Commit, s.Tip)); err != nil {
		return err
	}
	return diskError(home.File[state](w.statePath("state.json")).Update(func(stored *state) error {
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
	if err := w.discardState(ctx, start.Tips.Head); err != nil {
		return nil, err
	}
	if err := errors.Join(os.RemoveAll(string(w.keptFile())), w.moveToWorkDir()); err != nil {
		return nil, err
	}
	message := "Merge " + start.Tips.Base + " into " + start.Branch
	m, err := w.clone.merge(ctx, start.Commit, cmp.Or(start.Merge, start.Commit), message)
	if err != nil {
		return nil, err
	}
	s := state{Branch: start.Branch, Tips: start.Tips, Prepared: m.commit, Tip: m.commit, Tree: m.commit, Source: start.CopyFrom, Modules: map[string]string{}}
	s.Spec, s.SpecFrom = start.Spec, start.Spec.Commit
	if len(m.conflicts) > 0 {
		s.Prepared, s.Tip, s.Tree, s.Merging = start.Commit, start.Commit, m.tree, start.Merge
	}
	unchanged, err := w.populate(ctx, &s, start.CopyFiles)
	if err != nil {
		return nil, err
	}
	if s.Merging != "" {
		if err := w.folder(".").writeConflict(ctx, m, s.Merging, message); err != nil {
			return nil, err
		}
	}
	return m.conflicts, w.recordBaseline(ctx, &s, unchanged)
}

// populate resets the files to s.Tree, and adds the submodules, the copied files, a
// private spec and .git. It reports true if a scan is known to find no difference.
func (w *Worktree) populate(ctx context.Context, s *state, copyFiles []string, spare ...string) (unchanged bool, err error) {
	top := w.folder(".")
	if onlyTracked := len(copyFiles) == 0 && len(spare) == 0; onlyTracked {
		unchanged, err = top.resetAndVerify(ctx, s.Tree)
	} else {
		err = top.reset(ctx, s.Tree, spare...)
	}
	if err != nil {
		return false, err
	}
	if err := w.addModules(ctx, top, s.Tree, s.Tips.BaseTip, s.Modules); err != nil {
		return false, err
	}
	s.Copied, err = w.copyIn(s.Source, copyFiles)
	if err != nil {
		return false, err
	}
	if err := w.writeSpec(ctx, s.Spec); err != nil {
		return false, err
	}
	return unchanged && len(s.Modules) == 0, top.writeDotGit(*s)
}

// recordBaseline records whatever differs right after a reset as generated, so that it
// is not taken for the agent's work. For example, a file that was committed
// against its .gitattributes differs from the start.
func (w *Worktree) recordBaseline(ctx context.Context, s *state, unchanged bool) (err error) {
	var differences []edit
	if !unchanged {
		if differences, err = w.scan(ctx, s); err != nil {
			return err
		}
	}
	s.Pending = nil
	return w.markGenerated(s, differences)
}

// moveToWorkDir deletes a worktree, which must hold no work, that is not under WorkDir, and points w there.
func (w *Worktree) moveToWorkDir() error {
	dir := w.clone.workPath("work", w.Name)
	if w.Dir == dir {
		return nil
	}
	if err := errors.Join(RemoveAll(w.Dir), w.DropCache()); err != nil {
		return err
	}
	w.Dir = dir
	return nil
}

// discardState drops the worktree's state, so that its files may be reset. It fails if
// they hold work that is not in pushed, the remote's tip of the branch.
func (w *Worktree) discardState(ctx context.Context, pushed string) error {
	s, err := w.lockState()
	if err != nil {
		return err
	}
	unpushed, err := w.hasUnpushedWork(ctx, &s, pushed)
	if err != nil {
		return err
	}
	if unpushed {
		return fault.WorktreeDirty.Errorf("%s holds work that is not on the remote; run the ticket's stage again to push it", w.Dir)
	}
	return w.deleteState()
}

func (w *Worktree) hasUnpushedWork(ctx context.Context, s *state, pushed string) (bool, error) {
	if s.Branch == "" {
		return false, nil
	}
	if unsaved, err := w.hasUnsavedWork(ctx, s); unsaved || err != nil {
		return true, err
	}
	if savedSpec := s.Spec.Commit != s.SpecFrom; savedSpec && s.Spec.Commit != w.clone.knownSpec(w.Name) {
		return true, nil
	}
	if savedNothing := s.Tip == s.Prepared; savedNothing || pushed == "" {
		return !savedNothing, nil
	}
	onRemote, err := w.clone.IsAncestor(ctx, s.Tip, pushed)
	return !onRemote, err
}

func (w *Worktree) deleteState() error {
	if err := os.RemoveAll(w.statePath("state.json")); err != nil {
		return err
	}
	ref := w.clone.path("git", w.keepAliveRef())
	return errors.Join(os.RemoveAll(ref), os.RemoveAll(ref+"-spec"), RemoveAll(w.hiddenSpec()))
}

// Finish says that the work is pushed or worthless. The files stay as they are
// until the next Prepare, which must reset them anyway.
func (w *Worktree) Finish(context.Context) error {
	if _, err := w.lockState(); err != nil {
		return err
	}
	return errors.Join(w.deleteState(), w.lock.Unlock())
}

// SetAside is Finish for work that the remote will never take. The commit stays
// in the clone, and the answer says where.
func (w *Worktree) SetAside(ctx context.Context, commit string) (where string, err error) {
	ref := "refs/aside/" + commit
	if err := w.clone.setRef(ref, commit); err != nil {
		return "", err
	}
	return ref + " in " + w.clone.path("git"), w.Finish(ctx)
}

func (w *Worktree) copyIn(from string, names []string) (copied []string, err error) {
	for _, name := range names {
		name = filepath.Clean(name)
		if !filepath.IsLocal(name) || behindSymlink(w.Dir, name) {
			return nil, fault.BadConfig.Errorf("%s is outside the repository or behind a symbolic link; correct repo.copy_files", name)
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return nil, fault.BadConfig.Errorf("%w; create the file, or take it out of repo.copy_files", err)
		}
		if err := writeInside(w.Dir, name, data); err != nil {
			return nil, err
		}
		learnSecrets(data)
		copied = append(copied, name)
	}
	return copied, nil
}
