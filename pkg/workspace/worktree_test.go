package workspace

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

func TestSave(t *testing.T) {
	const commit = "; git add -A; git commit -qm "
	w := newWorld(t, "mkdir dir; echo one >dir/c")
	w.pushes(branch, "echo two >b")
	w.sh(w.person, "echo secret >.env")
	start := w.start()
	start.CopyFrom, start.CopyFiles = w.person, []string{".env"}
	for name, c := range map[string]struct{ script, files, subjects, dropped string }{
		"nothing":          {"", "a=one b=two dir/c=one", "", ""},
		"commit":           {"echo x >a" + commit + "Own", "a=x b=two dir/c=one", "Own", ""},
		"commit and edit":  {"echo x >a" + commit + "Own; git pack-refs --all; git repack -qdl; rm b", "a=x dir/c=one", "Save Own", ""},
		"forced add":       {"echo x >ignored; git add -f ignored; git commit -qm Own", "a=one b=two dir/c=one ignored=x", "Own", ""},
		"amend":            {"echo x >b; git commit -qa --amend -m Own", "a=one b=x dir/c=one", "Save", ""},
		"other branch":     {"echo x >a" + commit + "Own; git checkout -qb other origin/trunk; echo x >d", "a=x b=two d=x dir/c=one", "Save", ""},
		"copied file":      {"echo x >a; git add -f .env" + commit + "Own; git rm -q .env; git commit -qm Undo", "a=x b=two dir/c=one", "Save", ""},
		"skips CI":         {"echo x >a" + commit + "'Own [Skip CI], fixes #1'", "a=x b=two dir/c=one", "Save", ""},
		"placeholder":      {"echo x >a; touch .bashrc; chmod 444 .bashrc" + commit + "Own", "a=x b=two dir/c=one", "Save", ""},
		"rejected paths":   {"echo x | tee a no >.gitignore" + commit + "Own", "a=x b=two dir/c=one", "Save", ".gitignore no"},
		"file and folder":  {"rm -r a dir; mkdir a; echo x | tee a/d >dir", "a/d=x b=two dir=x", "Save", ""},
		"folder to link":   {"rm -r dir; ln -s ../../../../ dir", "a=one b=two", "Save", ""},
		"no repository":    {"echo x >a" + commit + "Lost; rm -rf .git/objects", "a=x b=two dir/c=one", "Save", ""},
		"repository moved": {"echo x >a; rm -rf .git; ln -s " + w.person + "/.git .git", "a=x b=two dir/c=one", "Save", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{TB: t, Clone: w.Clone}
			tree := w.prepare(start)
			defer func() { check(tree.Finish(ctx)) }()
			w.equal(w.sh(tree.Dir, "git status -sb; cat .env"), "## "+branch+"\nsecret")
			w.sh(tree.Dir, c.script)
			saved := must(tree.Save(ctx, "Save", func(path string) bool { return path != "no" && path != ".gitignore" }))
			w.equal(w.files(saved.Commit), c.files)
			w.equal(strings.Join(saved.Dropped, " "), c.dropped)
			w.equal(joinZ(saved.Changed), joinZ(must(w.Changed(ctx, start.Commit, saved.Commit))))
			w.equal(must(w.IsAncestor(ctx, start.Commit, saved.Commit)), true)
			span := start.Commit + ".." + saved.Commit
			w.equal(w.sh(w.gitDir, "git log --format=%s "+span+" | xargs"), c.subjects)
			w.equal(mentions(w.sh(w.gitDir, "git log --stat "+span), "[skip ci]", "fixes #", ".env", ".bashrc"), false)
			w.equal(w.sh(tree.Dir, "git status -s; git rev-parse HEAD"), saved.Commit)
			w.equal(must(tree.Save(ctx, "Again", nil)), Saved{Commit: saved.Commit})
		})
	}
	w.equal(w.sh(w.person, "git status -s"), "?? .env")
}

func TestEveryKindOfChangeIsSaved(t *testing.T) {
	w := newWorld(t, "echo one >ignored; git add -f ignored; echo '* export-ignore merge=union' >.gitattributes")
	push := w.works("mv a A; chmod +x b; echo two >ignored; ln -s b link")
	w.equal(w.sh(w.gitDir, "git diff-tree -r "+push.Commit+"~ "+push.Commit+" | awk '{print $6, $2}' | xargs"), "A 100644 a 000000 b 100755 ignored 100644 link 120000")
	theirs := w.pushes("trunk", "echo three >ignored")
	w.start()
	_, conflicts, err := w.Merge(ctx, push.Commit, theirs, "Merge")
	w.equal(must(conflicts, err), []string{"ignored"})
}

