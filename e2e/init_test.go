package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
)

// newcomerWorld has no configuration, and a second team as Linear makes one: with Triage off.
func newcomerWorld(t *testing.T) *world {
	w := newWorldWith(t, standin.Options{Files: map[string]string{"scripts/bureau-test.sh": "true\n", ".gitignore": "dist"}})
	w.Linear.AddTeam("NEW")
	w.Linear.DeleteLabel("lane-2")
	w.Linear.DeleteLabel("small")
	w.Env = append(w.Env, "TELEGRAM_ALERT_CHAT_ID=")
	w.Sh(`rm .bureau.json .git/info/exclude && git remote set-url origin "https://github.com/$1" && git config "url.$2.insteadOf" "https://github.com/$1"`, standin.Repo, w.Remote)
	return w
}

func TestInitLeadsToAMergedTicket(t *testing.T) {
	w := newcomerWorld(t)
	w.Linear.SetAutomation("NEW", "start", "In Progress")
	w.Telegram.Receive(77, 77, "/start", 0)
	out := w.run(exit.OK, "init", "--yes", "--merge", "--team", "new").stdout.String()
	contains(t, out, "create the state Build Review", "create the label lane-2", "create the label small", "to In Progress on start", "requires no check", "Next: bureau doctor")
	written := w.Sh("cat .bureau.json")
	contains(t, written, `"triage": "Todo"`, `"merge": true`, `"qa": true`, linearsim.Operator.Email, "bash scripts/bureau-test.sh", `"./.bureau.schema.json"`)
	lacks(t, written, "sandbox")
	contains(t, w.Sh("ls -l .env && cat .env"), "-rw-------", "TELEGRAM_ALERT_CHAT_ID='77'")
	equal(t, "what git sees", w.Sh("test -s .bureau.schema.json && git status --porcelain"), "M .gitignore\n?? .bureau.json\n?? .env.example")

	w.Configure(`{"agents": {"sandbox": "off", "merge_settle_seconds": 0, "min_free_disk_mb": 1}}`)
	w.run(exit.OK, "doctor")
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Add a greeting", Team: "NEW", Labels: []string{"lane-2"}})
	w.tick()
	w.isIn(key, "Done")
}

func TestInitKeepsSpecsOnlyWhereThereAreSome(t *testing.T) {
	t.Parallel()
	for file, turnsOff := range map[string]bool{"specs/login_spec.rb": true, "specs/001-login/spec.md": false} {
		t.Run(file, func(t *testing.T) {
			w := newWorldWith(t, standin.Options{Files: map[string]string{"test.sh": "true", file: "#"}})
			w.Sh(`rm "$1/.bureau.json"`, w.Checkout)
			w.Linear.DeleteLabel("needs-plan-approval")
			p := w.start("init", "--yes", "--team", linearsim.Team, "--github", standin.Repo)
			p.code()
			contains(t, p.stdout.String()+p.stderr.String(), "needs-plan-approval")
			equal(t, "turned off", strings.Contains(w.Sh(`cat "$1/.bureau.json"`, w.Checkout), `"keep_specs": false`), turnsOff)
		})
	}
}

func TestInitAgainKeepsEdits(t *testing.T) {
	w := newcomerWorld(t)
	w.Write(".bureau.json", `{"agents": {"implement": {"model": "opus"}, "qa": {"model": "haiku"}},   "linear": {"teams": [{"key": "EXP"}]}}`)
	w.run(exit.OK, "init", "--yes")
	first := w.Sh("cat .bureau.json")
	contains(t, first, `{"agents": {"implement": {"model": "opus"}, "qa": {"model": "haiku"}},   "linear"`)
	contains(t, w.run(exit.OK, "init").stdout.String(), "nothing to change")

	w.run(exit.OK, "init", "--qa=false", "--merge", "--test-cmd", "a && b", "--base-branch", "next", "--label", "robots", "--state", "build=In Progress", "--runner", "Codex", "--create")
	contains(t, w.Sh("cat .bureau.json"), `"qa": {"model": "haiku", "enabled": false}`, `"code_review": true, "merge": true`,
		`"a && b"`, `"next"`, `"robots"`, `"build": "In Progress"`, `"codex"`)
}

