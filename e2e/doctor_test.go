package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"bureau/pkg/doctor"
	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
)

// diagnose gives each check's line, such as "fail: detail; fix: remedy".
func (w *world) diagnose(args ...string) map[string]string {
	w.t.Helper()
	p := w.start(append([]string{"doctor", "--json"}, args...)...)
	code, want := p.code(), exit.OK
	var results []doctor.Result
	if err := json.Unmarshal([]byte(p.stdout.String()), &results); err != nil {
		w.t.Fatal(err)
	}
	lines := map[string]string{}
	for _, r := range results {
		lines[r.Check] = fmt.Sprintf("%s: %s; fix: %s", r.Status, r.Detail, r.Fix)
		equal(w.t, r.Check+" has a fix", r.Fix != "", r.Status == doctor.Warn || r.Status == doctor.Fail)
		if r.Status == doctor.Fail {
			want = exit.BadConfig
		}
	}
	equal(w.t, "exit code", code, want)
	return lines
}

func (w *world) doctorProgram(name, script string) {
	if err := os.WriteFile(filepath.Join(w.Dir, "bin", name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
		w.t.Fatal(err)
	}
}

// healthyWorld passes every check. Its crontab and its sandbox are make-believe.
func healthyWorld(t *testing.T) *world {
	w := newWorld(t)
	w.doctorProgram("crontab", `if [ "$1" = -l ]; then cat ~/crontab 2>/dev/null || true; else cat "${1:--}" >~/crontab; fi`)
	for _, name := range []string{"bwrap", "socat", "systemctl", "launchctl"} {
		w.doctorProgram(name, "")
	}
	w.Configure(`{"agents": {"sandbox": "required"}}`)
	w.GitHub.Protect(githubsim.Protection{Checks: []string{"test"}})
	w.Sh(`echo .env >>.git/info/exclude; umask 077; env | grep -E '^(LINEAR|GH|TELEGRAM)_' >.env`)
	return w
}

func (w *world) doctorSchedule() { w.run(exit.OK, "schedule", "install", "--scheduler", "cron") }

type ailment struct {
	check, want string // the status, and words of the line
	cause       func(*world)
}

func doctorAilments() []ailment {
	configure := func(patch string) func(*world) { return func(w *world) { w.Configure(patch) } }
	env := func(entries ...string) func(*world) { return func(w *world) { w.Env = append(w.Env, entries...) } }
	sh := func(script string) func(*world) { return func(w *world) { w.Sh(script) } }
	return []ailment{
		{"config", `fail: did you mean "agents.merge"`, configure(`{"agents": {"merg": true}}`)},
		{"config", "fail: bureau init", sh("rm .bureau.json")},
		{"config", "warn: not obeyed", env("BUREAU_FORCE_ALL_AGENTS=1")},
		{"shared-config", "warn: heartbeat_url, the value of API_TOKEN, the path /home/ada/sdk", func(w *world) {
			w.Configure(`{"heartbeat_url": "http://127.0.0.1/ping", "repo": {"env": {"API_TOKEN": "k3Jx9Qw2Lm8Zp4Rt", "MODE": "test"}}, "sandbox": {"readable": ["/home/ada/sdk"]}}`)
			w.Sh("git add -f .bureau.json")
		}},
		{"stages", "warn: open a PR and stop", configure(`{"agents": {"merge": false}}`)},
		{"stages", "fail: every stage is off", configure(`{"agents": null}`)},
		{"from-bash", "warn: review.semgrep", configure(`{"review": {"semgrep": {"enabled": true, "mode": "blocking"}}}`)},
		{"commands", "fail: .env.test", configure(`{"repo": {"copy_files": [".env.test"]}}`)},
		{"commands", "warn: repo.test_cmd", configure(`{"repo": {"test_cmd": "none"}}`)},
		{"flights", "fail: bad.md", func(w *world) { w.Write(".bureau/flights/bad.md", "---\npriority: [\n---\n") }},
		{"env-file", "fail: git rm --cached", sh("git add -f .env")},
		{"env-file", "warn: chmod", sh("chmod 644 .env")},
		{"keys", "fail: LINEAR_API_KEY", func(w *world) { sh("rm .env")(w); env("LINEAR_API_KEY=")(w) }},
		{"keys", "warn: this shell only", sh("rm .env")},
		{"git", "fail: user.email", sh("rm ~/.gitconfig")},
		{"git", "fail: 2.38", func(w *world) { w.doctorProgram("git", "echo git version 2.34.1") }},
		{"linear", "fail: key", env("LINEAR_API_KEY=lin_api_wrong")},
		{"team", "fail: no team NOPE", configure(`{"linear": {"teams": [{"key": "NOPE"}]}}`)},
		{"team", "fail: no project", configure(`{"linear": {"projects": ["Gone"]}}`)},
		{"states", "fail: lacks QA", func(w *world) { w.Linear.RemoveState("", "QA") }},
		{"states", "fail: lacks QA;", configure(`{"linear": {"teams": [{"key": "EXP", "states": {"qa": "6f1c2a9e-0000-4000-8000-00000000dead"}}]}}`)},
		{"states", "fail: are both", env("BUREAU_STATE_QA=Build")},
		{"labels", "fail: no label", configure(`{"linear": {"labels": {"lane2": "robots"}}}`)},
		{"labels", "warn: lacks lane-2", func(w *world) { w.Linear.DeleteLabel("lane-2") }},
		{"automations", "warn: to In Progress on start", func(w *world) { w.Linear.SetAutomation("", "start", "In Progress") }},
		{"approvers", "warn: linear.approvers", env("LINEAR_ACCESS_TOKEN=" + linearsim.AppToken)},
		{"github", "fail: gh auth login", env("GH_TOKEN=ghp_wrong")},
		{"github", "fail: not installed", func(w *world) { w.UseGitHubApp(githubsim.App{Elsewhere: true}) }},
		{"github", "fail: does not accept the App's key", func(w *world) { w.UseGitHubApp(githubsim.App{}); env("BUREAU_GITHUB_APP_ID=1")(w) }},
		{"github", "fail: not an RSA private key", env("BUREAU_GITHUB_APP_ID=1", "BUREAU_GITHUB_APP_KEY=app.pem")},
		{"github-app", "fail: lacks Contents: write (to push and merge), Checks: read", func(w *world) {
			w.UseGitHubApp(githubsim.App{Permissions: map[string]string{"contents": "read", "pull_requests": "write"}})
		}},
		{"reviews", "fail: operator cannot approve its own", func(w *world) { w.GitHub.Protect(githubsim.Protection{Reviews: 1}) }},
		{"reviews", "fail: needs 2, shop-bureau[bot]", func(w *world) {
			w.UseGitHubApp(githubsim.App{})
			w.GitHub.Protect(githubsim.Protection{Reviews: 2, Ruleset: true})
		}},
		{"reviews", "warn: a change to /pay/:", func(w *world) {
			w.GitHub.SetPermission("ada", "write")
			w.GitHub.Protect(githubsim.Protection{Reviews: 1, CodeOwners: true, Ruleset: true})
			w.Write(".github/CODEOWNERS", "* @operator @Ada\n/docs/ @example/writers\n/pay/ @operator # money\n")
		}},
		{"triggers", "fail: lacks the permission Issues: write", func(w *world) {
			w.UseGitHubApp(githubsim.App{})
			w.Write(".bureau/flights/answer.md", "---\nout: respond\non: {issue_opened: {}}\n---\n")
		}},
		{"triggers", "warn: file no tickets in example/shop", func(w *world) {
			w.Write(".bureau/flights/docs.md", "---\non: {push: {repos: [example/blog]}}\n---\n")
		}},
		{"push", "fail: not write", func(w *world) { w.GitHub.SetPermission(githubsim.Viewer, "read") }},
		{"push", "fail: git push", sh("git remote set-url origin ../nowhere.git")},
		{"ci", "fail: no workflow", func(w *world) { w.GitHub.SetCI(nil); w.GitHub.Protect(githubsim.Protection{}) }},
		{"ci", "fail: fine-grained", func(w *world) {
			hub := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
				if strings.HasSuffix(in.URL.Path, "/check-runs") {
					http.Error(out, "Resource not accessible by personal access token", http.StatusForbidden)
					return
				}
				w.GitHub.ServeHTTP(out, in)
			}))
			w.t.Cleanup(hub.Close)
			env("BUREAU_GITHUB_API_URL=" + hub.URL)(w)
		}},
		{"protection", "warn: requires no check", func(w *world) { w.GitHub.Protect(githubsim.Protection{}) }},
		{"protection", "fail: branch", configure(`{"repo": {"base_branch": "gone"}}`)},
		{"agent", "fail: claude auth login", func(w *world) { w.SetLoggedIn(false) }},
		{"model-key", "warn: agents.pass_env", sh("echo CLAUDE_CODE_OAUTH_TOKEN=made-up >>.env")},
		{"model-key", "warn: CLAUDE_CODE_USE_BEDROCK is set in this shell", env("CLAUDE_CODE_USE_BEDROCK=1")},
		{"model-key", "ok: ANTHROPIC_API_KEY is not given", sh("echo ANTHROPIC_API_KEY=made-up >>.env")},
		{"sandbox", "warn: is off", configure(`{"agents": {"sandbox": "off"}}`)},
		{"programs", "fail: need no-such-program", configure(`{"agents": {"sandbox": "off"}, "repo": {"test_cmd": "no-such-program"}}`)},
		{"checks", "warn: left out", func(w *world) {
			w.Write("Makefile", "lint:\n\tshellcheck missing.sh\n")
			w.Sh("git add Makefile && git commit -qm Lint && git push -q origin HEAD")
			w.Configure(`{"agents": {"sandbox": "off"}}`)
			w.start("doctor", "--run").code()
		}},
		{"disk", "fail: min_free_disk_mb", configure(`{"agents": {"min_free_disk_mb": 100000000}}`)},
		{"leftovers", "warn: the branch feat/left", sh(`d=$BUREAU_HOME/repos/example_shop/live-checks/a; mkdir -p "$d"; cd "$d"; touch lock; echo '{"branch": "feat/left"}' >note.json`)},
		{"pauses", "warn: lunch", sh(`mkdir "$BUREAU_HOME" && echo '{"operator": {"why": "lunch"}}' >"$BUREAU_HOME/pauses.json"`)},
		{"schedule", "warn: bureau schedule install", func(*world) {}},
		{"last-tick", "warn: missed two turns", func(w *world) {
			w.doctorSchedule()
			w.tick()
			w.Sh(`touch -t 202001010000 "$BUREAU_HOME"/repos/*/tick-*.lock`)
		}},
		{"slack", "fail: unarchive", func(w *world) { w.UseSlack().Refuse(http.StatusGone, "channel_is_archived") }},
		{"telegram", "fail: TELEGRAM_BOT_TOKEN", env("TELEGRAM_BOT_TOKEN=1000:wrong")},
	}
}

