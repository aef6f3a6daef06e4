package serve

import (
	"context"
	"path/filepath"

	"bureau/pkg/alert"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
)

const cannotOpenKey = "open"

// ReportCannotOpen alerts once that the checkout which holds dir cannot be ticked
// at all, as with a broken configuration. It needs only the messengers' variables.
func ReportCannotOpen(ctx context.Context, dir string, cause error) error {
	cfg := config.LoadVariables(dir)
	if cfg.Home == "" || cfg.DryRun {
		return nil
	}
	return checkoutAlerts(cfg).Once(ctx, cannotOpenKey, alert.Alert{
		Fault: fault.Of(cause), Reason: "No tick can run in " + cfg.Root + ": " + cause.Error(), Remedy: "Run `bureau doctor` there. Work resumes by itself.",
	})
}

// clearCannotOpen lets the next such trouble alert again.
func clearCannotOpen(r *repo.Repo) { _ = checkoutAlerts(r.Config).Clear(cannotOpenKey) }

// checkoutAlerts has a throttle of its own, since the repository's name may be what is unknown.
func checkoutAlerts(cfg *config.Config) *alert.Client {
	return repo.NewAlerts(cfg, filepath.Join(cfg.Home, "checkouts", linear.ID(cfg.Root)), "")
}
