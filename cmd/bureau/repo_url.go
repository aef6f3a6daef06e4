package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/github"
	"bureau/pkg/repo"
)

// isURL tells a git URL from a path, which may have a colon in it too.
func isURL(arg string) bool {
	_, err := os.Stat(arg)
	beforeColon, _, hasColon := strings.Cut(arg, ":")
	return hasColon && !strings.Contains(beforeColon, "/") && err != nil
}

// addURL clones the repository, and registers the clone once it could be served.
// Until then the clone stays, as the place to set it up.
func addURL(cmd *cobra.Command, remote string) error {
	origin, err := github.ParseRemote(remote)
	if err != nil {
		return err
	}
	home, err := repo.Home()
	if err != nil {
		return err
	}
	root := repo.ManagedRoot(home, origin.String())
	if isDryRun(cmd) {
		fmt.Fprintf(cmd.OutOrStdout(), "Would clone and add %s (%s).\n", origin, root)
		return nil
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Fetching %s into %s.\n", origin, root)
	if err := repo.Clone(cmd.Context(), root, remote); err != nil {
		return fmt.Errorf("%s is not added: %w", origin, err)
	}
	r, err := repo.Open(cmd.Context(), root)
	if err == nil {
		defer r.Close()
		err = r.Connect()
	}
	if err == nil {
		return register(cmd, home, r)
	}
	if config.LoadVariables(root).Missing {
		return fault.BadConfig.Errorf("%s has no .bureau.json on its default branch, so it is not added; push one, or run `bureau init` in %s, and then add it again", origin, root)
	}
	return fmt.Errorf("%s is cloned, but not added: %w\nMend that in %s, and then add it again", origin, err, root)
}
