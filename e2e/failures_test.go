package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// These are ways in which unattended pipelines have cost their users work, money or safety.

// once calls act at the first request whose name holds this, before or after it takes effect.
func (w *world) once(name string, after bool, act func()) {
	var once sync.Once
	w.Intercept(func(req standin.Request, serve func()) bool {
		if after {
			serve()
		}
		if req.Write && strings.Contains(req.Name, name) {
			once.Do(act)
		}
		if !after {
			serve()
		}
		return true
	})
}

func TestAnAgentThatAlwaysFailsParksAndKeepsItsEdits(t *testing.T) {
	w := newWorld(t)
	key := w.File("Stuck")
	w.Script(key, ticket.Build, "echo edit $attempt >>work.txt; exit 1")
	for range 20 {
		w.tick()
	}
	w.isIn(key, "Build, parked")
	equal(t, "story", w.story(key), "spec:done spec-review:done build:crashed build:crashed build:parked")
	equal(t, "agent runs", len(w.Runs("", "")), 5)
	equal(t, "edits", w.Show("feat/1-stuck", "work.txt"), "edit 1\nedit 2\nedit 3")
	equal(t, "alerts", len(w.alerts()), 2)
	contains(t, w.alerts()[1], key, "build", "13", "needs-human", "linear.app")
	contains(t, w.Sh("cat logs/escalations.log"), "ESCALATED\tEXP-1\timplement")
}

func TestReworkWithNoCommitIsNotReviewedAgain(t *testing.T) {
	w := newWorld(t)
	key := w.File("Idle builder")
	w.Script(key, ticket.Build, "usual", ":")
	w.Script(key, ticket.CodeReview, `outcome=rework; finding major a.go 1 "still wrong"`, "")
	w.run(exit.NeedsHuman, "shepherd", key)
	equal(t, "reviews", len(w.Runs(key, ticket.CodeReview)), 1)
	contains(t, w.history(key).Latest().Body, "still wrong")

	w.Linear.RemoveLabel(key, "needs-human")
	w.run(exit.OK, "shepherd", key)
}

func TestAnEndlessAgentIsStopped(t *testing.T) {
	t.Parallel()
	spend := `i=0; while i=$((i+1)); do printf '{"type":"assistant","message":{"id":"m%s","model":"claude-opus-5","content":[],"usage":{"input_tokens":100000,"output_tokens":1000}}}\n' $i; sleep 0.01; done`
	for name, c := range map[string]struct {
		config, script, says string
		code                 exit.Code
	}{
		"by the ticket's cap": {`"max_ticket_usd": 2`, spend, "cap is $2.00", exit.NeedsHuman},
		"by the day's cap":    {`"max_day_usd": 2`, spend, "day's budget", exit.UsageLimit},
		"by the clock":        {`"run_timeout_seconds": 1`, "while say more; do sleep 0.05; done", "time limit", exit.Crash},
		"by its silence":      {`"silence_seconds": 1`, "sleep 600", "silent", exit.Crash},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Configure(`{"agents": {` + c.config + `}}`)
			key := w.File("Endless")
			w.Script(key, ticket.Spec, c.script)
			w.run(c.code, "shepherd", key)
			contains(t, w.history(key).Latest().Body, c.says)
			equal(t, "runs", len(w.Runs("", "")), 1)
			equal(t, "spend is recorded", w.history(key).Records.USD() >= 2, c.script == spend)
			equal(t, "alerts", len(w.alerts()), 1)
		})
	}
}

func (w *world) fileMany(n int) (keys []string) {
	for range n {
		keys = append(keys, w.File("One of many"))
	}
	return keys
}

func TestAUsageLimitPausesTheAgent(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	keys := w.fileMany(5)
	w.Script("", ticket.Build, `printf '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%s}}\n' $(($(date +%s) + 259200))
		echo '{"type":"assistant","error":"rate_limit","message":{"content":[]}}'
		echo '{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"You have hit your limit"}'; exit 1`)
	w.run(exit.UsageLimit, "tick")
	launched := len(w.Runs("", ""))
	contains(t, w.tick().stdout.String(), "paused until")
	w.run(exit.UsageLimit, "run", "build")
	equal(t, "launches", len(w.Runs("", "")), launched)
	equal(t, "alerts", len(w.alerts()), 1)
	for _, key := range keys {
		equal(t, "story", w.story(key), "")
	}

	// Three days pass.
	w.Sh(`sed -i.old 's/"until":"20[0-9][0-9]/"until":"2001/' "$1/pauses.json"`, w.Home)
	w.Script("", ticket.Build, "usual")
	w.tick()
	for _, key := range keys {
		w.isIn(key, "Done")
	}
}

