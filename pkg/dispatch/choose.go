package dispatch

import (
	"cmp"
	"fmt"
	"slices"

	"bureau/pkg/ticket"
)

// choose is the plan for pickGoal. It polls the pull requests that the choice
// depends on, and then ends the loop at the first step that serves the stage.
func (r *reducer) choose(c conditions) {
	if r.busy() {
		return
	}
	if r.stopping() {
		r.done = true
		return
	}
	r.pollWaitingForStage()
	if r.busy() {
		return
	}
	c.paused = nil // the stage itself reports a pause, with its own kind of error
	r.plan = r.board.driven(r.makePlan(r.now, c))
	i := slices.IndexFunc(r.plan, func(e ticket.Entry) bool { return e.Acts() && serves(e, r.settings.stage) })
	if i < 0 {
		r.done = true
		return
	}
	first := r.plan[i]
	othersInLine := slices.ContainsFunc(r.plan, func(e ticket.Entry) bool { return e.Hold == ticket.ForTurn && e.AtGate() })
	if r.settings.stage == ticket.Merge && othersInLine {
		// If its CI has been pending for too long, the next in line is chosen, as in a tick.
		r.pollUnlessPolled(first.Snapshot, pollForTurn)
	}
	if !r.busy() {
		r.chosen, r.done = &first, true
	}
}

// pollWaitingForStage polls the tickets that a change to their pull request could make ready.
func (r *reducer) pollWaitingForStage() {
	for _, s := range r.board.tickets {
		step := ticket.Next(s, r.now)
		waitsUnclaimed := step.Do == ticket.Wait && step.Hold != ticket.ForClaim
		if waitsUnclaimed && step.Stage == r.settings.stage && s.MayHavePR() && r.board.drives(s.ID) {
			r.pollUnlessPolled(s, pollOnce)
		}
	}
}

// pollUnlessPolled polls a ticket at most once. It cannot have moved, since a choice reads the board only once.
func (r *reducer) pollUnlessPolled(s *ticket.Snapshot, mode pollMode) {
	if _, polled := r.tracks[s.ID]; !polled {
		r.startPoll(s, mode, 0)
	}
}

// noteForChoice takes the answer of a poll that choose began.
func (r *reducer) noteForChoice(poll pollResult, mode pollMode) {
	t := r.track(poll.ticket.ID)
	switch {
	case mode == pollForTurn:
		// An error can be left to the stage, which will meet it too.
		if poll.status.Straggling || (poll.status.Pending && poll.status.OutOfTurn) {
			t.enter(deferred, poll.status.Why)
		}
	case poll.err != nil:
		// Another ticket may be ready all the same. If none is, this is the answer.
		r.outage = cmp.Or(r.outage, fmt.Errorf("%s: %w", poll.ticket.Key, poll.err))
	default:
		r.board.setPRState(poll.ticket.ID, poll.status.PRState)
		if poll.status.Acts {
			t.markReady()
			t.conflicts = postponable(poll.status)
		}
	}
}

// serves reports whether a step is the stage's own, or clears the way for it.
func serves(e ticket.Entry, stage ticket.Stage) bool {
	inItsState := e.State.Stage() == stage && !e.Stage.Info().OnRequest && !e.AtGate()
	resumesThere := e.State == ticket.Triage && e.Record.To != "" && onlyMovesTo(e, stage)
	return e.Stage == stage || inItsState || resumesThere
}

// precedes reports whether a step only clears the way for the stage, which is then still to run.
func precedes(e ticket.Entry, stage ticket.Stage) bool {
	movesThere := e.Do == ticket.Write && onlyMovesTo(e, stage)
	runsFirst := e.Stage.Info().Before == stage
	return e.Do == ticket.Recover || movesThere || runsFirst
}

func onlyMovesTo(e ticket.Entry, stage ticket.Stage) bool {
	return !e.Record.Exists() && e.Record.To.Stage() == stage
}
