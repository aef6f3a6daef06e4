package dispatch

import (
	"fmt"
	"testing"
	"time"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

func TestWhoseFaultAFailureIs(t *testing.T) {
	for _, c := range []struct {
		name      string
		kind      fault.Kind
		outage    error
		tries     int
		effects   string // of the last try
		inTrouble bool
	}{
		{"Linear fails for one", fault.LinearDown, nil, 2, "read A, checkup, print why, run build B", true},
		{"GitHub fails for one", fault.GitHubFailed, nil, 2, "read A, checkup, print why, run build B", true},
		{"a child fails before it writes", fault.Crash, nil, 1, "print why, read A, checkup, run build B", true},
		{"a child does nothing", fault.None, nil, 1, "read A, checkup, run build B", false},
		{"GitHub fails for all", fault.GitHubFailed, errGitHub, 1, "read A, checkup, print A: its stage ended with a failed request to GitHub, alert GitHub is down, done", false},
		{"a child does nothing, since claims fail", fault.None, errGitHub, 1, "read A, checkup, print A: its build stage ended with no error, and changed nothing, alert GitHub is down, done", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScript(t, tickGoal, inBuild("A"), inBuild("B"))
			s.slots, s.outage = 1, c.outage
			s.begin()
			for range c.tries {
				s.log = nil
				s.exit("A", c.kind)
			}
			s.want(c.effects)
			if got := s.state.tracks["A"].inTrouble; got != c.inTrouble || (s.state.down != nil) != (c.outage != nil) {
				t.Errorf("in trouble: %v; down: %v", got, s.state.down)
			}
		})
	}
}

func TestUnreadablePullRequestsStopNobody(t *testing.T) {
	ids := []string{"A", "B", "C", "D"}
	s := newScript(t, tickGoal, awaitingPerson("A"), awaitingPerson("B"), awaitingPerson("C"), awaitingPerson("D"), inBuild("E")).begin()
	for _, id := range ids {
		s.answer(id, merge.Status{}, errGitHub)
		s.answer(id, merge.Status{}, errGitHub)
		s.want(fmt.Sprintf("checkup, poll %s in 0s, checkup, print %[1]s: GitHub is down", id))
	}
	if s.state.commonTrouble() == nil {
		t.Error("all that was tried has failed, and that is no outage")
	}
	s.change(at("E", ticket.InQA))
	s.exit("E", fault.None)
	s.want("read E, run qa E")
	if err := s.state.commonTrouble(); err != nil {
		t.Errorf("one has advanced, and yet: %v", err)
	}
}

func TestWorkResumesWhileAChildStillRuns(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A"), inBuild("B"), awaitingPerson("C")).begin()
	s.readErr, s.outage = errLinear, errLinear
	s.exit("B", fault.LinearDown)
	s.want("read B, alert Linear is down, cancel C")
	s.answer("C", merge.Status{}, errGitHub)
	for _, pause := range []int{1, 2, 4, 8, 15, 15} {
		due, _ := s.state.nextRead()
		if got := due.Sub(s.now); got != time.Duration(pause)*time.Second {
			t.Fatalf("the next checkup is in %v, want %ds", got, pause)
		}
		s.now = due
		s.send(readDue{})
		s.plan()
		s.want("checkup")
	}
	s.readErr, s.outage = nil, nil
	s.send(readDue{})
	s.plan()
	s.want("checkup, read, checkup, poll C in 0s, run build B")
}

func TestAnOutageEndsTheLoopWithItsLastChild(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A")).begin()
	s.readErr, s.outage = errLinear, errLinear
	s.send(readDue{})
	s.plan()
	s.want("read, alert Linear is down")
	s.exit("A", fault.LinearDown)
	s.want("checkup, done")
}

func TestStepsWithoutProgressEnd(t *testing.T) {
	for name, c := range map[string]struct {
		record ticket.Record
		steps  int
	}{
		"moved back each time":  {ticket.Record{Stage: ticket.Build, Outcome: ticket.Finished}, 1 + parkAfterActs},
		"interrupted each time": {ticket.Record{Stage: ticket.Build, Outcome: ticket.Interrupted}, 1 + parkAfterActs},
		"moved, with no record": {ticket.Record{}, parkAfterActs},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t, tickGoal, inBuild("A")).begin()
			var records []ticket.Record
			for steps := 1; ; steps++ {
				records = append(records, c.record)
				after := at("A", ticket.InBuild, records...)
				after.Visit = fmt.Sprint(steps)
				s.change(after)
				s.exit("A", fault.None)
				if s.state.done != (steps == c.steps) {
					t.Fatalf("after %d steps, done is %v", steps, s.state.done)
				}
				if s.state.done {
					return
				}
			}
		})
	}
}

func TestWhatTheWatchdogCounts(t *testing.T) {
	before := stall{Progress: 3, Acts: 4, Total: time.Hour, Seen: epoch}
	now := epoch.Add(10 * time.Minute)
	for name, c := range map[string]struct {
		seen sighting
		want stall
	}{
		"more of the same":     {sighting{progress: 3, acts: 2, couldRun: true}, stall{3, 6, 70 * time.Minute, now}},
		"progress":             {sighting{progress: 4, acts: 1, couldRun: true}, stall{4, 1, 0, now}},
		"a record was deleted": {sighting{progress: 2, acts: 1, couldRun: true}, stall{3, 5, 70 * time.Minute, now}},
		"an outage":            {sighting{progress: 3}, stall{3, 4, time.Hour, time.Time{}}},
		"it came to rest":      {sighting{progress: 3, awaitsPerson: true}, stall{3, 0, time.Hour, time.Time{}}},
	} {
		if got := before.after(c.seen, now); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestTheWatchdogCountsNoWaitForASlot(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A"), inBuild("B"))
	s.slots = 1
	s.plan()
	s.want("run build A")
	dir := t.TempDir()
	l := &loop{state: s.state, repo: &repo.Repo{Dir: dir, Config: &config.Config{Home: dir}}}
	if running, waiting := l.couldRun(s.state.plan[0]), l.couldRun(s.state.plan[1]); !running || waiting {
		t.Errorf("counts the ticket with the slot: %t, and the one without: %t", running, waiting)
	}
}

func TestAnUnreadableTicketAlertsOnceWhateverTheErrorSays(t *testing.T) {
	key := func(s *ticket.Snapshot, unreadable string) string {
		s.Unreadable = unreadable
		return routingKey(ticket.Entry{Snapshot: s, Step: ticket.Next(s, epoch)})
	}
	first := key(inBuild("A"), "read tcp :50001: connection reset")
	if again := key(inBuild("A"), "read tcp :50002: connection reset"); again != first {
		t.Errorf("%q, and then %q", first, again)
	}
	if key(inBuild("A"), "") == first {
		t.Errorf("another reason also has the key %q", first)
	}
}
