package dispatch

import (
	"errors"
	"testing"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/merge"
	"bureau/pkg/runner"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

func TestWhatFollowsAStep(t *testing.T) {
	crash := ticket.Record{Stage: ticket.Build, Outcome: ticket.Crashed}
	refusal := ticket.Record{Stage: ticket.Merge, Outcome: ticket.Refused}
	for _, c := range []struct {
		name          string
		before, after *ticket.Snapshot
		kind          fault.Kind
		effects       string
		phase         phase
		err           error // the tick's own
	}{
		{"it advanced", inBuild("A"), at("A", ticket.InQA), fault.None, "read A, run qa A", running, nil},
		{"it merged", approved("A"), at("A", ticket.Done), fault.None, "read A, done", idle, nil},
		{"it changed nothing", inBuild("A"), inBuild("A"), fault.None, "read A, checkup, done", deferred, nil},
		{"it crashed", inBuild("A"), at("A", ticket.InBuild, crash), fault.Crash, "print why, read A, done", deferred, nil},
		{"the gate refused", approved("A"), at("A", ticket.InMerge, approval, refusal), fault.Waiting, "read A, done", deferred, nil},
		{"CI is pending", approved("A"), approved("A"), fault.Waiting, "read A, print A waits: why, poll A in 0s", polling, nil},
		{"it waits before the gate", inBuild("A"), inBuild("A"), fault.Waiting, "read A, print A waits: why, poll A in 1s", polling, nil},
		{"it lost a race", inBuild("A"), inBuild("A"), fault.QueueEmpty, "read A, run build A", running, nil},
		{"CI is broken", inBuild("A"), inBuild("A"), fault.BuildFailed, "print why, read A, done", deferred, nil},
		{"it was signaled", inBuild("A"), at("A", ticket.InQA), fault.Terminated, "print why, read A, done", deferred, nil},
		{"GitHub failed once", inBuild("A"), inBuild("A"), fault.GitHubFailed, "read A, checkup, run build A", running, nil},
		{"Linear failed once", inBuild("A"), inBuild("A"), fault.LinearDown, "read A, checkup, run build A", running, nil},
		{"a setting is wrong", inBuild("A"), inBuild("A"), fault.BadConfig, "read A, done", deferred, fault.BadConfig.Errorf("why")},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScript(t, tickGoal, c.before).begin()
			s.change(c.after)
			s.exit("A", c.kind)
			s.want(c.effects)
			s.wantPhase("A", c.phase)
			if got := fault.Of(errors.Join(s.state.down, s.state.outage)); got != fault.Of(c.err) {
				t.Errorf("the tick's code is %q, want %q", got, fault.Of(c.err))
			}
		})
	}
}

func TestACrashThatAReadDoesNotShowYetIsNoFurtherTrouble(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A")).begin()
	s.send(childExited{"A", resultOf(runner.RecordedFailure{Err: fault.Crash.Errorf("why")}, nil)})
	s.plan()
	s.want("print why, read A, done")
	s.wantPhase("A", deferred)
}

func TestWhatFollowsAPoll(t *testing.T) {
	for _, c := range []struct {
		name    string
		status  merge.Status
		err     error
		effects string
		phase   phase
	}{
		{"no news", openPR, nil, "done", idle},
		{"the gate can act", actionable, nil, "run merge A", running},
		{"a person merged it", merge.Status{PRState: ticket.PRMerged}, nil, "write merge A", running},
		{"CI is pending", pendingCI, nil, "print A waits: CI, poll A in 0s", polling},
		{"checks must settle", merge.Status{Pending: true, Why: "CI", Settles: 7 * time.Second}, nil, "print A waits: CI, poll A in 7s", polling},
		{"its branch is gone", merge.Status{}, fault.NoBranch.Errorf("gone"), "run merge A", running},
		{"GitHub refuses", merge.Status{}, fault.GitHubFailed.Errorf("%w", fault.ErrRefused), "run merge A", running},
		{"GitHub fails once", merge.Status{}, errGitHub, "checkup, poll A in 0s", idle},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScript(t, tickGoal, awaitingPerson("A"))
			s.plan()
			s.want("poll A in 0s")
			s.answer("A", c.status, c.err)
			s.want(c.effects)
			s.wantPhase("A", c.phase)
		})
	}
}

func TestStepsWaitForASlot(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A"), inBuild("B"))
	s.slots = 0
	s.plan()
	s.want("")
	s.slots = 1
	s.plan()
	s.want("run build A")
	s.change(at("A", ticket.Done))
	s.exit("A", fault.None)
	s.want("read A, run build B")
}

