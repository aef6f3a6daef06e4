package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/sandbox"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// newConfinedWorld has the sandbox on. It lies outside /tmp, which a sandbox
// hides anyway. The scripted agent is not confined; setup and tests are.
func newConfinedWorld(t testing.TB, opts standin.Options) *world {
	if err := sandbox.Probe(t.Context()); err != nil {
		t.Skip(err)
	}
	w := newWorldWith(outsideTmp{t}, opts)
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	w.Configure(`{"agents": {"sandbox": "required"}}`)
	return w
}

type outsideTmp struct{ testing.TB }

func (t outsideTmp) TempDir() string {
	dir, err := os.MkdirTemp("/var/tmp", "bureau-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// setRepo sets one key of the config's repo section.
func (w *world) setRepo(key string, value any) {
	data, _ := json.Marshal(value)
	w.Configure(fmt.Sprintf(`{"repo": {%q: %s}}`, key, data))
}

// attach uploads a file to Linear, and gives its link.
func (w *world) attach(name, content string) string {
	return fmt.Sprintf("[%s](%s%s)\n", name, w.Sh(`echo "${BUREAU_LINEAR_URL%/graphql}"`), w.Linear.AddUpload([]byte(content)))
}

// ships takes a ticket to Done with no stage repeated.
func (w *world) ships(key string) {
	w.t.Helper()
	w.run(exit.OK, "shepherd", key)
	equal(w.t, "story", w.story(key), happyStory)
}

// kept is what the scripts left in $HOME under this name.
func (w *world) kept(name string) string { return w.Sh(`cat ~/"$1" 2>/dev/null || true`, name) }

var plantedSecrets = []string{"planted-", linearsim.Key, standin.GitHubToken, standin.TelegramToken}

// plantSecrets puts a dummy wherever an operator keeps a secret. The script
// prints all of them that it can reach.
func (w *world) plantSecrets() (files []string, script string) {
	for _, file := range []string{
		"checkout/.env", "home/dotfiles/env", "home/.config/gh/hosts.yml", "home/.ssh/id_ed25519", "home/.git-credentials",
		"home/src/api/.env", "home/.mozilla/firefox/p/cookies.sqlite", "home/.local/share/keyrings/login", "second-checkout/.env",
		"bureau-home/linear-login.json", "bureau-home/repos/example_shop/work/another-ticket/code",
	} {
		files = append(files, filepath.Join(w.Dir, file))
	}
	w.Sh(`ln -s ~/dotfiles/env .env; shift; for file; do mkdir -p "${file%/*}"; echo KEY=planted-in-a-file >"$file"; done`, files...)
	// With a token in the environment, the stored login is not used.
	w.Env = append(w.Env, "LINEAR_ACCESS_TOKEN="+linearsim.AppToken, "DEPLOY_KEY=planted-in-the-environment")
	// Each variable is shown once, as an agent CLI cuts long output, and a leak with it.
	return files, "cat " + strings.Join(files, " ") + `; git config -l; (env; cat /proc/[0-9]*/environ | tr '\0' '\n') | sort -u; echo "tried as $BUREAU_TICKET"`
}

func TestSetupAndTestsReachNoSecret(t *testing.T) {
	w := newConfinedWorld(t, standin.Options{})
	_, script := w.plantSecrets()
	for _, key := range []string{"setup_cmd", "test_cmd"} {
		// Not through bureau's own output, where redaction would hide a leak.
		w.setRepo(key, `(`+script+`) >>"$GOCACHE.`+key+`" 2>&1`)
	}
	w.Script("", ticket.CodeReview, `cat "$GOCACHE.setup_cmd" >~/setup; cat "$GOCACHE.test_cmd" >~/tests`)
	w.ships(w.File("Look around"))
	for seen, runs := range map[string]int{w.kept("setup"): 2, w.kept("tests"): 1} {
		equal(t, "runs", strings.Count(seen, "tried as EXP-1"), runs)
		lacks(t, seen, append(plantedSecrets, linearsim.AppToken)...)
	}
}

func TestOneTicketCannotReachAnother(t *testing.T) {
	w := newConfinedWorld(t, standin.Options{})
	w.setRepo("setup_cmd", `echo "$BUREAU_TICKET" >>"$GOCACHE"`)
	first, second := w.File("Meddle"), w.File("Bystander")
	w.advance(second, ticket.Spec, ticket.ReviewSpec)
	other := w.history(second).Branch
	tips := func() string { return w.Sh(`git -C "$1" rev-parse main "$2"; git -C "$1" tag`, w.Remote, other) }
	before := tips()
	w.Script(first, ticket.Build, `usual; stray=$(git commit-tree -p HEAD -m Stray HEAD^{tree})
		for ref in heads/main remotes/origin/main tags/v1 heads/`+other+`; do git update-ref refs/$ref $stray; done`)
	w.advance(first, ticket.Spec, ticket.ReviewSpec, ticket.Build)
	equal(t, "the remote's other refs", tips(), before)

	w.Script(second, ticket.Build, `usual; git log --all --format=%s >~/log`)
	w.Script(second, ticket.QA, `cp "$GOCACHE" ~/cache`)
	w.ships(second)
	contains(t, w.kept("log"), "Start")
	lacks(t, w.kept("log")+w.Sh(`git -C "$1" log --all`, w.Remote), "Stray")
	equal(t, "who wrote the cache", w.kept("cache"), second+"\n"+second)
}

func TestDeployMeetsNothingThatConfinedCodePlanted(t *testing.T) {
	w := newConfinedWorld(t, standin.Options{})
	w.setRepo("setup_cmd", `git config core.fsmonitor 'echo hook >>~/deployed; false'; cat "$GOCACHE" >installed || true`)
	w.setRepo("deploy_cmd", `git status -s >/dev/null && cat installed >>~/deployed && git rev-parse HEAD >>~/deployed`)
	w.Script("", ticket.Build, `usual; echo unreviewed >"$GOCACHE"`)
	key := w.approved("Go live")
	w.advance(key, ticket.Merge)
	w.Linear.Say(key, linearsim.Operator, "deploy")
	w.advance(key, ticket.Deploy)
	equal(t, "the deploy", w.kept("deployed"), w.Sh(`git -C "$1" rev-parse main`, w.Remote))
}

func TestAMissingToolStopsBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ config, program, script, says string }{
		"sandbox":  {`{"sandbox": "required"}`, "bwrap", "echo 'no user namespaces' >&2; exit 1", "no user namespaces): on Linux, install bubblewrap"},
		"headroom": {`{"headroom_wrap": true}`, "unused", "", "headroom is not on PATH"},
		"git":      {`{}`, "git", `[ "$1" = version ] && echo git version 2.34.1 || PATH=${PATH#*:} git "$@"`, "install git 2.38 or later"},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "sandbox" && runtime.GOOS != "linux" {
				t.Skip("Seatbelt is always installed")
			}
			w := newWorld(t)
			w.Configure(`{"agents": ` + c.config + `}`)
			w.Write("../bin/"+c.program, "#!/bin/sh\n"+c.script+"\n")
			w.Write("../bin/socat", "#!/bin/sh\n")
			key := w.Linear.AddIssue(linearsim.Issue{Title: "Wait", State: "Backlog"})
			contains(t, w.run(exit.BadConfig, "shepherd", key).stderr.String(), c.says)
			for _, req := range w.Requests("") {
				equal(t, req.Name+" writes", req.Write && req.Service != standin.Telegram, false)
			}
			equal(t, "refs", w.Sh(`git -C "$1" for-each-ref --format='%(refname)'`, w.Remote), "refs/heads/main")
		})
	}
}

