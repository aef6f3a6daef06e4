package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"bureau/pkg/exit"
)

// onlyLocalRemotes makes github.com's https URLs lead to the world's remote, and its SSH ones to a script that serves it.
func (w *world) onlyLocalRemotes() {
	w.Write("../bin/ssh", `#!/bin/sh
for last; do :; done
case $last in *example/shop*) ;; *) echo 'ERROR: Repository not found.' >&2; exit 1 ;; esac
if [ -e "$HOME/slow" ]; then
	: >"$HOME/waiting"
	while [ -e "$HOME/slow" ]; do sleep 0.02; done
fi
exec ${last%% *} "`+w.Remote+`"
`)
	w.Sh(`git config --global "url.$1.insteadOf" https://github.com/example/shop`, w.Remote)
	w.Env = append(w.Env, "GIT_ALLOW_PROTOCOL=file:ssh", "GIT_SSH_COMMAND="+filepath.Join(w.Dir, "bin", "ssh"), "GIT_SSH_VARIANT=ssh")
}

func TestRepoAddRefusesBadURLsAndLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.onlyLocalRemotes()
	for url, says := range map[string]string{
		"https://me:hunter2@github.com/example/shop":    "holds a login",
		"https://hunter2@github.com/example/shop":       "holds a login",
		"ssh://git:hunter2@github.com/example/shop":     "holds a login",
		"me:hunter2@github.com:example/shop":            "not the URL",
		"https://github.com/example/shop?token=hunter2": "not the URL",
		"https://me:hunter2%zz@github.com/example/shop": "not the URL",
		"-oProxyCommand=true:example/shop":              "not the URL",
		"ssh://-oProxyCommand=true/example/shop":        "not the URL",
		"ext::true example/shop":                        "not the URL",
		"http://github.com/example/shop":                "not the URL",
		"https://github.com/example/shop/tree/main":     "not the URL",
	} {
		for _, verb := range []string{"add", "remove"} {
			said := w.run(exit.BadConfig, "repo", verb, "--", url).stderr.String()
			contains(t, said, says)
			lacks(t, said, "hunter2")
		}
	}
	contains(t, w.run(exit.OK, "repo", "add", "--dry-run", "git@github.com:example/shop.git").stdout.String(), "Would clone and add example/shop")
	_, err := os.Stat(w.Home)
	equal(t, "nothing was written", os.IsNotExist(err), true)

	clones := func() string { return w.Sh(`ls -A "$1/clones" | grep -vx .lock || true`, w.Home) }
	contains(t, w.run(exit.GitHubFailed, "repo", "add", "git@github.com:example/none.git").stderr.String(), "example/none is not added", "not found")
	equal(t, "after a failure", clones(), "")

	w.Sh(`touch ~/slow`)
	killed := w.start("repo", "add", "git@github.com:example/shop.git")
	w.eventually("git asks the remote", func() bool { return w.Sh(`ls ~/waiting 2>/dev/null || true`) != "" })
	_ = killed.Process.Signal(syscall.SIGKILL)
	w.Sh(`rm ~/slow`)
	killed.code()
	lacks(t, "\n"+clones(), "\nexample_shop")

	said := w.run(exit.BadConfig, "repo", "add", "git@github.com:example/shop.git").stderr.String()
	contains(t, said, "has no .bureau.json", "run `bureau init` in "+filepath.Join(w.Home, "clones", "example_shop"))
	equal(t, "after a kill and a repeat", clones(), "example_shop")
	lacks(t, w.run(exit.OK, "repo", "list").stdout.String(), "example/shop")
}

func TestARepositoryAddedByURLIsServedAndFollowed(t *testing.T) {
	w := newWorld(t).buildOnly()
	w.onlyLocalRemotes()
	clone := filepath.Join(w.Home, "clones", "example_shop")
	tickInClone := func(want exit.Code) string {
		cmd := w.Command(binary, "tick")
		cmd.Dir = clone
		return w.launch(cmd).exits(want).stderr.String()
	}
	settings := `cp "` + w.Checkout + `/.bureau.json" .`
	w.Push("main", settings)

	keyless := w.Command(binary, "repo", "add", "https://github.com/example/shop")
	keyless.Env = append(keyless.Env, "LINEAR_API_KEY=")
	contains(t, w.launch(keyless).exits(exit.BadConfig).stderr.String(), "not added", "LINEAR_API_KEY", clone)
	for _, url := range []string{"ssh://git@github.com/example/shop.git", "git@github.com:example/shop", "https://github.com/example/shop"} {
		contains(t, w.run(exit.OK, "repo", "add", url).stdout.String(), "Added example/shop ("+clone+")")
		equal(t, "origin", w.Sh(`git -C "$1" config remote.origin.url`, clone), url)
	}
	equal(t, "entries", strings.Count(w.run(exit.OK, "repo", "list").stdout.String(), "\n"), 1)

	// A broken configuration arrives by itself, and so does its mend, even in a rewritten history.
	w.Push("main", "echo '{' >.bureau.json")
	contains(t, tickInClone(exit.BadConfig), ".bureau.json")
	w.Sh(`git -C "$1" update-ref refs/heads/main main~1`, w.Remote)
	w.Push("main", "echo 1 >news; echo .env >.gitignore")
	key := w.File("Add a greeting")
	s := w.serve("--all")
	w.reaches(key, "Merge")
	s.idle()
	s.stop()

	// Neither a person's commit nor their keys are overwritten.
	w.Sh(`cd "$1" && git commit -q --allow-empty -m Mine && echo MINE=1 >.env`, clone)
	w.Push("main", "echo 2 >news; echo THEIRS=1 >.env; git add -f .env")
	contains(t, tickInClone(exit.OK), "is behind the remote", "not pushed")
	w.Sh(`git -C "$1" reset -q HEAD~1`, clone)
	contains(t, tickInClone(exit.OK), "is behind the remote", ".env")
	equal(t, "alerts", strings.Count(strings.Join(w.alerts(), "|"), "is behind the remote"), 1)
	equal(t, "kept", w.Sh(`cat "$1/.env" "$1/news"; rm "$1/.env"`, clone), "MINE=1\n1")
	lacks(t, tickInClone(exit.OK), "behind")
	equal(t, "caught up", w.Sh(`cat "$1/news"`, clone), "2")

	contains(t, w.run(exit.OK, "repo", "remove", "git@github.com:example/shop.git").stdout.String(), "Removed example/shop", "clone stays")
	if err := os.RemoveAll(w.Home); err != nil {
		t.Fatal(err)
	}
	w.run(exit.OK, "repo", "add", "https://github.com/example/shop")
	_ = w.GitHub.MergeByHand(1)
	tickInClone(exit.OK)
	w.isIn(key, "Done")
	equal(t, "builds", len(w.Runs(key, "")), 1)
}
