package repo

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/ticket"
)

// Registered is a checkout that `bureau repo add` named.
type Registered struct {
	Name string `json:"name"`
	Root string `json:"root"`

	// Its routing settings when it was added. They stand in while its configuration
	// is broken, so that its tickets do not go to another repository.
	Team      string   `json:"team,omitempty"`
	MoreTeams []string `json:"more_teams,omitempty"`
	Projects  []string `json:"projects,omitempty"`
	Labels    []string `json:"routing_labels,omitempty"`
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
	e := Registered{Name: r.Name, Root: r.Config.Root, Projects: r.Config.Linear.Projects, Labels: r.Config.Linear.RoutingLabels}
	for i, team := range r.Config.Linear.Teams {
		if i == 0 {
			e.Team = team.Key
		} else {
			e.MoreTeams = append(e.MoreTeams, team.Key)
		}
	}
	return e
}

// Current is the entry with the routing settings that its checkout has now, if they load.
func (e Registered) Current() (Registered, error) {
	cfg, err := config.Load(e.Root)
	if err != nil {
		return e, err
	}
	current := (&Repo{Config: cfg, Name: e.Name}).Entry()
	current.Root = e.Root
	return current, nil
}

// Teams lists the keys of the teams that it serves.
func (e Registered) Teams() []string { return append([]string{e.Team}, e.MoreTeams...) }

// inboxes says which tickets it takes from each team.
func (e Registered) inboxes() (inboxes []ticket.Inbox) {
	for _, team := range e.Teams() {
		inboxes = append(inboxes, ticket.Inbox{Repo: e.Name, Team: team, Projects: e.Projects, Labels: e.Labels})
	}
	return inboxes
}

// Called reports whether a person could mean the repository by this word: its
// name, with or without the owner, or its folder's.
func (e Registered) Called(word string) bool {
	return slices.ContainsFunc([]string{e.Name, path.Base(e.Name), filepath.Base(e.Root)}, func(name string) bool {
		return strings.EqualFold(name, strings.TrimSpace(word))
	})
}

// Others lists the registered repositories, apart from this one.
func (r *Repo) Others() []Registered {
	registered, _ := Registry(r.Config.Home).Read()
	return slices.DeleteFunc(registered, func(e Registered) bool { return strings.EqualFold(e.Name, r.Name) })
}

// Inboxes says which tickets this repository and each of the others takes.
func (r *Repo) Inboxes() []ticket.Inbox { return append(r.Entry().inboxes(), r.rivals()...) }

// readRivals gives the others' inboxes, so that a tick in one checkout routes tickets as serve does.
func (r *Repo) readRivals() (inboxes []ticket.Inbox) {
	for _, other := range r.Others() {
		current, _ := other.Current()
		inboxes = append(inboxes, current.inboxes()...)
	}
	return inboxes
}
