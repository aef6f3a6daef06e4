package workspace

import (
	"context"
	"errors"
	"os"
)

// PrepareScratch is Prepare for a worktree of which nothing may ever be saved.
// It keeps no state, so no later process can take its files for work. It stays locked until Finish.
func (w *Worktree) PrepareScratch(ctx context.Context, start Start) error {
	if _, err := w.Prepare(ctx, start); err != nil {
		return err
	}
	return w.deleteState()
}

// Export writes files of a commit, as a checkout would, to a directory that no
// sandbox sees. It goes when the worktree is removed.
func (w *Worktree) Export(ctx context.Context, commit string, paths []string) (dir string, err error) {
	f := w.folder(".")
	f.dir, f.index = w.statePath("export"), w.statePath("export-index")
	if err := errors.Join(checkIDs(commit), RemoveAll(f.dir), os.MkdirAll(f.dir, 0o700)); err != nil || len(paths) == 0 {
		return f.dir, err
	}
	git := f.git().with("GIT_LITERAL_PATHSPECS=1").reading(joinZ(paths))
	_, err = git.run(ctx, "restore", "--source="+commit, "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
	return f.dir, diskError(err)
}
