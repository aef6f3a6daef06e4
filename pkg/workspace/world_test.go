package workspace

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"bureau/pkg/fault"
)

const branch = "feat/1-thing"

var ctx = context.Background()

func TestMain(m *testing.M) {
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0",
		"GIT_AUTHOR_NAME": "", "GIT_AUTHOR_EMAIL": "", "GIT_COMMITTER_NAME": "", "GIT_COMMITTER_EMAIL": "",
	} {
		if _ = os.Setenv(name, value); value == "" {
			_ = os.Unsetenv(name)
		}
	}
	firstPause = time.Millisecond
	os.Exit(m.Run())
}

// world is a bare remote whose default branch is trunk, a person's checkout of
// it, and bureau's clone.
type world struct {
	testing.TB
	*Clone
	remote, person string
}

const newRepository = `git init -q -b trunk && git config user.name Operator && git config user.email operator@example.com
git config maintenance.auto false
`

func newWorld(t testing.TB, setup string) *world {
	root := t.TempDir()
	w := &world{TB: t, remote: root + "/remote.git", person: root + "/person"}
	w.sh(root, `git init -q --bare -b trunk remote.git && git -C remote.git config receive.autogc false; mkdir person; cd person
`+newRepository+`git remote add origin ../remote.git
echo one >a; echo one >b; echo ignored >.gitignore
`+setup+`
git add -A && git commit -qm Start && git push -q origin trunk`)
	w.Clone = w.open(Options{})
	return w
}

// open gives another process's view; without a Dir, another machine's.
func (w *world) open(opts Options) *Clone {
	if opts.Dir == "" {
		opts.Dir = filepath.Join(w.TempDir(), "home")
	}
	opts.Checkout = must(Inspect(ctx, w.person))
	c := must(Open(ctx, opts))
	w.Cleanup(func() { _ = c.Close(); _ = RemoveAll(opts.Dir) })
	return c
}

// restart drops this process's locks, as a kill would.
func (w *world) restart() *Worktree {
	check(w.Close())
	w.Clone = w.open(Options{Dir: w.opts.Dir})
	return w.Worktree("T-1")
}

func (w *world) sh(dir, script string) string {
	w.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// pushes has the person commit script's changes on a branch.
func (w *world) pushes(name, script string) string {
	return w.sh(w.person, "git fetch -q; git checkout -q --detach origin/"+name+" 2>/dev/null || git checkout -q --detach origin/trunk\n"+
		script+"\ngit add -A; git commit -q --allow-empty -m Person; git push -qf origin HEAD:refs/heads/"+name+"; git rev-parse HEAD")
}

func (w *world) start() Start {
	tips := must(w.Fetch(ctx, branch))
	if tips.Head == "" {
		return Start{Branch: branch, Commit: tips.BaseTip, Tips: tips}
	}
	return Start{Branch: branch, Commit: tips.Head, Tips: tips}
}

func (w *world) prepare(start Start) *Worktree {
	tree := w.Worktree("T-1")
	must(tree.Prepare(ctx, start))
	return tree
}

// works runs script as the agent, and gives the push of its work.
func (w *world) works(script string) Push {
	start := w.start()
	tree := w.prepare(start)
	w.sh(tree.Dir, script)
	saved := must(tree.Save(ctx, "Save", nil))
	check(tree.Finish(ctx))
	return Push{Branch: branch, Commit: saved.Commit, From: start.Tips.Head}
}

func (w *world) claim(c *Clone, note string) *Lease {
	lease := must(c.Claim(ctx, "T-1", note))
	w.Cleanup(func() { lease.close(false) })
	return lease
}

// countGit gives a function that lists the git commands started since it was last called.
func (w *world) countGit() func() string {
	dir := w.TempDir()
	w.sh(dir, `cat >git <<'END'
#!/bin/sh
echo "$1" >>`+dir+`/calls
exec `+must(exec.LookPath("git"))+` "$@"
END
chmod +x git`)
	w.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return func() string { return w.sh(dir, "touch calls; xargs <calls; rm calls") }
}

// files lists a commit as "path=content".
func (w *world) files(commit string) string {
	return strings.Join(strings.Fields(w.sh(w.gitDir, "git grep -e '' "+commit+" -- . :^.git* | cut -d: -f2- | tr : =")), " ")
}

func (w *world) equal(got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Fatalf("got %#v, want %#v", got, want)
	}
}

func (w *world) fails(err error, code fault.Kind, words string) {
	w.Helper()
	if fault.Of(err) != code || !strings.Contains(err.Error(), words) {
		w.Fatalf("got exit %q (%v), want %q and %q", fault.Of(err), err, code, words)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func errOf[T any](_ T, err error) error { return err }
