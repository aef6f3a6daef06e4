package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/dispatch"
	"bureau/pkg/repo"
	"bureau/pkg/serve"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/trigger"
	"bureau/pkg/workspace"
)

func init() { commands = append(commands, tickCommand) }

func tickCommand() *cobra.Command {
	return reports(writes(&cobra.Command{
		Use:     "tick [TICKET...]",
		GroupID: groupRun,
		Short:   "Advance every ticket as far as it can go",
		Long: `Start stages until nothing can advance, then print what each ticket waits for.
This is what cron runs. It first files the tickets that flights' triggers call for.
With an app token it also takes in delegations and replies.
Named tickets are the only ones touched.
It exits 0 unless an outage or a bad setting cut it short,
and 21 if another tick is running in this checkout.`,
		Example: "  bureau tick\n  bureau tick --dry-run",
		RunE: func(cmd *cobra.Command, args []string) error {
			followHere(cmd)
			opened := false
			err := withRepo(func(cmd *cobra.Command, r *repo.Repo, args []string) error {
				opened = true
				return tick(cmd, r, args)
			})(cmd, args)
			if !opened && !isDryRun(cmd) { // nobody reads what cron's tick prints
				return errors.Join(err, serve.ReportCannotOpen(cmd.Context(), ".", err))
			}
			return err
		},
	}))
}

// followHere brings the current checkout up to date, if bureau cloned it.
func followHere(cmd *cobra.Command) {
	root, err := config.FindRoot(".")
	if err != nil || !workspace.IsManaged(root) || isDryRun(cmd) {
		return
	}
	if err := serve.Follow(cmd.Context(), root); err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "bureau:", text.Redact(text.Plain(err.Error())))
	}
}

// showTriggers says what a tick would file. Those are no tickets yet, so JSON leaves them out.
func showTriggers(cmd *cobra.Command, r *repo.Repo) {
	poller := trigger.Poller{Progress: cmd.OutOrStdout()}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		poller.Progress = cmd.ErrOrStderr()
	}
	if _, err := poller.Poll(cmd.Context(), r); err != nil {
		cmd.PrintErrln("warning:", text.Redact(text.Plain(err.Error())))
	}
}

func tick(cmd *cobra.Command, r *repo.Repo, args []string) (err error) {
	opts := dispatch.Options{Progress: cmd.ErrOrStderr()}
	for _, name := range args {
		s, err := r.TicketOrOutline(cmd.Context(), name)
		if err != nil {
			return err
		}
		opts.Only = append(opts.Only, s.ID)
	}
	var plan []ticket.Entry
	switch {
	case r.Config.DryRun:
		if opts.Only == nil {
			showTriggers(cmd, r)
		}
		plan, err = dispatch.DryRun(cmd.Context(), r)
	case opts.Only != nil:
		plan, err = dispatch.Tick(cmd.Context(), r, opts)
	default:
		plan, err = serve.Once(cmd.Context(), r, opts.Progress)
	}
	if err != nil && len(plan) == 0 {
		return err // and no empty list, which would read as an empty board
	}
	return cmp.Or(err, reportSteps(cmd, slices.DeleteFunc(plan, func(e ticket.Entry) bool {
		notNamed := opts.Only != nil && !slices.Contains(opts.Only, e.ID)
		return notNamed || e.Do == ticket.Ignore
	})))
}
