package ticket

import "fmt"

// This file has how a reply resumes a parked ticket, with no label to remove by hand.

// AsksQuestion reports whether the record is a park that waits for a person's answer.
func (r Record) AsksQuestion() bool {
	return r.Outcome == Parked && (r.Cause == Question || r.Cause == Approval)
}

// OpenQuestion is the plan or the park that a note would answer, or the zero record.
func (s *Snapshot) OpenQuestion() Record {
	if request := s.PlanRequest(); request.Exists() {
		return request
	}
	if latest := s.Latest(); latest.Outcome == Parked && s.Has(NeedsHuman) {
		return latest
	}
	return Record{}
}

// QuestionDigest changes whenever OpenQuestion asks something else, and is empty if nothing is asked.
// It is not the record's id, since a park may be posted again to note its alert.
func (s *Snapshot) QuestionDigest() string {
	question := s.OpenQuestion()
	if !question.Exists() {
		return ""
	}
	return digest(question.Title, question.Summary, fmt.Sprint(question.Findings), question.As[PlanVersion]().Digest)
}

// Repeats reports whether an earlier park has asked the same question, word for word.
func (h *History) Repeats(question Record) bool {
	words := func(r Record) string {
		all := r.Title + r.Summary
		for _, finding := range r.Findings {
			all += finding.Text
		}
		return lettersOf(all)
	}
	return question.Cause == Question && h.Round.Last(func(r Record) bool {
		return r.AsksQuestion() && r.ID != question.ID && words(r) == words(question)
	}).Exists()
}

// HoldIsOurs reports whether the needs-human label is the one that bureau added for its last park.
// If the ticket was resumed since, or had the label before, it is a person's.
func (s *Snapshot) HoldIsOurs() bool {
	resumes := func(r Record) bool { return r.Outcome == Noted && r.Cause != Question }
	last := s.Round.Last(func(r Record) bool { return onRoute(r) || resumes(r) })
	return last.Labelled && s.Has(NeedsHuman)
}

// onlyBureauHolds reports whether no label, stop or move of a person's holds the ticket.
func (s *Snapshot) onlyBureauHolds() bool {
	labelledByPerson := s.Has(Blocked) || s.Has(WIP) || (s.Has(NeedsHuman) && !s.HoldIsOurs())
	return !labelledByPerson && !s.Stopped() && s.State.OnRoute()
}

// answered resumes a ticket at a reply to its plan, in the thread of its question, or at
// an `approve` for its flight's gate. The agent reads that reply among the ticket's comments.
func (d decider) answered() Step {
	question := d.Latest()
	if !question.AsksQuestion() {
		return d.planAnswered()
	}
	if !d.HoldIsOurs() || !d.onlyBureauHolds() {
		return Step{}
	}
	for _, c := range d.Remarks() {
		root := d.RecordByID(c.Thread)
		// A park that cannot be edited is posted again to note its alert, so it may have two threads.
		inItsThread := c.Thread != "" && root.AsksQuestion() && root.Summary == question.Summary
		passesGate := question.Cause == Approval && SaysApprove(c.Body)
		if (inItsThread || passesGate) && c.At.After(question.At) {
			return d.resume(Record{Outcome: Noted, Title: "Resumed by the reply of " + c.Author.Name})
		}
	}
	return Step{}
}

// resume removes bureau's own needs-human label, and posts the record.
func (s *Snapshot) resume(r Record) Step {
	step := s.step(Write, "%s", r.Title)
	step.Record, step.Unlabels = r, s.HoldIsOurs()
	return step
}
