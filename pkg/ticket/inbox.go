package ticket

import (
	"slices"
	"strings"
)

// Inbox says which tickets belong to a repository.
type Inbox struct {
	Repo     string // owner/name
	Team     string
	Projects []string // ids or names; none means the whole team
	Labels   []string
}

// fit scores how well the ticket matches: by a routing label above a project,
// and by a project above the team alone. Zero is no match.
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
