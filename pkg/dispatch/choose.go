package dispatch

import (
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
	c.paused = nil // the stage itself reports a pause, with its exit code
	r.plan = r.board.driven(r.makePlan(r.now, c))
	i := slices.IndexFunc(r.plan, func(e ticket.Entry) bool { return e.Acts() && serves(e, r.settings.stage) })
	if i < 0 {
		r.done = true
		return
	}
	first := r.plan[i]
	othersInLine := slices.ContainsFunc(r.plan, func(e ticket.Entry) bool { return e.Hold == ticket.ForTurn && e.AtGate() })
	if r.settings.stage == ticket.Merge && othersInLine {
		// A straggler lets the line pass, as it does in a tick.
		r.pollUnlessPolled(first.Snapshot, pollForTurn)
	}
	if !r.busy() {
		r.chosen, r.done = &first, true
	}
}

// pollWaitingForStage polls the tickets that news of their pull request could make ready.
func (r *reducer) pollWaitingForStage() {
	for _, s := range r.board.tickets {
		step := ticket.Next(s, r.now)
		waitsUnclaimed := step.Do == ticket.Wait && step.Hold != ticket.ForClaim
		if waitsUnclaimed && step.Stage == r.settings.stage && s.MayHavePR() && r.board.drives(s.ID) {
			r.pollUnlessPolled(s, pollOnce)
		}
	}
}

// pollUnlessPolled needs no visit, since the board is read only once for a choice.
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
		if poll.news.Straggling {
			t.enter(deferred, poll.news.Why)
		}
	case poll.err != nil:
		r.stop(poll.err)
	default:
		r.board.setPRState(poll.ticket.ID, poll.news.PRState)
		if poll.news.Acts {
			t.markReady()
		}
	}
}

// serves reports whether a step is the stage's own, or clears the way for it.
func serves(e ticket.Entry, stage ticket.Stage) bool {
	onRequest := e.Stage == ticket.Answer || e.Stage == ticket.Deploy
	inItsState := e.State.Stage() == stage && !onRequest && !e.AtGate()
	resumesThere := e.State == ticket.Triage && e.Record.To != "" && onlyMovesTo(e, stage)
	return e.Stage == stage || inItsState || resumesThere
}

// precedes reports whether a step only clears the way for the stage, which is then still to run.
func precedes(e ticket.Entry, stage ticket.Stage) bool {
	movesThere := e.Do == ticket.Write && onlyMovesTo(e, stage)
	researchesFirst := e.Stage == ticket.Research && stage == ticket.Spec
	return e.Do == ticket.Recover || movesThere || researchesFirst
}

func onlyMovesTo(e ticket.Entry, stage ticket.Stage) bool {
	return e.Record.Outcome == "" && e.Record.To.Stage() == stage
}
