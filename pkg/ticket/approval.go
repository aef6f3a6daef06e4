package ticket

import (
	"slices"
	"time"
)

// This file has the questions about who has approved a merge, or held it back.

// Approval is code review's standing approval, or the zero record. Whether it
// covers the pull request's head is for git to prove.
func (s *Snapshot) Approval() Record {
	verdict := s.Round.Last(func(r Record) bool {
		return By(CodeReview, Finished, Rework, Parked)(r) || r.Cause == Unreviewed
	})
	if verdict.Stage != CodeReview || verdict.Outcome != Finished || verdict.Commit == "" {
		return Record{}
	}
	return verdict
}

// Requested is when a trusted person last replied with one of the commands.
func (s *Snapshot) Requested(commands ...Command) (at time.Time) {
	for _, c := range s.Feedback {
		if slices.Contains(commands, ParseCommand(c.Body)) && s.Rules.MayApprove(c.Author) {
			at = c.At
		}
	}
	asked := s.Round.Last(func(r Record) bool { return r.Outcome == Asked && slices.Contains(commands, r.As[Request]().Command) })
	if asked.At.After(at) {
		return asked.At
	}
	return at
}

// Described is the command in a description that only trusted people wrote.
func (s *Snapshot) Described() Command {
	if len(s.Writers) == 0 || slices.ContainsFunc(s.Writers, func(p Person) bool { return !s.Rules.MayApprove(p) }) {
		return ""
	}
	return DescribedCommand(s.Description)
}

// Cleared reports whether a trusted person asked to merge the approved commit.
// A reply from before that commit existed was about other code.
func (s *Snapshot) Cleared() bool {
	shown := s.FirstNamed(s.Approval().Commit)
	asked := s.Requested(MergeIt, DeployIt)
	return !shown.IsZero() && asked.After(shown) && asked.After(s.MergeHold().At)
}

// MayMerge reports whether the configuration or a person lets bureau merge.
func (s *Snapshot) MayMerge() bool {
	byDefault := s.On(Merge) || s.Described() != ""
	return s.Cleared() || (byDefault && !s.MergeHold().Exists())
}

// MergeHold is the record that keeps bureau from merging this ticket by itself.
func (s *Snapshot) MergeHold() Record { return s.Round.Last(Is(NoMerge)) }
