package workspace

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/fault"
)

// folder is the top of a worktree, or one of its submodules. Git runs on it
// with the clone as repository and an index that the agent cannot reach. No
// command used here starts git inside a nested repository, as add and status do.
type folder struct {
	clone  *Clone
	path   string // within the worktree
	dir    string
	index  string
	remote string
}

func (w *Worktree) folder(path string) folder {
	return folder{w.clone, path, filepath.Join(w.Dir, path), w.statePath("index-" + digest(path)), w.clone.opts.Checkout.Remote}
}

func (f folder) git() command {
	git := f.clone.command().withRemote(f.remote).with("GIT_WORK_TREE="+f.dir, "GIT_INDEX_FILE="+f.index)
	git.dir = f.dir
	return git
}

// withDraftIndex is the folder with a copy of its index. Git replaces an index and
// never writes into it, so a link is a copy.
func (f folder) withDraftIndex() (folder, error) {
	original := f.index
	f.index += ".draft"
	return f, errors.Join(os.RemoveAll(f.index), os.RemoveAll(f.index+".lock"), os.Link(original, f.index))
}

// reset is reset --hard and clean -fdx, but for whatever has a name in spare.
func (f folder) reset(ctx context.Context, tree string, spare ...string) error {
	return f.readTreeThen(ctx, tree, func() error { return f.clean(ctx, spare...) })
}

// resetAndVerify is reset, and also reports whether git then sees no file as
// changed. One listing answers both that and whether there is anything to clean.
func (f folder) resetAndVerify(ctx context.Context, tree string) (unchanged bool, err error) {
	err = f.readTreeThen(ctx, tree, func() error {
		out, err := f.git().run(ctx, "ls-files", "-z", "-t", "--modified", "--others", "--directory")
		entries := splitZ(out)
		isUntracked := func(entry string) bool { return entry[0] == '?' }
		unchanged = !slices.ContainsFunc(entries, func(entry string) bool {
			// Stray attributes decided how git compared the other files.
			return !isUntracked(entry) || strings.EqualFold(path.Base(entry[2:]), ".gitattributes")
		})
		if err != nil || !slices.ContainsFunc(entries, isUntracked) {
			return err
		}
		return f.clean(ctx)
	})
	return unchanged, err
}

// clean deletes every untracked file, ignored or not, but for those with a name in spare.
func (f folder) clean(ctx context.Context, spare ...string) error {
	args := []string{"clean", "-ffdxq"}
	for _, name := range spare {
		args = append(args, "--exclude="+name)
	}
	_, err := f.git().run(ctx, args...)
	return err
}

// readTreeThen makes the tracked files those of tree, and then calls clean. If
// either fails, it deletes the directory and tries once more.
func (f folder) readTreeThen(ctx context.Context, tree string, clean func() error) error {
	try := func() error {
		// The worktree's lock is held, so a lock on the index is a dead process's.
		err := errors.Join(os.MkdirAll(filepath.Dir(f.index), 0o700), os.MkdirAll(f.dir, 0o700),
			os.RemoveAll(f.index+".lock"), RemoveAll(filepath.Join(f.dir, ".git")))
		if err == nil {
			_, err = f.git().run(ctx, "read-tree", "--reset", "-u", tree)
		}
		if err == nil {
			err = clean()
		}
		return err
	}
	err := try()
	if err != nil && ctx.Err() == nil { // read-only directories, or a broken index
		if err = errors.Join(RemoveAll(f.dir), os.RemoveAll(f.index)); err == nil {
			err = try()
		}
	}
	switch failed, ok := errors.AsType[*gitError](err); {
	case ok && mentions(failed.words, "git-lfs: not found", "git-lfs: command not found"):
		return fault.BadConfig.Errorf("the repository uses Git LFS; install git-lfs")
	case ok && mentions(failed.words, "smudge"):
		return fault.GitHubFailed.Errorf("cannot download Git LFS content: %w", err)
	}
	return diskError(err)
}

// addModules checks out the submodules of tree, and notes them in found. Their
// URLs come from the commit trusted, so that a branch cannot make bureau fetch
// another repository with the operator's rights.
func (w *Worktree) addModules(ctx context.Context, f folder, tree, trusted string, found map[string]string) error {
	if !exists(filepath.Join(f.dir, ".gitmodules")) {
		return nil
	}
	out, err := w.clone.git(ctx, "config", "-z", "--blob", trusted+":.gitmodules", "--get-regexp", `^submodule\.`)
	if err != nil && !answeredNo(err) {
		return err
	}
	settings, urls := map[string]string{}, map[string]string{}
	for _, entry := range splitZ(out) {
		key, value, _ := strings.Cut(entry, "\n")
		settings[key] = value
	}
	for key, value := range settings {
		if name, ok := strings.CutSuffix(key, ".path"); ok && settings[name+".update"] != "none" {
			urls[value] = settings[name+".url"]
		}
	}
	if out, err = w.clone.git(ctx, "ls-tree", "-r", "-d", "-z", tree); err != nil {
		return err
	}
	for _, entry := range splitZ(out) {
		entry, isModule := strings.CutPrefix(entry, "160000 commit ")
		if !isModule {
			continue
		}
		commit, name, _ := strings.Cut(entry, "\t")
		module := w.folder(path.Join(f.path, name))
		if behindSymlink(w.Dir, module.path+"/.git") {
			return fault.WorktreeDirty.Errorf("the submodule %s is a symbolic link; delete %s", module.path, w.Dir)
		}
		if urls[name] == "" { // stays empty, but edits in it are still noticed
			found[module.path] = ""
			if err := module.reset(ctx, "--empty"); err != nil {
				return err
			}
			continue
		}
		found[module.path], module.remote = commit, resolve(f.remote, urls[name])
		if err := module.checkOut(ctx, commit); err != nil {
			return fault.Of(err).Errorf("submodule %s: %w", module.path, err)
		}
		if err := w.addModules(ctx, module, commit, commit, found); err != nil {
			return err
		}
	}
	return nil
}

func (f folder) checkOut(ctx context.Context, commit string) error {
	// As for git's own submodules, protocol.allow decides which URLs may be used.
	git := f.clone.command().withRemote(f.remote).with("GIT_PROTOCOL_FROM_USER=0")
	err := retry(ctx, func() error {
		err := f.clone.download(ctx, git, map[string]string{tipRef(f.remote + " " + f.path): commit})
		if err != nil && mentions(err.Error(), "not our ref") {
			return fault.GitHubFailed.Errorf("its remote %w commit %s; push that commit there", fault.ErrRefused, commit)
		}
		return err
	})
	if err == nil {
		err = f.reset(ctx, commit)
	}
	if err != nil {
		return err
	}
	return f.writeDotGit(state{Tip: commit})
}

// resolve applies a submodule's URL, if it is relative, to its parent's.
func resolve(parent, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	parent = strings.TrimRight(parent, "/") + "/"
	for part := range strings.SplitSeq(path.Clean(url), "/") {
		if part == ".." {
			parent = parent[:strings.LastIndexAny(strings.TrimSuffix(parent, "/"), "/:")+1]
		} else {
			parent += part + "/"
		}
	}
	return strings.TrimSuffix(parent, "/")
}
