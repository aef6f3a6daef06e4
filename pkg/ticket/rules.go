package ticket

import (
	"slices"
	"strings"
)

// Rules is the part of the configuration that decisions depend on.
type Rules struct {
	Inbox
	Teams       []Team // all that are served. Read takes Team, MergeState and TeamTrouble from the ticket's.
	TeamTrouble string
	Rivals      []Inbox // of the other repositories that bureau serves here

	Self                         Person   // the identity that bureau runs as
	Trusted, Approvers, Steerers []string // emails or ids

	Off           map[Stage]bool
	MergeState    bool // the team has a Merge state
	Alerts        bool // a messenger is set up
	ApprovePlan   bool // every ticket's plan needs a person's approval
	NoSplit       bool // every spec must plan one pull request
	FilesFindings bool // those marked for later become tickets
	Deploys       bool // there is a deploy command

	NoMerge    []string          // reasons why nothing may be merged, even if a person asks
	HeldByBash map[string]string // by ticket key or id: the file with which bash Bureau parked it

	// MatchFlight gives the flight whose trigger the ticket meets, if any. It may be nil.
	MatchFlight func(*Ticket) Admission
	// HasReadyStep reports whether a parent's flight has a step that can start. It may be nil.
	HasReadyStep func(*Snapshot) bool

	MaxReviews, MaxFixes, MaxPasses, MaxInFlight int
	MaxUSD                                       float64
}

func (p Person) in(list []string) bool {
	return p.ID != "" && slices.ContainsFunc(list, func(entry string) bool {
		isEmail := p.Email != "" && strings.EqualFold(entry, p.Email)
		return isEmail || strings.EqualFold(entry, p.ID)
	})
}

// Trusts reports whether markers by p count.
func (r *Rules) Trusts(p Person) bool { return p.in([]string{r.Self.ID}) || p.in(r.Trusted) }

// MayApprove reports whether p may ask for a merge or a deploy.
func (r *Rules) MayApprove(p Person) bool {
	if len(r.Approvers) == 0 {
		return !p.App && p.in([]string{r.Self.ID})
	}
	return !p.App && p.in(r.Approvers)
}

// MaySteer reports whether p's words may start work or reach an agent.
func (r *Rules) MaySteer(p Person) bool {
	switch {
	case p.App:
		return false
	case r.MayApprove(p):
		return true
	case len(r.Steerers) == 0:
		return p.ID != "" && !p.Guest // any member of the workspace
	}
	return p.in(r.Steerers)
}
