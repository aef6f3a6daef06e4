package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
)

func init() { commands = append(commands, authCommand) }

func authCommand() *cobra.Command {
	var opts linear.LoginOptions
	var asServer bool
	login := writes(&cobra.Command{
		Use:   "linear",
		Short: "Sign in as your Linear app, so that tickets can be delegated",
		Long: `Install your OAuth app in the workspace, and keep its login under $BUREAU_HOME.
It reads LINEAR_CLIENT_ID and, if set, LINEAR_CLIENT_SECRET. The app must list
the callback URL http://` + linear.DefaultCallback + `/callback.

bureau then writes as the app. So that its earlier records still count, the app
and the owner of LINEAR_API_KEY are added to linear.trusted_authors, and that
owner to linear.approvers if it is empty.`,
		Example: "  bureau auth linear\n  bureau auth linear --client-credentials",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := load(cmd, config.Load)
			if err != nil {
				return err
			}
			opts.Path, opts.URL = repo.LoginPath(cfg), cfg.LinearURL
			opts.ClientID, opts.ClientSecret = cfg.LinearClientID.Reveal(), cfg.LinearClientSecret
			if cfg.DryRun {
				fmt.Fprintf(cmd.OutOrStdout(), "Would sign in, save the login in %s, and trust the app in %s.\n", opts.Path, cfg.Path)
				return nil
			}
			opts.Show = func(url string) {
				fmt.Fprintf(cmd.ErrOrStderr(), "Have a workspace admin open this page:\n\n%s\n\n", url)
			}
			return signInAsApp(cmd, cfg, opts, asServer)
		},
	})
	login.Flags().BoolVar(&asServer, "client-credentials", false, "sign in with the app's secret and no browser, as on a server")
	login.Flags().StringVar(&opts.Callback, "callback-addr", linear.DefaultCallback, "where the browser returns to")
	cmd := &cobra.Command{Use: "auth", GroupID: groupSetUp, Short: "Sign in to a service", Example: login.Example, Args: cobra.NoArgs, RunE: showSubcommands}
	cmd.AddCommand(login)
	return cmd
}

func signInAsApp(cmd *cobra.Command, cfg *config.Config, opts linear.LoginOptions, asServer bool) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), 15*time.Minute)
	defer cancel()
	identify := func(auth linear.Auth) (*linear.Workspace, error) {
		patience := time.Duration(cfg.RetrySeconds * float64(time.Second))
		return linear.New(linear.Options{URL: cfg.LinearURL, Auth: auth, Patience: patience}).Workspace(ctx)
	}
	// Trust the key's owner before signing in. Afterwards bureau is the app, and would ignore the records that it wrote as them.
	if cfg.LinearAPIKey != "" {
		as, err := identify(linear.Key(cfg.LinearAPIKey))
		if err != nil {
			return err
		}
		changes := []config.Change{config.Append("linear.trusted_authors", as.Viewer.ID)}
		if len(cfg.Linear.Approvers) == 0 {
			changes = append(changes, config.Append("linear.approvers", as.Viewer.ID))
		}
		if err := config.Edit(cfg.Path, changes...); err != nil {
			return err
		}
	}
	login := linear.Login
	if asServer {
		login = linear.LoginAsServer
	}
	if err := login(ctx, opts); err != nil {
		return err
	}
	app, err := identify(linear.Stored(opts.Path, linear.TokenURL(cfg.LinearURL)))
	if err != nil {
		return err
	}
	if err := config.Edit(cfg.Path, config.Append("linear.trusted_authors", app.Viewer.ID)); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Signed in as %q. Run `bureau serve`, and delegate a ticket to it.\n", cmp.Or(app.Viewer.Name, app.Viewer.ID))
	for _, note := range []struct {
		applies bool
		words   string
	}{
		{!app.Sessions, "The app has no agent sessions, so bureau can only comment. Turn on its webhooks, with agent session events."},
		{cfg.LinearAccessToken != "", "LINEAR_ACCESS_TOKEN is set, and is used in place of this login until you unset it."},
		{cfg.LinearAPIKey == "" && len(cfg.Linear.Approvers) == 0, "Nobody may reply merge or deploy until linear.approvers names them."},
	} {
		if note.applies {
			fmt.Fprintln(cmd.ErrOrStderr(), note.words)
		}
	}
	return nil
}