func TestPrepareLeavesOnlyTheCommit(t *testing.T) {
	w := newWorld(t, "mkdir dir; echo one >dir/c")
	start := w.start()
	for _, script := range []string{"echo x >a", "mkdir dir/empty", "echo x >dir/ignored", "git init -q inner", "echo '* ident' >dir/.gitattributes"} {
		tree := w.prepare(start)
		w.sh(tree.Dir, script)
		check(tree.Finish(ctx))
		w.prepare(start)
		w.equal(w.sh(tree.Dir, "find . -path ./.git -prune -o -print | LC_ALL=C sort | xargs; cat a"), ". ./.gitignore ./a ./b ./dir ./dir/c\none")
	}
	calls := w.countGit()
	check(w.Worktree("T-1").Finish(ctx))
	w.prepare(start)
	w.equal(calls(), "read-tree ls-files")
}

func TestUnusualNames(t *testing.T) {
	w := newWorld(t, "")
	names := []string{"*", "-n", ":(top)x", "new\nline", "sp ace\"", "日本"}
	tree := w.prepare(w.start())
	for _, name := range names {
		check(writeInside(tree.Dir, name, []byte(name)))
	}
	w.sh(tree.Dir, "git add -A; git commit -qm Own")
	saved := must(tree.Save(ctx, "Save", nil))
	w.equal(saved.Changed, names)
	w.equal(must(w.Commit(ctx, saved.Commit)).Message, "Own")
	for _, name := range names {
		data, _, err := w.Read(ctx, saved.Commit, name)
		w.equal(string(must(data, err)), name)
	}
}

func TestHooksRunForTheAgentOnly(t *testing.T) {
	w := newWorld(t, `mkdir hooks; printf '#!/bin/sh\necho ran >>ignored' >hooks/pre-commit; chmod +x hooks/*; cp hooks/pre-commit hooks/post-index-change`)
	tree := w.prepare(w.start())
	w.sh(tree.Dir, `git config core.hooksPath hooks; git config filter.x.clean 'echo ran >>ignored; cat'; echo '* filter=x' >.gitattributes`)
	w.equal(must(tree.Save(ctx, "Save", nil)).Changed, []string{".gitattributes"})
	w.sh(tree.Dir, "test ! -e ignored; rm .gitattributes hooks/post*; git commit -qam Own; test -e ignored")
}

func TestDroppingsAreNotSaved(t *testing.T) {
	w := newWorld(t, "")
	tree := w.prepare(w.start())
	aside := func(script string) { check(tree.Aside(ctx, func() error { w.sh(tree.Dir, script); return nil })) }
	aside("echo setup | tee a b >made")
	w.sh(tree.Dir, "echo agent >b; git add b; git commit -qm Own")
	aside("echo test >report")
	w.equal(w.files(must(tree.Save(ctx, "Save", nil)).Commit), "a=one b=agent")
	w.equal(w.sh(tree.Dir, "cat a made"), "setup\nsetup")

	func() {
		defer func() { _ = recover() }()
		_ = tree.Aside(ctx, func() error { w.sh(tree.Dir, "echo test >late"); panic("killed") })
	}()
	work, _, err := w.restart().Unsaved(ctx, "Save", nil)
	w.equal(w.files(must(work, err).Commit), "a=one b=agent")
}

func TestWhatSetupGeneratesIsKeptIfTheAgentClaimsIt(t *testing.T) {
	for script, want := range map[string]string{
		":":                                     "a=one b=one",
		"git commit -qam Own":                   "a=made",
		"git add new; git commit -qm Own":       "a=one b=one new=made",
		"sleep 0.02; echo made | tee a >new":    "a=made b=one new=made",
		"git add -A; git commit -qm Everything": "a=made new=made",
	} {
		w := newWorld(t, "")
		tree := w.prepare(w.start())
		check(tree.Aside(ctx, func() error { w.sh(tree.Dir, "echo made | tee a >new; rm b"); return nil }))
		w.sh(tree.Dir, script)
		w.equal(w.files(must(tree.Save(ctx, "Save", nil)).Commit), want)

		// In a stage that may not change them, they are no stray edits either.
		check(tree.Finish(ctx))
		tree = w.prepare(w.start())
		check(tree.Aside(ctx, func() error { w.sh(tree.Dir, "echo made | tee a >new; rm b"); return nil }))
		w.sh(tree.Dir, script)
		saved := must(tree.Save(ctx, "Save", func(string) bool { return false }))
		w.equal([]any{w.files(saved.Commit), len(saved.Dropped)}, []any{"a=one b=one", 0})
	}
}