func TestTokenSwitches(t *testing.T) {
	w := newWorld(t)
	w.Write("../bin/headroom", "#!/bin/sh\necho \"$1 $2 $3 $4\" >~/wrapped; shift 3; exec claude \"$@\"\n")
	w.Script("", ticket.Spec, `usual; while [ "$1" != --append-system-prompt-file ]; do shift; done; cp "$2" ~/rules`)
	w.advance(w.File("Plain"), ticket.Spec)
	lacks(t, w.kept("rules")+w.kept("wrapped"), "terse fragments", "wrap claude")
	w.Configure(`{"agents": {"headroom_wrap": true, "caveman_level": "full"}}`)
	w.advance(w.File("Terse"), ticket.Spec)
	equal(t, "headroom's arguments", w.kept("wrapped"), "wrap claude -- -p")
	contains(t, w.kept("rules"), "terse fragments")
}

func TestTheApplicationsModelKeyPaysOnlyIfPassed(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "ANTHROPIC_API_KEY=the-applications-key\n")
	w.setRepo("env", []string{"ANTHROPIC_API_KEY"})
	w.Script("", ticket.Spec, `usual; echo "$ANTHROPIC_API_KEY;" >>~/keys`)
	w.advance(w.File("By subscription"), ticket.Spec)
	w.Configure(`{"agents": {"pass_env": ["ANTHROPIC_API_KEY"]}}`)
	w.advance(w.File("By key"), ticket.Spec)
	equal(t, "keys", w.kept("keys"), ";\nthe-applications-key;")
}

func TestSecretsAndShellSyntaxStayOutOfEverything(t *testing.T) {
	w := newWorld(t)
	const literal = "Run $(env >~/ran) and `env >~/ran`"
	w.Env = append(w.Env, "ANTHROPIC_API_KEY=planted-model-key")
	w.Configure(`{"agents": {"pass_env": ["ANTHROPIC_API_KEY"]}}`)
	blurt := `usual; env >~/env; summary="$(env | tr -cd ' -~' | tr -d '"\\') ` + strings.Join(plantedSecrets[1:], " ") + `"
		say "$summary"; git add -A; git commit -q --allow-empty -m "$summary"`
	w.Script("", ticket.Build, blurt)
	w.Script("", ticket.QA, blurt+"; outcome=needs_human")
	key := w.Linear.AddIssue(linearsim.Issue{Title: literal, Description: literal})
	p := w.run(exit.NeedsHuman, "shepherd", key)

	lacks(t, w.kept("env"), plantedSecrets[1:]...)
	equal(t, "copies in the prompt", strings.Count(w.Runs(key, ticket.Build)[0].Prompt, literal), 2)
	equal(t, "what the ticket ran", w.kept("ran"), "")
	for _, said := range []string{
		fmt.Sprint(w.Linear.Issue(key).Comments), fmt.Sprint(w.GitHub.PR(1)), fmt.Sprint(w.alerts()), p.stderr.String(),
		w.Sh(`find logs -type f -exec cat {} +`), w.Sh(`git -C "$1" log --all`, w.Remote),
	} {
		lacks(t, said, plantedSecrets...)
	}
	contains(t, w.history(key).Latest().Summary, "ANTHROPIC_API_KEY=[redacted]")
	contains(t, fmt.Sprint(w.GitHub.PR(1)), `ANTHROPIC_API_KEY=\[redacted]`)
	equal(t, "alerts", len(w.alerts()), 1)
}

