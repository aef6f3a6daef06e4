package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/livecheck"
	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/standin/modelsim"
)

// liveCheck gives each check's line, such as "fail: detail; fix: remedy". Whatever
// happened, the report must hold no private word.
func (w *world) liveCheck() map[string]string {
	w.t.Helper()
	p := w.start("doctor", "--live", "--yes", "--json")
	code, want := p.code(), exit.OK
	lacks(w.t, p.stdout.String(), "planted", "EXP", "OPS", "example", "shop", "perator@", "Operator", "feat/", "live-check-", "127.0.0.1", "://",
		w.Dir, linearsim.Key, linearsim.AppToken, standin.GitHubToken)
	var report livecheck.Report
	if err := json.Unmarshal([]byte(p.stdout.String()), &report); err != nil {
		w.t.Fatal(err)
	}
	lines := map[string]string{}
	for _, r := range report.Checks {
		lines[string(r.Check)] = fmt.Sprintf("%s: %s; fix: %s", r.Status, r.Detail, r.Fix)
		equal(w.t, string(r.Check)+" has a fix", r.Fix != "", r.Status != livecheck.OK && r.Status != livecheck.Skip)
		if r.Status == livecheck.Fail {
			want = exit.BadConfig
		}
	}
	equal(w.t, "exit code", code, want)
	return lines
}

// liveLeftovers lists whatever of a live check is still there.
func (w *world) liveLeftovers() string {
	left := w.liveFolders()
	left = append(left, strings.Fields(w.Sh(`git -C "$1" for-each-ref --format='%(refname)' | grep live-check || true`, w.Remote))...)
	for _, key := range w.Linear.Keys() {
		if issue := w.Linear.Issue(key); issue.Title == "bureau live check" && !issue.Trashed {
			left = append(left, key)
		}
	}
	for _, pr := range w.GitHub.PRs() {
		if strings.Contains(pr.Branch, "live-check") && pr.State != "CLOSED" {
			left = append(left, "pull request "+pr.State)
		}
	}
	return strings.Join(left, " ")
}

func (w *world) liveFolders() []string {
	notes, _ := filepath.Glob(w.Home + "/repos/*/live-checks/*")
	work, _ := filepath.Glob(w.Home + "/repos/*/live-check-*")
	return append(notes, work...)
}

// afterRequest calls act once a request with this in its name has taken effect, and before it is answered.
func (w *world) afterRequest(name string, act func()) {
	w.Intercept(func(req standin.Request, serve func()) bool {
		if serve(); strings.Contains(req.Name, name) {
			act()
		}
		return true
	})
}

// refusePushes declines each update of a ref for which a shell condition on $old, $new and $ref holds.
func (w *world) refusePushes(condition string) {
	w.Write("../remote.git/hooks/pre-receive", `#!/bin/sh
none=0000000000000000000000000000000000000000
while read old new ref; do if `+condition+`; then echo "GH013: planted rule violations found for $ref"; exit 1; fi; done`)
}

