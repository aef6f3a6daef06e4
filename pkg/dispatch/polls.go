package dispatch

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/merge"
	"bureau/pkg/ticket"
)

// firstPoll polls a waiting ticket once in a visit: someone may have merged,
// closed or reviewed its pull request.
func (r *reducer) firstPoll(e ticket.Entry) {
	waitsUnclaimed := e.Do == ticket.Wait && e.Hold != ticket.ForClaim
	standsStill := waitsUnclaimed || e.State == ticket.Unstarted
	isOurs := e.IsAdmitted() && r.board.drives(e.ID)
	if !standsStill || !isOurs || e.State.Closed() || !e.MayHavePR() {
		return
	}
	t := r.track(e.ID)
	leftToThePlan := t.phase == idle || t.phase == ready
	if !leftToThePlan || t.poll != noPoll || (t.polledVisit == e.Visit && !r.queuePollIsDue(e)) {
		return
	}
	mode := pollUntilDone
	if e.Hold == ticket.ForTurn || e.Hold == ticket.ForLater {
		mode = pollOnce
	}
	t.polledVisit, t.polledAt = e.Visit, r.now
	r.startPoll(e.Snapshot, mode, 0)
}

// pollLater waits for a ticket that was told "not yet". It holds no claim and
// no slot meanwhile, but keeps its place in the merge line.
func (r *reducer) pollLater(s *ticket.Snapshot, why string, atLeast time.Duration) {
	t := r.track(s.ID)
	if why != t.printed {
		t.printed = why
		r.printf("%-8s waits: %s", s.Key, strings.ReplaceAll(why, "\n", "; "))
	}
	if s.InQueue() && r.settings.goal == tickGoal {
		return // no tick stays for the merge queue; see queuePollIsDue
	}
	s = cmp.Or(r.board.find(s.ID), s) // people may have written on it since
	pause, ok := t.backoff.forVisit(s.Visit, r.now).nextPause(r.now, atLeast, r.settings.ciWait)
	if !ok {
		t.enter(timedOut, "it waits: "+why)
		return
	}
	if !s.AtGate() {
		// Only its stage can tell whether the wait is over, and each try costs a claim.
		pause = min(max(10*pause, time.Second), longestPause)
	}
	t.enter(polling, "it waits: "+why)
	r.startPoll(s, pollUntilDone, pause)
}

// startPoll starts a poll of the ticket. If one is under way, it only changes that one's mode.
func (r *reducer) startPoll(s *ticket.Snapshot, mode pollMode, pause time.Duration) {
	t := r.track(s.ID)
	if r.stopping() || t.poll == pollCanceled {
		return
	}
	if t.poll == noPoll {
		r.emit(startPoll{s, pause, r.now})
	}
	t.poll = mode
}

// polledPRs lists the pull requests that have a poll under way.
func (s state) polledPRs() (numbers []int) {
	for _, snapshot := range s.board.tickets {
		if t := s.tracks[snapshot.ID]; t != nil && t.poll != noPoll && snapshot.PR != 0 {
			numbers = append(numbers, snapshot.PR)
		}
	}
	return numbers
}

func (r *reducer) cancelPoll(id string) {
	if t := r.track(id); t.poll != noPoll && t.poll != pollCanceled {
		t.poll = pollCanceled
		r.emit(cancelPoll{id})
	}
}

// cancelOverruledPolls stops waiting for tickets that a person has moved, held or followed up.
func (r *reducer) cancelOverruledPolls() {
	for _, id := range r.trackIDs(func(t *track) bool { return t.phase == polling }) {
		s := r.board.find(id)
		if s == nil || s.Overruled(r.track(id).backoff.visit) != "" || s.Outdated() {
			r.cancelPoll(id)
		}
	}
}

func (r *reducer) onPollEnded(poll pollResult) {
	t := r.track(poll.ticket.ID)
	mode := t.poll
	t.poll = noPoll
	if t.waits() {
		t.enter(idle, "")
	}
	switch {
	case mode == pollCanceled, r.interrupted, t.hasChild():
		// The answer is out of date.
	case r.settings.goal == pickGoal:
		r.noteForChoice(poll, mode)
	case poll.err != nil:
		r.onPollError(poll)
	default:
		r.onPRStatus(poll.ticket, poll.status, mode)
	}
}

func (r *reducer) onPollError(poll pollResult) {
	t, kind := r.track(poll.ticket.ID), fault.Of(poll.err)
	ticketsOwnFault := errors.Is(poll.err, fault.ErrRefused) || fault.Is(poll.err, fault.NoBranch, fault.NoPR)
	if ticketsOwnFault {
		t.markReady() // its stage can park it
		r.noteGitHubAnswer(poll.status)
		return
	}
	t.enter(failed, "its pull request could not be read")
	t.result = Result{Kind: kind, Reason: poll.ticket.Key + ": " + poll.err.Error(), TicketOnly: true}
}

func (r *reducer) onPRStatus(s *ticket.Snapshot, status merge.Status, mode pollMode) {
	t := r.track(s.ID)
	r.emit(showPRStatus{s.ID, status})
	r.noteGitHubAnswer(status)
	switch {
	case status.PRState != ticket.PROpenOrUnread:
		r.board.setPRState(s.ID, status.PRState)
		t.notePREnded(status.PRState)
	case status.Acts:
		t.markReady()
		t.outOfLine, t.conflicts = status.OutOfTurn, postponable(status)
	case status.Pending && mode == pollUntilDone && t.phase != deferred:
		r.onPendingCI(s, status)
	}
}

// onPendingCI polls again, but lets the merge line pass a pull request that has been pending for too long.
func (r *reducer) onPendingCI(s *ticket.Snapshot, status merge.Status) {
	t := r.track(s.ID)
	polledFor := r.now.Sub(t.backoff.forVisit(s.Visit, r.now).since)
	isLate := status.Straggling && polledFor >= r.settings.stragglerGrace && !s.InQueue()
	t.outOfLine = isLate || status.OutOfTurn
	if isLate && r.settings.goal != shepherdGoal {
		t.enter(deferred, status.Why)
		return
	}
	r.pollLater(s, status.Why, status.Settles)
}

func (r *reducer) noteGitHubAnswer(status merge.Status) {
	if status.PR != nil {
		r.gitHubAnswered = true
	}
}
