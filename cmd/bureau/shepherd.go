package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"bureau/pkg/dispatch"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

func init() { commands = append(commands, shepherdCommand) }

func shepherdCommand() *cobra.Command {
	var batch dispatch.Batch
	var from string
	cmd := &cobra.Command{
		Use:     "shepherd TICKET...",
		GroupID: groupRun,
		Short:   "Take tickets through every stage, now",
		Long: `Admit the tickets with the lane label, and take them as far as the configuration
allows, in blocker order. It waits for CI. If it is stopped, a tick carries on.`,
		Example: "  bureau shepherd EXP-123\n  bureau shepherd exp-1 exp-2 --no-merge\n  bureau shepherd EXP-123 --from-stage build",
		Args:    cobra.MinimumNArgs(1),
		RunE: withRepo(func(cmd *cobra.Command, r *repo.Repo, args []string) error {
			ctx := cmd.Context()
			if from != "" {
				stage, err := dispatch.ParseStage(from)
				batch.From = stage.Info().State
				if batch.From == "" {
					return cmp.Or(err, fault.BadConfig.Errorf("%s is not on the route; choose another --from-stage", stage))
				}
			}
			for _, name := range args {
				s, err := r.Ticket(ctx, name)
				if err != nil {
					return err
				}
				if !slices.ContainsFunc(batch.Tickets, func(named *ticket.Snapshot) bool { return named.ID == s.ID }) {
					batch.Tickets = append(batch.Tickets, s)
				}
			}
			if err := batch.Check(ctx, r); err != nil {
				return err
			}
			if r.Config.DryRun {
				return reportSteps(cmd, previewBatch(r, batch))
			}
			plan, err := dispatch.Shepherd(ctx, r, batch, dispatch.Options{Progress: cmd.ErrOrStderr()})
			for i, e := range plan {
				if e.PR != 0 {
					plan[i].Why += fmt.Sprintf(" (PR #%d, $%.2f)", e.PR, e.Round.USD())
				}
			}
			return cmp.Or(err, reportSteps(cmd, plan))
		}),
	}
	cmd.Flags().StringVar(&from, "from-stage", "", "first move the tickets to this stage")
	cmd.Flags().BoolVar(&batch.NoMerge, "no-merge", false, "stop at an approved pull request, now and in later ticks")
	return reports(writes(cmd))
}

// previewBatch plans the batch as if it had been admitted, and adds to each step the stages that would follow.
func previewBatch(r *repo.Repo, batch dispatch.Batch) []ticket.Entry {
	for _, s := range batch.Tickets {
		s.Labels, s.Repo = append(s.Labels, ticket.Lane), r.Name
		if to := cmp.Or(batch.From, ticket.Triage); batch.From != "" || s.State == ticket.Unstarted {
			s.Place = ticket.Place{State: to, StateName: s.StateName + " → " + to.Name()}
		}
		if batch.NoMerge {
			s.Add(ticket.Record{Outcome: ticket.NoMerge})
		}
	}
	plan := ticket.Plan(batch.Tickets, ticket.PlanContext{Now: time.Now()})
	for i, e := range plan {
		for _, stage := range e.Ahead() {
			if stage != e.Stage && e.Acts() {
				plan[i].Why += ", then " + string(stage)
			}
		}
	}
	return plan
}
