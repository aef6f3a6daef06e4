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

// dial uses the explicit token or, with none, finds one.
func (r *Repo) dial(explicit text.Secret) error {
	token, err := github.Token(r.origin.Host, explicit)
	if err != nil {
		return err
	}
	r.GitHub, err = github.New(github.Options{Repo: r.origin, Token: token, APIURL: r.Config.GitHubAPIURL, Patience: retryFor(r.Config)})
	if err != nil {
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
