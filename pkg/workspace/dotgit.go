package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bureau/pkg/text"
)

// This file is all that touches a worktree's .git: a throwaway repository for
// the agent. bureau writes and reads it as plain files, and follows no link.

// writeDotGit makes the folder's .git show the branch, refs and index of s.
// What setup or the agent added to its config and hooks stays, until a reset
// removes it all.
func (f folder) writeDotGit(s state) error {
	files := map[string]string{"HEAD": s.Tip, "refs/.keep": "", "objects/info/alternates": f.clone.Objects()}
	if s.Branch != "" {
		files["HEAD"] = "ref: refs/heads/" + s.Branch
		files["refs/heads/"+s.Branch] = s.Tip
		files["refs/remotes/origin/"+s.Tips.Base] = s.Tips.BaseTip
		if tags := f.clone.tags(); tags != "" {
			files["packed-refs"] = strings.TrimSuffix(tags, "\n")
		}
	}
	if behindSymlink(f.dir, ".git/config") || !exists(filepath.Join(f.dir, ".git", "config")) {
		probed, err := os.ReadFile(filepath.Join(f.clone.gitDir, "config")) // what git init learnt about the file system
		if err != nil {
			return err
		}
		quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ").Replace
		author := f.clone.opts.Checkout
		files["config"] = fmt.Sprintf(agentConfig, probed, quote(author.AuthorName), quote(author.AuthorEmail))
		if f.clone.usesLFS() {
			files["config"] += agentLFSConfig
		}
		escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
		for _, name := range s.Copied {
			files["info/exclude"] += "/" + escape(name) + "\n"
		}
		if s.Spec.Dir != "" {
			files["info/exclude"] += "/" + escape(s.Spec.Dir) + "/\n"
		}
	}
	if !behindSymlink(f.dir, ".git/refs") {
		for _, name := range []string{"refs", "packed-refs", "MERGE_HEAD", "MERGE_MSG", "index.lock", "HEAD.lock"} {
			_ = RemoveAll(filepath.Join(f.dir, ".git", name))
		}
	}
	for name, content := range files {
		if err := writeInside(f.dir, ".git/"+name, []byte(content+"\n")); err != nil {
			return err
		}
	}
	return f.copyIndex()
}

// RenewGit replaces every .git with a new one, so that git can run there
// unconfined and meet no hook or setting that confined code wrote.
func (w *Worktree) RenewGit() error {
	s, err := w.preparedState()
	if err != nil {
		return err
	}
	states := map[string]state{".": s}
	for dir, commit := range s.Modules {
		if commit != "" {
			states[dir] = state{Tip: commit}
		}
	}
	for dir, s := range states {
		if behindSymlink(w.Dir, dir+"/.git") {
			return fmt.Errorf("the submodule %s has become a symbolic link", dir)
		}
		f := w.folder(dir)
		if err := errors.Join(RemoveAll(filepath.Join(f.dir, ".git")), f.writeDotGit(s)); err != nil {
			return err
		}
	}
	return nil
}

const (
	agentConfig = `%s[core]
	bare = false
[user]
	name = "%s"
	email = "%s"
[commit]
	gpgSign = false
[gc]
	auto = 0
[maintenance]
	auto = false
`
	agentLFSConfig = `[filter "lfs"]
	process = git-lfs filter-process --skip
`
)

func (f folder) copyIndex() error {
	info, err := os.Stat(f.index)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(f.index)
	if err == nil {
		err = writeInside(f.dir, ".git/index", data)
	}
	if err != nil {
		return err
	}
	// Git needs the index's time to notice an edit made in the same second.
	return os.Chtimes(filepath.Join(f.dir, ".git", "index"), info.ModTime(), info.ModTime())
}

// writeConflict leaves a merge in progress, as git merge would.
func (f folder) writeConflict(ctx context.Context, m merged, theirs, message string) error {
	f, err := f.withDraftIndex()
	if err != nil {
		return err
	}
	var entries []string
	for _, path := range m.conflicts {
		entries = append(entries, "0 "+strings.Repeat("0", 40)+"\t"+path)
	}
	if _, err := f.git().reading(joinZ(append(entries, m.stages...))).run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	return errors.Join(f.copyIndex(), writeInside(f.dir, ".git/MERGE_HEAD", []byte(theirs+"\n")), writeInside(f.dir, ".git/MERGE_MSG", []byte(message+"\n")))
}

