package ticket

import (
	"slices"
	"time"
)

// This file has the questions about what people have told bureau: notes, questions and stops.

// Silenced reports whether a stop came after the last question or note.
func (s *Snapshot) Silenced() bool { return s.Records.Last(Is(Stopped, Noted)).Outcome == Stopped }

// Stopped reports whether a person stopped the ticket, and has done no more
// since than ask a question.
func (s *Snapshot) Stopped() bool {
	return s.Records.Last(func(r Record) bool { return Is(Stopped, Noted, Admitted)(r) && r.Cause != Question }).Outcome == Stopped
}

// LastNote is the newest follow-up, question or resume.
func (s *Snapshot) LastNote() Record { return s.Records.Last(Is(Noted)) }

// Instructions is every follow-up that the ticket has had, acted on or not.
func (s *Snapshot) Instructions() Records {
	return s.Records.Where(func(r Record) bool { return r.Outcome == Noted && r.Summary != "" && r.Cause != Question })
}

// CommentedSince reports whether a person who may steer has commented after that time.
func (s *Snapshot) CommentedSince(at time.Time) bool {
	return slices.ContainsFunc(s.Feedback, func(c Comment) bool { return c.At.After(at) })
}

// Unheard is the notes that no finished run of these stages has seen.
func (s *Snapshot) Unheard(stages ...Stage) Records {
	var heard int64
	for _, r := range s.Records {
		if slices.Contains(stages, r.Stage) {
			heard = max(heard, r.Heard)
		}
	}
	return s.Records.Where(func(r Record) bool { return r.Outcome == Noted && r.Summary != "" && r.At.UnixMilli() > heard })
}

// FollowUps is the notes that the builder has yet to act on.
func (s *Snapshot) FollowUps() Records {
	return s.Unheard(Build).Where(func(r Record) bool { return r.Cause != Question })
}

// Questions is the notes that want an answer. On a closed ticket, that is any note.
func (s *Snapshot) Questions() Records {
	if s.State.Closed() {
		return s.Unheard(Build, Answer)
	}
	return s.Unheard(Answer).Where(func(r Record) bool { return r.Cause == Question })
}
