package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAFollowerReadsEachEventOnce(t *testing.T) {
	j := Open(t.TempDir())
	follower, began := j.Follow(), time.Now()
	learns := func(want string) {
		t.Helper()
		news, err := follower.CatchUp(began)
		got := fmt.Sprint(news.Worked)
		for _, c := range news.Closings {
			got += fmt.Sprintf(" %s:%s:%v", c.Ticket, c.Title, c.Merged)
		}
		if err != nil || got != want {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	}
	learns("[]")
	must(t,
		j.Log(Event{Time: DaysAgo(100), Kind: StageEnd, Issue: "OLD-1", Outcome: Merged}),
		j.Log(Event{Time: DaysAgo(2), Kind: StageEnd, Issue: "A-1", Outcome: Merged, Title: "One"}),
		j.Log(Event{Time: DaysAgo(1), Kind: Closed, Issue: "A-1", Title: "Reopened and cancelled"}),
		j.Log(Event{Kind: StageStart, Issue: "A-2"}))
	learns("[A-2] A-1:One:true")
	learns("[] A-1:One:true")

	// A line that is half written is read when it is whole.
	file, err := os.OpenFile(filepath.Join(j.dir, eventsFile), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer file.Close()
	fmt.Fprintf(file, `{"ts":%q,"event":"ticket_closed",`, time.Now().Format(time.RFC3339))
	learns("[] A-1:One:true")
	fmt.Fprintln(file, `"issue":"A-2","title":"Two"}`)
	learns("[] A-2:Two:false A-1:One:true")

	j.rotateAt, began = 1, time.Now().Add(time.Hour)
	must(t, j.Log(Event{Time: DaysAgo(3), Kind: Closed, Issue: "A-3", Outcome: Merged}))
	learns("[] A-2:Two:false A-1:One:true A-3::true")
}

func TestAMergeThatNoStageSawIsCountedOnce(t *testing.T) {
	j := Open(t.TempDir())
	found := func(key string, pr int, outcome string) map[string]Finding {
		e := Event{Kind: Closed, Time: noon, Issue: key, PR: pr, Outcome: outcome, Began: noon.Add(-3 * time.Hour), TotalUSD: 4}
		return map[string]Finding{key: {Check{At: time.Now(), Covers: noon, MergedPR: pr}, e}}
	}
	must(t,
		j.LogMerge("A-1", Event{Kind: StageEnd, Time: noon, Issue: "A-1", PR: 1, Outcome: Merged, Duration: time.Hour, CostUSD: 2}),
		j.LogFindings(found("A-1", 1, Merged)),
		j.LogFindings(found("A-2", 2, Merged)), j.LogFindings(found("A-2", 2, Merged)),
		j.LogFindings(found("A-3", 0, "")), j.LogFindings(found("A-3", 0, "")))
	events := 0
	must(t, j.each(func(Event) { events++ }))
	stats, err := j.Stats(time.Time{}, time.Time{}, Filter{})
	must(t, err)
	got := fmt.Sprint(events, stats.Merged, len(stats.Tickets), stats.CostUSD, stats.PerMergedUSD, stats.LeadTime, stats.Stages[0].Runs)
	if want := "3 2 2 2 3 {3600 10800} 1"; got != want {
		t.Fatalf("events, merges, tickets, spend, spend a merge, lead time and runs are %s, want %s", got, want)
	}
}
