package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// spendsTwenty has the agent spend $20, or its whole budget if that is less.
const spendsTwenty = `usual; usd=$(awk '/^--max-budget-usd/ { getline; print ($0 > 20) ? 20 : $0 }' "$dir/args/$run")`

// budgets lists what each run of the builder was allowed, in order.
func (w *world) budgets() (budgets []float64) {
	for _, run := range w.Runs("", ticket.Build) {
		usd, _ := strconv.ParseFloat(run.Args[slices.Index(run.Args, "--max-budget-usd")+1], 64)
		budgets = append(budgets, usd)
	}
	return budgets
}

func (w *world) hasBudgets(want ...float64) {
	w.t.Helper()
	equal(w.t, "budgets", fmt.Sprintf("%.2f", w.budgets()), fmt.Sprintf("%.2f", want))
}

func newCappedWorld(t testing.TB, limits string) *world {
	w := newWorld(t).buildOnly()
	w.Configure(`{"agents": {` + limits + `}}`)
	return w
}

func (w *world) fileForBuild() string {
	key := w.File("Costly")
	w.Linear.Move(key, "Build")
	return key
}

// startOn runs bureau with a home of that machine's own.
func (w *world) startOn(machine string, args ...string) *process {
	cmd := w.Command(binary, args...)
	cmd.Env = append(cmd.Env, "BUREAU_HOME="+w.Home+"-"+machine)
	return w.launch(cmd)
}

// holdTests makes the suite wait once the builder has run.
func (w *world) holdTests(key string) (reached, release func()) {
	seen, released := filepath.Join(w.Dir, "tests-reached"), filepath.Join(w.Dir, "tests-released")
	w.setRepo("test_cmd", fmt.Sprintf("[ -e %s.txt ] || exit 0; touch %s; until [ -e %s ]; do sleep 0.1; done", key, seen, released))
	release = func() { _ = os.WriteFile(released, nil, 0o600) }
	w.t.Cleanup(release)
	return func() {
		w.eventually("the suite starts", func() bool { return os.Remove(seen) == nil })
	}, release
}

// claimOf is the ticket's claim as the remote has it, or "".
func (w *world) claimOf(key string) string {
	return w.Sh(`git -C "$1" for-each-ref --format='%(contents)' "refs/bureau/claims/$2"`, w.Remote, w.Linear.Issue(key).ID)
}

func (w *world) awaitExpiry(key string) {
	w.eventually("the claim expires", func() bool {
		var claim struct{ Expires time.Time }
		return json.Unmarshal([]byte(w.claimOf(key)), &claim) == nil && claim.Expires.Before(time.Now())
	})
}

func (w *world) recordSpend(repoName string, usd float64) {
	w.Linear.Say(w.Linear.AddIssue(linearsim.Issue{State: "Done"}), linearsim.Operator,
		ticket.Record{Stage: ticket.Build, Outcome: ticket.Finished, USD: usd, Repo: repoName}.Render())
}

// interruptedAtTwenty has a $25 ticket's machine get the signal once $20 are spent, and another machine go on.
func interruptedAtTwenty(t testing.TB, signal syscall.Signal) (w *world, key string) {
	w = newCappedWorld(t, `"max_ticket_usd": 25`)
	key = w.fileForBuild()
	w.Script(key, ticket.Build, spendsTwenty)
	reached, release := w.holdTests(key)
	w.Env = append(w.Env, "BUREAU_CLAIM_SECONDS=6")
	first := w.startOn("laptop", "run", "build", key)
	reached()
	w.eventually("the claim has the spend", func() bool { return strings.Contains(w.claimOf(key), `\"spent\":20`) })
	_ = first.Process.Signal(signal)
	t.Cleanup(func() { _ = first.Process.Signal(syscall.SIGCONT) })
	w.awaitExpiry(key)
	release()

	w.Env = append(w.Env, "BUREAU_CLAIM_SECONDS=300")
	w.start("tick").code()
	w.start("tick").code()
	_ = first.Process.Signal(syscall.SIGCONT)
	first.code()
	w.startOn("laptop", "tick").code()
	return w, key
}

func TestSpendOutlivesASleepAndALostMachine(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"asleep": syscall.SIGSTOP, "lost": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			w, key := interruptedAtTwenty(t, signal)
			w.hasBudgets(25, 5)
			equal(t, "recorded", w.history(key).Records.USD(), 25)
		})
	}
}

func TestASleepLosesNoWork(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	w.Env = append(w.Env, "BUREAU_CLAIM_SECONDS=6")
	key := w.fileForBuild()
	w.Script(key, ticket.Build, `echo precious >work.txt; pause here; sleep 5; usual`, "usual")
	w.during(func(p *process) {
		_ = p.Process.Signal(syscall.SIGSTOP)
		defer func() { _ = p.Process.Signal(syscall.SIGCONT) }()
		w.awaitExpiry(key)
	}, "run", "build", key).code()
	w.Env = append(w.Env, "BUREAU_CLAIM_SECONDS=300")
	w.tick()
	equal(t, "work", w.Show("main", "work.txt"), "precious")
}