func TestAKilledChildIsRecoveredInItsSlot(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A"), inBuild("B"))
	s.slots = 1
	s.begin().exit("A", fault.Killed)
	s.want("recover A")
	s.change(at("A", ticket.InBuild, ticket.Record{Stage: ticket.Build, Outcome: ticket.Crashed}))
	s.exit("A", fault.Killed) // a recovery is not itself recovered
	s.want("print why, read A, run build B")
}

func TestALostRaceIsNoSpin(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A")).begin()
	for range maxRetries {
		s.exit("A", fault.QueueEmpty)
		s.want("read A, run build A")
	}
	s.exit("A", fault.QueueEmpty)
	s.want("read A, checkup, done")
}

func TestAParkWhoseAlertFailsIsPolledOnce(t *testing.T) {
	parked := at("A", ticket.InMerge, approval, ticket.Record{Stage: ticket.Merge, Outcome: ticket.Parked})
	parked.Labels = append(parked.Labels, ticket.NeedsHuman)
	parked.Rules = &ticket.Rules{Inbox: rules.Inbox, MergeState: true, Alerts: true}
	s := newScript(t, tickGoal, parked)
	s.plan()
	s.want("notify merge A")
	s.exit("A", fault.None)
	s.want("read A, poll A in 0s")
	s.answer("A", openPR, nil)
	s.want("done")
}

func TestEachKindOfOutageIsToldOnce(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A"), inBuild("B"), inBuild("C")).begin()
	s.exit("A", fault.BadConfig)
	s.exit("B", fault.BadConfig)
	s.want("read A, read B")
	s.exit("C", fault.UsageLimit)
	s.want("print why, read C, done")
	if got := fault.Of(s.state.outage); got != fault.BadConfig {
		t.Errorf("the tick ends with %s, want the first outage", got)
	}
}

func TestPollsBackOffAndTimeOut(t *testing.T) {
	s := newScript(t, tickGoal, approved("A"), approved("B")).begin()
	s.exit("A", fault.Waiting)
	s.want("read A, print A waits: why, poll A in 0s")
	s.answer("A", pendingCI, nil)
	s.want("print A waits: CI, poll A in 100ms")
	s.answer("A", pendingCI, nil)
	s.want("poll A in 200ms")
	s.pass(time.Minute)
	s.answer("A", pendingCI, nil)
	s.wantPhase("A", timedOut)
	s.want("poll B in 0s") // B stays behind A, and is only checked for trouble
	s.answer("B", pendingCI, nil)
	s.want("done")
}

func TestTheLinePassesAStraggler(t *testing.T) {
	for g, want := range map[goal]string{tickGoal: "run merge B", shepherdGoal: "poll A in 200ms, run merge B"} {
		s := newScript(t, g, approved("A"), approved("B")).begin()
		s.exit("A", fault.Waiting)
		s.log = nil
		s.answer("A", straggling, nil)
		s.want("print A waits: CI, poll A in 100ms")
		s.pass(stragglerGrace)
		s.answer("A", straggling, nil)
		s.want(want)
	}
}

func TestAMoveCancelsAPoll(t *testing.T) {
	s := newScript(t, tickGoal, approved("A")).begin()
	s.exit("A", fault.Waiting)
	s.log = nil
	s.change(at("A", ticket.Canceled))
	s.send(readDue{})
	s.want("read, cancel A")
	s.answer("A", merge.Status{}, errGitHub) // what a canceled request gives is no outage
	s.want("done")
}

func TestAWakeGivesAnotherTry(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A"), inBuild("B")).begin()
	s.exit("A", fault.None)
	s.want("read A, checkup")
	s.send(wakeReceived{"A"})
	s.plan()
	s.want("read A, run build A")
}

func TestAPollThatAWakeCancelsIsMadeAgain(t *testing.T) {
	s := newScript(t, tickGoal, awaitingPerson("A")).begin()
	s.send(wakeReceived{"A"})
	s.plan()
	s.want("cancel A, read A")
	s.answer("A", merge.Status{}, nil)
	s.want("poll A in 0s")
}

func TestALoggedOutAgentHoldsOnlyItsOwnStages(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A"), inBuild("B"), inBuild("C")).begin()
	s.exit("A", fault.AgentUnauth)
	s.change(at("B", ticket.InQA))
	s.exit("B", fault.None)
	s.change(at("C", ticket.BuildReview))
	s.exit("C", fault.None)
	s.want("read A, read B, read C, run code-review C")
}

func TestAnInterruptedLoopWaitsForItsChildren(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A"), inBuild("B"))
	s.slots = 1
	s.begin().send(interrupted{})
	s.plan()
	s.want("")
	s.exit("A", fault.None)
	s.want("done")
	if s.slots != 1 {
		t.Errorf("%d slots are free, want 1", s.slots)
	}
}

