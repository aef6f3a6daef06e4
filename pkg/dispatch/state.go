package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"bureau/pkg/ticket"
)

// goal is what a run of the loop is for.
type goal int

const (
	tickGoal     goal = iota // advance every ticket, and leave long waits to the next tick
	shepherdGoal             // stay with the named tickets until they can go no further
	pickGoal                 // choose one step of one stage, and start nothing
)

// settings is all that the reducer knows of the command and the configuration.
type settings struct {
	goal    goal
	stage   ticket.Stage              // for pickGoal
	runners map[ticket.Stage][]string // the agent CLIs that each stage uses

	ciWait         time.Duration // how long a pull request is polled in one visit
	stragglerGrace time.Duration // how long it is polled before the merge line may pass it
}

// state is all that the dispatcher remembers between two events.
type state struct {
	settings settings
	board    board
	tracks   map[string]*track // by ticket id
	plan     []ticket.Entry    // the latest

	tickBegan time.Time
	baseSince time.Time // a failure of the base that is older gets a new try
	needsSlot bool      // a step of the latest plan found every slot taken
	reviewDue bool      // the next plan is to be reviewed

	agentDown      map[ticket.Stage]string // why a stage's agent cannot run in this tick
	passed         map[ticket.Stage]bool   // stages that have advanced a ticket
	gitHubAnswered bool                    // a poll has read a pull request
	outage         error                   // the first trouble that holds some stages, and is no ticket's fault

	// While either of these holds nothing starts, and the loop ends with its last child.
	down        error // an outage that stops every ticket; it is lifted once the board can be read again
	interrupted bool  // the loop's context has ended

	checkupAt    time.Time     // while down, when to ask again
	checkupPause time.Duration // how long the last such wait was

	chosen *ticket.Entry // for pickGoal; nil if no step is ready
	done   bool
}

func newState(set settings, b board, now time.Time) state {
	return state{
		settings: set, board: b, tickBegan: now, baseSince: now,
		tracks: map[string]*track{}, agentDown: map[ticket.Stage]string{}, passed: map[ticket.Stage]bool{},
	}
}

// clone copies whatever the reducer changes in place.
func (s state) clone() state {
	tracks := make(map[string]*track, len(s.tracks))
	for id, t := range s.tracks {
		tracks[id] = new(*t)
	}
	s.tracks, s.board, s.agentDown, s.passed = tracks, s.board.clone(), maps.Clone(s.agentDown), maps.Clone(s.passed)
	return s
}

func (s state) stopping() bool { return s.down != nil || s.interrupted }

// busy reports whether a child or a poll has yet to report back.
func (s state) busy() bool {
	return s.anyTrack(func(t *track) bool { return t.hasChild() || t.poll != noPoll })
}

// nextRead is when the board is read again though nothing has happened, if ever.
func (s state) nextRead() (at time.Time, ok bool) {
	ok = !s.interrupted && s.settings.goal != pickGoal
	if s.down != nil {
		return s.checkupAt, ok
	}
	return s.board.due(), ok
}

func (s state) anyTrack(match func(*track) bool) bool {
	for _, t := range s.tracks {
		if match(t) {
			return true
		}
	}
	return false
}

// trackIDs is sorted, so that effects always come in the same order.
func (s state) trackIDs(match func(*track) bool) (ids []string) {
	for id, t := range s.tracks {
		if match(t) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// makePlan is ticket.Plan, told what this dispatcher has done and found.
func (s state) makePlan(now time.Time, c conditions) []ticket.Entry {
	pc := s.board.planContext(now, c, s.baseSince)
	for stage, why := range s.agentDown {
		pc.Paused[stage] = cmp.Or(pc.Paused[stage], why) // a pause also says when it ends
	}
	for id, t := range s.tracks {
		pc.OutOfLine[id] = t.outOfLine
		switch t.phase {
		case ready:
			pc.PRChanged[id], pc.Conflicts[id] = true, t.conflicts
		case running, recovering, polling, timedOut:
			pc.Busy[id] = t.why
		case failed, deferred:
			pc.Deferred[id] = t.why
		}
	}
	return ticket.Plan(s.board.tickets, pc)
}
