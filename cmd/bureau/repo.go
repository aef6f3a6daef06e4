package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/github"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/workspace"
)

func init() { commands = append(commands, repoCommand) }

func repoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "repo", GroupID: groupSetUp, Short: "Choose the repositories that `serve --all` serves",
		Example: "  bureau repo add ~/src/shop\n  bureau repo list\n  bureau repo remove shop", Args: cobra.NoArgs, RunE: showSubcommands,
	}
	cmd.AddCommand(writes(&cobra.Command{
		Use: "add [PATH|URL]", Short: "Register a checkout that has a configuration, or clone one",
		Long: `Register a checkout, or the current one. A git URL is cloned under $BUREAU_HOME,
and that clone follows the remote's default branch by itself.`,
		Example: "  bureau repo add\n  bureau repo add ~/src/shop\n  bureau repo add git@github.com:example/shop.git", Args: cobra.MaximumNArgs(1), RunE: addRepo,
	}), reports(&cobra.Command{
		Use: "list", Short: "Show the registered checkouts, and the tickets that each takes",
		Example: "  bureau repo list --json", Args: cobra.NoArgs, RunE: listRepos,
	}), writes(&cobra.Command{
		Use: "remove NAME|PATH|URL", Short: "Stop serving a checkout; nothing is deleted",
		Example: "  bureau repo remove example/shop", Args: cobra.ExactArgs(1), RunE: removeRepo,
	}))
	return cmd
}

func addRepo(cmd *cobra.Command, args []string) error {
	if len(args) == 1 && isURL(args[0]) {
		return addURL(cmd, strings.TrimSpace(args[0]))
	}
	cfg, err := load(cmd, func(here string) (*config.Config, error) { return config.Load(append(args, here)[0]) })
	if err != nil {
		return err
	}
	r, err := repo.New(cmd.Context(), cfg)
	if err != nil {
		return err
	}
	return register(cmd, cfg.Home, r)
}

func register(cmd *cobra.Command, home string, r *repo.Repo) error {
	return editRegistry(cmd, home, "add", func(entries []repo.Registered) (repo.Registered, []repo.Registered, error) {
		// Two checkouts of one repository would each take the other's tickets.
		entries = slices.DeleteFunc(entries, func(e repo.Registered) bool { return e.Root == r.Config.Root || strings.EqualFold(e.Name, r.Name) })
		return r.Entry(), append(entries, r.Entry()), nil
	})
}

func removeRepo(cmd *cobra.Command, args []string) error {
	home, err := repo.Home()
	if err != nil {
		return err
	}
	name := args[0]
	path, _ := filepath.Abs(name)
	if isURL(name) {
		origin, err := github.ParseRemote(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		name, path = origin.String(), repo.ManagedRoot(home, origin.String())
	}
	isNamed := func(e repo.Registered) bool { return e.Root == path || e.Called(name) }
	return editRegistry(cmd, home, "remove", func(entries []repo.Registered) (gone repo.Registered, rest []repo.Registered, err error) {
		if rest = slices.DeleteFunc(slices.Clone(entries), isNamed); len(rest) != len(entries)-1 {
			return gone, nil, fault.BadConfig.Errorf("%q names %d registered repositories; give one as `bureau repo list` shows it", name, len(entries)-len(rest))
		}
		return entries[slices.IndexFunc(entries, isNamed)], rest, nil
	})
}

func editRegistry(cmd *cobra.Command, home, verb string, edit func([]repo.Registered) (repo.Registered, []repo.Registered, error)) (err error) {
	var changed repo.Registered
	apply := func(entries *[]repo.Registered) (err error) {
		changed, *entries, err = edit(*entries)
		return err
	}
	done := map[string]string{"add": "Added", "remove": "Removed"}[verb]
	if isDryRun(cmd) {
		entries, readErr := repo.Registry(home).Read()
		done, err = "Would "+verb, cmp.Or(readErr, apply(&entries))
	} else {
		err = repo.Registry(home).Update(apply)
	}
	if err != nil {
		return fault.BadConfig.Wrap(err)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s %s (%s).\n", done, changed.Name, changed.Root)
	if verb == "remove" && workspace.IsManaged(changed.Root) {
		fmt.Fprintln(cmd.OutOrStdout(), "That clone stays, with its logs and any keys. Delete it when you like.")
	}
	return nil
}

func listRepos(cmd *cobra.Command, _ []string) error {
	home, err := repo.Home()
	if err != nil {
		return err
	}
	entries, err := repo.Registry(home).Read()
	if err != nil {
		return fault.BadConfig.Wrap(err)
	}
	type row struct {
		repo.Registered
		Error string `json:"error,omitempty"`
	}
	rows := make([]row, len(entries))
	for i, e := range entries {
		rows[i].Registered, err = e.Current()
		if err != nil {
			rows[i].Error = text.Line(text.Redact(err.Error()), 300)
		}
	}
	return report(cmd, rows, func(w io.Writer) {
		if len(rows) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "No repository is registered. Run `bureau repo add` in a checkout.")
		}
		for _, e := range rows {
			takes := "team " + strings.Join(e.Teams(), ", ")
			if len(e.Projects) > 0 {
				takes += ", projects " + strings.Join(e.Projects, ", ")
			}
			if len(e.Labels) > 0 {
				takes += ", labels " + strings.Join(e.Labels, ", ")
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", e.Name, e.Root, cmp.Or(e.Error, takes))
		}
	})
}
