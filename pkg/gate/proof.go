package gate

import (
	"strings"

	"bureau/pkg/ticket"
)

// This file has what the gate does about tests of the base that a change breaks with no excuse.

// proven is the record with the proof that counts: the approval's, where there is a review.
func (f Facts) proven() ticket.Record {
	switch {
	case f.Ticket == nil:
		return ticket.Record{}
	case f.Ticket.On(ticket.CodeReview):
		return f.Ticket.Approval()
	}
	return f.Ticket.LastWithProof()
}

// BrokenTests lists the files. Like protected ones, they need a person's approval.
func (f Facts) BrokenTests() []string { return f.proven().Proof.Unexcused() }

// builderMayMendTests is true once. A person's own commit is not the builder's to undo.
func (p planner) builderMayMendTests() bool {
	s, proof := p.Ticket, p.proven().Proof
	isFound := len(p.BrokenTests()) > 0 && proof.Doubt != ticket.Unfinished
	return isFound && s.On(ticket.Build) && s.AgentsMade(proof) && !s.BuilderSawBrokenTests()
}

func (p planner) brokenTestsRecord() ticket.Record {
	return ticket.Record{
		Cause: ticket.PinnedTests, To: ticket.InBuild, Title: "The base's tests fail against this change", Evidence: p.proven().Evidence,
		Summary: p.brokenTestsNote() + "\n\nMake the product pass the base's versions. If the ticket needs them to change, leave them and say why: a person then decides.",
	}
}

func (p planner) brokenTestsNote() string {
	if len(p.BrokenTests()) == 0 {
		return ""
	}
	return "The tests pass only with the changes to these files, which the plan does not list:\n" + strings.Join(p.BrokenTests(), "\n")
}

func (p planner) askAboutTests() Step {
	title := "This change alters what existing tests check, so a person must approve it"
	if p.proven().Proof.Doubt == ticket.Unfinished {
		title = "This change edits tests, and bureau could not run the base's versions, so a person must approve it"
	}
	return p.askPerson(ticket.Protected, title, "Read these files in the pull request, then reply `merge`.", strings.Join(p.unapprovedFiles(), "\n"))
}
