package repo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/github"
	"bureau/pkg/workspace"
)

// This file has the checkouts that `bureau repo add URL` makes. Like an
// operator's own, one holds settings and logs, and never a ticket's work.

// ManagedRoot is where a home keeps its checkout of the repository owner/name.
func ManagedRoot(home, name string) string {
	return filepath.Join(home, "clones", filepath.Base(Folder(home, name)))
}

// Clone makes the managed checkout at root or, if it exists, brings it up to
// date from this URL. It appears whole or not at all.
func Clone(ctx context.Context, root, remote string) error {
	parent, partial := filepath.Dir(root), "."+filepath.Base(root)+"+"
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return fault.BadConfig.Errorf("%w; set BUREAU_HOME to a directory that you may write to", err)
	}
	lock := flock.New(filepath.Join(parent, ".lock"))
	defer func() { _ = lock.Close() }()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	removeKilledClones(parent)

	if workspace.IsManaged(root) {
		if err := follow(ctx, root, remote); err != nil {
			return err
		}
		_, err := workspace.Git(ctx, root, "remote", "set-url", "--", "origin", remote)
		return err
	}
	if _, err := os.Lstat(root); err == nil {
		return fault.BadConfig.Errorf("%s is in the way, and bureau did not make it; move it, or add it by its path", root)
	}
	// Each try has a name of its own, since the git of a killed one may still be writing.
	dir, err := os.MkdirTemp(parent, partial)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := workspace.InitManaged(ctx, dir, remote); err != nil {
		return err
	}
	if err := follow(ctx, dir, remote); err != nil {
		return err
	}
	return os.Rename(dir, root)
}

// removeKilledClones needs the lock, so that none is under way.
func removeKilledClones(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}

// Follow brings a managed checkout up to date, and leaves any other alone. It
// works while the configuration is broken, since the mend may be what it fetches.
func Follow(ctx context.Context, root string) error {
	if !workspace.IsManaged(root) {
		return nil
	}
	if err := follow(ctx, root, ""); err != nil {
		return fmt.Errorf("%s is behind the remote, so older settings and flights are in force: %w", root, err)
	}
	return nil
}

// follow takes the remote, if given, in place of the checkout's origin.
func follow(ctx context.Context, root, remote string) error {
	checkout, err := workspace.Inspect(ctx, root)
	if checkout.Remote == "" { // any other error is the lack of an author, which no fetch needs
		return err
	}
	checkout.Remote = cmp.Or(remote, checkout.Remote)
	origin, err := github.Locate(checkout.Remote, "")
	if err != nil {
		return err
	}
	git := workspace.Options{Checkout: checkout, TokenHost: origin.Host}
	cfg := config.LoadVariables(root)
	// A mistyped URL must not send GitHub's keys to a stranger.
	switch keysAreForHost := origin.Host == "github.com" || strings.EqualFold(origin.Host, cfg.Getenv("GH_HOST")); {
	case !keysAreForHost:
		git.Token, _ = github.Token(origin.Host, "")
	case cfg.HasGitHubApp():
		app, err := github.New(github.Options{Repo: origin, APIURL: cfg.GitHubAPIURL, Patience: retryFor(cfg), App: appOf(cfg)})
		if err != nil {
			return err
		}
		git.AppToken, git.AppRepo = app.AppToken, origin.String()
	default:
		git.Token, _ = github.Token(origin.Host, cfg.GitHubToken) // without one, git's own login may do
	}
	return workspace.Follow(ctx, root, git)
}
