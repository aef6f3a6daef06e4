package flight

import (
	"slices"

	"bureau/pkg/ticket"
)

// Set is the flights and personas in force for a repository.
type Set struct {
	Flights  []*Flight // highest priority first
	personas map[string]Persona
}

// Match gives the flight that takes the ticket, or nil. One that names a
// workspace applies only where isHere accepts that name.
func (s *Set) Match(t *ticket.Ticket, isHere func(workspace string) bool) *Flight {
	return s.find(func(f *Flight) bool { return f.Trigger.Matches(t) && (f.Workspace == "" || isHere(f.Workspace)) })
}

// Named gives the flight with this name, or nil.
func (s *Set) Named(name string) *Flight {
	return s.find(func(f *Flight) bool { return f.Name == fold(name) })
}

// Persona gives the repository's persona of this name, else the built-in one.
func (s *Set) Persona(name string) (Persona, bool) {
	if persona, ok := s.personas[fold(name)]; ok {
		return persona, true
	}
	persona, ok := builtin()[fold(name)]
	return persona, ok
}

func (s *Set) find(wanted func(*Flight) bool) *Flight {
	if i := slices.IndexFunc(s.Flights, wanted); i >= 0 {
		return s.Flights[i]
	}
	return nil
}
