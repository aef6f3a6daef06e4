package repo

import (
	"path/filepath"
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/home"
	"bureau/pkg/ticket"
)

// Registered is a checkout that `bureau repo add` named.
type Registered struct {
	Name string `json:"name"`
	Root string `json:"root"`
}

// Registry lists the repositories that `serve --all` serves.
func Registry(homeDir string) home.File[[]Registered] {
	return home.File[[]Registered](filepath.Join(homeDir, "repos.json"))
}

// readRivals lets a plain tick route tickets as serve does. A rival that
// cannot be read takes no tickets, and stops nobody.
func (r *Repo) readRivals() (inboxes []ticket.Inbox) {
	registered, _ := Registry(r.Home).Read()
	for _, other := range registered {
		if strings.EqualFold(other.Name, r.Name) {
			continue
		}
		if cfg, err := config.Load(other.Root); err == nil {
			inboxes = append(inboxes, (&Repo{Config: cfg, Name: other.Name}).Inbox())
		}
	}
	return inboxes
}
