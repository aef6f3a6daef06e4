package main

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// writes gives a command the --dry-run flag, which load then obeys.
func writes(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("dry-run", false, "say what would be done, and do none of it")
	return cmd
}

// reports gives a command the --json flag, which report then obeys.
func reports(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "print JSON")
	return cmd
}

// load reads the configuration of the current directory. A command that has no
// --dry-run flag must never write, so its configuration always says dry run.
func load(cmd *cobra.Command, read func(dir string) (*config.Config, error)) (*config.Config, error) {
	cfg, err := read(".")
	if err == nil {
		err = repo.CheckSettings(cmd.Context(), cfg)
	}
	if err != nil {
		return nil, err
	}
	if dry, err := cmd.Flags().GetBool("dry-run"); dry || err != nil {
		cfg.DryRun = true
	}
	return cfg, nil
}

// isDryRun is for a command that also works outside a checkout, where no configuration may load.
func isDryRun(cmd *cobra.Command) bool {
	if dry, _ := cmd.Flags().GetBool("dry-run"); dry {
		return true
	}
	cfg, err := config.LoadOrDefaults(".")
	return err == nil && cfg.DryRun
}

// withRepo opens the current directory's repository for a command's body, and closes it afterwards.
func withRepo(body func(*cobra.Command, *repo.Repo, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := load(cmd, config.Load)
		if err != nil {
			return err
		}
		r, err := repo.New(cmd.Context(), cfg)
		if err != nil {
			return err
		}
		defer r.Close()
		return body(cmd, r, args)
	}
}

// report prints value as JSON if that was asked for, and otherwise calls
// plain with a writer that aligns tabs.
func report(cmd *cobra.Command, value any, plain func(w io.Writer)) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	plain(table)
	return table.Flush()
}

// showSubcommands is the body of a command that only groups others. Without one, cobra would accept an unknown subcommand.
func showSubcommands(cmd *cobra.Command, _ []string) error { return cmd.Help() }

// reportSteps prints each ticket's next step.
func reportSteps(cmd *cobra.Command, plan []ticket.Entry) error {
	cards := []ticket.Card{}
	for _, e := range plan {
		cards = append(cards, e.Card())
	}
	return report(cmd, cards, func(w io.Writer) {
		for i, card := range cards {
			if plan[i].Acts() {
				card.Why = "would act: " + card.Why
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", card.Ticket, card.State, card.Why)
		}
	})
}