func liveAilments() []ailment {
	quirk := func(q linearsim.Quirks) func(*world) { return func(w *world) { w.Linear.SetQuirks(q) } }
	asApp := func(cause func(*world)) func(*world) { return func(w *world) { cause(w.asApp()) } }
	agentDoes := func(script string) func(*world) { return func(w *world) { w.Script("", "live-check", script) } }
	rule := func(condition string) func(*world) { return func(w *world) { w.refusePushes(condition) } }
	onceAttached := func(act func(w *world)) func(*world) {
		return func(w *world) { w.afterRequest("createAttachment", func() { act(w) }) }
	}
	return []ailment{
		{"ticket", "fail: no ticket could be filed", func(w *world) {
			w.Intercept(func(req standin.Request, serve func()) bool {
				if req.Name == "graphql createIssue" {
					return false
				}
				serve()
				return true
			})
		}},
		{"leave-triage", "fail: no priority cannot leave", quirk(linearsim.Quirks{NeedsPriority: true})},
		{"visits", "fail: no new span", quirk(linearsim.Quirks{NoNewVisit: true})},
		{"visits", "warn: showed one late", func(w *world) {
			var moves atomic.Int32
			w.afterRequest("updateIssue", func() {
				if moves.Add(1) == 2 { // the answer to this move names a span that no read will
					w.Linear.MergeVisits("EXP-1")
				}
			})
		}},
		{"visits", "warn: showed one late", quirk(linearsim.Quirks{Lag: linearsim.Lag{History: true, Queries: 2}})},
		{"visits", "warn: showed one late", quirk(linearsim.Quirks{Lag: linearsim.Lag{State: true, History: true, Queries: 2}})},
		{"visits", "fail: do not show a move", func(w *world) {
			w.Linear.SetQuirks(linearsim.Quirks{Lag: linearsim.Lag{State: true, Queries: 100}})
			w.afterRequest("createComment", func() { w.Linear.SetQuirks(linearsim.Quirks{}) }) // the next check's first write
		}},
		{"visits-stable", "fail: changed the spans", onceAttached(func(w *world) { w.Linear.MergeVisits("EXP-1") })},
		{"record", "fail: did not keep a record", quirk(linearsim.Quirks{Rewrite: func(body string) string { return strings.ReplaceAll(body, "`", "planted") }})},
		{"record", "ok: whole", quirk(linearsim.Quirks{Rewrite: func(body string) string {
			return linearsim.PadLines(linearsim.Reformat(linearsim.StripFenceNames(linearsim.StripHTMLComments(body))))
		}})},
		{"repeated-id", "fail: does not know", quirk(linearsim.Quirks{RepeatError: "planted words"})},
		{"repeated-id", "fail: stored twice", quirk(linearsim.Quirks{RepeatCopies: true})},
		{"deleted-id", "fail: does not know", quirk(linearsim.Quirks{DeletedID: linearsim.IsForbidden})},
		{"deleted-id", "ok: used again", quirk(linearsim.Quirks{DeletedID: linearsim.IsFreed})},
		{"assignable", "fail: app:assignable", asApp(func(w *world) { w.Linear.SetAssignable(false) })},
		{"sessions", "warn: no sessions", asApp(func(w *world) { w.Linear.SetSessions(false) })},
		{"sessions", "fail: opened no session", asApp(quirk(linearsim.Quirks{RefuseSessions: true}))},
		{"sessions", "fail: a poll does not find", asApp(func(w *world) {
			w.afterRequest("createActivity", func() { w.Linear.HideSession(w.Linear.Sessions()[0]) })
		})},
		{"claim", "fail: refs/bureau/", rule(`true`)},
		{"claim-fetch", "fail: does not see", func(w *world) { w.Sh(`git -C "$1" config uploadpack.hideRefs refs/bureau`, w.Remote) }},
		{"branch", "fail: repo.branch_prefix", rule(`[ "${ref#refs/heads/feat/}" != "$ref" ] && [ $old != $none ] && [ $new != $none ]`)},
		{"pull-request", "fail: write pull requests", func(w *world) { w.GitHub.RefusePRs(http.StatusForbidden, "planted words") }},
		{"pull-request", "not-tried: no drafts", func(w *world) {
			w.GitHub.RefusePRs(http.StatusUnprocessableEntity, "Draft pull requests are not supported in this repository.")
		}},
		{"skip-at-open", "fail: moved its ticket", onceAttached(func(w *world) { w.Linear.Move("EXP-1", "In Progress") })},
		{"skip-at-open", "fail: linked the pull request", func(w *world) {
			w.Linear.SetAutomation("", "start", "In Progress")
			onceAttached(func(w *world) { w.Linear.LinkPR("EXP-1") })(w)
		}},
		{"triage-rules", "fail: moves a ticket", quirk(linearsim.Quirks{TriageRule: linearsim.TriageRule{State: "Backlog"}})},
		{"triage-rules", "warn: changes the labels", quirk(linearsim.Quirks{TriageRule: linearsim.TriageRule{Label: "planted"}})},
		{"claim-ci", "fail: starts CI", onceAttached(func(w *world) {
			w.GitHub.SetChecks(w.Sh(`git -C "$1" for-each-ref --format='%(objectname)' refs/bureau/claims`, w.Remote)[:40], githubsim.Check{Name: "planted"})
		})},
		{"claim-delete", "fail: against deletion", rule(`[ "${ref#refs/bureau/}" != "$ref" ] && [ $new = $none ]`)},
		{"agent", "fail: never ran", agentDoes(`summary="planted: it worked"; grep -o '[A-Z2-7]\{26\}' check.sh >read-back`)},
		{"agent", "fail: temporary file", agentDoes(`TMPDIR=/planted/none; export TMPDIR; usual`)},
		{"agent", "fail: logged out", func(w *world) { // the login is in this shell alone
			w.Sh(`sed '/^dir=/a\
[ -n "$PLANTED_LOGIN" ] || exit 1' ../bin/claude >../claude; cat ../claude >../bin/claude`)
			w.Configure(`{"agents": {"pass_env": ["PLANTED_LOGIN"]}}`)
			w.Env = append(w.Env, "PLANTED_LOGIN=planted-token")
		}},
		{"agent-sandbox", "fail: not confined", func(w *world) { // the scripted agent confines nothing
			w.doctorProgram("socat", "")
			w.Configure(`{"agents": {"sandbox": "required"}}`)
		}},
		{"cleanup", "fail: by hand", rule(`[ "${ref#refs/heads/}" != "$ref" ] && [ $new = $none ]`)},
	}
}

