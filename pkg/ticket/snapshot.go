package ticket

import (
	"cmp"
)

// Claim is what is known of the ticket's claim.
type Claim struct {
	Owner string // empty if nobody holds it
	Dead  bool
}

// PRState is what is known of the ticket's pull request. Stages always read
// it; a dispatcher reads it only for tickets that wait.
type PRState int

// An open pull request changes no decision, so it counts as unread.
const (
	PROpenOrUnread PRState = iota
	PRMerged
	PRClosed
)

// Snapshot is a ticket with its history worked out: all that Next looks at.
// Its own methods are the questions that need the ticket's state or the rules.
type Snapshot struct {
	*Ticket
	History
	Rules   *Rules
	Claim   Claim
	PRState PRState

	Parent  *Snapshot // of a sub-issue that bureau filed; see SetParent
	Fresher []Link    // sub-issues that were read on their own, and outrank Children
}

// History is what a ticket's comments say. Its methods are the questions that those alone answer.
type History struct {
	Records  Records   // by trusted authors
	Round    Records   // since the ticket was last reopened
	Feedback []Comment // what people who may steer wrote, without a marker

	inherited []Comment // what they wrote on its parent

	Repo, Branch string
	SpecDir      string // empty if no record names it
	Flight       string
	RouteKind    RouteKind
	PR           int
}

// Read works out a ticket's history.
func Read(t *Ticket, rules *Rules) *Snapshot {
	s := &Snapshot{Ticket: t, Rules: rules.forTeam(t.Team)}
	for _, c := range t.Comments {
		record, isRecord := ParseRecord(c)
		switch {
		case isRecord && rules.Trusts(c.Author):
			s.Add(record)
		case !isRecord && rules.MaySteer(c.Author):
			s.Feedback = append(s.Feedback, c)
		}
	}
	return s
}

// Add appends a record to the history.
func (h *History) Add(r Record) {
	switch r.Outcome {
	case Reopened:
		h.Round, h.Branch, h.SpecDir, h.PR = nil, "", "", 0
		r.Branch, r.PR = "", 0
	case Admitted:
		h.Flight, h.RouteKind = r.As[Admission]().Flight, r.As[Admission]().Route
	case Filed:
		h.Flight, h.RouteKind = r.As[Origin]().Flight, r.As[Origin]().Route
	}
	namesNewBranch := r.Branch != "" && r.Branch != h.Branch
	maySetBranch := h.Branch == "" || r.marksBranch()
	if namesNewBranch && maySetBranch {
		h.Branch, h.SpecDir = r.Branch, ""
	}
	if r.Branch == h.Branch {
		h.SpecDir = cmp.Or(h.SpecDir, r.SpecDir)
	}
	h.Repo, h.PR = cmp.Or(r.Repo, h.Repo), cmp.Or(r.PR, h.PR)
	if r.Exists() {
		h.Records, h.Round = append(h.Records, r), append(h.Round, r)
	}
}
