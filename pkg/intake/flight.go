package intake

import (
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// ChooseFlight gives the flight and the route for a ticket that is being
// admitted to r. Work under way keeps those that it has, unless its flight is gone.
func ChooseFlight(r *repo.Repo, s *ticket.Snapshot) ticket.Admission {
	flightIsGone := s.Flight != "" && r.Flight(s.Flight) == nil
	if s.Latest().Exists() && !flightIsGone {
		return currentFlight(s)
	}
	return r.MatchFlight(s.Ticket)
}

func currentFlight(s *ticket.Snapshot) ticket.Admission {
	return ticket.Admission{Flight: s.Flight, Route: s.RouteKind}
}