// sixRunsAtOnce starts six builds on two machines with $15 for the day, and counts their exit codes.
func sixRunsAtOnce(t testing.TB) (*world, map[exit.Code]int) {
	w := newCappedWorld(t, `"max_day_usd": 15`)
	w.Script("", ticket.Build, "pause here; "+spendsTwenty)
	ended := make(chan exit.Code, 6)
	for i := range 6 {
		p := w.startOn(fmt.Sprint(i%2), "run", "build", w.fileForBuild())
		go func() { ended <- p.code() }()
	}
	w.eventually("each run starts its agent or ends", func() bool { return len(ended)+len(w.budgets()) == 6 })
	w.Release("here")
	codes := map[exit.Code]int{}
	for range 6 {
		codes[<-ended]++
	}
	return w, codes
}

func TestRunsThatStartTogetherShareTheDaysCap(t *testing.T) {
	w, codes := sixRunsAtOnce(t)
	w.hasBudgets(5, 5, 5)
	equal(t, "runs that wait", codes[exit.Waiting], 3)
	equal(t, "alerts", len(w.alerts()), 0)
}

func TestASleepingRunKeepsItsShareUntilItsClaimIsAdopted(t *testing.T) {
	w := newCappedWorld(t, `"max_day_usd": 8`)
	asleep, other := w.fileForBuild(), w.fileForBuild()
	w.Script(asleep, ticket.Build, "pause here; usual", "usual")
	w.Env = append(w.Env, "BUREAU_CLAIM_SECONDS=6")
	laptop := w.startOn("laptop", "run", "build", asleep)
	equal(t, "the agent starts", w.Reached("here"), true)
	_ = laptop.Process.Signal(syscall.SIGSTOP)
	t.Cleanup(func() { _ = laptop.Process.Signal(syscall.SIGCONT) })
	w.awaitExpiry(asleep)

	w.Env = append(w.Env, "BUREAU_CLAIM_SECONDS=300")
	contains(t, w.run(exit.Waiting, "run", "build", other).stderr.String(), "hold the rest of the day's budget")
	w.start("tick").code()
	contains(t, w.story(other), "build:done")
}

func TestSpendThatOnlyADeadClaimHoldsCountsForTheDay(t *testing.T) {
	w := newCappedWorld(t, `"max_day_usd": 26, "max_parallel": 1`)
	lost, other := w.fileForBuild(), w.fileForBuild()
	w.forgeClaim(w.Linear.Issue(lost).ID, time.Now(), true, `{"version":2,"spent":20,"unrecorded":20,"allowance":5}`)
	w.run(exit.OK, "run", "build", other)
	w.hasBudgets(6)
}

func TestDeletedRecordsStillCountForTheDay(t *testing.T) {
	w := newCappedWorld(t, `"max_day_usd": 25, "max_parallel": 1`)
	w.Script("", ticket.Build, spendsTwenty)
	tidied, other := w.fileForBuild(), w.fileForBuild()
	w.run(exit.OK, "run", "build", tidied)
	for _, c := range w.Linear.Issue(tidied).Comments {
		w.Linear.DeleteComment(c.ID, false)
	}
	w.Linear.Move(tidied, "Canceled")
	w.run(exit.OK, "run", "build", other)
	w.hasBudgets(25, 5)
}

func (w *world) forgeClaim(name string, expires time.Time, abandoned bool, note string) {
	claim, _ := json.Marshal(map[string]any{"version": 1, "owner": "someone", "lease": name, "expires": expires, "abandoned": abandoned, "note": note})
	w.Sh(`git push -q "$1" "$(git commit-tree -m "$3" "$(git mktree </dev/null)"):refs/bureau/claims/$2"`, w.Remote, name, string(claim))
}

func TestNonsenseInClaimsStopsNoWork(t *testing.T) {
	w := newCappedWorld(t, `"max_day_usd": 10, "max_parallel": 1`)
	key, soon := w.fileForBuild(), time.Now().Add(time.Hour)
	id := func(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }
	w.forgeClaim(id(1), soon, false, `{"allowance":1e300,"unrecorded":1e300}`)
	w.forgeClaim(id(2), soon, false, `{"allowance":"all"}`)
	w.forgeClaim(id(3), soon.AddDate(50, 0, 0), false, `{"allowance":10}`)
	w.forgeClaim(id(4), soon.AddDate(0, 0, -2), false, `{"allowance":10}`)
	w.forgeClaim(id(5), soon, false, `{"allowance":-50}`)
	w.forgeClaim(id(6), soon, false, `{"allowance":3}`)
	w.forgeClaim("no-ticket", soon, false, `{"allowance":10}`)
	w.forgeClaim(w.Linear.Issue(key).ID, soon, true, `{"version":2,"id":"x","stage":"build","spent":1e300}`)
	w.tick()
	w.hasBudgets(7)
	equal(t, "recorded", w.history(key).Records.USD(), 0.01)
}

