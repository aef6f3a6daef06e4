package serve

import (
	"context"
	"errors"
	"time"

	"bureau/pkg/alert"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/workspace"
)

const (
	behindKey = "behind"
	// followEvery keeps a busy session's wakes from each waiting for the remote.
	followEvery = time.Minute
)

// Follow brings a checkout that bureau cloned up to date, and alerts once if it is stuck.
// The tick goes on either way, as it does in a checkout that nobody has pulled.
func Follow(ctx context.Context, root string) error {
	if !workspace.IsManaged(root) {
		return nil
	}
	err := repo.Follow(ctx, root)
	cfg := config.LoadVariables(root)
	switch {
	case cfg.Home == "", ctx.Err() != nil:
		return err
	case fault.Is(err, fault.GitHubFailed): // the first stage that needs the remote reports the outage
		return err
	case err == nil:
		return checkoutAlerts(cfg).Clear(behindKey)
	}
	return errors.Join(err, checkoutAlerts(cfg).Once(ctx, behindKey, alert.Alert{
		Fault: fault.Of(err), Reason: err.Error(), Remedy: "Run `git status` there, and push or undo what it shows. It then catches up by itself.",
	}))
}

// follow is Follow before a tick, unless the last was only just now.
func (w *worker) follow(ctx context.Context) {
	if time.Since(w.followedAt) < followEvery {
		return
	}
	w.followedAt = time.Now().Round(0) // the wall clock, which also counts a laptop's sleep
	if err := Follow(ctx, w.checkout.Root); ctx.Err() == nil {
		w.server.report(w.checkout.Name+" clone", err)
	}
}
