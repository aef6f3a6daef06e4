package intake

import (
	"bureau/pkg/flight"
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
	flights, _ := r.Flights() // a bad file is reported by the tick
	if f := MatchFlight(r.Entry(), flights, s.Ticket); f != nil {
		return ticket.Admission{Flight: f.Name, Route: f.RouteKind()}
	}
	return ticket.Admission{}
}

func currentFlight(s *ticket.Snapshot) ticket.Admission {
	return ticket.Admission{Flight: s.Flight, Route: s.RouteKind}
}

// MatchFlight gives the first of a checkout's flights whose trigger matches the
// ticket, or nil. A flight that names another workspace does not apply.
func MatchFlight(checkout repo.Registered, flights *flight.Set, t *ticket.Ticket) *flight.Flight {
	for _, f := range flights.Flights {
		appliesHere := f.Workspace == "" || checkout.Called(f.Workspace)
		if appliesHere && f.Trigger.Matches(t) {
			return f
		}
	}
	return nil
}
