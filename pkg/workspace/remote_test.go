package workspace

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"bureau/pkg/fault"

	"golang.org/x/sync/errgroup"
)

func TestInspectNamesTheRemedy(t *testing.T) {
	w, dir := &world{TB: t}, t.TempDir()
	w.fails(errOf(Inspect(ctx, dir)), fault.BadConfig, "not a git repository")
	w.sh(dir, "git init -q")
	w.fails(errOf(Inspect(ctx, dir)), fault.BadConfig, "git remote add origin")
	w.sh(dir, "git remote add origin https://user:long-password@example.com/a/b")
	w.fails(errOf(Inspect(ctx, dir)), fault.BadConfig, "git config user.name")
	w.sh(dir, newRepository)
	checkout := must(Inspect(ctx, dir))
	w.equal(checkout.Remote, "https://example.com/a/b")
}

func TestAChildInheritsTheConfigUntilItChanges(t *testing.T) {
	w := newWorld(t, "git config gpg.format ssh")
	name, value, _ := strings.Cut(w.ChildEnv()[0], "=")
	calls := w.countGit()
	t.Setenv(name, value)
	want := w.opts.Checkout
	want.config, want.parentCheckedGit = "", true
	got := w.open(Options{}).opts.Checkout
	got.config = ""
	w.equal([]any{got, calls(), os.Getenv(name)}, []any{want, "", ""})

	t.Setenv(name, value)
	w.fails(errOf(Inspect(ctx, t.TempDir())), fault.BadConfig, "not a git repository")

	t.Setenv(name, value)
	w.sh(w.person, "git config commit.gpgSign true")
	w.equal(must(Inspect(ctx, w.person)).Sign, true)
}

func TestFetchFollowsTheRemote(t *testing.T) {
	w := newWorld(t, "")
	base, head := w.pushes("trunk", ""), w.pushes(branch, "echo two >a")
	var all errgroup.Group
	for range 4 {
		c := w.open(Options{Dir: w.opts.Dir})
		all.Go(func() error {
			if tips, err := c.Fetch(ctx, branch); tips != (Tips{"trunk", base, head}) {
				return fmt.Errorf("got %v: %w", tips, err)
			}
			return nil
		})
	}
	check(all.Wait())

	for _, name := range []string{"trunk", "--upload-pack=x", "a..b", "a b", "refs/heads/trunk", "a:trunk", "*", "HEAD"} {
		w.fails(errOf(w.Fetch(ctx, name)), fault.NoBranch, "marker")
	}
	w.fails(errOf(w.open(Options{Base: "absent"}).Fetch(ctx, "")), fault.BadConfig, "no branch absent")
	w.sh(w.remote, "git symbolic-ref HEAD refs/heads/"+branch)
	t.Setenv("GIT_DIR", "/absent")
	w.equal(must(w.Fetch(ctx, "")), Tips{branch, head, ""})
	check(os.RemoveAll(w.remote + "/refs/heads"))
	w.fails(errOf(w.open(Options{}).Fetch(ctx, "")), fault.BadConfig, "push a first commit")
}

func TestUpkeepKeepsSavedWork(t *testing.T) {
	w := newWorld(t, "")
	tree := w.prepare(w.start())
	w.sh(tree.Dir, "echo two >a")
	saved := must(tree.Save(ctx, "Save", nil))
	w.sh(w.gitDir, "git repack -qd; echo 1 | git hash-object -w --stdin | git pack-objects -q objects/pack/pack; git config gc.autoPackLimit 1; find . -type f | xargs touch -t 200001010000")
	must(w.Fetch(ctx, ""))
	w.equal(w.sh(w.gitDir, "ls objects/pack | grep -c 'pack$'"), "1")
	w.equal(w.files(saved.Commit), "a=two b=one")
}

func TestOutageAndRefusalDiffer(t *testing.T) {
	w := newWorld(t, "")
	lease, push := w.claim(w.Clone, "before"), w.works("echo two >a")
	check(w.CanPush(ctx))
	w.sh(w.remote, `printf '#!/bin/sh\necho GH006 frozen; exit 1' >hooks/pre-receive; chmod +x hooks/pre-receive`)
	err := errOf(lease.Push(ctx, push))
	w.fails(err, fault.GitHubFailed, "GH006 frozen")
	w.equal(errors.Is(err, fault.ErrRefused), true)

	w.sh(w.remote, "rm hooks/pre-receive; mv HEAD away")
	err = errOf(lease.Push(ctx, push))
	w.fails(err, fault.GitHubFailed, "not answering")
	w.equal(errors.Is(err, fault.ErrRefused), false)
	w.fails(w.CanPush(ctx), fault.GitHubFailed, "")

	w.sh(w.remote, "mv away HEAD")
	w.equal(must(lease.Push(ctx, push)), push.Commit)
}