// addSibling registers this checkout and example/api, which has a remote and a Linear login of its own.
func (w *world) addSibling(dayUSD int) (dir string) {
	w.Sh(`git clone -q --bare "$1" ../api.git && git clone -q ../api.git ../api &&
		sed -E "s#example/shop#example/api#; s#(\"max_day_usd\": *)[0-9]+#\1$2#; s#(\"spec\": *)false#\1true#; s#\"teams\"#\"projects\": [\"API\"], &#" .bureau.json >../api/.bureau.json`,
		w.Remote, fmt.Sprint(dayUSD))
	w.Write("../api/.env", "LINEAR_ACCESS_TOKEN="+linearsim.AppToken)
	w.run(exit.OK, "repo", "add")
	w.run(exit.OK, "repo", "add", "../api")
	return w.Sh("cd ../api && pwd")
}

func (w *world) startIn(dir string, args ...string) *process {
	cmd := w.Command(binary, args...)
	cmd.Dir = dir
	return w.launch(cmd)
}

func TestRegisteredRepositoriesShareTheLowestDaysCap(t *testing.T) {
	w := newCappedWorld(t, `"max_day_usd": 100`)
	api := w.addSibling(9)
	w.Script("", ticket.Spec, "pause here; "+spendsTwenty)
	w.Script("", ticket.Build, spendsTwenty)
	fileInAPI := func() string {
		return w.Linear.AddIssue(linearsim.Issue{Title: "In the API", Project: "API", Labels: []string{"lane-2"}})
	}
	first, second := w.startIn(api, "run", "spec", fileInAPI()), w.fileForBuild()
	equal(t, "the agent starts", w.Reached("here"), true)
	w.run(exit.Waiting, "run", "build", second)
	w.Release("here")
	first.exits(exit.OK)

	// A repository that cannot be read stops no other, and counts as it last did.
	w.Sh(`mv ../api.git ../api.away`)
	contains(t, w.run(exit.Waiting, "run", "build", second).stderr.String(), "example/api counts as it was last read")
	w.Sh(`mv ../api.away ../api.git`)
	w.run(exit.OK, "run", "build", second)
	w.hasBudgets(4)

	third := w.fileForBuild()
	w.run(exit.UsageLimit, "tick")
	w.startIn(api, "run", "spec", fileInAPI()).exits(exit.UsageLimit)
	alerts := strings.Join(w.alerts(), "\n")
	equal(t, "alerts at the cap", strings.Count(alerts, "$9.00 was spent today"), 1)
	contains(t, alerts, "is 9 in example/api")

	w.run(exit.OK, "repo", "remove", "api")
	w.advance(third, ticket.Build)
	w.hasBudgets(4, 25)
}

func TestARunTakesWhatIsLeftOfTheDay(t *testing.T) {
	w := newCappedWorld(t, `"max_day_usd": 100`)
	w.recordSpend(standin.Repo, 88)
	w.Script("", ticket.Build, "pause $BUREAU_TICKET; usual")
	for _, machine := range []string{"one", "two"} {
		key := w.fileForBuild()
		w.startOn(machine, "run", "build", key)
		equal(t, "the agent starts", w.Reached(key), true)
	}
	w.run(exit.Waiting, "run", "build", w.fileForBuild())
	w.hasBudgets(5, 5)
}

func TestProcessesOfOneMachineShareItsSlots(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	w.Configure(`{"agents": {"max_parallel": 1}}`)
	approved, holder, waiter := w.fileForBuild(), w.fileForBuild(), w.fileForBuild()
	w.advance(approved, ticket.Build, ticket.CodeReview)
	w.Script(holder, ticket.Build, "pause here")
	first := w.start("run", "build", holder)
	equal(t, "the agent starts", w.Reached("here"), true)
	defer w.Release("here")
	waits := func(args ...string) *process {
		p := w.start(args...)
		w.eventually("the step waits", func() bool { return strings.Contains(p.stderr.String()+p.stdout.String(), "agents.max_parallel is 1") })
		return p
	}

	stopped := waits("run", "build", waiter)
	_ = stopped.Process.Signal(syscall.SIGTERM)
	equal(t, "a signal ends the wait", stopped.code().Kind().CaughtSignal(), true)
	shepherd := waits("shepherd", waiter)
	w.advance(approved, ticket.Merge)
	equal(t, "the claim of the ticket that waits", w.claimOf(waiter), "")
	equal(t, "its runs", len(w.Runs(waiter, "")), 0)

	_ = first.Process.Kill()
	shepherd.exits(exit.OK)
	equal(t, "story", w.story(waiter), "build:done code-review:done merge:merged")
}