func TestTheOperatorKeepsTheirShareOfTheWindow(t *testing.T) {
	w := newWorld(t)
	key := w.File("Share")
	w.Script(key, ticket.Spec, `usual; printf '{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","unifiedWindows":{"five_hour":{"utilization":0.85,"resetsAt":%s}}}}\n' $(($(date +%s) + 3600))`)
	w.tick()
	w.isIn(key, "Spec Review")
	contains(t, strings.Join(w.alerts(), "|"), "85%")
	w.Configure(`{"session": {"usage_threshold_pct": 90}}`)
	w.tick()
	w.isIn(key, "Done")
}

func TestTheDaysSpendIsSummedFromRecords(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"max_day_usd": 10}}`)
	key := w.File("Dear")
	w.Linear.Say(w.Linear.AddIssue(linearsim.Issue{State: "Done"}), linearsim.Operator,
		ticket.Record{Stage: ticket.Build, Outcome: ticket.Finished, USD: 10, Repo: standin.Repo}.Render())
	w.run(exit.UsageLimit, "tick")
	w.tick()
	equal(t, "runs", len(w.Runs("", "")), 0)
	equal(t, "alerts", len(w.alerts()), 1)
	w.Configure(`{"agents": {"max_day_usd": 11}}`)
	w.tick()
	w.isIn(key, "Done")
}

func TestAnExpiredLoginCostsNoAttempt(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	keys := w.fileMany(5)
	w.Script("", ticket.Build, `echo '{"type":"system","subtype":"api_retry","error_status":401,"error":"authentication_failed"}'
		echo '{"type":"result","is_error":true,"api_error_status":401,"result":"Failed to authenticate"}'; exit 1`)
	for range 3 {
		w.run(exit.AgentUnauth, "tick")
	}
	w.SetLoggedIn(false)
	w.run(exit.AgentUnauth, "tick")
	equal(t, "alerts", len(w.alerts()), 1)
	contains(t, w.alerts()[0], "claude", "login")

	w.SetLoggedIn(true)
	w.Script("", ticket.Build, "usual")
	w.tick()
	for _, key := range keys {
		equal(t, "story", w.story(key), "build:done code-review:done merge:merged")
	}
}

func TestAPullRequestIsAdoptedAfterAKill(t *testing.T) {
	w := newWorld(t)
	key := w.File("Adopt")
	w.advance(key, ticket.Spec, ticket.ReviewSpec)
	started := make(chan *process, 1)
	w.once("/pulls", true, func() { _ = (<-started).Process.Kill() })
	p := w.start("run", "build")
	started <- p
	p.exits(-1)

	if err := os.RemoveAll(w.Home); err != nil { // even another machine can finish it
		t.Fatal(err)
	}
	w.expireClaims()
	w.tick()
	equal(t, "story", w.story(key), happyStory)
	equal(t, "pull requests", len(w.GitHub.PRs()), 1)
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 1)
}

// expireClaims is the time that it takes another machine to give up on a silent owner.
func (w *world) expireClaims() {
	w.Sh(`cd "$1"; for ref in $(git for-each-ref --format='%(refname)' refs/bureau/claims); do
		git update-ref $ref $(git cat-file commit $ref | sed 's/"expires":"20[0-9][0-9]/"expires":"2001/' | git hash-object -t commit -w --stdin); done`, w.Remote)
}

func TestTwoTicksAtOnce(t *testing.T) {
	w := newWorld(t)
	key := w.File("Twice")
	w.Script(key, ticket.Spec, "pause here; usual")
	w.during(func(*process) {
		w.run(exit.Waiting, "tick")
		w.run(exit.Waiting, "run", "spec", key)
		other := w.Command(binary, "tick")
		other.Env = append(other.Env, "BUREAU_HOME="+filepath.Join(w.Dir, "other-machine"))
		contains(t, w.launch(other).exits(exit.OK).stdout.String(), "is working on it")
	}, "tick").exits(exit.OK)
	equal(t, "story", w.story(key), happyStory)
	equal(t, "runs", len(w.Runs("", "")), 5)
}

func TestWorkSurvivesAFailedPush(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil, mend string
		code        exit.Code
	}{
		"the remote is down": {`mv "$1" "$1.away"`, `mv "$1.away" "$1"`, exit.GitHubFailed},
		"the push is forbidden": {`mkdir "$1/hooks"; printf '#!/bin/sh\n! grep -q refs/heads/' >"$1/hooks/pre-receive"; chmod +x "$1/hooks/pre-receive"`,
			`rm -r "$1/hooks"`, exit.NeedsHuman},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			key := w.File("Unpushed")
			w.advance(key, ticket.Spec, ticket.ReviewSpec)
			w.Script(key, ticket.Build, "usual; git add -A; git commit -qm 'A commit of its own'; echo left >loose.txt; pause here")
			w.during(func(*process) { w.Sh(c.spoil, w.Remote) }, "run", "build").exits(c.code)
			w.Sh(c.mend, w.Remote)
			w.Linear.RemoveLabel(key, "needs-human")
			w.tick()
			w.isIn(key, "Done")
			lacks(t, w.story(key), "crashed")
			equal(t, "builds", len(w.Runs(key, ticket.Build)), 1)
			equal(t, "the loose edit", w.Show("main", "loose.txt"), "left")
			contains(t, w.Sh(`git -C "$1" log --format=%s feat/1-unpushed`, w.Remote), "A commit of its own")
		})
	}
}

func TestAPersonsCommitSurvives(t *testing.T) {
	t.Parallel()
	for file, code := range map[string]exit.Code{"theirs.txt": exit.OK, "EXP-1.txt": exit.NeedsHuman} {
		t.Run(file, func(t *testing.T) {
			w := newWorld(t)
			key := w.File("Shared")
			w.Script(key, ticket.Build, "usual; pause here")
			w.during(func(*process) { w.Push("feat/1-shared", "echo theirs >"+file) }, "shepherd", key).exits(code)
			equal(t, "their file", w.Show("feat/1-shared", file), "theirs")
			contains(t, w.Sh(`git -C "$1" log --branches -p`, w.Remote), "+attempt 1")
		})
	}
}

func TestAPersonWinsOverARunningAgent(t *testing.T) {
	t.Parallel()
	for state, act := range map[string]func(*world, string){
		"Canceled":      func(w *world, key string) { w.Linear.Move(key, "Canceled") },
		"Backlog":       func(w *world, key string) { w.Linear.Move(key, "Backlog") },
		"Build":         func(w *world, key string) { w.Linear.RemoveLabel(key, "lane-2") },
		"Build, parked": func(w *world, key string) { w.Linear.AddLabel(key, "needs-human") },
	} {
		t.Run(state, func(t *testing.T) {
			w := newWorld(t)
			key := w.File("Cancel")
			w.Script(key, ticket.Build, "usual; pause here")
			w.during(func(*process) { act(w, key) }, "tick").exits(exit.OK)
			w.tick()
			w.isIn(key, state)
			equal(t, "pull requests", len(w.GitHub.PRs()), 0)
			equal(t, "the work", w.Show("feat/1-cancel", "EXP-1.txt"), "attempt 1")
			equal(t, "alerts", len(w.alerts()), 0)
		})
	}
}

func TestACancelStopsTheAgent(t *testing.T) {
	w := newWorld(t)
	key := w.File("Cancel")
	w.Script(key, ticket.Spec, "usual; pause here")
	p := w.start("run", "spec")
	w.Reached("here")
	w.Linear.Move(key, "Canceled")
	_ = p.Process.Signal(syscall.SIGUSR1) // in place of the wait for the next check
	p.exits(exit.OK)
	equal(t, "story", w.story(key), "spec:interrupted")
	w.isIn(key, "Canceled")
}

func TestAKilledStageIsTrappedAndResumes(t *testing.T) {
	w := newWorld(t)
	key := w.File("Killed")
	w.Script(key, ticket.QA, "mkdir tests; echo kept >tests/new; kill -9 $PPID; sleep 600", "")
	w.tick()
	w.isIn(key, "Triage")
	w.tick()
	equal(t, "story", w.story(key), "spec:done spec-review:done build:done qa:crashed qa:done code-review:done merge:merged")
	equal(t, "the edit", w.Show("main", "tests/new"), "kept")
	equal(t, "alerts", len(w.alerts()), 1)
}

func TestASignalIsNobodysFault(t *testing.T) {
	w := newWorld(t)
	key := w.File("Signal")
	w.Script(key, ticket.Build, "echo kept >early.txt; pause here", "usual")
	p := w.start("tick")
	w.Reached("here")
	_ = p.Process.Signal(syscall.SIGTERM)
	p.exits(exit.Signal + exit.Code(syscall.SIGTERM))
	w.isIn(key, "Build")
	equal(t, "the edit", w.Show("feat/1-signal", "early.txt"), "kept")
	lacks(t, w.refs(), "claims")
	w.tick()
	equal(t, "story", w.story(key), happyStory)
	equal(t, "alerts", len(w.alerts()), 0)
}

func TestALostClaimCannotWrite(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	key := w.File("Laptop")
	w.Script(key, ticket.Build, "echo stale >EXP-1.txt; pause here", "usual")
	w.during(func(*process) {
		w.expireClaims()
		other := w.Command(binary, "tick")
		other.Env = append(other.Env, "BUREAU_HOME="+filepath.Join(w.Dir, "other-machine"))
		w.launch(other).exits(exit.OK)
	}, "shepherd", key).code()
	w.tick()
	w.isIn(key, "Done")
	equal(t, "story", w.story(key), "build:crashed build:done code-review:done merge:merged")
	equal(t, "merged", w.Show("main", "EXP-1.txt"), "attempt 2")
}

func TestAResultIsDeliveredAfterAnOutage(t *testing.T) {
	w := newWorld(t)
	keys := w.fileMany(2)
	w.Script("", ticket.Build, "usual; pause here")
	w.during(func(*process) {
		w.Intercept(func(req standin.Request, serve func()) bool {
			if req.Service != standin.Linear {
				serve()
			}
			return req.Service != standin.Linear
		})
	}, "tick").exits(exit.LinearDown)
	w.run(exit.LinearDown, "tick")
	w.Intercept(nil)
	w.tick()
	for _, key := range keys {
		equal(t, "story", w.story(key), happyStory)
	}
	equal(t, "runs", len(w.Runs("", "")), 10)
	equal(t, "alerts", len(w.alerts()), 1)
}

func TestAParkAlertsUntilItIsDelivered(t *testing.T) {
	w := newWorld(t)
	key := w.File("Ask")
	w.Script(key, ticket.Spec, `outcome=needs_human; summary="Which currency?"`)
	w.Telegram.SetDown(true)
	lacks(t, w.tick().stderr.String(), standin.TelegramToken)
	w.isIn(key, "Spec, parked")
	w.Telegram.SetDown(false)
	for range 2 {
		if err := os.RemoveAll(w.Home); err != nil {
			t.Fatal(err)
		}
		w.tick()
	}
	equal(t, "alerts", len(w.alerts()), 1)
	contains(t, w.alerts()[0], "Which currency?")
	equal(t, "story", w.story(key), "spec:parked")
}

func TestATickEndsThoughAClosedPullRequestsAlertIsUndelivered(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("First")
	w.GitHub.Close(1)
	w.Telegram.SetDown(true)
	w.tick()
	w.isIn(key, "Merge, parked")
	w.Telegram.SetDown(false)
	w.tick()
	w.alertedOnce(key, "closed without a merge")
}

func TestWorktreesGoAndAFullDiskStopsWork(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	keys := w.fileMany(4)
	w.Script(keys[0], ticket.Build, "usual; outcome=needs_human")
	w.Script(keys[1], ticket.Build, "usual; outcome=needs_human")
	w.tick()
	w.Linear.Move(keys[1], "Canceled")
	w.tick()
	equal(t, "worktrees", w.Sh(`ls "$1"/repos/*/work`, w.Home), "")
	equal(t, "memos", w.Sh(`cd "$1"/repos/*/memos; ls *.json`, w.Home), w.Linear.Issue(keys[0]).ID+".json")

	w.Configure(`{"agents": {"min_free_disk_mb": 99999999}}`)
	late, alerts := w.fileMany(2), len(w.alerts())
	for range 2 {
		contains(t, w.tick().stdout.String(), "MB are free")
	}
	equal(t, "story", w.story(late[0]), "")
	equal(t, "new alerts", len(w.alerts()), alerts+1)
	contains(t, w.alerts()[alerts], "free")
}

func TestOnlyThisTicketIsLinked(t *testing.T) {
	w := newWorld(t)
	key := w.File("Finish EXP-77, fixes #5 [skip ci]")
	w.Script(key, ticket.Build, `usual; summary='Closes EXP-88 and fixes #9 for @maintainer'`)
	w.tick()
	pr := w.GitHub.PR(1)
	message := w.Sh(`git -C "$1" log -1 --format=%B main`, w.Remote)
	lacks(t, strings.ToUpper(pr.Branch+pr.Title+pr.Body+message), "EXP-77", "EXP-88", "FIXES #", "[SKIP CI]", "@MAINTAINER")
	contains(t, pr.Body, "skip EXP-1")

	w.Linear.Move(key, "In Progress")
	w.tick()
	w.isIn(key, "Done")
	w.Linear.Move(key, "Build")
	w.tick()
	w.isIn(key, "Build, parked")
	equal(t, "runs", len(w.Runs("", "")), 5)

	w.Linear.RemoveLabel(key, "needs-human")
	w.tick()
	w.isIn(key, "Done")
	contains(t, w.GitHub.PR(2).Branch, "round2")
}

func TestATicketDraggedOffTheRouteAlertsOnce(t *testing.T) {
	w := newWorld(t)
	key := w.File("Dragged")
	w.advance(key, ticket.Spec)
	w.Linear.Move(key, "In Progress")
	w.tick()
	w.tick()
	w.isIn(key, "In Progress")
	equal(t, "alerts", len(w.alerts()), 1)
}

func TestTheRemotesDefaultBranchIsTheBase(t *testing.T) {
	w := newWorldWith(t, standin.Options{Base: "trunk"})
	w.Push("trunk", "echo new >newer.txt")
	key := w.File("Trunk")
	w.Script(key, ticket.Spec, "test -f newer.txt && usual")
	w.run(exit.OK, "shepherd", key)
	equal(t, "base", w.GitHub.PR(1).Base, "trunk")
	contains(t, w.Runs(key, ticket.CodeReview)[0].Prompt, "origin/trunk")
	equal(t, "merged", w.Show("trunk", "EXP-1.txt"), "attempt 1")
}

func TestSetupRunsBeforeTheAgent(t *testing.T) {
	w := newWorld(t)
	down := filepath.Join(w.Dir, "registry-down")
	w.Configure(`{"repo": {"setup_cmd": "if [ -e ` + down + ` ]; then echo 'no such package'; exit 1; fi; touch installed", "test_cmd": "test -e installed"}}`)
	key := w.File("Setup")
	w.Script(key, ticket.Build, "test -e installed && usual")
	w.advance(key, ticket.Spec, ticket.ReviewSpec, ticket.Build)
	w.Sh(`touch "$1"; rm -r "$BUREAU_HOME"/repos/*/work`, down) // or QA would need no setup
	contains(t, w.run(exit.BuildFailed, "run", "qa").stderr.String(), "no such package")
	equal(t, "qa runs", len(w.Runs(key, ticket.QA)), 0)
	equal(t, "story", w.story(key), "spec:done spec-review:done build:done")
	w.Sh(`rm "$1"`, down)
	w.advance(key, ticket.QA, ticket.CodeReview, ticket.Merge)
	lacks(t, w.Sh(`git -C "$1" ls-tree -r main`, w.Remote), "installed")
}

func TestARedBaseIsAnOutage(t *testing.T) {
	w := newWorld(t)
	w.diagnose("--run")
	w.Push("main", "touch broken")
	keys := w.fileMany(2)
	for range 3 {
		w.tick()
	}
	equal(t, "story", w.story(keys[0]), "spec:done spec-review:done build:interrupted")
	equal(t, "alerts", len(w.alerts()), 1)
	w.Push("main", "rm broken")
	w.tick()
	w.isIn(keys[1], "Done")
	equal(t, "runs", len(w.Runs("", "")), 10)
}

func TestACommitThatTheRemoteNeverTakesIsSetAside(t *testing.T) {
	w := newShortWorld(t)
	w.Sh(`mkdir "$1/hooks"; printf '%s' "$2" >"$1/hooks/pre-receive"; chmod +x "$1/hooks/pre-receive"`, w.Remote,
		"#!/bin/sh\nwhile read -r old new ref; do git cat-file -e $new:dump.sql 2>/dev/null && echo 'no dumps' && exit 1; done; exit 0")
	key := w.File("Refused")
	w.Script(key, ticket.Build, "usual; echo rows >dump.sql", "usual")
	for range 2 {
		w.run(exit.NeedsHuman, "shepherd", key)
		w.Linear.RemoveLabel(key, "needs-human")
	}
	w.run(exit.OK, "shepherd", key)
	contains(t, w.Runs(key, ticket.Build)[1].Prompt, "no dumps")
	equal(t, "the work set aside", w.Sh(`cd "$1"/repos/*/git; git show "$(git for-each-ref --format='%(refname)' refs/aside):dump.sql"`, w.Home), "rows")
}
