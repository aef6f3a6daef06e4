package repo

import (
	"cmp"
	"path/filepath"
	"strings"
	"sync"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/flight"
	"bureau/pkg/ticket"
)

// For gives the repository as a flight's service profile sees it: with that
// author and token. Most flights have none, and get r.
func (r *Repo) For(flightName string) (*Repo, error) {
	f := r.Flight(flightName)
	if f == nil || f.ServiceProfile == "" {
		return r, nil
	}
	profile, token, ok := r.Config.Profile(f.ServiceProfile)
	tokenMissing := token == "" && profile.GitHubTokenEnv != ""
	if !ok || tokenMissing {
		return nil, fault.BadConfig.Errorf("the flight %s needs service_profiles.%s in %s, with its token's variable set", f.Name, f.ServiceProfile, r.Config.Path)
	}
	as := *r
	as.GitHub, as.Git = nil, nil
	if profile.GitName != "" && profile.GitEmail != "" {
		as.checkout.AuthorName, as.checkout.AuthorEmail = profile.GitName, profile.GitEmail
		as.hasProfileAuthor = true
	}
	as.connect = sync.OnceValue(func() error { return as.dial(token) })
	return &as, nil
}

// Flight gives the flight with this name, or nil.
func (r *Repo) Flight(name string) *flight.Flight {
	if name == "" {
		return nil
	}
	flights, _ := r.Flights()
	return flights.Named(name)
}

// FlightsOf loads the flights of a registered checkout. For a bad file, its last good text counts.
func (r *Repo) FlightsOf(e Registered) *flight.Set {
	flights, _ := flight.Load(e.Root, lastGoodFlightsDir(r.Config, e.Name))
	return flights
}

// lastGoodFlightsDir is where a repository's flights are copied while they are valid. A dry run has none.
func lastGoodFlightsDir(cfg *config.Config, name string) string {
	if cfg.DryRun {
		return ""
	}
	return filepath.Join(Folder(cfg.Home, name), "flights")
}

// Tags are what the board and the statistics can filter a ticket by.
func (r *Repo) Tags(s *ticket.Snapshot) (tags []string) {
	if f := r.Flight(s.Flight); f != nil {
		tags = append([]string{"flight-" + f.Name}, f.Tags...)
	}
	if name := cmp.Or(s.Parent, s).DelegatedBy(); name != "" {
		tags = append(tags, "linear-"+strings.ToLower(strings.Join(strings.Fields(name), "-")))
	}
	return tags
}

// MatchFlight gives the flight and the route that this checkout's flights choose for a ticket, if any does.
func (r *Repo) MatchFlight(t *ticket.Ticket) ticket.Admission {
	flights, _ := r.Flights() // a bad file is reported by the tick
	if f := flights.Match(t, r.Entry().Called); f != nil && !t.IsSubIssue() {
		return ticket.Admission{Flight: f.Name, Route: f.RouteKind()}
	}
	return ticket.Admission{}
}

func (r *Repo) hasReadyStep(parent *ticket.Snapshot) bool {
	f := r.Flight(parent.Flight)
	return f != nil && flight.ReadFamily(f, parent).Next().Exist()
}