func TestLiveCheckFindsEachFault(t *testing.T) {
	t.Parallel()
	for _, a := range liveAilments() {
		t.Run(a.check, func(t *testing.T) {
			w := newWorld(t)
			a.cause(w)
			status, words, _ := strings.Cut(a.want, " ")
			lines := w.liveCheck()
			contains(t, lines[a.check], status+" ", words)
			if a.check == "cleanup" || a.check == "claim-delete" {
				w.Sh(`rm "$1/hooks/pre-receive"`, w.Remote) // so that the watcher can finish
				w.eventually("the watcher cleans up", func() bool { return len(w.liveFolders()) == 0 })
				delete(lines, "cleanup")
			}
			equal(t, "leftovers", w.liveLeftovers(), "")
			for name, line := range lines {
				if name != a.check && strings.HasPrefix(line, "fail") {
					t.Errorf("%s is blamed too: %s", name, line)
				}
			}
		})
	}
}

func TestLiveCheckHasAFaultForEveryCheck(t *testing.T) {
	for _, name := range livecheck.Checks() {
		if !slices.ContainsFunc(liveAilments(), func(a ailment) bool { return a.check == name && strings.HasPrefix(a.want, "fail") }) {
			t.Errorf("no test makes the live check %s fail", name)
		}
	}
}

func TestLiveCheckPassesAsAnAppInTwoTeams(t *testing.T) {
	w := twoTeamWorld(t).asApp()
	w.UseSlack()
	w.UseGitHubApp(githubsim.App{})
	base := w.Sh(`git -C "$1" rev-parse main`, w.Remote)
	lines := w.liveCheck()
	for _, name := range livecheck.Checks() {
		want := "ok: "
		if name == "agent-sandbox" {
			want = "warn: "
		}
		contains(t, name+" "+lines[name], name+" "+want)
	}
	contains(t, lines["skip-at-merge"], "not-tried: ")
	equal(t, "tickets", strings.Join(w.Linear.Keys(), " "), "EXP-1 OPS-1")
	equal(t, "leftovers", w.liveLeftovers(), "")
	equal(t, "base", w.Sh(`git -C "$1" rev-parse main`, w.Remote), base)
	pr := w.GitHub.PR(1)
	equal(t, "draft", pr.Draft, true)
	contains(t, pr.Title+pr.Body, "EXP-1: ", "\nskip EXP-1\n")
	equal(t, "what the commits change", w.Sh(`git -C "$1" diff main "$2"`, w.Remote, pr.Head), "")
	contains(t, w.Sh(`git -C "$1" log -1 "$2"`, w.Remote, pr.Head), "[skip ci]")
	contains(t, strings.Join(w.Runs("", "")[0].Args, " "), "--model haiku", "--max-budget-usd 0.05")
}

