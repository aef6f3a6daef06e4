package ticket

import (
	"slices"
	"time"
)

// This file has the questions about who has approved a merge, or held it back.

// Approval is code review's standing approval, or the zero record. Whether it
// covers the pull request's head is for git to prove.
func (h *History) Approval() Record {
	verdict := h.Round.Last(func(r Record) bool {
		return By(CodeReview, Finished, Rework, Parked)(r) || r.Cause == Unreviewed
	})
	if verdict.Stage != CodeReview || verdict.Outcome != Finished || verdict.Commit == "" {
		return Record{}
	}
	return verdict
}

// The causes for which the gate tells a person that a merge is held.
const (
	OnHold Cause = "hold"   // a person marked the pull request or the ticket as not to be merged yet
	Purged Cause = "purged" // the branch has commits that a force-push took off the base
)

// AwaitsPerson reports whether the record told a person that it is their turn.
// A hold is a refusal that lasts until they lift it, so it counts as no strike.
func (r Record) AwaitsPerson() bool {
	return r.Outcome == Awaiting || (r.Outcome == Refused && r.Cause == OnHold)
}

// Requested is when a trusted person last wrote one of the commands.
func (s *Snapshot) Requested(commands ...Command) (at time.Time) {
	for _, c := range s.Feedback {
		if slices.Contains(commands, ParseCommand(c.Body)) && s.Rules.MayApprove(c.Author) {
			at = c.At
		}
	}
	for _, asked := range s.Round.Where(Is(Asked)) {
		written := asked.At
		if asked.Heard > 0 { // it may have been recorded long after
			written = time.UnixMilli(asked.Heard)
		}
		if slices.Contains(commands, asked.As[Request]().Command) && written.After(at) {
			at = written
		}
	}
	return at
}

// Described is the command in a description that only trusted people wrote.
func (s *Snapshot) Described() Command {
	if len(s.Writers) == 0 || slices.ContainsFunc(s.Writers, func(p Person) bool { return !s.Rules.MayApprove(p) }) {
		return ""
	}
	return DescribedCommand(s.Orders())
}

// Cleared reports whether a trusted person asked to merge the approved commit.
// A reply from before its review was about code that nobody had judged.
func (s *Snapshot) Cleared() bool { return s.askedToMergeAfter(s.Approval()) }

// ClearedProtected is Cleared for a commit that changes protected files. The
// reply must also follow the record that listed those files for a person.
func (s *Snapshot) ClearedProtected() bool {
	approval := s.Approval()
	listings := s.Round.Where(func(r Record) bool {
		listsFiles := r.Outcome == Awaiting && (r.Cause == Protected || r.Cause == MergeOff)
		return listsFiles && !r.At.Before(approval.At)
	})
	return approval.Exists() && len(listings) > 0 && s.askedToMergeAfter(listings[0])
}

func (s *Snapshot) askedToMergeAfter(shown Record) bool {
	asked := s.Requested(MergeIt, DeployIt)
	return shown.Exists() && asked.After(shown.At) && asked.After(s.MergeHold().At)
}

// MayMerge reports whether the configuration or a person lets bureau merge.
func (s *Snapshot) MayMerge() bool {
	byDefault := s.On(Merge) || s.Described() != ""
	allowed := s.Cleared() || (byDefault && !s.MergeHold().Exists())
	return allowed && len(s.Rules.NoMerge) == 0
}

// MergeHold is the record that keeps bureau from merging this ticket by itself: its own or its parent's, whichever is newer.
func (s *Snapshot) MergeHold() (hold Record) {
	for _, t := range s.WithParent() {
		if r := t.Round.Last(Is(NoMerge)); r.Exists() && !r.At.Before(hold.At) {
			hold = r
		}
	}
	return hold
}

// RemarksRead names the comments on the pull request that have gone to the builder, or been screened.
func (h *History) RemarksRead() (refs []string) {
	for _, r := range h.Round {
		if r.Outcome == Rework { // one that its cap turned into a park reached no builder
			refs = append(refs, r.As[ReviewComments]().Refs...)
		}
		refs = append(refs, r.screened().Refs...)
	}
	return refs
}

// HadRemarks reports whether comments on the pull request have sent the ticket back, or parked it.
func (h *History) HadRemarks() bool {
	return h.Round.Last(func(r Record) bool { return r.Cause == Remarks }).Exists()
}

// LastRerun is the record of the last time that CI was run again on this commit.
func (h *History) LastRerun(commit string) Record {
	return h.Round.Last(func(r Record) bool { return r.Outcome == Rerun && r.Commit == commit })
}

// Made reports whether the commit is known to be this ticket's own work, and
// so was never the base's. A flight's step may name a commit that it only read.
func (h *History) Made(commit string) bool {
	return h.Round.Last(func(r Record) bool {
		return r.Stage.Info().Commits && r.Outcome == Finished && r.Step == "" && r.Commit == commit
	}).Exists()
}

// BashHalt is the record with which bash Bureau stopped in the middle of a
// build, which is when it opened a draft. It lapses once a build has finished.
func (h *History) BashHalt() Record {
	return h.Round.After(By(Build, Finished)).Last(func(r Record) bool { return By(Build, Parked)(r) && r.Cause == BashHalted })
}
