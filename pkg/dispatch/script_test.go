package dispatch

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/merge"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

var (
	epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	rules = &ticket.Rules{Repo: "acme/shop", Team: "EXP", MergeState: true}

	approval = ticket.Record{Stage: ticket.CodeReview, Outcome: ticket.Finished, Commit: "abc", Branch: "b", PR: 1}
	mergeOff = ticket.Record{Stage: ticket.Merge, Outcome: ticket.Awaiting, Cause: ticket.MergeOff, Visit: string(ticket.InMerge)}

	openPR     = merge.Status{PR: &gate.PR{}}
	actionable = merge.Status{PR: &gate.PR{}, Acts: true}
	pendingCI  = merge.Status{PR: &gate.PR{}, Pending: true, Why: "CI"}
	straggling = merge.Status{PR: &gate.PR{}, Pending: true, Straggling: true, Why: "CI"}

	errLinear = fault.LinearDown.Errorf("Linear is down")
	errGitHub = fault.GitHubFailed.Errorf("GitHub is down")
)

// at is an admitted ticket whose visit is named after its state.
func at(id string, place ticket.State, records ...ticket.Record) *ticket.Snapshot {
	s := ticket.Read(&ticket.Ticket{
		ID: id, Key: id, Team: "EXP", Labels: []ticket.Label{ticket.Lane},
		State: place, StateName: place.Name(), Visit: string(place),
	}, rules)
	for _, r := range records {
		s.Add(r)
	}
	return s
}

func inBuild(id string) *ticket.Snapshot { return at(id, ticket.InBuild) }

func approved(id string) *ticket.Snapshot { return at(id, ticket.InMerge, approval) }

// awaitingPerson has an approved pull request that a person is to merge.
func awaitingPerson(id string) *ticket.Snapshot {
	s := at(id, ticket.InMerge, approval, mergeOff)
	s.Add(ticket.Record{Outcome: ticket.NoMerge})
	return s
}

// script plays the loop's part for a test, with a clock that moves only when told to.
type script struct {
	t          *testing.T
	state      state
	now        time.Time
	conditions conditions
	slots      int
	tickets    []*ticket.Snapshot // what the next read finds
	claims     map[string]workspace.Claim
	readErr    error
	outage     error    // what the next checkup finds
	log        []string // the effects since the last want
}

func newScript(t *testing.T, g goal, tickets ...*ticket.Snapshot) *script {
	set := settings{
		goal: g, stage: ticket.Merge, ciWait: time.Minute, stragglerGrace: stragglerGrace,
		runners: map[ticket.Stage][]string{ticket.Build: {"claude"}, ticket.QA: {"claude"}, ticket.CodeReview: {"codex"}},
	}
	return &script{t: t, now: epoch, slots: 9, tickets: tickets, state: newState(set, board{tickets: slices.Clone(tickets)}, epoch)}
}

// send also checks, for every event of every test, that reduce is pure.
func (s *script) send(ev event) {
	s.t.Helper()
	old, untouched := s.state, describe(s.state)
	next, effects := reduce(old, s.now, ev)
	if describe(old) != untouched {
		s.t.Fatalf("%T changed the old state", ev)
	}
	if again, same := reduce(old, s.now, ev); !reflect.DeepEqual(again, next) || !reflect.DeepEqual(same, effects) {
		s.t.Fatalf("%T gave two answers", ev)
	}
	s.state = next
	for _, e := range effects {
		s.perform(e)
	}
}

// describe follows the pointers that two states might share.
func describe(s state) string {
	var b strings.Builder
	fmt.Fprint(&b, s)
	for _, id := range s.trackIDs(func(*track) bool { return true }) {
		fmt.Fprint(&b, *s.tracks[id])
	}
	for _, snapshot := range s.board.tickets {
		fmt.Fprint(&b, snapshot.Claim, snapshot.PRState)
	}
	return b.String()
}

func (s *script) perform(e effect) {
	logf := func(format string, args ...any) {
		s.log = append(s.log, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
	}
	switch e := e.(type) {
	case startSteps:
		started := e.steps[:min(s.slots, len(e.steps))]
		s.slots -= len(started)
		for _, step := range started {
			logf("%s %s %s", step.Do, step.Stage, step.ID)
		}
		s.send(stepsStarted{started, len(started) < len(e.steps)})
	case recoverStep:
		logf("recover %s", e.step.ID)
	case releaseSlot:
		s.slots++
	case startPoll:
		logf("poll %s in %v", e.ticket.ID, e.pause)
	case cancelPoll:
		logf("cancel %s", e.id)
	case readBoard:
		logf("read %s", e.id)
		b := s.state.board.clone()
		b.tickets, b.claims, b.partial = slices.Clone(s.tickets), s.claims, false
		b.annotate()
		s.send(boardRead{b, s.conditions.base, s.readErr})
	case readClaims:
		logf("read claims in %v", e.pause)
	case printLine:
		logf("print %s", e.text)
	case runCheckup:
		logf("checkup")
		s.send(checkedUp{s.outage})
	case alertOutage:
		logf("alert %v", e.err)
	}
}

// plan is one turn of the loop, up to where it would block.
func (s *script) plan() {
	s.send(planDue{s.conditions})
	if !s.state.done && !s.state.busy() && !s.state.needsSlot {
		s.send(drained{})
	}
}

// begin makes the first plan, whose effects the test takes for granted.
func (s *script) begin() *script {
	s.plan()
	s.log = nil
	return s
}

func (s *script) pass(d time.Duration) { s.now = s.now.Add(d) }

// change alters a ticket in Linear.
func (s *script) change(to *ticket.Snapshot) {
	s.tickets[board{tickets: s.tickets}.index(to.ID)] = to
}

func (s *script) exit(id string, kind fault.Kind) {
	s.send(childExited{id, Result{Kind: kind, Reason: "why"}})
	s.plan()
}

func (s *script) answer(id string, status merge.Status, err error) {
	s.send(pollsEnded{{s.state.board.find(id), status, err}})
	s.plan()
}

// want checks the effects since it was last called, and whether the loop has ended.
func (s *script) want(effects string) {
	s.t.Helper()
	if s.state.done {
		s.log = append(s.log, "done")
	}
	if got := strings.Join(s.log, ", "); got != effects {
		s.t.Fatalf("got  %s\nwant %s", got, effects)
	}
	s.log = nil
}

func (s *script) wantPhase(id string, want phase) {
	s.t.Helper()
	if got := s.state.tracks[id].phase; got != want {
		s.t.Fatalf("%s is in phase %d, want %d", id, got, want)
	}
}