// agentRef gives the commit that a ref of the agent's repository names, or "".
func (w *Worktree) agentRef(name string) string {
	value := strings.TrimSpace(w.readDotGit(name))
	if target, ok := strings.CutPrefix(value, "ref: refs/heads/"); ok && name == "HEAD" && text.IsBranchName(target) {
		return w.agentRef("refs/heads/" + target)
	}
	if value == "" {
		for line := range strings.Lines(w.readDotGit("packed-refs")) {
			if id, ok := strings.CutSuffix(line, " "+name+"\n"); ok {
				value = id
			}
		}
	}
	if !isID(value) {
		return ""
	}
	return value
}

func (w *Worktree) readDotGit(name string) string {
	name = filepath.Join(".git", name)
	if info := lstat(w.Dir, name); info == nil || !info.Mode().IsRegular() || info.Size() > 32<<20 {
		return ""
	}
	data, _ := os.ReadFile(filepath.Join(w.Dir, name))
	return string(data)
}

// importCommits copies the agent's commits into the clone. Unpacking hashes
// and checks every object, so none can pose as another.
func (w *Worktree) importCommits(ctx context.Context, revisions []string) error {
	quarantine := w.workPath("quarantine", w.Name)
	defer func() { _ = os.RemoveAll(quarantine) }()
	if err := errors.Join(os.RemoveAll(quarantine), os.MkdirAll(quarantine, 0o700)); err != nil {
		return err
	}
	objects := filepath.Join(w.Dir, ".git", "objects")
	err := filepath.WalkDir(objects, func(path string, entry fs.DirEntry, _ error) error {
		name := strings.TrimPrefix(path, objects)
		if entry == nil || !entry.Type().IsRegular() || strings.HasPrefix(name, "/info/") {
			return nil
		}
		return errors.Join(os.MkdirAll(filepath.Dir(quarantine+name), 0o700), os.Link(path, quarantine+name))
	})
	if err != nil {
		return err
	}
	pack, err := os.Create(filepath.Join(quarantine, "new.pack"))
	if err != nil {
		return err
	}
	defer func() { _ = pack.Close() }()
	send := w.clone.command().with("GIT_OBJECT_DIRECTORY="+quarantine, fmt.Sprintf("GIT_ALTERNATE_OBJECT_DIRECTORIES=%q", w.clone.Objects()))
	send.stdout = pack
	if _, err := send.reading(strings.Join(revisions, "\n")+"\n").run(ctx, "pack-objects", "--revs", "--stdout", "--quiet", "--window=0"); err != nil {
		return err
	}
	if _, err := pack.Seek(0, 0); err != nil {
		return err
	}
	receive := w.clone.command()
	receive.stdin = pack
	_, err = receive.run(ctx, "unpack-objects", "-q", "--strict")
	return err
}

// behindSymlink reports whether something other than a directory stands on the
// way from dir to name.
func behindSymlink(dir, name string) bool {
	for name = filepath.Dir(name); name != "."; name = filepath.Dir(name) {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

// lstat is nil unless name is truly inside dir.
func lstat(dir, name string) fs.FileInfo {
	if !filepath.IsLocal(name) || behindSymlink(dir, name) {
		return nil
	}
	info, _ := os.Lstat(filepath.Join(dir, name))
	return info
}

// writeInside writes a new file inside dir, in place of whatever is there or in the way.
func writeInside(dir, name string, data []byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for parent := filepath.Dir(name); parent != "."; parent = filepath.Dir(parent) {
		if info := lstat(dir, parent); info != nil && !info.IsDir() {
			_ = root.Remove(parent)
		}
	}
	if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.RemoveAll(name)); err != nil {
		return diskError(err)
	}
	return diskError(root.WriteFile(name, data, 0o600))
}
