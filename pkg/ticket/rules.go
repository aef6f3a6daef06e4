package ticket

import (
	"slices"
	"strings"
)

// Rules is the part of the configuration that decisions depend on.
type Rules struct {
	Inbox
	Rivals []Inbox // of the other repositories that bureau serves here

	Self                         Person   // the identity that bureau runs as
	Trusted, Approvers, Steerers []string // emails or ids

	Off        map[Stage]bool
	MergeState bool // the team has a Merge state
	Alerts     bool // Telegram is set up
	Deploys    bool // there is a deploy command

	MaxReviews, MaxFixes, MaxPasses, MaxInFlight int
	MaxUSD                                       float64
}

func (p Person) in(list []string) bool {
	return p.ID != "" && slices.ContainsFunc(list, func(entry string) bool {
		return strings.EqualFold(entry, p.ID) || p.Email != "" && strings.EqualFold(entry, p.Email)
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
	if len(r.Steerers) == 0 {
		return p.ID != "" && !p.App && !p.Guest || r.MayApprove(p)
	}
	return !p.App && p.in(r.Steerers) || r.MayApprove(p)
}

// Inbox says which tickets belong to a repository.
type Inbox struct {
	Repo     string // owner/name
	Team     string
	Projects []string // ids or names; none means the whole team
	Labels   []string
}

// fit ranks a routing label above a project, and a project above the team.
func (in Inbox) fit(t *Ticket) int {
	switch {
	case !strings.EqualFold(in.Team, t.Team):
		return 0
	case slices.ContainsFunc(in.Labels, func(label string) bool { return t.Has(Label(label)) }):
		return 3
	case slices.ContainsFunc(in.Projects, func(project string) bool {
		return strings.EqualFold(project, t.Project.ID) || strings.EqualFold(project, t.Project.Name)
	}):
		return 2
	case len(in.Projects) == 0:
		return 1
	}
	return 0
}

// Owners lists the repositories that fit the ticket best. Unless there is
// exactly one, a person has to choose.
func Owners(t *Ticket, inboxes []Inbox) (repos []string) {
	best := 1
	for _, in := range inboxes {
		fit := in.fit(t)
		if fit > best {
			best, repos = fit, nil
		}
		if fit == best && !slices.Contains(repos, in.Repo) {
			repos = append(repos, in.Repo)
		}
	}
	return repos
}