func TestOnlyAForbiddenPushIsARefusal(t *testing.T) {
	w := newWorld(t, "")
	var status atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(int(status.Load())) }))
	defer server.Close()
	w.sh(w.person, "git remote set-url origin "+server.URL+"/remote.git")
	c := w.open(Options{})
	for code, says := range map[int32]string{401: "gh auth login", 403: "rights", 404: "origin's URL", 429: "not answering", 503: "not answering"} {
		status.Store(code)
		err := c.CanPush(ctx)
		w.fails(err, fault.GitHubFailed, says)
		w.equal(errors.Is(err, fault.ErrRefused), code == 403)
		w.equal(errors.Is(errOf(c.Claim(ctx, "T-1", "")), fault.ErrRefused), false)
	}
	for words, refused := range map[string]bool{
		"GH006 ! [remote rejected] (protected branch hook declined)":                    true,
		"GH013 ! [remote rejected] (push declined due to repository rule violations)":   true,
		"(refusing to allow an OAuth App to create or update workflow `a.yml`)":         true,
		"GH001: Large files detected ! [remote rejected] (pre-receive hook declined)":   true,
		"remote: fatal: pack exceeds maximum allowed size (2.00 GiB)":                   true,
		"error: RPC failed; HTTP 413":                                                   true,
		"remote: This repository was archived so it is read-only.":                      true,
		"! [remote rejected] abc -> feat/1-read-only-mode (failed)":                     false,
		"remote: You have exceeded a rate limit. The requested URL returned error: 403": false,
	} {
		w.equal([]any{words, isRefusal(words)}, []any{words, refused})
	}
}

func TestTokenGoesToItsHostOnlyAndALostAnswerIsResolved(t *testing.T) {
	w := newWorld(t, "")
	backend := &cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(w.remote), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=x"},
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "the-token":
			out.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/git-receive-pack"):
			backend.ServeHTTP(httptest.NewRecorder(), r)
			out.WriteHeader(http.StatusBadGateway)
		default:
			backend.ServeHTTP(out, r)
		}
	}))
	defer server.Close()
	t.Setenv("GIT_SSL_NO_VERIFY", "1")
	host := server.Listener.Addr().String()
	w.sh(w.person, "git remote set-url origin "+server.URL+"/remote.git")
	err := errOf(w.open(Options{Token: "the-token", TokenHost: "example.com"}).Fetch(ctx, ""))
	w.fails(err, fault.GitHubFailed, "gh auth login")

	w.Clone = w.open(Options{Token: "the-token", TokenHost: host})
	lease, push := w.claim(w.Clone, ""), w.works("echo two >a")
	w.equal(must(lease.Push(ctx, push)), push.Commit)
	check(lease.Release(ctx))
	w.equal(w.sh(w.remote, "git for-each-ref --format='%(refname:short)'"), branch+"\ntrunk")

	w.sh(w.person, "git remote set-url origin https://user:the-token@"+host+"/remote.git")
	w.equal(must(w.open(Options{}).Fetch(ctx, branch)).Head, push.Commit)
}

func TestSSHNeverPrompts(t *testing.T) {
	w := newWorld(t, "")
	t.Setenv("GIT_SSH_COMMAND", "")
	w.sh(w.person, `printf '#!/bin/sh\ncase "$*" in *BatchMode=yes*) ;; *) exit 1;; esac\nfor last; do :; done; exec sh -c "$last"' >../ssh; chmod +x ../ssh
git config core.sshCommand "$PWD/../ssh"; git remote set-url origin git@example.invalid:`+w.remote)
	w.equal(must(w.open(Options{}).Fetch(ctx, "")).Base, "trunk")
}

func TestResolve(t *testing.T) {
	w := &world{TB: t}
	w.equal(resolve("https://example.com/a/b.git", "../c.git"), "https://example.com/a/c.git")
	w.equal(resolve("git@example.com:a/b", "../../c/d"), "git@example.com:c/d")
	w.equal(resolve("/a/b", "https://example.com/c"), "https://example.com/c")
}
