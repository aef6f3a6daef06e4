package dispatch

import (
	"cmp"
	"slices"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
)

func (r *reducer) onStepsStarted(ev stepsStarted) {
	r.needsSlot = ev.needsSlot
	for _, e := range ev.steps {
		t := r.track(e.ID)
		t.enter(running, string(e.Stage)+" is running")
		t.step, t.outOfLine, t.inTrouble = &e, false, false
	}
}

// onChildExited acts on the child's result, and reads the ticket to see what the step left on it.
func (r *reducer) onChildExited(ev childExited) {
	t := r.track(ev.id)
	if r.interrupted {
		r.emit(releaseSlot{})
		t.enter(idle, "")
		return
	}
	// The step's result is that of its first child, whatever comes of a recovery.
	if t.phase == running {
		t.result = ev.result
		if ev.result.Kind == fault.Killed {
			t.phase = recovering
			r.emit(recoverStep{*t.step, r.baseSince})
			return
		}
	}
	r.emit(releaseSlot{})
	r.board.forget(ev.id)
	r.noteResult(t.step.Stage, t.result)
	t.enter(ended, "")
	r.reread(ev.id)
}

// noteResult applies what one step's result means for the other tickets, such as an outage.
func (r *reducer) noteResult(stage ticket.Stage, result Result) {
	switch kind := result.Kind; {
	case kind == fault.None, kind == fault.QueueEmpty:
	case kind == fault.Waiting, result.failedRequest():
		r.board.claimsAt = time.Time{} // someone else may hold the ticket, or its own claim was left, so read the claims too
	case kind == fault.AgentUnauth, kind == fault.UsageLimit:
		r.pauseAgent(stage, cmp.Or(result.Reason, "it waits because of "+kind.Words()))
		r.noteOutage(result.err())
	case kind == fault.BadConfig && result.isShared():
		r.noteOutage(result.err())
	default:
		r.printf("%s", result.Reason)
	}
}

// pauseAgent holds every stage that shares an agent CLI with the one that failed.
func (r *reducer) pauseAgent(failed ticket.Stage, why string) {
	isDown := func(runner string) bool { return slices.Contains(r.settings.runners[failed], runner) }
	for stage, runners := range r.settings.runners {
		if slices.ContainsFunc(runners, isDown) {
			r.agentDown[stage] = why
		}
	}
}

// afterStep takes a ticket out of the ended phase, once it has been read again.
func (r *reducer) afterStep(id string, base suite.BaseFailure) {
	t, after := r.track(id), r.board.find(id)
	t.enter(idle, "")
	finished := after == nil || after.State == ticket.Done
	if t.step.Stage == ticket.Merge && finished {
		r.baseSince = r.now // the merge may have fixed the base
	}
	if after != nil && !r.stopping() {
		r.judgeStep(t, after, base)
	}
}

// judgeStep decides, from a step's result and what it left on the ticket,
// whether the ticket goes on in this tick. It does if its track is left idle.
func (r *reducer) judgeStep(t *track, after *ticket.Snapshot, base suite.BaseFailure) {
	before, kind := t.step, t.result.Kind
	latest, next := after.Latest(), ticket.Next(after, r.now)

	recorded := len(after.Records) > len(before.Records)
	advanced := recorded || after.Visit != before.Visit
	ranStage := before.Do == ticket.Run
	crashed := ranStage && recorded && latest.Outcome == ticket.Crashed && !after.State.Closed()
	canRunAgain := next.Do == ticket.Run || after.AwaitsAtGate(next)
	notItsOwnFailure := !advanced || latest.Cause == ticket.RedBase
	baseOrCIBroken := kind == fault.BuildFailed && notItsOwnFailure
	recovered := before.Do == ticket.Recover && kind == fault.None
	// Another machine, or a person, was quicker.
	preempted := kind == fault.QueueEmpty || kind == fault.Waiting || kind == fault.Killed
	worthRetrying := recovered || preempted
	circling := r.countAct(t, after, advanced)
	if ranStage && advanced && kind == fault.None {
		r.passed[before.Stage] = true
	}

	switch {
	case circling:
		t.enter(deferred, "it repeats its steps, and makes no progress")
	case isClaimed(after):
		// Every plan holds it, for as long as the claim lasts.
	case crashed:
		t.enter(deferred, "it crashed, and is tried again at the next tick")
	case recorded && latest.Outcome == ticket.Refused && !latest.AwaitsPerson():
		t.enter(deferred, "the gate refused it: "+latest.Summary)
	case kind == fault.Waiting && ranStage && canRunAgain:
		r.pollLater(after, t.result.Reason, 0)
	case kind == fault.BuildFailed && heldByBase(after, base, r.baseSince, r.now):
		// Every plan holds it, until the base gets a new try.
	case baseOrCIBroken:
		t.enter(deferred, "the base branch or CI is broken")
	case t.result.failedRequest():
		t.enter(failed, "its stage ended with "+kind.Words())
	case kind == fault.BadConfig && t.result.isShared(), kind.CaughtSignal():
		t.enter(deferred, "its stage ended with "+t.result.Kind.Words())
	case advanced:
		// The stage has just read the pull request, so no poll is needed in this visit.
		t.backoff, t.polledVisit = backoff{}, after.Visit
	case worthRetrying && t.backoff.forVisit(after.Visit, r.now).retry():
		// The next plan starts it again.
	case before.Do == ticket.Notify && !t.result.isError():
		t.enter(deferred, "parked: "+latest.Title)
		r.startPoll(after, pollUntilDone, 0)
	case kind == fault.Waiting && t.result.Reason != "":
		t.enter(deferred, t.result.Reason)
	case r.agentDown[before.Stage] == "" && t.result.isShared(): // as when a merge needs the screen stage at the day's cap
		t.enter(deferred, t.result.Reason)
	case r.agentDown[before.Stage] == "" && t.result.Recorded:
		t.enter(deferred, "its stage ended with "+kind.Words()+", and Linear does not show its record yet")
	case r.agentDown[before.Stage] == "":
		t.enter(failed, "its "+string(before.Stage)+" stage ended with "+t.result.Kind.Words()+", and changed nothing")
	}
}
