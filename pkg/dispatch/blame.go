package dispatch

import (
	"cmp"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
)

// This part of the reducer says whose fault a failure is. No error is taken for
// an outage by its looks: a checkup must fail too, or the read of the board.

// Pauses between checkups during an outage double from the first to the longest.
const firstCheckupPause, longestCheckupPause = time.Second, 15 * time.Second

func hasFailed(t *track) bool { return t.phase == failed }

// checkFailures asks for one checkup for all the tickets that have just failed.
func (r *reducer) checkFailures() {
	if !r.stopping() && r.anyTrack(hasFailed) {
		r.emit(runCheckup{})
	}
}

func (r *reducer) onCheckedUp(outage error) {
	switch {
	case r.interrupted:
	case outage != nil:
		if ids := r.trackIDs(hasFailed); r.down == nil && len(ids) > 0 {
			r.printf("%s: %s", r.board.keyOf(ids[0]), r.track(ids[0]).why) // what led to the checkup
		}
		r.goDown(outage)
	case r.down != nil:
		r.emit(readBoard{}) // all that is known of it is out of date
	default:
		for _, id := range r.trackIDs(hasFailed) {
			r.blameTicket(r.track(id))
		}
	}
}

// blameTicket is for a ticket that failed while everything else works. A
// request gets a second try first, since a short outage may just have ended.
func (r *reducer) blameTicket(t *track) {
	if t.result.failedRequest() && !t.secondTry {
		t.enter(idle, "")
		t.secondTry, t.polledVisit = true, ""
		return
	}
	t.phase, t.inTrouble = deferred, t.result.isError()
	if t.result.failedRequest() { // any other error was printed as it came
		r.printf("%s", t.result.Reason)
	}
}

// goDown lets nothing more start until the outage ends. Children run on.
func (r *reducer) goDown(outage error) {
	outage = asOutage(outage)
	if r.down == nil && !r.interrupted {
		r.emit(alertOutage{outage})
	}
	r.down = cmp.Or(r.down, outage)
	r.checkupPause = min(max(2*r.checkupPause, firstCheckupPause), longestCheckupPause)
	r.checkupAt = r.now.Add(r.checkupPause)
	for _, id := range r.trackIDs(func(t *track) bool { return t.poll != noPoll }) {
		r.cancelPoll(id)
	}
}

// comeBack ends an outage. What failed or was cut short by it is tried again at once.
func (r *reducer) comeBack() {
	if r.down == nil {
		return
	}
	r.down, r.checkupPause = nil, 0
	for _, t := range r.tracks {
		if t.phase == failed {
			t.phase = deferred
		} else if t.phase == deferred {
			continue // for a reason of its own
		}
		t.reset()
	}
}

// noteOutage keeps the first trouble that holds only some stages as the tick's own error.
func (r *reducer) noteOutage(err error) {
	switch {
	case r.outage == nil:
		r.outage = err
	case fault.Of(err) != fault.Of(r.outage):
		r.printf("%v", err) // the tick's error will not mention it
	}
}

// countAct counts a step for the watchdog unless it brought progress, a stated
// wait or an outage. It reports whether the ticket is going round in circles.
func (r *reducer) countAct(t *track, after *ticket.Snapshot, advanced bool) (circling bool) {
	best := max(t.progress, t.step.Progress())
	t.progress = max(best, after.Progress())
	onlyWaits := (t.result.Kind == fault.Waiting && !advanced) || t.step.Do == ticket.Notify
	// A park counts as progress because it stops the ticket. One that stopped nothing is none.
	parkedAgain := t.step.Has(ticket.NeedsHuman) && after.LastPark().ID != t.step.LastPark().ID
	switch {
	case t.progress > best && !parkedAgain:
		t.acts = 0
	case !onlyWaits && !r.excused(t):
		t.acts++
	}
	return t.acts >= parkAfterActs
}

// excused reports whether trouble that others share explains the ticket's last
// result. A setting with which another ticket has passed the same stage does not.
func (s state) excused(t *track) bool {
	othersPassed := t.result.Kind == fault.BadConfig && t.step != nil && s.passed[t.step.Stage]
	return t.result.isShared() && !othersPassed
}

// takeActs gives the counts that the watchdog has yet to add to its own.
func (s state) takeActs() map[string]int {
	acts := map[string]int{}
	for id, t := range s.tracks {
		acts[id], t.acts = t.acts, 0
	}
	return acts
}