func TestDoctorFindsEachFault(t *testing.T) {
	t.Parallel()
	for _, a := range doctorAilments() {
		t.Run(a.check, func(t *testing.T) {
			w := healthyWorld(t)
			a.cause(w)
			status, words, _ := strings.Cut(a.want, " ")
			contains(t, w.diagnose()[a.check], status+" ", words)
		})
	}
}

func TestDoctorHasAFaultForEveryCheck(t *testing.T) {
	for _, name := range doctor.Checks(false) {
		if !slices.ContainsFunc(doctorAilments(), func(a ailment) bool { return a.check == name && !strings.HasPrefix(a.want, "ok") }) {
			t.Errorf("no test makes the check %s fail", name)
		}
	}
}

func TestDoctorPassesAndWritesNothing(t *testing.T) {
	w := healthyWorld(t)
	w.doctorSchedule()
	w.tick()
	const files = `find .. -type f -exec cksum {} + | sort`
	before := w.Sh(files)
	for _, args := range [][]string{nil, {"--bare"}} {
		for name, line := range w.diagnose(args...) {
			contains(t, name+" "+line, name+" ok: ")
		}
	}
	equal(t, "files", w.Sh(files), before)
	equal(t, "writes", slices.ContainsFunc(w.Requests(""), func(r standin.Request) bool { return r.Write }), false)

	w.Sh("rm .env")
	contains(t, w.diagnose("--bare")["keys"], "fail: ")
}

func TestDoctorOfflineAsksNobody(t *testing.T) {
	w := healthyWorld(t)
	contains(t, w.diagnose("--offline")["config"], "ok: ")
	equal(t, "requests", len(w.Requests("")), 0)
}

func TestDoctorShowsIndependentFaultsTogether(t *testing.T) {
	w := healthyWorld(t)
	w.Env = append(w.Env, "LINEAR_API_KEY=lin_api_wrong")
	w.Sh("rm ~/.gitconfig")
	w.SetLoggedIn(false)
	lines := w.diagnose()
	for name, want := range map[string]string{"linear": "fail", "git": "fail", "agent": "fail", "states": "skip", "push": "ok", "telegram": "ok"} {
		contains(t, name+" "+lines[name], name+" "+want)
	}
	w.Write(".bureau.json", "{")
	contains(t, w.run(exit.BadConfig, "doctor").stdout.String(), "fail  config", "fail  git", "fix: ")
}

func TestDoctorFindsABlockedSandbox(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux finds its sandbox on PATH")
	}
	w := healthyWorld(t)
	w.doctorProgram("bwrap", "echo no permission to create a namespace; exit 1")
	contains(t, w.diagnose()["sandbox"], "fail: ", "no permission", "AppArmor")
}