func TestLiveCheckWritesNothingWithoutConsent(t *testing.T) {
	w := newWorld(t)
	const files = `find .. -type f -exec cksum {} + | sort`
	before := w.Sh(files)
	contains(t, w.run(exit.BadConfig, "doctor", "--live").stderr.String(), "scratch ticket", "draft pull request", "$0.05", "--yes")
	contains(t, w.run(exit.OK, "doctor", "--live", "--yes", "--dry-run").stderr.String(), "scratch ticket", "not run")
	if _, err := exec.LookPath("socat"); err == nil {
		contains(t, w.answerOnATerminal("doctor --live", "Run the live check?", "").stdout.String(), "not run")
	}
	equal(t, "files", w.Sh(files), before)
	equal(t, "requests", len(w.Requests("")), 0)

	contains(t, w.run(exit.OK, "init", "--yes").stdout.String(), "bureau doctor --live")
	equal(t, "tickets and agent runs after init", len(w.Linear.Keys())+len(w.Runs("", "")), 0)
}

// answerOnATerminal gives one answer to the question, and takes the suggestion for any before it.
func (w *world) answerOnATerminal(args, question, answer string) *process {
	cmd := w.Command("socat", "-", "EXEC:"+binary+" "+args+",pty,setsid,ctty,stderr")
	keyboard, _ := cmd.StdinPipe()
	p, answered := w.launch(cmd), 0
	w.eventually(question, func() bool {
		shown := p.stdout.String()
		if strings.HasSuffix(shown, ": ") && len(shown) > answered && !strings.Contains(shown, question) {
			answered = len(shown)
			_, _ = keyboard.Write([]byte("\r"))
		}
		return strings.Contains(shown, question)
	})
	_, _ = keyboard.Write([]byte(answer + "\r"))
	return p.exits(exit.OK)
}

func TestInitOffersTheLiveCheck(t *testing.T) {
	if _, err := exec.LookPath("socat"); err != nil {
		t.Skip("socat, which lends a terminal, is not installed")
	}
	w := newWorld(t)
	contains(t, w.answerOnATerminal("init", "Run the live check?", "y").stdout.String(), "a whole record came back", "to check: ")
	equal(t, "leftovers", w.liveLeftovers(), "")
}

func TestLiveCheckCleansUpAfterAKillAtEachWrite(t *testing.T) {
	t.Parallel()
	// The counts are those of a whole run as an app, which the last of each proves by ending unharmed.
	const requests, pushes = 19, 6
	finish := func(w *world, p *process, isPastTheLast bool) {
		equal(w.t, "ended unharmed", p.code() == exit.OK, isPastTheLast)
		w.eventually("the watcher cleans up", func() bool { return len(w.liveFolders()) == 0 })
		equal(w.t, "leftovers", w.liveLeftovers(), "")
	}
	for n := 1; n <= requests+1; n++ {
		t.Run(fmt.Sprint("request ", n), func(t *testing.T) {
			w := newWorld(t).asApp()
			var writes atomic.Int32
			started := make(chan *process, 1)
			w.Intercept(func(req standin.Request, serve func()) bool {
				if serve(); req.Write && int(writes.Add(1)) == n {
					_ = (<-started).Process.Kill()
				}
				return true
			})
			p := w.start("doctor", "--live", "--yes")
			started <- p
			finish(w, p, n > requests)
		})
	}
	for n := 1; n <= pushes+1; n++ {
		t.Run(fmt.Sprint("push ", n), func(t *testing.T) {
			w := newWorld(t)
			w.Write("../remote.git/hooks/post-receive", fmt.Sprintf(`#!/bin/sh
echo >>pushes; [ $(wc -l <pushes) -eq %d ] || exit 0
until [ -s pid ]; do sleep 0.01; done; kill -9 $(cat pid)`, n))
			p := w.start("doctor", "--live", "--yes")
			w.Write("../remote.git/pid", strconv.Itoa(p.Process.Pid))
			finish(w, p, n > pushes)
		})
	}
}