func TestABrokenBaseIsTriedAgainAfterAMerge(t *testing.T) {
	s := newScript(t, tickGoal, inBuild("A"), approved("B")).begin()
	s.pass(time.Second)
	s.conditions.base = suite.BaseFailure{Step: suite.Setup, At: s.now}
	s.exit("A", fault.BuildFailed)
	s.want("print why, read A")
	s.pass(time.Second)
	s.change(at("B", ticket.Done))
	s.exit("B", fault.None)
	s.want("read B, run build A")
}

func TestALongTickCountsAsTheNext(t *testing.T) {
	for _, c := range []struct {
		age     time.Duration
		working bool
		want    string
	}{
		{time.Minute, true, ""},
		{renewEvery, false, "done"},
		{renewEvery, true, "run merge C, run qa B, run build A"},
	} {
		s := newScript(t, tickGoal, inBuild("A"), at("B", ticket.InQA), approved("C"), at("D", ticket.BuildReview)).begin()
		s.state.settings.ciWait = 0
		s.exit("A", fault.None)
		s.exit("B", fault.AgentUnauth)
		s.exit("C", fault.Waiting)
		s.answer("C", pendingCI, nil)
		s.wantPhase("A", deferred)
		s.wantPhase("C", timedOut)
		if !c.working {
			s.send(childExited{"D", Result{Kind: fault.None}})
		}
		s.log = nil
		s.pass(c.age)
		s.plan()
		s.want(c.want)
	}
}

func TestOnlyAShepherdStaysWithATicketThatWasTakenOver(t *testing.T) {
	takenOver := func(g goal) *script {
		s := newScript(t, g, inBuild("A")).begin()
		s.claims = map[string]workspace.Claim{"A": {Owner: "another machine"}}
		s.exit("A", fault.Waiting)
		return s
	}
	takenOver(tickGoal).want("read A, done")

	s := takenOver(shepherdGoal)
	s.want("read A, read claims in 5s")
	s.send(claimsRead{id: "A", board: s.state.board})
	s.want("read claims in 5s")
	s.claims = nil
	s.send(claimsRead{id: "A"})
	s.plan()
	s.want("read, run build A")
}

func TestAPartlyReadBoardIsReadWholeBeforeTheEnd(t *testing.T) {
	s := newScript(t, tickGoal)
	s.state.board.partial = true
	s.plan()
	s.want("read")
	s.plan()
	s.want("done")
}

func TestChoosingOneStep(t *testing.T) {
	for _, c := range []struct {
		name    string
		tickets []*ticket.Snapshot
		status  *merge.Status // of A, if it must be polled
		err     error
		chosen  string
		fails   bool
	}{
		{name: "none is at the stage", tickets: []*ticket.Snapshot{inBuild("A")}},
		{name: "one is ready", tickets: []*ticket.Snapshot{inBuild("A"), approved("B")}, chosen: "B"},
		{name: "one waits, with no news", tickets: []*ticket.Snapshot{awaitingPerson("A")}, status: &openPR},
		{name: "one waits, with news", tickets: []*ticket.Snapshot{awaitingPerson("A")}, status: &actionable, chosen: "A"},
		{name: "one waits, unread", tickets: []*ticket.Snapshot{awaitingPerson("A")}, status: &merge.Status{}, err: errGitHub, fails: true},
		{name: "one is unread, and another ready", tickets: []*ticket.Snapshot{awaitingPerson("A"), approved("B")}, status: &merge.Status{}, err: errGitHub, chosen: "B"},
		{name: "the first in line", tickets: []*ticket.Snapshot{approved("A"), approved("B")}, status: &pendingCI, chosen: "A"},
		{name: "the first in line, unread", tickets: []*ticket.Snapshot{approved("A"), approved("B")}, status: &merge.Status{}, err: errGitHub, chosen: "A"},
		{name: "the first in line straggles", tickets: []*ticket.Snapshot{approved("A"), approved("B")}, status: &straggling, chosen: "B"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScript(t, pickGoal, c.tickets...)
			s.conditions.paused = map[ticket.Stage]string{ticket.Merge: "for the stage itself to report"}
			s.plan()
			if c.status != nil {
				s.want("poll A in 0s")
				s.answer("A", *c.status, c.err)
			}
			s.want("done")
			chosen := ""
			if s.state.chosen != nil {
				chosen = s.state.chosen.ID
			}
			if fails := chosen == "" && s.state.outage != nil; chosen != c.chosen || fails != c.fails {
				t.Errorf("chose %q, with error %v", chosen, s.state.outage)
			}
		})
	}
}
