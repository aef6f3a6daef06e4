package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/livecheck"
	"bureau/pkg/repo"
	"bureau/pkg/setup"
	"bureau/pkg/text"
)

func doctorLive(cmd *cobra.Command, yes bool) error {
	if yes {
		return runLive(cmd, func(string) (bool, error) { return true, nil })
	}
	if form := setup.NewForm(cmd.Context()); form != nil {
		return runLive(cmd, form.Consent)
	}
	return runLive(cmd, func(string) (bool, error) {
		return false, fault.BadConfig.Errorf("there is no terminal to ask on, so nothing was written; add --yes to agree")
	})
}

// runLive says what the live check creates, and runs it only with consent.
func runLive(cmd *cobra.Command, consent func(question string) (bool, error)) error {
	return withRepo(func(cmd *cobra.Command, r *repo.Repo, _ []string) error {
		cmd.PrintErr("\n", text.Plain(livecheck.Plan(r)))
		agreed, err := false, error(nil)
		if !r.Config.DryRun {
			agreed, err = consent("Run the live check?")
		}
		if err != nil {
			return err
		}
		if !agreed {
			cmd.PrintErrln("It was not run.")
			return report(cmd, livecheck.Report{Version: version, Checks: []livecheck.Result{}}, func(io.Writer) {})
		}
		found, err := livecheck.Run(cmd.Context(), r, version, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		return reportLive(cmd, found)
	})(cmd, nil)
}

func reportLive(cmd *cobra.Command, found livecheck.Report) error {
	if stopped := context.Cause(cmd.Context()); stopped != nil {
		printLive(cmd.ErrOrStderr(), found.Cleanup()) // the other checks were cut off, and show nothing
		return stopped
	}
	err := report(cmd, found, func(w io.Writer) {
		fmt.Fprintln(w)
		printLive(w, found.Checks...)
		fmt.Fprintf(w, "\nThat took %.0f s and $%.2f.\n", found.Seconds, found.USD)
	})
	if failed := found.Failures(); err == nil && failed > 0 {
		return fault.BadConfig.Errorf("%d of %d live checks failed", failed, len(livecheck.Checks()))
	}
	return err
}

func printLive(w io.Writer, results ...livecheck.Result) {
	for _, r := range results {
		fmt.Fprintf(w, "%s\t%s\t%s\n", r.Status, r.Check, r.Detail)
		if r.Private != "" && r.Status != livecheck.OK {
			fmt.Fprintf(w, "\t\t%s\n", r.Private)
		}
		if r.Status == livecheck.NotTried {
			fmt.Fprintf(w, "\t\tto check: %s\n", r.Fix)
		} else if r.Fix != "" {
			fmt.Fprintf(w, "\t\tfix: %s\n", r.Fix)
		}
	}
}

// liveHelperCommands are the processes that a live check starts.
func liveHelperCommands() []*cobra.Command {
	return []*cobra.Command{
		writes(&cobra.Command{
			Use: livecheck.WatchCommand + " ID", Short: "Clean up after a live check", Hidden: true, Args: cobra.ExactArgs(1),
			RunE: withRepo(func(cmd *cobra.Command, r *repo.Repo, args []string) error {
				if r.Config.DryRun {
					return nil
				}
				return livecheck.Watch(cmd.Context(), r, args[0])
			}),
		}),
		writes(&cobra.Command{
			Use: livecheck.AgentCommand + " RUNNER DIR", Short: "Run a live check's agent", Hidden: true, Args: cobra.ExactArgs(2),
			RunE: func(cmd *cobra.Command, args []string) error {
				cfg, err := load(cmd, config.Load)
				if err != nil || cfg.DryRun {
					return err
				}
				return livecheck.RunAgent(cmd.Context(), cfg, args[0], args[1], cmd.InOrStdin(), cmd.OutOrStdout())
			},
		}),
	}
}
