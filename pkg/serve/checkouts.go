package serve

import (
	"context"
	"time"

	"github.com/robfig/cron/v3"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/schedule"
)

// Checkouts lists what would be served.
func Checkouts(all bool) (home string, entries []repo.Registered, err error) {
	if !all {
		cfg, err := config.Load(".")
		if err != nil {
			return "", nil, err
		}
		return cfg.Home, []repo.Registered{{Root: cfg.Root}}, nil
	}
	if home, err = repo.Home(); err != nil {
		return "", nil, err
	}
	if entries, err = repo.Registry(home).Read(); err != nil {
		return "", nil, fault.BadConfig.Errorf("%w", err)
	}
	if len(entries) == 0 {
		return "", nil, fault.BadConfig.Errorf("no repository is registered; run `bureau repo add` in each checkout")
	}
	return home, entries, nil
}

// currentCheckouts reads the registry again. It gives fallback without --all, or if the registry is damaged.
func (s *server) currentCheckouts(fallback []repo.Registered) []repo.Registered {
	if !s.opts.All {
		return fallback
	}
	checkouts, err := repo.Registry(s.home).Read()
	s.report("the registry", err)
	if err != nil {
		return fallback
	}
	return checkouts
}

// openFirst gives the first checkout that loads, or the last one's error.
func openFirst(ctx context.Context, checkouts []repo.Registered) (r *repo.Repo, err error) {
	for _, checkout := range checkouts {
		_ = repo.Follow(ctx, checkout.Root) // its worker reports any trouble
		if r, _, err = open(ctx, checkout.Root); err == nil {
			break
		}
	}
	return r, err
}

// openAll skips a checkout that does not load, which its worker reports.
func openAll(ctx context.Context, checkouts []repo.Registered) (repos []*repo.Repo) {
	for _, checkout := range checkouts {
		if r, err := repo.Open(ctx, checkout.Root); err == nil {
			repos = append(repos, r)
		}
	}
	return repos
}

// open loads a checkout, and its schedule.
func open(ctx context.Context, root string) (*repo.Repo, cron.Schedule, error) {
	r, err := repo.Open(ctx, root)
	if err != nil {
		return nil, nil, err
	}
	times, err := Schedule(r)
	return r, times, err
}

// Schedule says when a repository is ticked.
func Schedule(r *repo.Repo) (cron.Schedule, error) {
	return schedule.Parse(time.Duration(r.Config.Agents.PollIntervalMinutes)*time.Minute, r.Config.Agents.Schedule)
}