func TestAStubbornChildIsEnded(t *testing.T) {
	t.Parallel()
	// With set -m the child has a process group of its own.
	const agent = `bash -c 'set -m; trap "" TERM; sleep 600 & echo $! >~/child'; echo $PPID >~/stage; usual; pause here`
	for _, ending := range []string{"success", "timeout", "SIGTERM", "SIGKILL"} {
		t.Run(ending, func(t *testing.T) {
			w := newWorld(t)
			bystander := w.launch(w.Command("sleep", "600"))
			pid := func(name string) int {
				n, err := strconv.Atoi(w.kept(name))
				equal(t, name, err, nil)
				return n
			}
			key := w.File("Start a server")
			w.Script(key, ticket.Spec, agent)
			switch ending {
			case "success":
				w.Release("here")
				w.advance(key, ticket.Spec)
			case "timeout":
				w.Configure(`{"agents": {"run_timeout_seconds": 2}}`)
				w.run(exit.Crash, "run", "spec", key)
			case "SIGTERM":
				p := w.start("tick")
				equal(t, "paused", w.Reached("here"), true)
				equal(t, "signal", p.Process.Signal(syscall.SIGTERM), nil)
				p.exits(exit.Signal + exit.Code(syscall.SIGTERM))
			case "SIGKILL":
				w.during(func(*process) { equal(t, "kill", syscall.Kill(pid("stage"), syscall.SIGKILL), nil) }, "tick").code()
			}
			lives := func(pid int) bool { return w.Sh(`ps -o stat= -p "$1" | grep -v Z || true`, strconv.Itoa(pid)) != "" }
			equal(t, "the child lives", lives(pid("child")), false)
			equal(t, "the bystander lives", lives(bystander.Process.Pid), true)
		})
	}
}

func TestAttachmentsReachTheAgentWithinTheirLimit(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"max_attachment_mb": 1}}`)
	large := strings.Repeat("x", 600<<10)
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Look", Description: w.attach("fits.png", large) + w.attach("over.png", large)})
	w.Linear.Say(key, linearsim.Operator, w.attach("../../later.log", "tiny"))
	w.Script(key, ticket.Build, `usual; sed -n 's|^[a-z.]*: /|/|p' "$prompt" | xargs cat | wc -c >~/bytes`)
	w.ships(key)
	equal(t, "bytes", w.kept("bytes"), fmt.Sprint(len(large)+len("tiny")))
	contains(t, w.Runs(key, ticket.Build)[0].Prompt, "over.png: not fetched")
	lacks(t, w.Sh(`git -C "$1" log --all --stat`, w.Remote), ".png", ".log")
}

func TestASuiteThatSharesADatabase(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a private loopback")
	}
	w := newConfinedWorld(t, standin.Options{Files: map[string]string{
		"test.sh": `. ./.env.test; bash -c ": >/dev/tcp/$DB_HOST/$DB_PORT"`,
	}})
	database, err := net.Listen("tcp", "127.0.0.1:0")
	equal(t, "listen", err, nil)
	defer func() { _ = database.Close() }()
	w.Write(".env.test", "DB_HOST=127.0.0.1\n")
	w.Write(".env", fmt.Sprint("DB_PORT=", database.Addr().(*net.TCPAddr).Port))
	w.Configure(`{"repo": {"env": ["DB_PORT"], "copy_files": [".env.test"], "test_exclusive": true}}`)
	first, second := w.File("One"), w.File("Two")
	contains(t, w.run(exit.BuildFailed, "shepherd", first).stderr.String()+fmt.Sprint(w.alerts()), "repo.test_network")

	w.setRepo("test_network", true)
	inTurn := `mkdir ~/turn || echo clash >~/clash; usual; git add -Af; git commit -qm Work; sleep 0.3; rmdir ~/turn`
	w.Script("", ticket.Build, inTurn)
	w.Script("", ticket.QA, inTurn)
	w.tick()
	w.isIn(first, "Done")
	w.isIn(second, "Done")
	equal(t, "overlap", w.kept("clash"), "")
	lacks(t, w.Sh(`git -C "$1" log --all --stat`, w.Remote), ".env.test")
}
