package dispatch

import (
	"time"

	"bureau/pkg/ticket"
)

// phase is where a ticket stands with this dispatcher.
type phase int

const (
	idle       phase = iota // the plan alone says what happens to it
	ready                   // a poll found work for the merge stage
	running                 // a child is taking its step
	recovering              // that child was killed, and a second is saving its work
	ended                   // its step is over, and the ticket is being read again
	polling                 // it was told "not yet", and keeps its place in the merge line
	timedOut                // it keeps that place, but this tick has polled it for long enough
	failed                  // its step or poll came to nothing, and a checkup is to say whose fault that was
	deferred                // it is left until the next tick
)

// pollMode says what is to be done with the answer of a poll that is under way.
type pollMode int

const (
	noPoll        pollMode = iota
	pollUntilDone          // poll again for as long as CI is pending
	pollOnce               // the ticket could not start anyway, so pending CI is not worth following
	pollForTurn            // only asks whether the merge line may pass the ticket
	pollCanceled           // the answer is out of date, and is dropped
)

// track is what the dispatcher has done about one ticket.
type track struct {
	phase phase
	why   string // the phase in words, for the plan

	step   *ticket.Entry // the last that was started; nil if none was
	result Result        // of that step, or of a later poll that failed

	// A poll can outlast a phase: a step may start while one is under way.
	poll        pollMode
	polledVisit string // the visit in which the pull request needs no first poll
	polledAt    time.Time
	backoff     backoff
	prEnded     ticket.PRState // how a poll last found its pull request to have ended
	outOfLine   bool           // it neither waits in the merge line nor holds it up
	conflicts   []string       // files whose mending can wait for other pull requests
	printed     string         // the last reason for waiting that was printed

	secondTry bool // a request failed, the checkup passed, and it was tried once more
	inTrouble bool // result is an error that is this ticket's own
	progress  int  // the highest ticket.Snapshot.Progress seen
	acts      int  // steps since that last rose, apart from those that a review has counted
}

func (t *track) enter(p phase, why string) { t.phase, t.why = p, why }

func (t *track) hasChild() bool { return t.phase == running || t.phase == recovering }

func (t *track) waits() bool { return t.phase == polling || t.phase == timedOut }

// wentWell reports whether the ticket's steps and polls have ended without a failure.
func (t *track) wentWell() bool {
	return t.phase == idle && t.poll == noPoll && !t.inTrouble && !t.secondTry
}

// markReady lets the merge stage run, unless the ticket is deferred.
func (t *track) markReady() {
	if t.phase != deferred {
		t.enter(ready, "")
	}
}

// notePREnded lets the ticket run, even if it was deferred, but only when that is
// news: a step that the same poll follows each time would never end.
func (t *track) notePREnded(state ticket.PRState) {
	if state != t.prEnded {
		t.prEnded, t.phase = state, idle
	}
	t.markReady()
}

// reset gives the ticket the chances that a new tick would.
func (t *track) reset() {
	t.polledVisit = ""
	if t.phase == deferred {
		t.enter(idle, "")
		t.secondTry = false
	}
	if t.hasChild() || t.poll != noPoll {
		return
	}
	if t.waits() {
		t.enter(idle, "")
	}
	t.outOfLine, t.backoff = false, backoff{}
}
