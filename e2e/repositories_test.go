package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/sandbox"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
	"bureau/pkg/toolchain"
)

func needsProgram(t testing.TB, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(program + " is not installed")
	}
}

// onMain has the operator commit and push whatever script does in the checkout.
func (w *world) onMain(script string) {
	w.Sh(script + "\ngit add -A; git commit -q --no-verify -m Prepare; git push -q origin main")
}

// shipped lists what the last merge changed, outside the specs.
func (w *world) shipped() string {
	return w.Sh(`git -C "$1" diff -z --name-only main^ main -- . :^specs | tr '\0' ,`, w.Remote)
}

func TestRepositoryWithASubmodule(t *testing.T) {
	w := newConfinedWorld(t, standin.Options{Files: map[string]string{"test.sh": "grep -q library lib/code && git -C lib status"}})
	w.onMain(`git config --global protocol.file.allow always
		(git init -q ../lib; cd ../lib; echo library >code; git add code; git commit -qm Library); git submodule -q add ../lib lib`)
	w.ships(w.File("Use the library"))
	equal(t, "shipped", w.shipped(), "EXP-1.txt,")

	key := w.File("Change the library")
	w.Script(key, ticket.Build, "usual; echo edited >lib/code")
	w.run(exit.NeedsHuman, "shepherd", key)
	contains(t, w.history(key).Latest().Body, "lib is a changed submodule", "rescued")
	equal(t, "the submodule's edit", w.Sh(`cat "$BUREAU_HOME"/repos/*/rescued/*/lib/code`), "edited")
	equal(t, "the other edit", w.Show(w.history(key).Branch, key+".txt"), "attempt 1")
}

func TestRepositoryWithLFS(t *testing.T) {
	needsProgram(t, "git-lfs")
	w := newConfinedWorld(t, standin.Options{Files: map[string]string{"test.sh": `grep -qx old old.bin && test -z "$(git status -s)"`}})
	w.onMain(`git lfs install; git lfs track '*.bin'; echo old >old.bin`)
	var asked atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		asked.Add(1)
		http.NotFound(out, in)
	}))
	defer elsewhere.Close()
	key := w.File("Add a picture")
	w.Script(key, ticket.Build, "usual; echo new >new.bin; git config -f .lfsconfig lfs.url "+elsewhere.URL)
	w.Script(key, ticket.QA, "cp new.bin ~/new")
	w.advance(key, ticket.Spec, ticket.ReviewSpec, ticket.Build)
	equal(t, "forgetting the clone", os.RemoveAll(w.Home), nil)
	w.advance(key, ticket.QA, ticket.CodeReview, ticket.Merge)
	equal(t, "the content, from the remote", w.kept("new"), "new")
	contains(t, w.Show("main", "new.bin"), "git-lfs.github.com")
	equal(t, "requests to the branch's own LFS server", asked.Load(), 0)
}

func TestRepositoryWithHooks(t *testing.T) {
	const hook = "#!/bin/sh\necho \"${0##*/}\" >>~/hooks; exit 1\n"
	w := newConfinedWorld(t, standin.Options{Files: map[string]string{"test.sh": "", ".husky/pre-commit": hook, ".husky/pre-push": hook}})
	w.setRepo("setup_cmd", "git config core.hooksPath .husky")
	w.Sh(`git config --global core.hooksPath "$PWD/.husky"`)
	w.Sh(`git -C "$1" config core.hooksPath hooks`, w.Remote)
	w.Script("", ticket.Build, "usual; git add -A; git commit -qm Refused")
	w.ships(w.File("Meet a hook"))
	equal(t, "hooks that ran", w.kept("hooks"), "pre-commit")
	equal(t, "shipped", w.shipped(), "EXP-1.txt,")
}

