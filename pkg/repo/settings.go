package repo

import (
	"context"
	"path/filepath"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/workspace"
)

// SettingsFiles lists the paths in the checkout that bureau takes its settings from, with what they link to.
func SettingsFiles(cfg *config.Config) (paths []string) {
	for _, path := range []string{cfg.Path, filepath.Join(cfg.Root, ".bureau"), cfg.EnvPath()} {
		for _, pair := range [][2]string{{cfg.Root, path}, {home.Resolved(cfg.Root), home.Resolved(path)}} {
			if inside, err := filepath.Rel(pair[0], pair[1]); err == nil && filepath.IsLocal(inside) {
				paths = append(paths, inside)
			}
		}
	}
	return paths
}

// CheckSettings refuses settings that came with a ticket's branch or a fork's. An operator
// who checks such a branch out to read it must not hand it the next tick.
func CheckSettings(ctx context.Context, cfg *config.Config) error {
	// Each of the usual two can name another file, so they count even when they are not read.
	commit, err := workspace.UnmergedChange(ctx, cfg.Root, append(SettingsFiles(cfg), ".bureau.json", ".env"))
	switch {
	case err != nil:
		return fault.BadConfig.Errorf("cannot tell which branch bureau's settings come from: %w", err)
	case commit != "":
		return fault.BadConfig.Errorf("%s has commit %.7s checked out, which changes bureau's settings and is not merged; "+
			"switch back to the base branch or, if this is the base, say so with `git remote set-head origin BRANCH`", cfg.Root, commit)
	}
	return nil
}
