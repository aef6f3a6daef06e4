package trigger

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"bureau/pkg/flight"
)

var noon = time.Date(2027, 1, 8, 12, 0, 0, 0, time.UTC)

func expect(t *testing.T, l *ledger, want string) {
	t.Helper()
	var got []string
	for _, e := range l.Events {
		got = append(got, fmt.Sprint(e.Ticket, ":", e.State))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("got %v, want %s", got, want)
	}
}

// lookAt is a complete look that finds acts for these tickets, all at one time.
func lookAt(at time.Time, isNew bool, tickets ...string) look {
	l := look{watches: []watch{{flight: "f", key: "w", since: noon.Add(-lag), isNew: isNew}}, cursor: cursor{Newest: at}, isComplete: true}
	for _, id := range tickets {
		l.events = append(l.events, event{Ticket: id, Flight: "f", Trigger: "w", At: at})
	}
	return l
}

func TestAWatchStartsWithItsFirstCompleteLook(t *testing.T) {
	l, partial := &ledger{}, lookAt(noon, true, "a")
	partial.isComplete = false
	l.enterLook(partial)
	if l.encode() != "{}" {
		t.Fatal("a look that failed left", l.encode())
	}
	l.enterLook(lookAt(noon, true, "a"))
	l.enterLook(lookAt(noon, true, "a", "b")) // a second machine, a moment later
	expect(t, l, "a:passed b:waiting")
	l.enterLook(lookAt(noon.Add(time.Second), false, "a", "b"))
	expect(t, l, "a:passed b:waiting a:waiting")
}

func TestTheLimitMakesEventsWaitAndOldOnesAreForgotten(t *testing.T) {
	l := &ledger{}
	l.enterLook(lookAt(noon, false, "a", "b", "c", "d"))
	step := func(after time.Duration, want string) {
		t.Helper()
		l.forget(noon.Add(after))
		l.take("f", 1, noon.Add(after))
		expect(t, l, want)
	}
	step(0, "a:taken b:waiting c:waiting d:waiting")
	step(2*day, "a:taken b:waiting c:waiting d:waiting") // no burst builds up while filing fails
	l.settle("a", filed, noon.Add(2*day))
	step(3*day-time.Minute, "a:filed b:waiting c:waiting d:waiting")
	step(3*day, "a:filed b:taken c:waiting d:waiting")

	// An event is forgotten only once no look can enter it again.
	l.enterLook(lookAt(noon.Add(3*day), false))
	step(3*day, "b:taken c:waiting d:waiting")
	l.enterLook(lookAt(noon, false, "a"))
	step(3*day, "b:taken c:waiting d:waiting")
	step(lookBack+time.Minute, "b:taken")
}

func TestOnlyOneMachineFollowsASchedulesLastTicket(t *testing.T) {
	l := &ledger{}
	enter := func(id, previous string, after time.Duration) {
		l.enterDue(dueEvent{event{Ticket: id, Flight: "f", Kind: flight.Cron, At: noon.Add(after)}, previous, 1})
		l.settle(id, filed, noon.Add(after))
		l.forget(noon.Add(after))
	}
	enter("monday", "", 0)
	enter("tuesday", "", day) // from a machine that has not seen Monday's
	enter("again", "monday", time.Hour)
	expect(t, l, "monday:filed")
	enter("tuesday", "monday", day-20*time.Minute)
	l.forget(noon.Add(400 * day))
	expect(t, l, "tuesday:filed")
}

func TestAStoredLedgerOpensWhole(t *testing.T) {
	const stored = `{"since":{"fix: push":"2027-01-08T11:50:00Z"},"events":[{"ticket":"t","flight":"fix","trigger":"fix: push","kind":"push",` +
		`"at":"2027-01-08T12:00:00Z","by":"ada","due":"d","number":7,"branch":"main","before":"a","after":"b","state":"filed",` +
		`"filed_at":"2027-01-08T12:01:00Z"}],"limit_told":{"fix":"2027-01-08T12:01:00Z"}}`
	var l ledger
	if err := json.Unmarshal([]byte(stored), &l); err != nil || l.encode() != stored {
		t.Fatal(err, l.encode())
	}
}