func TestRepositoryWithSignedCommits(t *testing.T) {
	needsProgram(t, "ssh-keygen")
	w := newWorld(t)
	w.Sh(`git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true`)
	key := w.File("Sign")
	contains(t, w.run(exit.BadConfig, "shepherd", key).stderr.String(), "cannot sign a commit")

	w.Sh(`ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "operator@example.com $(cat ~/key.pub)" >~/signers`)
	w.Script(key, ticket.Spec, "test -s $spec/spec.md || exit 1") // the first run's work is still there
	w.Script(key, ticket.Build, "usual; git add -A; git commit -qm Unsigned")
	w.run(exit.OK, "shepherd", key)
	w.isIn(key, "Done")
	equal(t, "signatures", w.Sh(`git -C "$1" -c gpg.ssh.allowedSignersFile="$HOME/signers" log --format=%G? main^.."$2" | sort -u`,
		w.Remote, w.history(key).Approval().Commit), "G")
}

func TestRepositoryOverSSH(t *testing.T) {
	w := newWorld(t)
	w.Write("../bin/ssh", `#!/bin/sh
		env >>~/ssh-env; [ -e ~/key ] || { echo 'git@github.com: Permission denied (publickey).' >&2; exit 255; }
		for command; do :; done; exec ${command%% *} `+w.Remote)
	w.Sh(`git remote set-url origin git@github.com:` + standin.Repo + `.git`)
	key := w.File("Go by SSH")
	contains(t, w.run(exit.GitHubFailed, "shepherd", key).stderr.String(), "Permission denied (publickey)")
	w.Sh("touch ~/key")
	w.ships(key)
	lacks(t, w.kept("ssh-env"), linearsim.Key, standin.TelegramToken)
}

func TestMonorepoWithUnusualNames(t *testing.T) {
	w := newConfinedWorld(t, standin.Options{Files: map[string]string{"apps/web shop/test.sh": "cat ../../libs/*/code installed; touch report", "libs/ü/code": "", "apps/.gitignore": "installed"}})
	w.setRepo("setup_cmd", "touch 'apps/web shop/installed' setup.log")
	w.setRepo("test_cmd", "cd 'apps/web shop' && sh test.sh")
	w.setRepo("specs_dir", "apps/specs")
	key := w.File("日本語 -- `$(x)`")
	w.Script(key, ticket.Build, `tick; cd libs/ü; echo new | tee code ./-rf '*' 'a "b"' "$(printf 'c\nd')" >/dev/null; ln -s code link`)
	fromBelow := w.Command(binary, "shepherd", key)
	fromBelow.Dir += "/apps/web shop"
	w.launch(fromBelow).exits(exit.OK)
	specs := "apps/specs/1-x/plan.md,apps/specs/1-x/spec.md,apps/specs/1-x/tasks.md,"
	equal(t, "shipped", w.shipped(), specs+"libs/ü/*,libs/ü/-rf,libs/ü/a \"b\",libs/ü/c\nd,libs/ü/code,libs/ü/link,")
}

func TestAVeryLongTicket(t *testing.T) {
	w := newWorld(t)
	key := w.Linear.AddIssue(linearsim.Issue{Title: strings.Repeat("Long ", 50), Description: strings.Repeat("Très long.\n", 90_000) + "## Done when\n- the last line is read\n"})
	w.ships(key)
	prompt := w.Runs(key, ticket.Build)[0].Prompt
	contains(t, prompt, "the last line is read", "cut")
	equal(t, "the prompt is bounded", len(prompt) < 120_000, true)
}

func TestCommitMessagesMoveNoTicket(t *testing.T) {
	w := newWorld(t)
	key := w.File("Tidy")
	w.Script(key, ticket.Build, `usual; git add -A; git commit -qm 'Own work' -m 'Fixes EXP-7, exp-8 and OPS-9. Part of: https://linear.app/a/issue/EXP-10/x as in EXP-11'`)
	w.advance(key, ticket.Spec, ticket.ReviewSpec, ticket.Build)
	log := w.Sh(`git -C "$1" log "$2"`, w.Remote, w.history(key).Branch)
	contains(t, log, "Own work", "Fixes EXP\u20117", "as in EXP-11")
	lacks(t, log, "EXP-7", "exp-8", "OPS-9", "EXP-10")
}

