package repo

import (
	"context"
	"os"
	"path/filepath"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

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
		URL: cfg.LinearURL, Auth: auth,
		Needed: NeededStates(cfg), Labels: map[ticket.Label]linear.Ref{}, Patience: retryFor(cfg),
	}
	for _, team := range cfg.Teams() {
		opts.Teams = append(opts.Teams, linear.TeamOptions{Key: team.Key, States: team.States})
	}
	for label, ref := range cfg.LabelRefs() {
		opts.Labels[label] = linear.Ref(ref)
	}
	return opts
}

// ReadWorkspace reads all of Linear that init and doctor need. The configuration may name no team yet.
func ReadWorkspace(ctx context.Context, cfg *config.Config, auth linear.Auth) (*linear.Client, *linear.Workspace, error) {
	client := linear.New(linearOptions(cfg, auth))
	found, err := client.Workspace(ctx)
	return client, found, err
}
