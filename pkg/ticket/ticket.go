// Package ticket is bureau's model. It is pure: no clock, network or disk.
//
// A ticket moves along a route of states, and each state has a stage that
// works on it. A stage that finishes leaves a record: a comment that ends in a
// line for machines. Records by trusted authors are the only memory, so counts,
// approvals and the place to resume are all computed from them (Snapshot).
//
// Next looks at one ticket and says what happens next and why. Plan does so
// for a whole board, and adds the limits that tickets share: the in-flight cap,
// files that two would change, and the merge line. Every command acts on those answers.
//
// # Words
//
// A visit is one stay of a ticket in one state. A round is the work on one
// branch: reopening a merged ticket starts another. To park a ticket is to give
// it the needs-human label and a record of why. The merge line is the approved
// pull requests, of which only the first is brought up to date and merged.
package ticket

import (
	"slices"
	"strings"
	"time"
)

// State is a place on the route. Its value is its key in the configuration.
type State string

// The states of the route, and the three kinds of state outside it.
const (
	Triage      State = "triage"
	InSpec      State = "spec"
	SpecReview  State = "spec_review"
	Design      State = "design"
	InCopy      State = "copy"
	InBuild     State = "build"
	InQA        State = "qa"
	BuildReview State = "build_review"
	InMerge     State = "merge"
	Done        State = "done" // also any other completed state

	Unstarted State = "unstarted" // any other backlog, unstarted or triage state
	Elsewhere State = "elsewhere" // any other started state
	Canceled  State = "canceled"  // also a duplicate, and one archived before it was done
)

// Name is the state's usual name in Linear.
func (s State) Name() string {
	if s == InQA {
		return "QA"
	}
	words := strings.Split(string(s), "_")
	for i, word := range words {
		if word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, " ")
}

// Closed reports whether the ticket is finished, one way or the other.
func (s State) Closed() bool { return s == Done || s == Canceled }

// Label is a label's name. One that the configuration renames still appears
// here under its usual name.
type Label string

// The labels that bureau reads.
const (
	Lane          Label = "lane-2"
	Implementable Label = "ai-implementable" // admits a ticket from Build on
	NeedsHuman    Label = "needs-human"
	Blocked       Label = "blocked"
	WIP           Label = "wip"
	NeedsUX       Label = "needs-ux"
	NeedsCopy     Label = "needs-copy"
	NeedsResearch Label = "needs-research"
	Small         Label = "small"
	NoCIFix       Label = "no-ci-fix"
	NoConflictFix Label = "no-conflict-fix"
	NoCommentFix  Label = "no-comment-fix"

	NeedsPlanApproval Label = "needs-plan-approval"
)

// Person is a Linear user. The zero value is an outside user or an integration.
type Person struct {
	ID, Name, Email string
	App, Guest      bool
}

// Comment is one comment on a ticket.
type Comment struct {
	ID, Body string
	At       time.Time
	Author   Person
	Thread   string `json:",omitempty"` // the id of the comment that it replies to
}

// Link is a blocker or a sub-issue.
type Link struct {
	ID, Key  string
	Title    string
	State    State
	Admitted bool // it has the lane label, or is delegated to bureau
	Parked   bool // it has the needs-human label
}

// Place is where a ticket stands. Linear cannot act as a lock, so a new visit
// is what tells bureau that a person moved the ticket, even away and back.
type Place struct {
	State     State
	StateName string    // as Linear shows it
	Visit     string    // the stateHistory span that has not ended
	LastVisit string    // the span before it
	Since     time.Time // when the visit began
}

// Project is a Linear project.
type Project struct{ ID, Name string }

// Stamp lets a cheap read show that a ticket has not changed since it was read whole.
type Stamp struct {
	Sum [32]byte
	At  time.Time
}

// Ticket is everything that bureau knows of a Linear issue.
type Ticket struct {
	Place
	ID          string // the UUID, which survives a move between teams
	Key         string // EXP-123
	Team        string // EXP
	Title       string
	Description string
	URL         string
	Project     Project
	Priority    int // 1 is urgent, 4 low, 0 none
	Created     time.Time
	Labels      []Label
	Delegated   bool     // to the identity that bureau runs as
	Writers     []Person // the creator, and every editor of a description that holds a command
	Blockers    []Link
	Children    []Link
	Comments    []Comment // oldest first
	Related     Related   `json:"-"` // read only for a stage that runs an agent
	Stamp       Stamp     `json:"-"`

	// Unreadable says why Linear cannot give this one ticket whole. Only its name and place may then be known.
	Unreadable string
}

// Has reports whether the ticket carries the label, in any letter case.
func (t *Ticket) Has(label Label) bool {
	return slices.ContainsFunc(t.Labels, func(l Label) bool { return strings.EqualFold(string(l), string(label)) })
}
