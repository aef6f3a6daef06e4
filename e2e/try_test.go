package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/sandbox"
	"bureau/pkg/standin"
	"bureau/pkg/ticket"
	"bureau/pkg/trial"
)

func (w *world) tried(want exit.Code, args ...string) (result trial.Result) {
	w.t.Helper()
	p := w.run(want, append([]string{"try", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(p.stdout.String()), &result); err != nil {
		w.t.Fatal(err)
	}
	return result
}

// keepRules is an agent that keeps the files which it was started with.
const keepRules = `for arg; do case $arg in */settings.json | */rules.md) cp "$arg" "$dir" ;; esac; done; usual`

// confinedOrSkip skips a test of the default sandbox where none can run.
func confinedOrSkip(t *testing.T) {
	if _, err := exec.LookPath("socat"); err != nil || sandbox.Probe(t.Context()) != nil {
		t.Skip("no sandbox can run here")
	}
}

func TestTryNeedsNoConfigRemoteOrAccount(t *testing.T) {
	confinedOrSkip(t)
	w := newWorldWith(t, standin.Options{Files: map[string]string{"Makefile": "test:\n\ttest ! -e broken\n"}})
	w.Env = append(w.Env, "LINEAR_API_KEY=", "GH_TOKEN=", "TELEGRAM_BOT_TOKEN=")
	w.Sh(`rm .bureau.json && git remote remove origin && git branch try-add-a-greeting && git checkout -q --detach && echo mine >draft && rm ~/.gitconfig`)
	w.Script("", ticket.CodeReview, `summary="Reads well."; finding minor a.go 3 "Rename it"`)

	out := w.run(exit.OK, "try", "Add a greeting").stdout.String()
	contains(t, out, "Reads well.", "[minor] (a.go:3) Rename it", "The change is unproven", "$0.05", "git switch try-add-a-greeting-2")
	equal(t, "the work", w.Sh("git show try-add-a-greeting-2:TRY-1.txt"), "attempt 1")
	equal(t, "the branch that existed", w.Sh("git rev-parse try-add-a-greeting"), w.Sh("git rev-parse HEAD"))
	equal(t, "the working tree", w.Sh("git status --porcelain --ignored"), "?? draft")
	equal(t, "leftovers", w.Sh(`ls "$BUREAU_HOME/trials"`), "")
}

func TestTryKeepsTheOperatorsSettingsAndNoAccount(t *testing.T) {
	w := newWorld(t)
	var heartbeat string
	for _, entry := range w.Env {
		if url, ok := strings.CutPrefix(entry, "BUREAU_TELEGRAM_API_URL="); ok {
			heartbeat = url + "/heartbeat"
		}
	}
	w.Configure(`{"heartbeat_url": "` + heartbeat + `", "telegram": {"commands": true}, "agents": {"qa": false, "required_checks": ["lint"]},
		"linear": {"teams": [{"key": "EXP", "states": {"build": "Doing"}}], "projects": ["Shop"]},
		"repo": {"base_branch": "trunk", "copy_files": [".env.test"], "env": ["FLAVOUR"], "test_cmd": "test -e .env.test && test \"$FLAVOUR\" = \"it's mint\""}}`)
	w.Write(".env", "FLAVOUR=\"it's mint\"\nBUREAU_MODEL_IMPLEMENT=opus\nlinear_access_token=lin_oauth_real\nBUREAU_STATE_SPEC=Other\nBUREAU_HEARTBEAT_URL="+heartbeat)
	w.Script("", ticket.Build, keepRules)
	w.Write(".env.test", "A=1")
	w.Write(".bureau/prompts/build.md", "Build it the house way.")
	w.Write("ticket.md", "\uFEFF\r\n# Add a greeting\r\n\r\nSay hello.\r\n")
	w.Sh(`mkdir -p "$BUREAU_HOME" && echo broken >"$BUREAU_HOME/linear-login.json"`)

	result := w.tried(exit.OK, "--file", "ticket.md")
	equal(t, "approved", result.Approved, true)
	equal(t, "branch", result.Branch, "try-add-a-greeting")
	equal(t, "QA runs", len(w.Runs("", ticket.QA)), 0)
	build := w.Runs("", ticket.Build)[0]
	contains(t, build.Prompt, "Say hello.")
	contains(t, strings.Join(build.Args, " ")+w.Sh("cat ../agent/rules.md"), "opus", "the house way")
	equal(t, "requests to the operator's services", len(w.Requests("")), 0)
	equal(t, "the remote's branches", w.Sh("git ls-remote origin | wc -l"), "2")
	lacks(t, w.Sh("git ls-tree -r --name-only "+result.Branch), ".env")
}

func TestTryHidesTheOperatorsPlaces(t *testing.T) {
	confinedOrSkip(t)
	t.Parallel()
	dir, err := os.MkdirTemp("/var/tmp", "bureau-try") // all of /tmp is hidden in any case
	if err != nil {
		t.Skip(err)
	}
	defer os.RemoveAll(dir)
	w := &world{standin.New(dir, standin.Options{}), t}
	defer w.Close()
	w.Configure(`{"agents": {"sandbox": "required", "spec": false, "spec_review": false, "qa": false}}`)
	w.Configure(`{"sandbox": {"readable": ["` + dir + `"]}}`)
	w.Sh(`mkdir "$BUREAU_HOME"; touch "$BUREAU_HOME/login"; cd "$1"; mkdir profile; echo KEY=1 >keys.env; touch profile/login`, dir)
	w.Configure(`{"repo": {"env_file": "` + dir + `/keys.env"}, "agents": {"providers": {"claude": {"config_dir": "` + dir + `/profile"}}}}`)
	w.setRepo("test_cmd", "test -e "+dir+"/remote.git && test ! -e "+w.Checkout+"/test.sh && test ! -e "+w.Home+"/login"+
		" && ! grep -q KEY "+dir+"/keys.env && test ! -e "+dir+"/profile/login")
	equal(t, "approved", w.tried(exit.OK, "Add a greeting").Approved, true)
}

func TestTryLeavesABranchWhenItParks(t *testing.T) {
	w := newWorld(t)
	w.Script("", ticket.Build, `echo half >work.txt; outcome=needs_human summary="Which colour?"`)
	result := w.tried(exit.NeedsHuman, "Paint it")
	contains(t, result.Review, "Which colour?")
	equal(t, "approved", result.Approved, false)
	equal(t, "the work", w.Sh("git show "+result.Branch+":work.txt"), "half")
	if _, err := os.Stat(filepath.Join(result.Kept, "checkout", "logs")); err != nil {
		t.Fatal(err)
	}
}

func TestTryKeepsALargeTicketOnOneBranch(t *testing.T) {
	w := newWorld(t)
	w.Script("", ticket.Spec, splitsInto(room("hall"), room("attic")), "usual")
	result := w.tried(exit.OK, "Paint the house")
	equal(t, "approved", result.Approved, true)
	contains(t, w.Runs("", ticket.Spec)[0].Prompt, "Splitting is off")
	equal(t, "builds", len(w.Runs("", ticket.Build)), 1)
}

func TestTryLeavesABranchWhenInterrupted(t *testing.T) {
	w := newWorld(t)
	w.Script("", ticket.Build, `echo half >work.txt; pause here`)
	p := w.during(func(p *process) {
		_ = p.Process.Signal(syscall.SIGINT)
		p.exits(exit.Signal + exit.Code(syscall.SIGINT))
	}, "try", "Paint it")
	contains(t, p.stdout.String(), "git switch try-paint-it")
	equal(t, "the work", w.Sh("git show try-paint-it:work.txt"), "half")
}

func TestTryWithLargeFiles(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("git-lfs is not installed")
	}
	w := newWorld(t)
	w.Configure(`{"agents": {"spec": false, "spec_review": false, "qa": false}, "repo": {"test_cmd": "grep -q picture old.bin"}}`)
	w.Sh(`git lfs install --skip-repo && git lfs track '*.bin' && echo picture >old.bin && git add -A && git commit -qm Large`)
	w.Script("", ticket.Build, `echo another >new.bin`)
	equal(t, "the new file", w.Sh(`git switch -q "$1" && cat new.bin`, w.tried(exit.OK, "Add a picture").Branch), "another")
}

func TestTryRefusesBeforeItWrites(t *testing.T) {
	w := newWorld(t)
	w.Write("binary", "a\x00b")
	for want, args := range map[string][]string{
		"is empty": {" "}, "check --file": {"--file", "absent"}, "not both": {"--file", "binary", "words"},
		"not text": {"--file", "binary"}, "further lines": {strings.Repeat("long ", 60)},
	} {
		contains(t, w.run(exit.BadConfig, append([]string{"try"}, args...)...).stderr.String(), want)
	}
	contains(t, w.run(exit.OK, "try", "--dry-run", "Paint it").stdout.String(), "Would try", "sh test.sh", "subscription")
	w.SetLoggedIn(false)
	w.run(exit.AgentUnauth, "try", "Paint it")
	w.Sh("git rev-parse HEAD >.git/shallow")
	contains(t, w.run(exit.BadConfig, "try", "Paint it").stderr.String(), "--unshallow")
	equal(t, "agent runs", len(w.Runs("", "")), 0)
	equal(t, "$BUREAU_HOME", w.Sh(`test -e "$BUREAU_HOME" || echo absent`), "absent")
}
