// Package repo wires one repository's configuration to its clients. It is what
// commands, dispatchers and stages are handed, and it decides nothing.
package repo

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"bureau/pkg/alert"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/flight"
	"bureau/pkg/github"
	"bureau/pkg/home"
	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/text"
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

	// Flights also gives the files that were refused.
	Flights func() (*flight.Set, []error)

	origin   github.Repo
	checkout workspace.Checkout
	rivals   func() []ticket.Inbox
	connect  func() error
}

// Open loads the repository that holds dir. It sends no request and writes nothing.
func Open(ctx context.Context, dir string) (*Repo, error) {
	cfg, err := config.Load(dir)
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
	r := &Repo{Config: cfg, Journal: journal.Open(cfg.Root)}
	if r.checkout, err = workspace.Inspect(ctx, cfg.Root); err != nil {
		return nil, err
	}
	if r.origin, err = github.Locate(r.checkout.Remote, cfg.Repo.GitHub); err != nil {
		return nil, err
	}
	r.Name = r.origin.String()
	r.Dir, r.WorkDir = Folder(cfg.Home, r.Name), Folder(cfg.WorkHome(), r.Name)
	r.Live = journal.Live(r.Dir)
	r.Tickets = linear.New(linearOptions(cfg, auth))
	r.Alerts = alert.New(alert.Options{
		Token: cfg.TelegramBotToken, Chat: cfg.TelegramAlertChatID.Reveal(), Senders: cfg.Telegram.Senders,
		APIURL: cfg.TelegramAPIURL, Home: cfg.Home, Dir: r.Dir, Repo: r.Name,
	})
	r.Flights = sync.OnceValues(func() (*flight.Set, []error) {
		if cfg.DryRun {
			return flight.Load(cfg.Root, "")
		}
		return flight.Load(cfg.Root, filepath.Join(r.Dir, "flights"))
	})
	r.rivals = sync.OnceValue(r.readRivals)
	r.connect = sync.OnceValue(func() error { return r.dial(cfg.GitHubToken) })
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

// LoginPath is where `bureau auth linear` keeps the app's login.
func LoginPath(cfg *config.Config) string { return filepath.Join(cfg.Home, "linear-login.json") }

// LinearAuth prefers the app to a personal key, so that bureau writes as itself.
func LinearAuth(cfg *config.Config) (linear.Auth, error) {
	if cfg.LinearAccessToken != "" {
		return linear.Token(cfg.LinearAccessToken), nil
	}
	if _, err := os.Stat(LoginPath(cfg)); err == nil {
		return linear.Stored(LoginPath(cfg), linear.TokenURL(cfg.LinearURL)), nil
	}
	if cfg.LinearAPIKey != "" {
		return linear.Key(cfg.LinearAPIKey), nil
	}
	return nil, fault.BadConfig.Errorf("LINEAR_API_KEY is not set; put a personal key from Linear's settings in .env, or run `bureau auth linear`")
}

func linearOptions(cfg *config.Config, auth linear.Auth) linear.Options {
	opts := linear.Options{
		URL: cfg.LinearURL, Auth: auth, Team: cfg.Team().Key, States: cfg.Team().States,
		Needed: NeededStates(cfg), Labels: map[ticket.Label]linear.Ref{}, Patience: patience(cfg),
	}
	for label, ref := range cfg.LabelRefs() {
		opts.Labels[label] = linear.Ref(ref)
	}
	return opts
}

// NeededStates lists the states that the stages in use pass through.
func NeededStates(cfg *config.Config) (needed []ticket.State) {
	for _, state := range ticket.Route {
		always := state == ticket.Triage || state == ticket.InBuild || state == ticket.BuildReview || state == ticket.Done
		if always || state != ticket.InMerge && cfg.On(state.Stage()) {
			needed = append(needed, state)
		}
	}
	return needed
}

// Connect makes GitHub and Git ready. Finding the token may start gh.
func (r *Repo) Connect() error { return r.connect() }

func (r *Repo) dial(explicit text.Secret) error {
	token, err := github.Token(r.origin.Host, explicit)
	if err != nil {
		return err
	}
	if r.GitHub, err = github.New(github.Options{Repo: r.origin, Token: token, APIURL: r.Config.GitHubAPIURL, Patience: patience(r.Config)}); err != nil {
		return err
	}
	if r.WorkDir != "" && !r.Config.DryRun {
		if err := home.MakeWork(r.Config.WorkHome()); err != nil {
			return fault.BadConfig.Errorf("%w", err)
		}
	}
	r.Git, err = workspace.Open(context.Background(), workspace.Options{
		Dir: r.Dir, WorkDir: r.WorkDir, Checkout: r.checkout, Base: r.Config.Repo.BaseBranch, Token: token, TokenHost: r.origin.Host,
		ClaimFor: time.Duration(r.Config.ClaimSeconds) * time.Second, ReadOnly: r.Config.DryRun,
	})
	return err
}

func patience(cfg *config.Config) time.Duration {
	return time.Duration(cfg.RetrySeconds * float64(time.Second))
}

// OpenGitHub gives the client alone, and the repository's name, for what needs no Linear key.
func OpenGitHub(ctx context.Context, cfg *config.Config) (*github.Client, string, error) {
	r := &Repo{Config: cfg}
	// Reading a pull request needs neither a git author nor, with repo.github, a remote.
	checkout, inspectErr := workspace.Inspect(ctx, cfg.Root)
	origin, err := github.Locate(checkout.Remote, cfg.Repo.GitHub)
	if err != nil {
		return nil, "", cmp.Or(inspectErr, err)
	}
	r.origin, r.checkout = origin, checkout
	err = r.dial(cfg.GitHubToken)
	r.Close()
	return r.GitHub, origin.String(), err
}

// Close frees what Connect took.
func (r *Repo) Close() {
	if r.Git != nil {
		_ = r.Git.Close()
	}
}

// For gives the repository as a flight's service profile sees it: with that
// author and token. Most flights have none, and get r.
func (r *Repo) For(flightName string) (*Repo, error) {
	f := r.Flight(flightName)
	if f == nil || f.ServiceProfile == "" {
		return r, nil
	}
	profile, token, ok := r.Config.Profile(f.ServiceProfile)
	if !ok || token == "" && profile.GitHubTokenEnv != "" {
		return nil, fault.BadConfig.Errorf("the flight %s needs service_profiles.%s in %s, with its token's variable set", f.Name, f.ServiceProfile, r.Config.Path)
	}
	if token == "" {
		token = r.Config.GitHubToken
	}
	as := *r
	if as.GitHub, as.Git = nil, nil; profile.GitName != "" && profile.GitEmail != "" {
		as.checkout.AuthorName, as.checkout.AuthorEmail = profile.GitName, profile.GitEmail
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
