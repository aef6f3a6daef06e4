// Package repo wires one repository's configuration to its clients. It is what
// commands, dispatchers and stages are handed, and it decides nothing about a ticket.
//
// A Repo has a checkout, which is the operator's own clone and holds the
// configuration, and a folder under $BUREAU_HOME. Making one sends no request.
// Its Linear client is ready at once (linear.go, read.go), and GitHub and git
// after Connect (connect.go). The registry lists the checkouts that one machine
// serves (registry.go), some of which bureau has cloned itself (managed.go). Pauses
// and the disk's free space say whether a stage may start there (pause.go, disk.go).
//
// How a ticket is routed, admitted or steered is in pkg/intake.
package repo

import (
	"context"
	"path/filepath"
	"strings"
	"sync"

	"bureau/pkg/alert"
	"bureau/pkg/config"
	"bureau/pkg/flight"
	"bureau/pkg/github"
	"bureau/pkg/home"
	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// Repo is a repository that bureau works on.
type Repo struct {
	Config  *config.Config
	Name    string // owner/name
	Dir     string // its folder under $BUREAU_HOME
	WorkDir string // its folder for worktrees and caches, which may be Dir

	Tickets *linear.Client
	Alerts  *alert.Client
	Journal *journal.Journal
	Live    *journal.Runs

	// Set by Connect, which an idle tick never needs.
	GitHub *github.Client
	Git    *workspace.Clone

	// Flights loads the checkout's flights once, with an error for each file that was refused.
	Flights func() (*flight.Set, []error)

	origin   github.Repo
	checkout workspace.Checkout
	rivals   func() []ticket.Inbox // of the other registered repositories
	connect  func() error

	hasProfileAuthor bool // a service profile has named the author in checkout
}

// Open loads the repository that holds dir. It sends no request and writes nothing.
func Open(ctx context.Context, dir string) (*Repo, error) {
	cfg, err := config.Load(dir)
	if err == nil {
		err = CheckSettings(ctx, cfg)
	}
	if err != nil {
		return nil, err
	}
	return New(ctx, cfg)
}

// New is Open for a configuration that is already loaded. With cfg.DryRun,
// git and flights keep nothing under $BUREAU_HOME.
func New(ctx context.Context, cfg *config.Config) (*Repo, error) {
	auth, err := LinearAuth(cfg)
	if err != nil {
		return nil, err
	}
	checkout, err := workspace.Inspect(ctx, cfg.Root)
	if err != nil {
		return nil, err
	}
	origin, err := github.Locate(checkout.Remote, cfg.Repo.GitHub)
	if err != nil {
		return nil, err
	}
	r := &Repo{Config: cfg, Name: origin.String(), Journal: journal.Open(cfg.Root), origin: origin, checkout: checkout}
	r.Dir, r.WorkDir = Folder(cfg.Home, r.Name), Folder(cfg.WorkHome(), r.Name)
	r.Live = journal.Live(r.Dir)
	tickets := linearOptions(cfg, auth)
	tickets.Holds, tickets.ReadOnly = home.File[linear.Holds](filepath.Join(r.Dir, "holds.json")), cfg.DryRun
	tickets.RecordedHolds = func(ctx context.Context) ([]string, error) { return recordedHolds(ctx, cfg, auth) }
	r.Tickets = linear.New(tickets)
	r.Alerts = NewAlerts(cfg, r.Dir, r.Name)
	r.Flights = sync.OnceValues(func() (*flight.Set, []error) {
		return flight.Load(cfg.Root, lastGoodFlightsDir(cfg, r.Name))
	})
	r.rivals = sync.OnceValue(r.readRivals)
	r.connect = sync.OnceValue(func() error { return r.dial("") })
	return r, nil
}

// Folder is where a home keeps the repository owner/name.
func Folder(home, name string) string {
	return filepath.Join(home, "repos", strings.ToLower(strings.ReplaceAll(name, "/", "_")))
}

// WorkDirOf is the WorkDir that New would give, or one of the checkout's own if that has no remote on GitHub.
func WorkDirOf(cfg *config.Config, checkout workspace.Checkout) string {
	origin, err := github.Locate(checkout.Remote, cfg.Repo.GitHub)
	if err != nil {
		origin = github.Repo{Owner: "local", Name: linear.ID(cfg.Root)}
	}
	return Folder(cfg.WorkHome(), origin.String())
}

// Keyless is New for work that asks Linear nothing, and so needs no key to it.
func Keyless(ctx context.Context, cfg *config.Config) (*Repo, error) {
	own := *cfg
	own.LinearAccessToken = "none"
	return New(ctx, &own)
}
