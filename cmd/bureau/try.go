package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/text"
	"bureau/pkg/trial"
)

func init() { commands = append(commands, tryCommand) }

func tryCommand() *cobra.Command {
	var file string
	var mendsBase bool
	cmd := &cobra.Command{
		Use:     "try [TICKET TEXT]",
		GroupID: groupSetUp,
		Short:   "Run one ticket on a copy of this repository, with no account",
		Long: `Take a ticket from spec to code review with your own agent, which spends tokens,
on a copy of the current commit. Linear and GitHub are local stand-ins.
It leaves a new local branch, and prints the review and the cost.`,
		Example: "  bureau try \"Add a confirm step to Log out\"\n  bureau try --file ticket.md",
		RunE: func(cmd *cobra.Command, args []string) error {
			asked, err := ticketToTry(cmd, file, args)
			if err != nil {
				return err
			}
			cfg, err := load(cmd, config.LoadOrDefaults)
			if err != nil {
				return err
			}
			t, err := trial.Prepare(cmd.Context(), cfg, asked)
			if err != nil {
				return err
			}
			t.MendsBase = mendsBase
			plan := fmt.Sprintf("%q on a copy of commit %.7s, without uncommitted changes.\nTests: %s\nChecks: %s\nPaid for by %s.",
				text.Line(t.Title, 80), t.Commit, cmp.Or(cfg.TestCmd(), "none"), cmp.Or(strings.Join(cfg.CheckCmds(), "; "), "none"), t.Payer)
			if cfg.DryRun {
				return report(cmd, trial.Result{Start: t.Commit, Verdict: "dry run"}, func(w io.Writer) { fmt.Fprintln(w, "Would try", plan) })
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "Trying", plan)
			result, err := t.Run(cmd.Context(), cmd.ErrOrStderr())
			if result == nil {
				return err
			}
			return cmp.Or(err, report(cmd, result, func(io.Writer) { printTrial(cmd.OutOrStdout(), result) }))
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "read the ticket from this `path`, or - for stdin; its first line is the title")
	cmd.Flags().BoolVar(&mendsBase, "mends-base", false, "go on even if setup or the tests fail before any change")
	return reports(writes(cmd))
}

func ticketToTry(cmd *cobra.Command, file string, args []string) (trial.Ticket, error) {
	switch {
	case file == "":
		return trial.ReadTicket(strings.NewReader(strings.Join(args, " ")))
	case len(args) > 0:
		return trial.Ticket{}, fault.BadConfig.Errorf("give the ticket as words or with --file, not both")
	case file == "-":
		return trial.ReadTicket(cmd.InOrStdin())
	}
	f, err := os.Open(file)
	if err != nil {
		return trial.Ticket{}, fault.BadConfig.Errorf("%w; check --file", err)
	}
	defer f.Close()
	return trial.ReadTicket(f)
}

func printTrial(w io.Writer, r *trial.Result) {
	fmt.Fprintf(w, "\n%s\n", text.Plain(strings.TrimSpace(cmp.Or(r.Verdict, "No stage finished")+"\n\n"+r.Review)))
	for _, finding := range r.Findings {
		fmt.Fprintln(w, " ", text.Plain(finding.String()))
	}
	if r.Proof != "" {
		fmt.Fprintf(w, "\n%s\n", text.Plain(r.Proof))
	}
	fmt.Fprintf(w, "\nCost:   $%.2f\n", r.USD)
	if r.Branch == "" {
		fmt.Fprintln(w, "Branch: none, since nothing was committed")
	} else {
		fmt.Fprintf(w, "Branch: %[1]s\n  git diff %.12[2]s %[1]s\n  git switch %[1]s\n", r.Branch, r.Start)
	}
	if r.Kept != "" {
		fmt.Fprintf(w, "The transcripts are in checkout/logs under %s. Delete that folder when you are done.\n", r.Kept)
	}
}
