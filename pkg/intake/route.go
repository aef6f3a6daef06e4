package intake

import (
	"slices"
	"strings"

	"bureau/pkg/flight"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Routing says which repository takes a ticket. If it is certain, that is the
// only choice. Otherwise a person has to pick one of the choices, if there are any.
type Routing struct {
	Choices []repo.Registered
	Certain bool
}

// Named gives the choices that a person's reply names.
func (r Routing) Named(reply string) []repo.Registered {
	name := strings.Trim(reply, " \r\n`.!")
	return slices.DeleteFunc(slices.Clone(r.Choices), func(choice repo.Registered) bool { return !choice.Called(name) })
}

// Route says where a delegated ticket goes, among r and the registered
// repositories. A ticket stays with the one that first wrote on it. Otherwise
// flights decide, and then each repository's routing labels and projects.
func Route(r *repo.Repo, s *ticket.Snapshot) Routing {
	known := append([]repo.Registered{r.Entry()}, r.Others()...)
	if s.Repo != "" {
		owner := repo.Registered{Name: s.Repo} // it may be served on another machine
		if i := slices.IndexFunc(known, func(e repo.Registered) bool { return strings.EqualFold(e.Name, s.Repo) }); i >= 0 {
			owner = known[i]
		}
		return Routing{[]repo.Registered{owner}, true}
	}
	inboxes := r.Inboxes()
	onTeam := slices.DeleteFunc(known, func(e repo.Registered) bool {
		return !slices.ContainsFunc(inboxes, func(in ticket.Inbox) bool { return in.Repo == e.Name && strings.EqualFold(in.Team, s.Team) })
	})
	owners := ticket.Owners(s.Ticket, inboxes)
	fits := func(e repo.Registered) bool { return len(owners) == 0 || slices.Contains(owners, e.Name) }
	if choices := routeByFlight(r, s, onTeam, fits); len(choices) > 0 {
		return Routing{choices, len(choices) == 1}
	}
	choices := slices.DeleteFunc(onTeam, func(e repo.Registered) bool { return !fits(e) })
	return Routing{choices, len(owners) == 1 && len(choices) > 0} // the owner may have just left the registry
}

// routeByFlight gives the checkouts whose matching flight names them as its
// workspace, at the highest priority. Such a flight settles a tie among the
// checkouts that fit. If its trigger has a project or labels, it is the
// operator's own routing rule, and wins even for a checkout that does not fit.
func routeByFlight(r *repo.Repo, s *ticket.Snapshot, checkouts []repo.Registered, fits func(repo.Registered) bool) (choices []repo.Registered) {
	var best *flight.Flight
	for _, checkout := range checkouts {
		f := r.FlightsOf(checkout).Match(s.Ticket, checkout.Called)
		if f == nil || f.Workspace == "" {
			continue
		}
		isRoutingRule := f.Trigger.Project != "" || len(f.Trigger.Labels) > 0
		if !isRoutingRule && !fits(checkout) {
			continue
		}
		switch {
		case best == nil || f.Priority > best.Priority:
			best, choices = f, []repo.Registered{checkout}
		case f.Priority == best.Priority:
			choices = append(choices, checkout)
		}
	}
	return choices
}