func TestInitWritesNothingUnlessItCanFinish(t *testing.T) {
	w := newcomerWorld(t)
	for want, args := range map[string][]string{
		"EXP, NEW":      {"--yes"},
		"Pass --yes":    {"--team", "NEW"},
		"no project":    {"--yes", "--team", "NEW", "--project", "Gone"},
		"KEY=NAME":      {"--yes", "--team", "NEW", "--state", "bild=Doing"},
		"both be":       {"--yes", "--team", "NEW", "--state", "build=Todo"},
		"claude, codex": {"--yes", "--team", "NEW", "--runner", "other"},
		"git allows":    {"--yes", "--team", "NEW", "--base-branch", "a b"},
		"as owner/name": {"--yes", "--team", "NEW", "--github", "shop"},
	} {
		contains(t, w.run(exit.BadConfig, append([]string{"init"}, args...)...).stderr.String(), want)
	}
	contains(t, w.run(exit.OK, "init", "--team", "NEW", "--dry-run").stdout.String(), "would write .bureau.json", "would create the state QA")
	w.Env = append(w.Env, "LINEAR_API_KEY=")
	contains(t, w.run(exit.BadConfig, "init").stderr.String(), "LINEAR_API_KEY")
	equal(t, "files", w.Sh(`git status --porcelain --ignored; test ! -e "$BUREAU_HOME"`), "")
	equal(t, "writes", slices.ContainsFunc(w.Requests(""), func(r standin.Request) bool { return r.Write }), false)
}

func TestInitSavesNoKeyInATrackedFile(t *testing.T) {
	w := newcomerWorld(t)
	w.Sh("echo A=1 >.env && git add .env")
	contains(t, w.run(exit.BadConfig, "init", "--yes", "--team", "EXP", "--telegram-chat", "77").stderr.String(), "git rm --cached")
	equal(t, ".env", w.Sh("cat .env"), "A=1")
}

func TestInitForm(t *testing.T) {
	if _, err := exec.LookPath("socat"); err != nil {
		t.Skip("socat, which lends a terminal, is not installed")
	}
	w := newcomerWorld(t)
	w.UseSlack()
	webhook := w.Sh("echo $BUREAU_SLACK_WEBHOOK_URL")
	w.Env = append(w.Env, "LINEAR_API_KEY=", "TELEGRAM_BOT_TOKEN=", "BUREAU_SLACK_WEBHOOK_URL=")
	cmd := w.Command("socat", "-", "EXEC:"+binary+" init,pty,setsid,ctty,stderr")
	keyboard, _ := cmd.StdinPipe()
	p, seen := w.launch(cmd), 0
	for _, turn := range [][2]string{
		{"Linear API key: ", "lin_api_wrong"}, {"Linear API key: ", linearsim.Key}, {"Linear team: ", "nope"}, {"Linear team: ", "new"},
		{"Base branch [main]: ", ""}, {"Test command [bash scripts/bureau-test.sh]: ", ""}, {"QA stage", "n"}, {"Merge approved", ""},
		{"codex [claude]: ", ""}, {"[Todo]: ", "Ready"}, {"[lane-2]: ", ""}, {"Create them?", "y"}, {"Enter skips", ""},
		{"Slack webhook", "hooks"}, {"Slack webhook", webhook}, {"Next: bureau doctor", ""},
	} {
		w.eventually(turn[0], func() bool { return strings.Contains(p.stdout.String()[seen:], turn[0]) })
		seen += strings.Index(p.stdout.String()[seen:], turn[0]) + len(turn[0])
		_, _ = keyboard.Write([]byte(turn[1] + "\r"))
	}
	lacks(t, p.stdout.String(), linearsim.Key, webhook, "state QA")
	contains(t, p.stdout.String(), "create the state Ready")
	contains(t, w.Sh("ls -l .env && cat .env .bureau.json"), "-rw-------", linearsim.Key, webhook, `"qa": false`, `"merge": false`)
}

func TestInitLeavesMergingOffUnlessAsked(t *testing.T) {
	w := newcomerWorld(t)
	w.run(exit.OK, "init", "--yes", "--team", "new")
	contains(t, w.Sh("cat .bureau.json"), `"merge": false`, `"code_review": true`)
	w.Configure(`{"agents": {"sandbox": "off", "merge_settle_seconds": 0, "min_free_disk_mb": 1}}`)
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Add a greeting", Team: "NEW", Labels: []string{"lane-2"}})
	w.tick()
	equal(t, "merges", len(w.GitHub.Merges()), 0)
	w.Linear.Say(key, linearsim.Operator, "merge")
	w.tick()
	w.isIn(key, "Done")
}
