package board

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"bureau/pkg/dispatch"
	"bureau/pkg/journal"
	"bureau/pkg/repo"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// age makes the board's facts older by so much.
func (g *rig) age(d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.feeds[g.repo.Name]
	f.ReadAt, f.Due, f.triedAt = f.ReadAt.Add(-d), f.Due.Add(-d), f.triedAt.Add(-d)
}

// settle waits for the reads under way.
func (g *rig) settle() {
	standin.Eventually(func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return len(g.reads) == 0
	})
}

func (g *rig) log(e journal.Event) {
	if err := g.repo.Journal.Log(e); err != nil {
		g.t.Fatal(err)
	}
}

func TestOldFactsAreReadOnceForAllViewers(t *testing.T) {
	g := newRig(t, "")
	g.plan()
	g.age(2 * time.Hour)
	g.File("Filed meanwhile")
	before := len(g.Requests(""))
	var tabs sync.WaitGroup
	for range 10 {
		tabs.Go(func() {
			g.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://127.0.0.1:3457/", nil))
		})
	}
	tabs.Wait()
	g.settle()
	g.shows("/", "Filed meanwhile", "!out of date")
	if got := len(g.Requests("")) - before; got != 1 {
		t.Errorf("ten tabs cost %d requests", got)
	}

	g.age(3 * time.Hour)
	g.Intercept(func(standin.Request, func()) bool { return false })
	g.shows("/", "last read 3h ago", `class="stale"`, "Filed meanwhile")
	g.settle()
	before = len(g.Requests(""))
	g.shows("/ticket/EXP-1", "Linear", "3h ago")
	if got := len(g.Requests("")) - before; got != 0 {
		t.Errorf("a view straight after a failure cost %d requests", got)
	}
	g.Intercept(nil)
	g.age(retryPause)
	g.shows("/")
	g.settle()
	g.shows("/", "!out of date", `!class="stale"`)
}

func TestAnotherProcessShowsDuringATick(t *testing.T) {
	g := newRig(t, "")
	g.TickBegins(g.repo)
	view := dispatch.View{ReadAt: time.Now(), Due: time.Now().Add(time.Hour)}
	g.Board.Show(g.repo, view)
	key := g.File("Shepherded")
	g.log(journal.Event{Kind: journal.StageStart, Issue: key})
	g.shows("/")
	g.settle()
	g.Board.Show(g.repo, view) // the tick has not read it yet
	g.shows("/", "Shepherded")

	g.Linear.Move(key, "Done")
	g.log(journal.Event{Time: time.Now().Add(-time.Hour), Kind: journal.Closed, Issue: key, Title: "Shepherded", Outcome: journal.Merged})
	g.shows("/")
	g.settle()
	g.shows("/", `class="card good"`, `!class="card idle"`)
}

func TestAnAllowanceHoldsOverAnHour(t *testing.T) {
	a, taken, began := linearAllowance, 0, time.Now()
	for second := range 3600 {
		if a.take(began.Add(time.Duration(second) * time.Second)) {
			taken++
		}
	}
	if want := a.burst + int(time.Hour/a.every) - 1; taken != want {
		t.Errorf("%d reads, want %d", taken, want)
	}
}

func TestEveryPageShowsAPauseOfAnyStage(t *testing.T) {
	g := newRig(t, "")
	g.Configure(`{"agents": {"code_review": {"enabled": true, "runner": "codex"}}}`)
	var err error
	if g.repo, err = repo.Open(t.Context(), g.Checkout); err == nil {
		err = g.repo.SetPause("codex", repo.Pause{Until: time.Now().Add(time.Hour), Why: "codex is at its limit"})
	}
	if err != nil || g.repo.Paused(ticket.Build) != nil {
		t.Fatal(err, g.repo.Paused(ticket.Build))
	}
	key := g.File("A ticket")
	g.plan()
	g.shows("/", "codex is at its limit")
	g.shows("/ticket/"+key, "codex is at its limit")
}

func TestTheChartsSayWhatStatsDoes(t *testing.T) {
	g := newRig(t, "")
	g.plan()
	edge := journal.DaysAgo(14)
	for key, e := range map[string]journal.Event{
		"EXP-1": {Time: edge.Add(time.Minute), Duration: 175 * time.Minute, Title: "Just inside"},
		"EXP-2": {Time: journal.DaysAgo(1), Duration: 71 * time.Hour},
		"EXP-3": {Time: edge.Add(-time.Minute), Duration: time.Second, Title: "Just outside"},
	} {
		e.Kind, e.Issue, e.Outcome = journal.StageEnd, key, journal.Merged
		g.log(e)
	}
	g.shows("/", "2 merged", "<b>3h</b>", "90% in 3d", "Just inside", "!Just outside")
	g.shows("/?q=outside", "Just outside")
}

func TestEveryMergeIsCountedAndCanBeReached(t *testing.T) {
	g := newRig(t, "")
	g.plan()
	for i := range 130 {
		g.log(journal.Event{Time: time.Now().Add(-time.Duration(i) * time.Hour), Kind: journal.Closed, Issue: fmt.Sprint("EXP-", i+1), Outcome: journal.Merged})
	}
	g.shows("/", "130 merged", `"count">130<`, "106 more", ">EXP-24<", "!>EXP-25<")
	g.shows("/?column=done", "Page 1 of 2", ">EXP-120<", "!>EXP-121<")
	g.shows("/?column=done&page=99", "Page 2 of 2", ">EXP-121<", ">EXP-130<", "!>EXP-120<")
	g.shows("/?q=exp-130", "1 of 130", ">EXP-130<")
}

func TestAClosedTicketHasAPageWhileLinearFails(t *testing.T) {
	g := newRig(t, "")
	g.plan()
	g.log(journal.Event{Kind: journal.Closed, Issue: "EXP-9", Title: "Shipped far away", Outcome: journal.Merged})
	g.Intercept(func(standin.Request, func()) bool { return false })
	g.shows("/ticket/exp-9", "Shipped far away", "The ticket could not be read")
	g.ask(http.StatusNotFound, "/ticket/EXP-9/runs/..%2Fevents.jsonl", nil)
}

func TestACrashedTicketStandsWhereItCrashed(t *testing.T) {
	g := newRig(t, "")
	key := g.Linear.AddIssue(linearsim.Issue{State: "QA", Labels: []string{"lane-2"}})
	inQA, err := g.repo.Ticket(t.Context(), key)
	if err != nil {
		t.Fatal(err)
	}
	g.record(key, ticket.Record{Stage: ticket.QA, Outcome: ticket.Crashed, To: ticket.Triage, Visit: inQA.Visit})
	g.Linear.Move(key, "Triage")
	g.plan()
	g.shows("/ticket/"+key, `<li class="good">Build</li><li class="here" aria-current="step">QA</li><li class="idle">`)
}