func TestWorkSurvivesAKill(t *testing.T) {
	w := newWorld(t, "")
	from := w.pushes(branch, "")
	start := w.start()
	tree := w.prepare(start)
	w.fails(w.open(Options{Dir: w.opts.Dir}).Worktree("T-1").Remove(ctx), fault.Waiting, "running stage")
	w.sh(tree.Dir, "echo x >a; git commit -qam Own; echo x >b; mkdir -p ignored/d; chmod 555 ignored; touch .git/index.lock")
	index := tree.folder(".").index
	w.sh("/", "touch "+index+".lock "+index+".draft.lock")

	tree = w.restart()
	w.fails(tree.Remove(ctx), fault.WorktreeDirty, "not on the remote")
	w.fails(errOf(tree.Prepare(ctx, start)), fault.WorktreeDirty, "not on the remote")
	work, ok, err := tree.Unsaved(ctx, "Save", nil)
	w.equal([]any{ok, err, work.Branch, work.From, w.files(work.Commit)}, []any{true, nil, branch, from, "a=x b=x"})

	tree = w.restart()
	w.fails(tree.Remove(ctx), fault.WorktreeDirty, "not on the remote")
	must(w.claim(w.Clone, "").Push(ctx, Push{Branch: branch, Commit: work.Commit, From: from}))
	w.equal(w.sh(w.prepare(w.start()).Dir, "git status -s --ignored; cat b; mkdir -p ignored/d; chmod 555 ignored"), "x")

	tree = w.restart()
	w.equal(WorktreeNames(w.opts.Dir, w.opts.WorkDir), []string{tree.Name})
	check(tree.Remove(ctx))
	w.equal(exists(tree.Dir) || len(WorktreeNames(w.opts.Dir, w.opts.WorkDir)) > 0, false)
}

func TestMergeForTheAgent(t *testing.T) {
	w := newWorld(t, "")
	head := w.pushes(branch, "echo ours >a")
	prepare := func(base string) (*Worktree, []string) {
		start, tree := w.start(), w.Worktree("T-1")
		start.Merge = base
		check(tree.Finish(ctx))
		return tree, must(tree.Prepare(ctx, start))
	}
	base := w.pushes("trunk", "echo base >b")
	tree, conflicts := prepare(base)
	saved := must(tree.Save(ctx, "Save", nil))
	w.equal([]any{len(conflicts), len(saved.Changed), w.files(saved.Commit)}, []any{0, 0, "a=ours b=base"})

	base = w.pushes("trunk", "echo base >a")
	for script, markers := range map[string][]string{
		"echo both >a": nil, "echo both >a; git commit -qam Own": nil, "": {"a"}, "git merge --abort": {"a"},
	} {
		tree, conflicts = prepare(base)
		w.equal(conflicts, []string{"a"})
		w.equal(w.sh(tree.Dir, "git status -s; git rev-parse MERGE_HEAD"), "UU a\nM  b\n"+base)
		_, unsaved, err := tree.Unsaved(ctx, "Save", nil)
		w.equal(must(unsaved, err), false)
		w.sh(tree.Dir, script)
		saved = must(tree.Save(ctx, "Save", nil))
		w.equal(must(w.Commit(ctx, saved.Commit)).Parents, []string{head, base})
		w.equal(must(w.Changed(ctx, base, saved.Commit)), []string{"a"})
		w.equal(must(w.ConflictMarkers(ctx, base, saved.Commit)), markers)
	}
}

func TestSubmodules(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config")
	check(writeFile(config, "[protocol \"file\"]\nallow = always\n"))
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	w := newWorld(t, "(mkdir ../lib; cd ../lib; "+newRepository+"echo lib >f; git add f; git commit -qm Lib); git submodule -q add ../lib deps/lib")
	w.pushes(branch, "git config -f .gitmodules submodule.deps/lib.url ../absent")
	for script, kept := range map[string]string{
		"echo edit >deps/lib/f":                   "deps/lib/f",
		"git init -q inner; echo edit >inner/new": "inner/new",
		"cd deps/lib; echo edit >g; git add g; git commit -qm Inner; cd ../..; git commit -qam Bump": "deps/lib/g",
	} {
		tree := w.prepare(w.start())
		w.equal(w.sh(tree.Dir, "git status -s; cat deps/lib/f; echo x >a; "+script), "lib")
		err := errOf(tree.Save(ctx, "Save", nil))
		w.fails(err, fault.WorktreeDirty, filepath.Dir(kept))
		w.equal(errors.Is(err, fault.ErrRefused), true)
		w.equal(w.sh(w.opts.Dir, "cat rescued/*/"+kept+"; rm -rf rescued"), "edit")
		work, _, err := tree.Unsaved(ctx, "Save", nil)
		w.equal(must(w.Changed(ctx, work.From, must(work, err).Commit)), []string{"a"})
		check(tree.Finish(ctx))
	}
}

func needs(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(program + " is not installed")
	}
}