// Each project's commands are detected. Its tests have no network, so what
// they need comes from setup, and after the build stage from the cache.
func TestToolchains(t *testing.T) {
	if os.Getenv("BUREAU_TEST_REGISTRIES") == "" {
		t.Skip("set BUREAU_TEST_REGISTRIES=1 to download real packages")
	}
	for program, c := range map[string]struct{ project, commands, cached string }{
		"go": {`go mod init shop; go get github.com/google/uuid@v1.6.0
			echo 'package main; import "github.com/google/uuid"; func main() { println(uuid.NewString()) }' >main.go
			echo 'package main; import ("os/exec"; "testing")
			func TestStamp(t *testing.T) {
				out, err := exec.Command("sh", "-c", "go build && go version -m shop | grep vcs.revision").CombinedOutput()
				if err != nil { t.Fatalf("%s", out) }
			}' >main_test.go; go clean -modcache`, "go mod download,go test ./...", "$GOMODCACHE/github.com/google"},
		"npm": {`echo '{"scripts": {"test": "node test.js", "prepare": "husky"}}' >package.json; echo node_modules >.gitignore
			npm install --ignore-scripts ms@2.1.3 husky@9; echo 'require("assert").equal(require("ms")("1s"), 1000)' >test.js
			mkdir .husky; echo 'npm test' >.husky/pre-commit`, "npm ci,npm test --silent", "$npm_config_cache/_cacache"},
		"cargo": {`cargo init -q --lib --name shop; cargo generate-lockfile`, "cargo fetch --locked,cargo test --quiet", "$CARGO_HOME"},
	} {
		t.Run(program, func(t *testing.T) {
			needsProgram(t, program)
			w := newConfinedWorld(t, standin.Options{})
			w.Env = append(w.Env, "RUSTUP_HOME="+os.Getenv("HOME")+"/.rustup")
			w.Env = append(sandbox.Box{Tools: toolchain.Find("", nil)}.Environ(), w.Env...) // for mirrors and certificates
			w.Env = append(w.Env, "GIT_CONFIG_GLOBAL="+w.Dir+"/home/.gitconfig")
			w.setRepo("test_cmd", nil)
			w.onMain(c.project)
			key := w.File("Build it")
			w.Script(key, ticket.Build, "usual; git add -A; git commit -qm Work >&2 || exit 1")
			w.Script(key, ticket.CodeReview, `ls -A "`+c.cached+`" >~/cached; git status -s --ignored >~/left`)
			contains(t, w.run(exit.OK, "shepherd", key).stderr.String(), strings.Split(c.commands, ",")...)
			equal(t, "story", w.story(key), happyStory)
			equal(t, "shipped", w.shipped(), "EXP-1.txt,")
			equal(t, "the cache outlived a reset", w.kept("cached") != "" && w.kept("left") == "", true)
		})
	}
}

func TestPostgreSQL(t *testing.T) {
	url := os.Getenv("BUREAU_TEST_POSTGRES")
	if url == "" {
		t.Skip("set BUREAU_TEST_POSTGRES to the URL of a scratch database on loopback")
	}
	// Two runs at once would both create the table.
	w := newConfinedWorld(t, standin.Options{Files: map[string]string{"test.sh": `. ./.env.test
		psql "$DATABASE_URL" -v ON_ERROR_STOP=1 -c "create table $TABLE ()" -c 'select pg_sleep(0.5)' -c "drop table $TABLE"`}})
	w.Write(".env", "DATABASE_URL="+url)
	w.Write(".env.test", "TABLE=bureau_test")
	w.Configure(`{"repo": {"env": ["DATABASE_URL"], "copy_files": [".env.test"], "test_network": true, "test_exclusive": true}}`)
	keys := []string{w.File("One"), w.File("Two"), w.File("Three")}
	w.tick()
	for _, key := range keys {
		w.isIn(key, "Done")
	}
	logs := w.Sh(`find logs -type f -exec cat {} +`)
	contains(t, logs, "DROP TABLE")
	lacks(t, logs, "already exists")
}
