package ticket

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// This file knows the tickets that bureau files itself. Such a ticket's id
// derives from its cause, so it is never filed twice. The id also marks it as
// filed, since that is the one thing about a ticket which nobody can change.

// FiledKind is why bureau filed a ticket. Its value is part of the id, and must never change.
type FiledKind string

// The kinds of filed ticket.
const (
	FiledPart    FiledKind = "01" // of a ticket that was split
	FiledStep    FiledKind = "02" // of a flight with several pull requests
	FiledFinding FiledKind = "03" // for a finding that can wait
	FiledTrigger FiledKind = "04" // by a flight's schedule, or an event on GitHub
)

// filedPrefix must never change, since every release on a board has to know it.
const filedPrefix = "b0bea0d0-f1"

// FiledID is the id of the ticket that has this cause. Linear accepts only ids shaped like a version 4 UUID.
func FiledID(kind FiledKind, cause ...string) string {
	mark := filedPrefix + string(kind)
	return mark + uuid.NewHash(sha256.New(), uuid.Nil, fmt.Appendf(nil, "%q", cause), 4).String()[len(mark):]
}

// FiledKindOf is empty unless the id is from FiledID.
func FiledKindOf(id string) FiledKind {
	rest, isFiled := strings.CutPrefix(id, filedPrefix)
	if !isFiled {
		return ""
	}
	kind, _, _ := strings.Cut(rest, "-")
	return FiledKind(kind)
}

// FiledAs is empty for a ticket that bureau did not file.
func (t *Ticket) FiledAs() FiledKind { return FiledKindOf(t.ID) }

// Orders is the description, if a person wrote the ticket. What bureau files
// holds an agent's or an outsider's words, even under an approver's key, and so orders nothing.
func (t *Ticket) Orders() string {
	if t.FiledAs() != "" {
		return ""
	}
	return t.Description
}

// Origin is the detail of the record that ends a ticket's filing.
type Origin struct {
	Source string    `mark:"source"` // the id of the ticket, or the address of the event, that it came from
	Flight string    `mark:"flight"`
	Route  RouteKind `mark:"route"`

	// Of a ticket that a trigger filed.
	Trigger string `mark:"trigger"` // its key under "on"
	Number  int    `mark:"number"`  // of the issue or pull request
	Before  string `mark:"before"`  // with After, the ends of the pull request's or the push's change
	After   string `mark:"after"`

	// Of a flight's sub-issue.
	Steps  StepNames `mark:"steps"`
	IsCopy bool      `mark:"copy"` // of an "each" step, for this item
	Item   string    `mark:"item"`
	Slug   string    `mark:"slug"` // names its branch, in place of the title
}

func (Origin) isDetail() {}

var _ = storedAs[Origin]("origin")

// Filing is the record that says where a filed ticket came from.
func (h *History) Filing() Record { return h.Records.Last(Is(Filed)) }

// noOrigin keeps a filed ticket from running without the blockers and the flight that it was meant to have.
// A finding has neither.
func (d decider) noOrigin() Step {
	needsOrigin := d.FiledAs() != "" && d.FiledAs() != FiledFinding
	wasAsked := d.Records.Last(func(r Record) bool { return r.Cause == NoOrigin }).Exists()
	if !needsOrigin || d.Filing().Exists() || wasAsked {
		return Step{}
	}
	return d.write(Park(NoOrigin, "bureau filed this ticket, and the record of where it came from is missing",
		"Cancel it, unless it is to go on as an ordinary ticket."))
}
