package repo

import (
	"cmp"
	"context"

	"bureau/pkg/config"
	"bureau/pkg/github"
	"bureau/pkg/workspace"
)

// OpenForReading connects GitHub and a read-only Git, and nothing else. It needs
// no Linear key, no git author and, with repo.github, no remote. Close it after use.
func OpenForReading(ctx context.Context, cfg *config.Config) (*Repo, error) {
	checkout, inspectErr := workspace.Inspect(ctx, cfg.Root)
	origin, err := github.Locate(checkout.Remote, cfg.Repo.GitHub)
	if err != nil {
		return nil, cmp.Or(inspectErr, err)
	}
	checkout.Remote = cmp.Or(checkout.Remote, "https://"+origin.Host+"/"+origin.String()+".git")
	// A trial merge makes a commit, which is thrown away with the clone.
	checkout.AuthorName, checkout.AuthorEmail, checkout.Sign = "bureau", "bureau@localhost", false

	dry := *cfg
	dry.DryRun = true
	r := &Repo{Config: &dry, Name: origin.String(), Dir: Folder(cfg.Home, origin.String()), origin: origin, checkout: checkout}
	return r, r.dial("")
}
