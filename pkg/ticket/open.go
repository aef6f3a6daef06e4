package ticket

import "slices"

// StillOpen is the part of Open that a stage's agent needs to hear.
// It leaves out the stage's own attempts that a later one has made stale.
func (h *History) StillOpen(stage Stage) Records {
	return h.Open(stage).Where(func(r Record) bool {
		if r.Stage != stage || r.Outcome == Rework {
			return true
		}
		later := h.Round.After(func(e Record) bool { return e.ID == r.ID }).Where(func(e Record) bool {
			return e.Stage == stage && e.Step == r.Step && e.Cause != OverBudget
		})
		switch {
		case r.Cause == OverBudget: // no agent can do anything about it
			return false
		case r.onlyAsks(): // it is among the comments
			return false
		case r.reportsOnWork():
			return !slices.ContainsFunc(later, Record.reportsOnWork)
		case stage == CodeReview: // a panel's crash quotes the other reviewers
			return false
		}
		return !slices.ContainsFunc(later, func(e Record) bool { return e.Outcome != Interrupted })
	})
}

// reportsOnWork reports whether the record says how the work stands. A crash only says how a run ended.
func (r Record) reportsOnWork() bool {
	parkSaysWhy := r.Outcome == Parked && (len(r.Findings) > 0 || r.Evidence != "")
	return Is(Finished, Partial, Rework)(r) || r.Cause == RedBase || parkSaysWhy
}

// onlyAsks reports whether the record is an agent's question to a person, and no more.
func (r Record) onlyAsks() bool {
	return r.Outcome == Parked && r.Cause == Question && r.Summary != "" && !r.reportsOnWork()
}

// Dialogue is the Remarks, with the agents' questions among them, without which an answer makes no sense.
// It leaves out the question of one record, for a reader who is shown that record anyway.
func (h *History) Dialogue(except Record) []Comment {
	said := h.Remarks()
	for _, r := range h.Round.Where(Record.onlyAsks) {
		if r.ID != except.ID {
			said = append(said, Comment{Body: r.Summary, At: r.At, Author: Person{Name: "A question from the " + string(r.Stage) + " stage"}})
		}
	}
	slices.SortStableFunc(said, func(a, b Comment) int { return a.At.Compare(b.At) })
	return said
}

// OpenObjection is the record with which the stage sent the ticket back, until it has passed it.
func (h *History) OpenObjection(stage Stage) Record {
	return h.Round.After(By(stage, Finished)).Last(By(stage, Rework))
}

// RequestsOnPR is the records that took comments on the pull request to the builder.
func (h *History) RequestsOnPR() Records {
	return h.Round.Where(func(r Record) bool {
		quotesPR := len(r.As[ReviewComments]().Refs) > 0 || len(r.As[Screening]().Refs) > 0
		return r.Cause == Remarks && quotesPR
	})
}

// LastQA is QA's newest verdict.
func (h *History) LastQA() Record {
	return h.Round.Last(func(r Record) bool { return By(QA, Finished, Rework)(r) && r.Cause != Missing })
}

// QAOfLastBuild is the record with which QA passed the newest build, if it has.
func (h *History) QAOfLastBuild() Record {
	return h.Round.After(By(Build, Finished)).Last(By(QA, Finished))
}

// BuilderHasRun reports whether a build has run for the spec as it stands, so that its conversation is worth resuming.
func (h *History) BuilderHasRun() bool {
	return len(h.Round.After(By(Spec, Finished)).OfStage(Build)) > 0
}
