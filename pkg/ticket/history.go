package ticket

import (
	"slices"
	"time"
)

// This file has the questions that a ticket's history answers about the work.
// Those about people's words are in steering.go, those about merging in
// approval.go, and those about its place in position.go.
// Each gives the zero record for "none".

// Posted reports whether the record with this id is on the ticket.
func (h *History) Posted(id string) bool { return h.RecordByID(id).Exists() }

// RecordByID finds a record by its comment's id.
func (h *History) RecordByID(id string) Record {
	return h.Records.Last(func(r Record) bool { return r.ID == id })
}

// Latest is the newest record of work on the route.
func (h *History) Latest() Record { return h.Round.Last(onRoute) }

// LastFinished is the record of the stage's last finished run in this round.
func (h *History) LastFinished(stage Stage) Record { return h.Round.Last(By(stage, Finished)) }

// LastRework is the record with which the stage last sent the ticket back.
func (h *History) LastRework(stage Stage) Record { return h.Round.Last(By(stage, Rework)) }

// LastPark is the newest park, whether or not it still holds.
func (h *History) LastPark() Record { return h.Records.Last(Is(Parked)) }

// LastMerge is the record of this round's merge.
func (h *History) LastMerge() Record { return h.Round.Last(Is(Merged)) }

// NamesHolds reports whether a record already gives these as the holding labels.
func (h *History) NamesHolds(holds string) bool {
	return h.Records.Last(func(r Record) bool { return r.Holds == holds }).Exists()
}

// LastDeploy is the newest record of a deploy in this round, finished or not.
func (h *History) LastDeploy() Record {
	return h.Round.Last(func(r Record) bool { return r.Stage == Deploy })
}

// LastWithCommit is the newest record that names a commit. A new one shows that someone has worked on the branch or its spec.
func (h *History) LastWithCommit() Record {
	return h.Records.Last(func(r Record) bool { return r.SpecVersion() != "" })
}

// Admission is the record that last gave the ticket to bureau. A ticket that has only the lane label has none.
func (h *History) Admission() Record { return h.Records.Last(Is(Admitted)) }

// DelegatedBy is the name of the person who last delegated the ticket, if anyone has.
func (h *History) DelegatedBy() string {
	return h.Records.Last(func(r Record) bool { return r.As[Admission]().DelegatedBy != "" }).As[Admission]().DelegatedBy
}

// Reopening is the record that began this round, unless it is the first.
func (h *History) Reopening() Record { return h.Round.Last(Is(Reopened)) }

// RoundNumber counts from 1, and rises each time that the ticket is reopened.
func (h *History) RoundNumber() int { return len(h.Records.Where(Is(Reopened))) + 1 }

// Files lists the files that the ticket was last known to plan or change.
func (h *History) Files() []string {
	return h.Round.Last(func(r Record) bool { return len(r.As[Scope]().Files) > 0 }).As[Scope]().Files
}

// Counted is the records since the last park. Caps and spend are computed from
// them, so a person who resumes a parked ticket resets both.
func (h *History) Counted() Records { return h.Round.After(Is(Parked)) }

// Reworks is how often the stage has sent the ticket back since it was last resumed.
func (h *History) Reworks(stage Stage) int { return len(h.Counted().Where(By(stage, Rework))) }

// Accepted reports whether a person resumed the ticket after it parked for this cause.
func (s *Snapshot) Accepted(cause Cause) bool {
	park := s.Round.Last(Is(Parked, Finished))
	return park.Outcome == Parked && park.Cause == cause && !s.Has(NeedsHuman)
}

// Open is what a stage has to deal with: what was sent back to it, and how
// its attempts have ended since it last finished. Another stage's park counts
// until that stage gives a newer result, since a person may bring the ticket here.
func (h *History) Open(stage Stage) Records {
	passedOn := func(r Record) bool { return By(stage, Finished)(r) && r.To != "" }
	return h.Round.After(passedOn).Where(func(r Record) bool {
		if r.Outcome == Parked && r.Stage != stage {
			saysWhy := len(r.Findings) > 0 || r.Evidence != ""
			return saysWhy && h.Round.Last(By(r.Stage, Finished, Rework, Parked)).ID == r.ID
		}
		sentHere := r.Outcome == Rework && r.To.Stage() == stage
		metRedBase := r.Stage == stage && r.Cause == RedBase
		return sentHere || metRedBase || By(stage, Partial, Crashed, Parked)(r)
	})
}

// SentBack reports whether a person returned the ticket to a stage that had passed it on.
func (h *History) SentBack(stage Stage) bool {
	moves := h.Round.Where(func(r Record) bool { return r.To != "" && r.Outcome != Crashed })
	if !moves.Last(By(stage, Finished)).Exists() {
		return false
	}
	movedHereByBureau := moves[len(moves)-1].To.Stage() == stage || len(h.FollowUps()) > 0
	return !movedHereByBureau
}

