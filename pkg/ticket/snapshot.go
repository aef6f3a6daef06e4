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
type Snapshot struct {
	*Ticket
	Rules *Rules
	Claim Claim

	Records  Records   // by trusted authors
	Round    Records   // since the ticket was last reopened
	Feedback []Comment // what people who may steer wrote, without a marker

	Repo, Branch string
	SpecDir      string // empty if no record names it
	Flight       string
	RouteKind    RouteKind
	PR           int
	PRState      PRState
}

// Read works out a ticket's history.
func Read(t *Ticket, rules *Rules) *Snapshot {
	s := &Snapshot{Ticket: t, Rules: rules}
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
func (s *Snapshot) Add(r Record) {
	switch r.Outcome {
	case Reopened:
		s.Round, s.Branch, s.SpecDir, s.PR = nil, "", "", 0
		r.Branch, r.PR = "", 0
	case Admitted:
		s.Flight, s.RouteKind = r.As[Admission]().Flight, r.As[Admission]().Route
	}
	namesNewBranch := r.Branch != "" && r.Branch != s.Branch
	maySetBranch := s.Branch == "" || r.marksBranch()
	if namesNewBranch && maySetBranch {
		s.Branch, s.SpecDir = r.Branch, ""
	}
	if r.Branch == s.Branch {
		s.SpecDir = cmp.Or(s.SpecDir, r.SpecDir)
	}
	s.Repo, s.PR = cmp.Or(r.Repo, s.Repo), cmp.Or(r.PR, s.PR)
	if r.Exists() {
		s.Records, s.Round = append(s.Records, r), append(s.Round, r)
	}
}