func TestLFS(t *testing.T) {
	needs(t, "git-lfs")
	w := newWorld(t, `git remote set-url origin "$PWD/../remote.git"; git lfs install --local; git lfs track '*.bin'; echo old >old.bin`)
	push := w.works(`test "$(cat old.bin)" = old; test -z "$(git status -s)"; echo new >new.bin; git add -A; git commit -qm Own`)
	must(w.claim(w.Clone, "").Push(ctx, push))
	w.equal(strings.Count(w.files(push.Commit), "git-lfs.github.com"), 2)
	w.Clone = w.open(Options{})
	w.equal(w.sh(w.prepare(w.start()).Dir, "cat new.bin"), "new")
}

func TestSigning(t *testing.T) {
	needs(t, "ssh-keygen")
	w := newWorld(t, "")
	w.sh(w.person, `git config gpg.format ssh; git config user.signingKey "$PWD/../key"; git config commit.gpgSign true`)
	w.Clone = w.open(Options{})
	tree := w.prepare(w.start())
	w.sh(tree.Dir, "echo x >a; git commit -qam Own")
	w.fails(errOf(tree.Save(ctx, "Save", nil)), fault.BadConfig, "cannot sign")
	w.sh(w.person, "ssh-keygen -q -t ed25519 -N '' -f ../key")
	w.equal(w.sh(w.gitDir, "git cat-file -p "+must(tree.Save(ctx, "Save", nil)).Commit+" | grep -e gpgsig -e ^Own"), "gpgsig -----BEGIN SSH SIGNATURE-----\nOwn")
}

func TestWhatNoCommitMayHoldIsSetAside(t *testing.T) {
	const copied, example = "c0pied5ecretOfTheApplication", "examp1eThatTheRepositoryHas"
	key := text.NewSecret("a-key-of-bureau-that-is-long").Reveal()
	w := newWorld(t, "echo "+example+" >.gitexample")
	w.sh(w.person, "echo A="+copied+" B="+example+" >.env")
	start := w.start()
	start.CopyFrom, start.CopyFiles = w.person, []string{".env"}
	for script, refusal := range map[string]string{
		"cp .env new; git add new; git commit -qm Own":  "new holds a secret",
		"echo " + key + " >>b":                          "b holds a secret",
		"dd if=/dev/null of=new bs=1024 seek=999999999": "new is larger than 100 MB",
		"rm b; mkfifo b":                                "b is a pipe",
		"echo " + key + " >a; git commit -qam Slip; echo x >a; git commit -qam Undo": "",
		"cp .gitexample .gitother": "",
		"mkdir .gitd; echo y >.gitd/f; chmod 0 a .gitd/f; chmod 500 .gitd": "",
	} {
		tree := w.prepare(start)
		w.sh(tree.Dir, "echo x >a; "+script)
		if _, err := tree.Save(ctx, "Save", nil); refusal == "" {
			check(err)
		} else {
			w.fails(err, fault.WorktreeDirty, refusal)
			w.equal(w.sh(w.opts.Dir, "ls rescued/*; rm -r rescued"), strings.Fields(refusal)[0])
		}
		work, _, err := tree.Unsaved(ctx, "Save", nil)
		w.equal(w.files(must(work, err).Commit), "a=x b=one")
		w.equal(mentions(w.sh(w.gitDir, "git log -p "+work.Commit), key, strings.ToLower(copied)), false)
		check(tree.Finish(ctx))
	}
}

func TestAttributesMakeNoEditsAndRunNoBranchCode(t *testing.T) {
	w := newWorld(t, `printf 'one\r\n' >crlf; git add crlf; git commit -qm CRLF`)
	w.sh(w.person, `mkdir bin; printf '#!/bin/sh\ntouch ignored; exec cat' >bin/git-lfs; chmod +x bin/*; git add bin
echo 'crlf text' >.gitattributes; git add .gitattributes; git commit -qm Attributes; git push -q origin trunk`)
	t.Setenv("PATH", "./bin:"+os.Getenv("PATH"))
	w.Clone = w.open(Options{})
	tree := w.prepare(w.start())
	w.equal(must(tree.Save(ctx, "Save", func(string) bool { return false })).Dropped, []string(nil))

	w.sh(tree.Dir, "echo 'new filter=lfs' >>.gitattributes; echo x >new")
	_, _ = tree.Save(ctx, "Save", nil) // it fails where git-lfs is not installed
	w.equal(exists(tree.Dir+"/ignored"), false)
}

func TestAWorktreeHasItsRealPath(t *testing.T) {
	w := newWorld(t, "")
	target := w.sh(t.TempDir(), "pwd -P")
	w.sh(w.person, "ln -s "+target+" link")
	w.equal(w.open(Options{Dir: w.person + "/link/home"}).Worktree("T-1").Dir, target+"/home/work/T-1")
}
