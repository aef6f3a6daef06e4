package dispatch

import (
	"fmt"
	"slices"
	"time"

	"bureau/pkg/ticket"
)

const (
	// renewEvery is how long a busy tick runs before it retries what it deferred. No other tick can start meanwhile.
	renewEvery = 30 * time.Minute
	// claimPause is how often a shepherd asks whether another dispatcher still has its ticket.
	claimPause = 5 * time.Second
)

// reduce gives the state after an event, and what the loop must do about it.
// It reads no clock, disk or network, and leaves the old state as it was.
func reduce(s state, now time.Time, ev event) (state, []effect) {
	r := &reducer{state: s.clone(), now: now}
	switch ev := ev.(type) {
	case planDue:
		r.onPlanDue(ev.conditions)
	case drained:
		r.onDrained()
	case stepsStarted:
		r.onStepsStarted(ev)
	case childExited:
		r.onChildExited(ev)
	case pollsEnded:
		for _, poll := range ev {
			if poll.err == nil && poll.status.PR != nil {
				r.track(poll.ticket.ID).inTrouble = false
			}
			r.onPollEnded(poll)
		}
		r.checkFailures()
	case checkedUp:
		r.onCheckedUp(ev.outage)
	case boardRead:
		r.onBoardRead(ev)
	case claimsRead:
		r.onClaimsRead(ev)
	case wakeReceived:
		r.onWake(ev.id)
	case readDue:
		r.reviewDue = true
		r.reread("")
	case interrupted:
		r.interrupted = true
	}
	return r.state, r.effects
}

// reducer is the working copy of one call of reduce.
type reducer struct {
	state
	now     time.Time
	effects []effect
}

func (r *reducer) emit(e effect) { r.effects = append(r.effects, e) }

func (r *reducer) printf(format string, args ...any) { r.emit(printLine{fmt.Sprintf(format, args...)}) }

func (r *reducer) track(id string) *track {
	if r.tracks[id] == nil {
		r.tracks[id] = &track{}
	}
	return r.tracks[id]
}

// onPlanDue starts every step that can start, and polls the tickets that wait.
func (r *reducer) onPlanDue(c conditions) {
	if r.settings.goal == pickGoal {
		r.choose(c)
		return
	}
	r.renewLongTick()
	r.plan, r.needsSlot = r.makePlan(r.now, c), false
	r.emit(showPlan{r.plan})
	if r.stopping() {
		r.done = !r.busy()
		return
	}
	if r.reviewDue {
		r.emit(review{r.takeActs()})
		r.reviewDue = false
	}
	var steps []ticket.Entry
	for _, e := range r.plan {
		if e.Acts() {
			steps = append(steps, e)
		} else if e.Hold != ticket.ForTurn {
			r.firstPoll(e)
		}
	}
	if len(steps) > 0 {
		r.emit(startSteps{steps, r.baseSince})
	}
}

// renewLongTick tries again all that was left for the next tick, which cannot begin while this one works.
func (r *reducer) renewLongTick() {
	if r.now.Sub(r.tickBegan) < renewEvery || !r.anyTrack((*track).hasChild) {
		return
	}
	r.tickBegan, r.baseSince = r.now, r.now
	clear(r.agentDown)
	for _, t := range r.tracks {
		t.reset()
	}
}

// onDrained ends the loop, unless a last check may still find work.
func (r *reducer) onDrained() {
	if r.stopping() {
		r.done = true
		return
	}
	for _, e := range r.plan {
		r.firstPoll(e) // now also those whose turn has not come in this tick
	}
	if r.busy() {
		return
	}
	taken := slices.IndexFunc(r.plan, func(e ticket.Entry) bool { return r.board.drives(e.ID) && isClaimed(e.Snapshot) })
	tookAStep := r.anyTrack(func(t *track) bool { return t.step != nil })
	switch {
	case r.settings.goal == shepherdGoal && tookAStep && taken >= 0:
		r.awaitClaim(r.plan[taken].ID)
	case r.board.partial:
		r.reread("")
	default:
		r.done = true
	}
}

// awaitClaim stays with a ticket that another dispatcher has taken over. It
// asks git, which spends none of Linear's allowance.
func (r *reducer) awaitClaim(id string) {
	claim := r.board.claims[id]
	if held := claim.Owner != "" && !claim.Dead; held && !r.stopping() {
		r.emit(readClaims{id, claimPause})
		return
	}
	r.reread("")
}

func (r *reducer) onClaimsRead(ev claimsRead) {
	if ev.err != nil {
		r.goDown(ev.err)
		return
	}
	r.board = ev.board
	r.awaitClaim(ev.id)
}

func (r *reducer) onWake(id string) {
	if t := r.tracks[id]; t != nil {
		t.reset()
		r.cancelPoll(id)
	}
	r.reread(id)
}

// reread reads the board again or, during an outage, asks whether that has ended.
func (r *reducer) reread(id string) {
	switch {
	case r.interrupted:
	case r.down != nil:
		r.emit(runCheckup{})
	default:
		r.emit(readBoard{id})
	}
}

func (r *reducer) onBoardRead(ev boardRead) {
	if ev.err != nil { // the reader passes over one ticket's trouble, so this is everyone's
		r.goDown(ev.err)
		return
	}
	r.board = ev.board
	r.comeBack()
	r.cancelOverruledPolls()
	for _, id := range r.trackIDs(func(t *track) bool { return t.phase == ended }) {
		r.afterStep(id, ev.base)
	}
	r.checkFailures()
}
