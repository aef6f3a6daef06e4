package gate

import (
	"cmp"
	"slices"
	"strings"

	"bureau/pkg/ticket"
)

// Queue is how a pull request stands with the base's merge queue.
type Queue struct {
	Required    bool
	Queued      bool
	LastRemoval Removal // zero if it has never left the queue
}

// Removal is a pull request's leaving the queue, which a merge is too. GitHub publishes no list of the reasons.
type Removal struct{ ID, Reason string }

// usesQueue reports whether merges go through a merge queue, which tests each against the base's tip itself.
func (f Facts) usesQueue() bool { return f.Protection.Queue || f.PR.Queue.Required }

// queueState says where the head stands, if it is queued or has been.
func (f Facts) queueState() (rs reasons) {
	rs.waitIf(f.PR.Queue.Queued, Queued, "it is in the merge queue")
	if f.PR.Queue.Queued || f.Ticket == nil {
		return rs
	}
	entry, removal := f.Ticket.LastQueued(), f.PR.Queue.LastRemoval
	isNew := removal.ID != "" && removal.ID != entry.As[ticket.QueueEntry]().After
	mayBeOurs := !entry.Exists() && f.Ticket.WasWithdrawn() // GitHub calls bureau's own removal manual too
	switch reason := strings.ToLower(removal.Reason); {
	case !isNew, mayBeOurs:
	case reason == "manual": // which stands whoever queued it, and whatever is pushed later
		rs.refuseIf(!f.Ticket.AskedToQueueAgain(), TakenOut, "a person took the pull request out of the merge queue")
	case !entry.Exists(), entry.Commit != f.HeadTip:
	case reason == "merged": // the pull request's state lags
		rs.waitIf(true, Queued, "the merge queue is merging it")
	default: // once that is on record it is queued again, until the refusals reach their cap
		rs.refuseIf(f.Ticket.InQueue(), Dequeued, "GitHub took the pull request out of the merge queue: "+cmp.Or(reason, "it gave no reason"))
	}
	return rs
}

// queuedStep leaves a pull request in the queue for as long as it takes, unless the gate would not put it there now.
func (p planner) queuedStep() Step {
	// Any other reason objects, so that a new rule holds in the queue too.
	harmless := []Kind{Queued, Unread, HeadMoved, CIPending, CIMissing, Settling, MergeState, BaseUnread}
	var objections []string
	for _, reason := range p.verdict.Reasons {
		if !slices.Contains(harmless, reason.Kind) {
			objections = append(objections, reason.Text)
		}
	}
	inQueue := p.PR.Queue.Queued
	// A person may have deleted the record, unless it is a merge that only they could have queued.
	mayBeOurs := !p.verdict.Has(MergeOff, Protected)
	switch {
	case inQueue && p.Ticket.InQueue() && len(objections) > 0:
		return dequeue(strings.Join(objections, "\n"))
	case inQueue && !p.Ticket.InQueue() && p.verdict.Only(Queued):
		return p.post(p.queueRecord()) // so that it is followed, whoever queued it
	case inQueue && mayBeOurs && p.verdict.Has(UnreadWords):
		return dequeue(p.reasonOf(UnreadWords))
	}
	// With other objections and no record, a person queued it, which is their merge by hand.
	return Step{Action: Straggle, Why: p.reasonOf(Queued), OutOfTurn: true}
}

func dequeue(why string) Step {
	return Step{Action: Dequeue, Why: why, Record: ticket.LeavesQueue(why), OutOfTurn: true}
}

// enqueue has no record if the last try left one, and then failed.
func (p planner) enqueue() Step {
	step := Step{Action: Enqueue, Why: "the gate is open", OutOfTurn: true}
	if !p.Ticket.InQueue() || p.Ticket.LastQueued().Commit != p.HeadTip {
		step.Record = p.queueRecord()
	}
	return step
}

func (p planner) queueRecord() ticket.Record {
	return ticket.Record{
		Outcome: ticket.Started, Cause: ticket.Queued, Commit: p.HeadTip, Title: "The pull request goes into the merge queue",
		Detail: ticket.QueueEntry{After: p.PR.Queue.LastRemoval.ID},
	}
}
