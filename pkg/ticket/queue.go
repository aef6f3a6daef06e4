package ticket

import "strings"

// GitHub's merge queue merges whatever is in it, and knows nothing of tickets.
// So bureau records that it queues a pull request before it does, and takes the
// pull request out again before anything else happens to the ticket.

// Dequeued is the outcome that ends bureau's entry in the merge queue.
const Dequeued Outcome = "dequeued"

// The causes of leaving the merge queue.
const (
	Withdrawn Cause = "withdrawn" // bureau took the pull request out
	TakenOut  Cause = "taken-out" // a person did
)

// QueueEntry is the detail of the record that puts a pull request in the merge queue.
type QueueEntry struct {
	After string `mark:"after"` // GitHub's id of its last removal from the queue until then, so that a new one can be told apart
}

func (QueueEntry) isDetail() {}

var _ = storedAs[QueueEntry]("queue")

// queues matches that record. The query for the board looks for its cause too, so that it finds a cancelled ticket.
func queues(r Record) bool { return r.Outcome == Started && r.Cause == Queued }

// InQueue reports whether bureau has put the pull request in the merge queue, and has not seen it leave.
func (h *History) InQueue() bool {
	// The gate gives its other answers only about a pull request that is out of the queue.
	isOut := func(r Record) bool { return Is(Dequeued, Merged)(r) || By(Merge, Refused, Awaiting, Rework)(r) }
	return h.Round.After(isOut).Last(queues).Exists()
}

// LastQueued is the record that last queued the pull request, unless bureau has taken it out since.
func (h *History) LastQueued() Record {
	return h.Round.After(withdraws).Last(queues)
}

// WasWithdrawn reports whether bureau has taken the pull request out of the queue in this round.
func (h *History) WasWithdrawn() bool { return h.Round.Last(withdraws).Exists() }

func withdraws(r Record) bool { return r.Cause == Withdrawn }

// AskedToQueueAgain reports whether a person replied `merge` once they were told of a removal by hand.
func (s *Snapshot) AskedToQueueAgain() bool {
	return s.askedToMergeAfter(s.Round.After(queues).Last(func(r Record) bool { return r.Cause == TakenOut }))
}

// LeavesQueue is the record of taking the pull request out of the queue. merge.LeaveQueue does that before it is posted.
func LeavesQueue(why string) Record {
	return Record{Stage: Merge, Outcome: Dequeued, Title: "The pull request is taken out of the merge queue", Summary: why}
}

// leaveQueueFirst gives step, unless the pull request is queued and step shows that it may not merge now.
func (d decider) leaveQueueFirst(step Step) Step {
	isOurs := strings.EqualFold(d.Repo, d.Rules.Repo) && step.Hold != ForRouting
	isClaimed := step.Hold == ForClaim || step.Do == Recover
	if !isOurs || isClaimed || !d.InQueue() || d.AwaitsAtGate(step) {
		return step
	}
	if d.PRState != PRMerged {
		step = d.write(LeavesQueue(step.Why))
	} else if step.Record.Outcome != Merged { // the ticket is closed or was taken from bureau, and stays where it is
		step = d.write(Record{Stage: Merge, Outcome: Merged, Title: "The merge queue has merged the pull request"})
	}
	step.Stage = Merge
	return step
}