// SpecReviewNotes is a spec review that passed with findings, until a later build has finished.
func (h *History) SpecReviewNotes() Record {
	return h.Round.After(By(Build, Finished)).Last(func(r Record) bool { return By(ReviewSpec, Finished)(r) && len(r.Findings) > 0 })
}

// OpenChangeRequest is the open rework that only a change to the code can answer.
// A comment may be answered in words, a conflict by merging the base, and a changed test by a person.
func (h *History) OpenChangeRequest() Record {
	return h.Open(Build).Last(func(r Record) bool {
		return r.Outcome == Rework && r.Step == "" && !slices.Contains([]Cause{Remarks, Missing, Conflict, PinnedTests}, r.Cause)
	})
}

// WasPutToPerson reports whether the ticket has parked for this task in this round.
func (h *History) WasPutToPerson(task string) bool {
	id := TaskID(task)
	return h.Round.Last(func(r Record) bool { return slices.Contains(r.As[HumanTasks]().IDs, id) }).Exists()
}

// LastReview is code review's last verdict on a commit, whatever it was.
func (h *History) LastReview() Record {
	return h.Round.Last(func(r Record) bool {
		parkedBeforeReading := r.Outcome == Parked && r.Commit == ""
		notAVerdict := r.Cause == Missing || r.Cause == Unreviewed || parkedBeforeReading
		return By(CodeReview, Finished, Rework, Parked)(r) && !notAVerdict
	})
}

// LastConclusion is the newest park or record of a stage, apart from reminders that a person is waited for.
func (h *History) LastConclusion() Record {
	return h.Records.Last(func(r Record) bool {
		byStage := r.Stage != "" && r.Outcome != Awaiting
		return byStage || r.Outcome == Parked
	})
}

// EverReworked reports whether any stage has sent the ticket back, in any round.
func (h *History) EverReworked() bool { return h.Records.Last(Is(Rework)).Exists() }

// HasUnreadableRecord reports whether a record is from a later version of bureau.
func (h *History) HasUnreadableRecord() bool { return h.Records.Last(Is(unreadable)).Exists() }

// mergeRecords counts this round's records of the merge. Each return to Done adds one.
func (h *History) mergeRecords() int { return len(h.Round.Where(Is(Merged))) }

// pendingMove is the destination of a record whose visit is still open: its
// run was cut off between the record and the move.
func (s *Snapshot) pendingMove() State {
	r := s.Round.Last(func(r Record) bool { return r.To != "" })
	if r.Visit == "" || r.Visit != s.Visit || r.To == s.State {
		return ""
	}
	return r.To
}

// parkedForClosedPR reports whether the closing of the current pull request has already parked the ticket.
func (h *History) parkedForClosedPR() bool {
	park := h.Round.Last(func(r Record) bool { return r.Outcome == Parked && r.Cause == ClosedPR })
	return park.Exists() && park.PR == h.PR
}

// parkedForRefusal reports whether a refused write is the last thing that happened, and its park stands.
func (s *Snapshot) parkedForRefusal() bool {
	latest := s.Latest()
	return latest.Outcome == Parked && latest.Cause == Forbidden && s.Has(NeedsHuman)
}

// parkedForBlocker reports whether this blocker's cancellation has already parked the ticket.
func (h *History) parkedForBlocker(key string) bool {
	return h.Records.Last(func(r Record) bool { return slices.Contains(r.As[DeadBlockers]().Keys, key) }).Exists()
}

// finishedSince reports whether the stage has finished since the other last did.
func (h *History) finishedSince(stage, other Stage) bool {
	return h.Round.After(By(other, Finished)).Last(By(stage, Finished)).Exists()
}

// buildBegun reports whether the build has run, and no conflict has sent the ticket back since.
func (h *History) buildBegun() bool {
	return h.Round.Last(func(r Record) bool { return r.Stage == Build || r.Cause == Conflict }).Stage == Build
}

// FlightHandedOver reports whether a flight's steps have ended in a pull request. Rework is then an ordinary build.
func (h *History) FlightHandedOver() bool {
	return h.Round.Last(func(r Record) bool { return By(Build, Finished)(r) && r.Step == "" }).Exists()
}

// LastOfStep is the newest record of a flight's step or gate.
func (h *History) LastOfStep(id string) Record {
	return h.Round.Last(func(r Record) bool { return r.Step == id })
}

// FirstNamed is when the commit first appeared on the ticket; zero if it has not.
func (h *History) FirstNamed(commit string) time.Time {
	if i := slices.IndexFunc(h.Round, func(r Record) bool { return commit != "" && r.Commit == commit }); i >= 0 {
		return h.Round[i].At
	}
	return time.Time{}
}
