package livecheck

import (
	"context"
	"slices"
	"strings"

	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// This file checks what Linear does with records and their ids.

// sampleRecord has every part that a real one can have, with the characters that an editor might change.
// It names no real repository, so its cost counts against no cap.
func sampleRecord(t *scratchTicket) ticket.Comment {
	commit := strings.Repeat("0123456789", 4)
	record := ticket.Record{
		ID:    linear.ID(t.ID, "record"),
		Stage: ticket.Spec, Outcome: ticket.Finished, To: ticket.SpecReview, Visit: t.Visit, USD: 0.01,
		Repo: "live check", Branch: "feat/0-a_sample*", SpecDir: "specs/0-a_sample*", PR: 1, Commit: commit,
		Detail:   ticket.Scope{Files: []string{"src/__init__.py", "app/[id]/page one.tsx", "docs/größe.md"}},
		Title:    "A sample record",
		Summary:  "It has **emphasis**, a [link](https://example.com/a_b), <b>HTML</b> and ~tildes~.\n\n- a list\n- with `code`",
		Findings: []ticket.Finding{{Severity: "major", File: "src/__init__.py", Line: 14, Text: "A finding with a * and a | in it."}, {Severity: "minor", Text: "Another."}},
		Evidence: "--- FAIL: TestSample\n\tgot <nil>, want ```\n",
		Remedy:   "Nothing needs doing.",
	}
	return ticket.Comment{ID: record.ID, Body: record.Render()}
}

func commentWithID(t *ticket.Ticket, id string) (ticket.Comment, bool) {
	if i := slices.IndexFunc(t.Comments, func(c ticket.Comment) bool { return c.ID == id }); i >= 0 {
		return t.Comments[i], true
	}
	return ticket.Comment{}, false
}

// peek gives a copy to read into, so that the ticket's place stays as the check of visits left it.
func (t *scratchTicket) peek() *scratchTicket { return new(*t) }

// record does not use Repo.WriteRecord, with which a damaged record would stop real tickets.
func (r *run) record(ctx context.Context) Result {
	t := r.tickets[0].peek()
	sent := sampleRecord(t)
	posted, err := r.repo.Tickets.Comment(ctx, t.ID, sent.ID, sent.Body)
	if err != nil {
		return fail("Linear did not take a record", "give bureau's key or app the right to comment").because(err)
	}
	if _, err := r.await(ctx, t, func() bool { _, found := commentWithID(t.Ticket, sent.ID); return found }); err != nil {
		return unanswered(err)
	}
	stored, _ := commentWithID(t.Ticket, sent.ID)
	const fix = "turn off anything that rewrites comments in Linear; if there is nothing, " + reportIt
	for _, kept := range []ticket.Comment{{ID: sent.ID, Body: posted.Body}, stored} {
		if lost := ticket.Lost(sent, kept); lost != "" {
			return fail("Linear did not keep a record whole, so bureau would start no work", fix).about("it changed the " + lost)
		}
	}
	if !ticket.Read(t.Ticket, r.repo.Rules()).Latest().Exists() {
		return fail("bureau does not trust the author that Linear gives its own record", reportIt)
	}
	return ok("a whole record came back with all that it says")
}

func (r *run) repeatedID(ctx context.Context) Result {
	t := r.tickets[0].peek()
	sent := sampleRecord(t)
	if _, err := r.repo.Tickets.Comment(ctx, t.ID, sent.ID, sent.Body); err != nil {
		return fail("a comment's repeated id gave an error that bureau does not know, so a retry would park its ticket", reportIt).because(err)
	}
	if err := r.reread(ctx, t); err != nil {
		return unanswered(err)
	}
	isCopy := func(c ticket.Comment) bool { return c.ID != sent.ID && strings.Contains(c.Body, "A sample record") }
	if slices.ContainsFunc(t.Comments, isCopy) {
		return fail("a comment with a repeated id was stored twice", reportIt)
	}
	return ok("a comment with a repeated id is stored once")
}

// deletedID accepts both answers, since bureau works with either.
func (r *run) deletedID(ctx context.Context) Result {
	t := r.tickets[0]
	sent := sampleRecord(t)
	if err := r.repo.Tickets.DeleteComment(ctx, sent.ID); err != nil {
		return unanswered(err)
	}
	switch posted, err := r.repo.Tickets.Comment(ctx, t.ID, sent.ID, sent.Body); {
	case err != nil:
		return fail("a deleted comment's id gave an error that bureau does not know, so deleting a record could park its ticket", reportIt).because(err)
	case posted.Repeat:
		return ok("a deleted comment's id stays taken")
	}
	return ok("a deleted comment's id can be used again")
}