func TestLiveCheckCleansUpAfterCtrlC(t *testing.T) {
	w := newWorld(t)
	w.Script("", "live-check", "pause here")
	started := make(chan *process, 1)
	w.afterRequest("createAttachment", func() {
		w.Reached("here")
		_ = (<-started).Process.Signal(syscall.SIGINT)
	})
	p := w.start("doctor", "--live", "--yes")
	started <- p
	contains(t, p.exits(exit.Signal+exit.Code(syscall.SIGINT)).stderr.String(), "ok\tcleanup")
	equal(t, "ticket deleted before the exit", w.Linear.Issue("EXP-1").Trashed, true)
	w.eventually("the watcher's last look", func() bool { return len(w.liveFolders()) == 0 })
	equal(t, "leftovers", w.liveLeftovers(), "")
}

func TestLiveCheckRemovesWhatAnEarlierOneLeft(t *testing.T) {
	w := newWorld(t)
	w.refusePushes(`[ $new = $none ]`)
	contains(t, w.liveCheck()["cleanup"], "fail: ")
	w.eventually("the watcher gives up", func() bool { return len(livecheck.Leftovers(w.Home+"/repos/example_shop")) > 0 && w.watcherHasEnded() })
	contains(t, w.diagnose("--offline")["leftovers"], "warn: ", "EXP-1", "feat/bureau-live-check-")
	w.Sh(`rm "$1/hooks/pre-receive"`, w.Remote)
	contains(t, w.liveCheck()["cleanup"], "ok: ")
	equal(t, "leftovers", w.liveLeftovers(), "")
}

// watcherHasEnded goes by its passes, each of which looks for the pull request: the run's own, and four more.
func (w *world) watcherHasEnded() bool {
	looks := slices.DeleteFunc(w.Requests(standin.GitHub), func(r standin.Request) bool { return r.Name != "GET /repos/"+standin.Repo+"/pulls" })
	return len(looks) >= 5
}

func TestLiveCheckLeavesOthersWorkAndGetsNoneItself(t *testing.T) {
	w := newWorld(t)
	atDraft, resume := make(chan struct{}), make(chan struct{})
	w.afterRequest("POST /repos/"+standin.Repo+"/pulls", func() {
		close(atDraft)
		<-resume
	})
	p := w.start("doctor", "--live", "--yes")
	<-atDraft
	_ = p.Process.Signal(syscall.SIGSTOP)
	close(resume)
	w.Linear.AddLabel("EXP-1", "lane-2")
	comments := len(w.Linear.Issue("EXP-1").Comments)
	w.start("tick").code()
	w.start("shepherd", "EXP-1").code()
	branch := w.GitHub.PR(1).Branch
	theirs := w.Push(branch, "echo mine >mine.txt")
	after := len(w.Linear.Issue("EXP-1").Comments)
	_ = p.Process.Signal(syscall.SIGCONT)
	equal(t, "comments after a tick and a shepherd", after, comments)
	contains(t, p.exits(exit.OK).stdout.String(), "somebody else pushed")
	equal(t, "agent runs", len(w.Runs("EXP-1", "")), 0)
	equal(t, "their commit", w.Sh(`git -C "$1" rev-parse "$2"`, w.Remote, branch), theirs)
	equal(t, "leftovers", w.liveLeftovers(), "refs/heads/"+branch)
}

func TestRealAgentsPassTheLiveCheck(t *testing.T) {
	t.Parallel()
	for _, runner := range []string{"claude", "codex"} {
		t.Run(runner, func(t *testing.T) {
			w := newRealWorld(t, runner)
			w.Sh(`echo .env >>.git/info/exclude; umask 077; env | grep -E '^(ANTHROPIC|OPENAI)_' >.env`)
			w.extra[""] = []modelsim.Turn{{Bash: "sh check.sh"}}
			lines := w.liveCheck()
			contains(t, lines["agent"], "ok: ")
			contains(t, lines["agent-sandbox"], "ok: ")
			if runner == "claude" {
				contains(t, string(w.firstRequests()[0].Body), `"model":"claude-haiku`)
			}
			equal(t, "leftovers", w.liveLeftovers(), "")
		})
	}
}
