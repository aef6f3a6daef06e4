package ticket

import (
	"iter"
	"slices"
	"time"
)

// This file has the questions about what people have told bureau (admissions,
// notes, questions and stops), and about what to show them in return.

// Undelegated is the cause of a stop that came from removing bureau as the ticket's delegate.
const Undelegated Cause = "undelegated"

// Stopped reports whether a person's stop holds the ticket. A follow-up, a
// resume or a new admission lifts it. A question does not.
func (h *History) Stopped() bool {
	lifts := func(r Record) bool { return r.Outcome == Admitted || (r.Outcome == Noted && r.Cause != Question) }
	return h.stopHoldsUntil(lifts)
}

// Silenced reports whether a stop has cancelled the ticket's questions. It
// differs from Stopped in two ways: a question asked after the stop is answered,
// and an admission does not bring back a question asked before it.
func (h *History) Silenced() bool { return h.stopHoldsUntil(Is(Noted)) }

// FullyStopped reports whether neither work nor an answer may run, so that another stop would change nothing.
func (h *History) FullyStopped() bool { return h.Stopped() && h.Silenced() }

// stopHoldsUntil reports whether the ticket has a stop, and no record that lifts it has followed.
func (h *History) stopHoldsUntil(lifts func(Record) bool) bool {
	return h.Records.After(lifts).Last(Is(Stopped)).Exists()
}

// AdmissionStands reports whether the ticket has an admission record, and its delegate was not removed since.
func (h *History) AdmissionStands() bool {
	undelegation := func(r Record) bool { return r.Cause == Undelegated }
	return h.Records.After(undelegation).Last(Is(Admitted)).Exists()
}

// isSteering matches the records that a person's instruction leaves.
var isSteering = Is(Admitted, Noted, Stopped, Asked)

// LastSteering is the newest admission, note, stop, or request to merge or deploy.
func (h *History) LastSteering() Record { return h.Records.Last(isSteering) }

// SteeringPoints names each point between a person's instructions, oldest first:
// the ticket's id for the time before any, and then the id of each one's record.
func (s *Snapshot) SteeringPoints() []string {
	points := []string{s.ID}
	for _, r := range s.Records.Where(isSteering) {
		points = append(points, r.ID)
	}
	return points
}

// SteeredBetween reports whether such a record was written between the two times.
func (h *History) SteeredBetween(from, to time.Time) bool {
	return h.Records.Last(func(r Record) bool { return isSteering(r) && r.At.After(from) && r.At.Before(to) }).Exists()
}

// ParkedAfter reports whether the ticket has parked since the record with this id.
func (h *History) ParkedAfter(id string) bool {
	return h.Records.After(func(r Record) bool { return r.ID == id }).Last(Is(Parked)).Exists()
}

// NotedSincePark reports whether a note has come since the last park, or without any.
func (h *History) NotedSincePark() bool { return h.Records.Last(Is(Parked, Noted)).Outcome == Noted }

// LastComment is the newest plain comment by a person who may steer, or the zero comment.
func (h *History) LastComment() Comment {
	if len(h.Feedback) == 0 {
		return Comment{}
	}
	return h.Feedback[len(h.Feedback)-1]
}

// ResumingComment is the last comment, if it replies to a stop or a park that no
// note has followed. A request to merge or deploy is no such reply.
func (s *Snapshot) ResumingComment() (reply Comment, ok bool) {
	reply, hold := s.LastComment(), s.Round.Last(Is(Parked, Stopped, Noted))
	awaitsReply := hold.Outcome == Stopped || (hold.Outcome == Parked && s.Has(NeedsHuman))
	if hold.RequestsPlanApproval() { // Next reads the replies to that
		return reply, false
	}
	return reply, awaitsReply && reply.At.After(hold.At) && ParseCommand(reply.Body) == ""
}

// LastNote is the newest follow-up, question or resume.
func (h *History) LastNote() Record { return h.Records.Last(Is(Noted)) }

// Instructions is every follow-up that the ticket has had, acted on or not.
func (h *History) Instructions() Records {
	return h.Records.Where(func(r Record) bool { return r.Outcome == Noted && r.Summary != "" && r.Cause != Question })
}

// CommentedSince reports whether a person who may steer has commented after that time.
func (h *History) CommentedSince(at time.Time) bool {
	return slices.ContainsFunc(h.Feedback, func(c Comment) bool { return c.At.After(at) })
}

// Unheard is the notes that no finished run of these stages has seen.
func (h *History) Unheard(stages ...Stage) Records {
	var heard int64
	for _, r := range h.Records {
		if slices.Contains(stages, r.Stage) {
			heard = max(heard, r.Heard)
		}
	}
	return h.Records.Where(func(r Record) bool { return r.Outcome == Noted && r.Summary != "" && r.At.UnixMilli() > heard })
}

// FollowUps is the notes that the builder has yet to act on.
func (h *History) FollowUps() Records {
	return h.Unheard(Build).Where(func(r Record) bool { return r.Cause != Question })
}

// Questions is the notes that want an answer. On a closed ticket, that is any note.
func (s *Snapshot) Questions() Records {
	if s.State.Closed() {
		return s.Unheard(Build, Answer)
	}
	return s.Unheard(Answer).Where(func(r Record) bool { return r.Cause == Question })
}

// LastBefore is the newest record written before that time.
func (h *History) LastBefore(at time.Time) Record {
	return h.Records.Last(func(r Record) bool { return r.At.Before(at) })
}

// RecordsAfter yields each record after the one with this id, with a snapshot
// that holds only the records before it. An empty id yields them all. If the
// record was deleted, only the newest is yielded.
func (s *Snapshot) RecordsAfter(id string) iter.Seq2[Record, *Snapshot] {
	first := slices.IndexFunc(s.Records, func(r Record) bool { return r.ID == id }) + 1
	if deleted := first == 0 && id != ""; deleted {
		first = max(len(s.Records)-1, 0)
	}
	return func(yield func(Record, *Snapshot) bool) {
		for i := first; i < len(s.Records); i++ {
			if !yield(s.Records[i], &Snapshot{Records: s.Records[:i]}) {
				return
			}
		}
	}
}

// EverMerged reports whether any round has a record of a merge.
func (h *History) EverMerged() bool { return h.Records.Last(Is(Merged)).Exists() }

// StageFinding is a finding, with the stage that reported it.
type StageFinding struct {
	Finding
	Stage Stage
	Past  bool // its stage has looked again since
}

// RoundFindings is this round's findings, those of the newest record first.
func (h *History) RoundFindings() (all []StageFinding) {
	lookedAgain := map[Stage]bool{}
	for _, r := range slices.Backward(h.Round) {
		for _, finding := range r.Findings {
			all = append(all, StageFinding{finding, r.Stage, lookedAgain[r.Stage]})
		}
		if Is(Finished, Rework)(r) {
			lookedAgain[r.Stage] = true
		}
	}
	return all
}
