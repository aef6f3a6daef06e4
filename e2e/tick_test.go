package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func TestAnIdleTickIsOneRequest(t *testing.T) {
	w := newWorld(t)
	w.File("Shipped")
	w.tick()
	w.Linear.AddIssue(linearsim.Issue{Title: "Not admitted"})
	w.Linear.AddIssue(linearsim.Issue{Title: "Not started", State: "Backlog", Labels: []string{"lane-2"}})
	w.Sh(`mv "$1" "$1.away"`, w.Remote) // so any network git call would fail
	requests, runs := len(w.Requests("")), len(w.Runs("", ""))
	p := w.tick()
	equal(t, "requests", len(w.Requests(""))-requests, 1)
	equal(t, "agent runs", len(w.Runs("", "")), runs)
	equal(t, "output", p.stdout.String()+p.stderr.String(), "")
}

func (w *world) order(stage ticket.Stage) string {
	var keys []string
	for _, run := range w.Runs("", stage) {
		keys = append(keys, run.Ticket)
	}
	return strings.Join(keys, " ")
}

func TestABatchRunsInBlockerOrder(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	for range 3 {
		w.Linear.AddIssue(linearsim.Issue{Title: "Link", State: "Todo"})
	}
	bystander := w.File("Not named")
	w.Linear.Block("EXP-3", "EXP-2")
	w.Linear.Block("EXP-2", "EXP-1")
	w.Script("EXP-2", ticket.Build, "exit 1", "test -e EXP-3.txt && usual")
	contains(t, w.run(exit.Crash, "shepherd", "EXP-1", "EXP-2", "EXP-3").stdout.String(), "blocked by EXP-2")
	w.isIn(bystander, "Triage")
	w.Linear.Move(bystander, "Canceled")
	w.tick()
	equal(t, "order", w.order(ticket.Build), "EXP-3 EXP-2 EXP-2 EXP-1")
	w.isIn("EXP-1", "Done")
}

func TestACancelledBlockerParksUntilItIsWaived(t *testing.T) {
	w := newWorld(t)
	key := w.File("Dependant")
	w.Linear.Block(w.Linear.AddIssue(linearsim.Issue{State: "Canceled"}), key)
	w.tick()
	w.isIn(key, "Triage, parked")
	w.Linear.RemoveLabel(key, "needs-human")
	w.tick()
	w.isIn(key, "Done")
}

func TestShepherdOnATicketThatEndedAfterACrash(t *testing.T) {
	w := newShortWorld(t)
	key := w.File("Finished by hand")
	w.Script(key, ticket.Build, "exit 1")
	w.tick()
	w.Linear.Move(key, "Done")
	w.run(exit.OK, "shepherd", key)
}

func TestAnOutageIsExplainedOnce(t *testing.T) {
	w := newShortWorld(t)
	w.fileMany(3)
	w.SetLoggedIn(false)
	equal(t, "errors", strings.Count(w.run(exit.AgentUnauth, "tick").stderr.String(), "bureau:"), 1)
}

func TestPlansThatShareAFileBuildInTurn(t *testing.T) {
	w := newWorld(t)
	keys := w.fileMany(2)
	w.Script("", ticket.Spec, "plan shared.txt")
	w.Script("", ticket.Build, "echo $BUREAU_TICKET >>shared.txt; tick")
	w.Configure(`{"agents": {"ci_wait_seconds": 0}}`)
	w.GitHub.HoldCI(true)
	contains(t, w.tick().stdout.String(), "which also changes shared.txt")
	w.GitHub.HoldCI(false)
	w.tick()
	for _, key := range keys {
		equal(t, "story", w.story(key), happyStory)
	}
}

func TestTheInFlightCapAndPriority(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"max_concurrent_issues": 1}}`)
	w.File("No priority")
	w.Linear.AddIssue(linearsim.Issue{Title: "Urgent", Priority: 1, Labels: []string{"lane-2"}})
	w.tick()
	equal(t, "order", w.order(""), strings.TrimSpace(strings.Repeat("EXP-2 ", 5)+strings.Repeat("EXP-1 ", 5)))
}

func TestNoMoreStagesRunThanAllowed(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"max_parallel": 2}}`)
	w.fileMany(3)
	w.Script("", ticket.Spec, "pause $BUREAU_TICKET; usual")
	p := w.start("tick")
	w.Reached("EXP-1")
	w.Reached("EXP-2")
	equal(t, "claims", strings.Count(w.refs(), "claims"), 2)
	for n := range 3 {
		w.Release(fmt.Sprint("EXP-", n+1))
	}
	p.exits(exit.OK)
	w.isIn("EXP-3", "Done")
}

func TestALargeBoardIsPickedRightly(t *testing.T) {
	w := newWorld(t)
	for range 600 {
		w.Linear.AddIssue(linearsim.Issue{Title: "Held", Labels: []string{"lane-2", "wip"}})
	}
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Busy", Labels: []string{"lane-2"}})
	next := w.File("Blocked")
	w.Linear.Block(key, next)
	w.advance(key, ticket.Spec)
	for n := range 300 {
		w.Linear.Say(key, linearsim.Member, fmt.Sprint("comment ", n))
	}
	w.tick()
	equal(t, "story", w.story(key), happyStory)
	w.isIn(next, "Done")
}

func TestTheWatchdogReportsThenParks(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"ci_wait_seconds": 0}}`)
	key := w.approved("Never computed")
	w.GitHub.SetMergeState(1, "UNKNOWN")
	after := func(hours int) {
		w.Sh(`sed -i.old "s/\"total\":[0-9]*/\"total\":$2/" "$1"/repos/*/watchdog.json`, w.Home, fmt.Sprint(int64(hours)*3600e9))
		w.tick()
	}
	w.tick()
	w.Sh(`sed -i.old 's/"seen":"[0-9]*/"seen":"2001/' "$1"/repos/*/watchdog.json`, w.Home)
	w.tick()
	equal(t, "alerts after the machine slept", len(w.alerts()), 0)
	after(5)
	equal(t, "alerts at five hours", len(w.alerts()), 0)
	after(6)
	after(7)
	equal(t, "alerts at seven hours", len(w.alerts()), 1)
	after(24)
	w.isIn(key, "Merge, parked")
}

func TestTheJournalKeepsBashBureausFormat(t *testing.T) {
	w := newWorld(t)
	key := w.File("Logged")
	w.Script(key, ticket.Build, "say 'Reading the code'; usual")
	w.tick()
	events := strings.Split(w.Sh("cat logs/events.jsonl"), "\n")
	equal(t, "events", len(events), 12)
	i := slices.IndexFunc(events, func(e string) bool {
		return strings.Contains(e, "stage_end") && strings.Contains(e, "implement-pipeline.sh")
	})
	contains(t, events[i], `"issue":"EXP-1"`, `"exit_code":0`, `"class":"ok"`, `"cost_usd":0.01`, `"branch":"feat/1-logged"`)
	contains(t, w.Sh("cat logs/EXP-1/*"), "Reading the code")
	equal(t, "Telegram requests", len(w.Requests(standin.Telegram)), 0)
}
