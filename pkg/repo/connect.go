package repo

import (
	"cmp"
	"context"
	"time"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/github"
	"bureau/pkg/home"
	"bureau/pkg/text"
	"bureau/pkg/workspace"
)

// Connect makes GitHub and Git ready. Finding the token may start gh.
func (r *Repo) Connect() error { return r.connect() }

// dial uses a service profile's token if it is given one, else the GitHub App, else the operator's login.
func (r *Repo) dial(profileToken text.Secret) (err error) {
	ctx, cfg := context.Background(), r.Config
	api := github.Options{Repo: r.origin, APIURL: cfg.GitHubAPIURL, Patience: retryFor(cfg)}
	if profileToken == "" && cfg.HasGitHubApp() {
		api.App = appOf(cfg)
	} else if api.Token, err = github.Token(r.origin.Host, cmp.Or(profileToken, cfg.GitHubToken)); err != nil {
		return err
	}
	r.GitHub, err = github.New(api)
	if err != nil {
		return err
	}
	if r.WorkDir != "" && !cfg.DryRun {
		if err := home.MakeWork(cfg.WorkHome()); err != nil {
			return fault.BadConfig.Errorf("%w", err)
		}
	}
	git := workspace.Options{
		Dir: r.Dir, WorkDir: r.WorkDir, Checkout: r.checkout, Base: cfg.Repo.BaseBranch, Token: api.Token, TokenHost: r.origin.Host,
		ClaimFor: time.Duration(cfg.ClaimSeconds) * time.Second, ReadOnly: cfg.DryRun,
	}
	if r.GitHub.IsApp() {
		git.AppToken, git.AppRepo = r.GitHub.AppToken, r.origin.String()
	}
	// GitHub verifies a signature only on its owner's commits.
	if r.GitHub.IsApp() && !r.checkout.Sign && !r.hasProfileAuthor && !cfg.DryRun {
		git.Checkout.AuthorName, git.Checkout.AuthorEmail, err = r.GitHub.AppAuthor(ctx)
		if err != nil {
			return err
		}
	}
	r.Git, err = workspace.Open(ctx, git)
	return err
}

func appOf(cfg *config.Config) github.App {
	return github.App{ID: cfg.GitHubAppID.Reveal(), Key: cfg.GitHubAppKey}
}

// retryFor is how long a client retries a failing request.
func retryFor(cfg *config.Config) time.Duration {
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
	err = r.dial("")
	r.Close()
	return r.GitHub, origin.String(), err
}

// Close frees what Connect took.
func (r *Repo) Close() {
	if r.Git != nil {
		_ = r.Git.Close()
	}
}
