package repo

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/flight"
	"bureau/pkg/home"
	"bureau/pkg/ticket"
)

// Registered is a checkout that `bureau repo add` named.
type Registered struct {
	Name string `json:"name"`
	Root string `json:"root"`

	// What it took when it was added. This stands in while its configuration
	// is broken, so that its tickets do not go to another repository.
	Team     string   `json:"team,omitempty"`
	Projects []string `json:"projects,omitempty"`
	Labels   []string `json:"routing_labels,omitempty"`
}

// Registry lists the repositories that `serve --all` serves.
func Registry(homeDir string) home.File[[]Registered] {
	return home.File[[]Registered](filepath.Join(homeDir, "repos.json"))
}

// Home is $BUREAU_HOME, also outside any checkout.
func Home() (string, error) {
	if cfg, err := config.LoadOrDefaults("."); err == nil {
		return cfg.Home, nil
	}
	if dir := strings.TrimSpace(os.Getenv("BUREAU_HOME")); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		return "", fault.BadConfig.Errorf("%w; set BUREAU_HOME", err)
	}
	return filepath.Join(dir, ".bureau"), nil
}

// Entry is the repository as the registry holds it.
func (r *Repo) Entry() Registered {
	return Registered{r.Name, r.Config.Root, r.Config.Team().Key, r.Config.Linear.Projects, r.Config.Linear.RoutingLabels}
}

// Inbox says which tickets the checkout takes now.
func (e Registered) Inbox() (ticket.Inbox, error) {
	cfg, err := config.Load(e.Root)
	if err != nil {
		return ticket.Inbox{Repo: e.Name, Team: e.Team, Projects: e.Projects, Labels: e.Labels}, err
	}
	return (&Repo{Config: cfg, Name: e.Name}).Inbox(), nil
}

// Called reports whether a person could mean the repository by this word: its
// name, with or without the owner, or its folder's.
func (e Registered) Called(word string) bool {
	return slices.ContainsFunc([]string{e.Name, path.Base(e.Name), filepath.Base(e.Root)}, func(name string) bool {
		return strings.EqualFold(name, strings.TrimSpace(word))
	})
}

// Match gives the flight that takes the ticket here, or nil. A flight for
// another workspace does not apply.
func (e Registered) Match(flights *flight.Set, t *ticket.Ticket) *flight.Flight {
	for _, f := range flights.Flights {
		if f.Trigger.Matches(t) && (f.Workspace == "" || e.Called(f.Workspace)) {
			return f
		}
	}
	return nil
}

func (r *Repo) others() []Registered {
	registered, _ := Registry(r.Config.Home).Read()
	return slices.DeleteFunc(registered, func(e Registered) bool { return strings.EqualFold(e.Name, r.Name) })
}

// readRivals lets a plain tick route tickets as serve does.
func (r *Repo) readRivals() (inboxes []ticket.Inbox) {
	for _, other := range r.others() {
		inbox, _ := other.Inbox()
		inboxes = append(inboxes, inbox)
	}
	return inboxes
}

// Route says where a delegated ticket goes, among this repository and the
// registered ones. Unless sure, it gives those that a person could choose.
//
// A flight that names its workspace settles a tie. If its trigger names a
// project or labels, it is the operator's own rule, and comes first.
func (r *Repo) Route(s *ticket.Snapshot) (choices []Registered, sure bool) {
	known := append([]Registered{r.Entry()}, r.others()...)
	if i := slices.IndexFunc(known, func(e Registered) bool { return strings.EqualFold(e.Name, s.Repo) }); i >= 0 {
		return known[i : i+1], true
	} else if s.Repo != "" {
		return []Registered{{Name: s.Repo}}, true
	}
	inboxes := append([]ticket.Inbox{r.Inbox()}, r.rivals()...)
	onTeam := slices.DeleteFunc(known, func(e Registered) bool {
		return !slices.ContainsFunc(inboxes, func(in ticket.Inbox) bool { return in.Repo == e.Name && strings.EqualFold(in.Team, s.Team) })
	})
	owners := ticket.Owners(s.Ticket, inboxes)
	var claimed []Registered
	var best *flight.Flight
	for _, e := range onTeam {
		owns := slices.Contains(owners, e.Name)
		if owns || len(owners) == 0 {
			choices = append(choices, e)
		}
		f := e.Match(r.flightsOf(e), s.Ticket)
		switch {
		case f == nil || f.Workspace == "":
		case len(owners) > 0 && !owns && f.Trigger.Project == "" && len(f.Trigger.Labels) == 0:
		case best == nil || f.Priority > best.Priority:
			best, claimed = f, []Registered{e}
		case f.Priority == best.Priority:
			claimed = append(claimed, e)
		}
	}
	if len(claimed) > 0 {
		return claimed, len(claimed) == 1
	}
	return choices, len(owners) == 1
}

// flightsOf gives the flights in force in a checkout, where a bad file's last good text counts.
func (r *Repo) flightsOf(e Registered) *flight.Set {
	kept := filepath.Join(filepath.Dir(r.Dir), strings.ToLower(strings.ReplaceAll(e.Name, "/", "_")), "flights")
	if r.Config.DryRun {
		kept = ""
	}
	flights, _ := flight.Load(e.Root, kept)
	return flights
}

// PullLink is the page of one of the repository's pull requests.
func (r *Repo) PullLink(number int) string {
	return fmt.Sprintf("https://%s/%s/pull/%d", r.origin.Host, r.Name, number)
}
