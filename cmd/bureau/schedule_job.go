package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"bureau/pkg/dispatch"
	"bureau/pkg/phone"
	"bureau/pkg/repo"
	"bureau/pkg/runner"
	"bureau/pkg/schedule"
	"bureau/pkg/text"
	"bureau/pkg/trigger"
)

// scheduleJobCommand has the steps that only the Actions workflow runs.
// Workflows are committed, so these stay as they are from release to release.
func scheduleJobCommand() *cobra.Command {
	step := func(use, short string, body func(*cobra.Command, *repo.Repo, schedule.Carry, []string) error) *cobra.Command {
		return writes(&cobra.Command{
			Use: use, Short: short, Args: cobra.MinimumNArgs(1),
			RunE: withRepo(func(cmd *cobra.Command, r *repo.Repo, args []string) error {
				if r.Config.DryRun {
					cmd.PrintErrln("Would:", short)
					return nil
				}
				return body(cmd, r, schedule.Carry{Home: r.Config.Home, Dir: r.Dir}, args)
			}),
		})
	}
	cmd := &cobra.Command{Use: "job", Short: "Steps of the GitHub Actions workflow", Hidden: true}
	cmd.AddCommand(
		step("start STATE", "Restore the throttles and pauses", func(_ *cobra.Command, _ *repo.Repo, carry schedule.Carry, args []string) error {
			return cmp.Or(carry.Unpack(args[0]), carry.Hold())
		}),
		step("end STATE", "Pack the throttles and pauses", func(_ *cobra.Command, _ *repo.Repo, carry schedule.Carry, args []string) error {
			return carry.Pack(args[0])
		}),
		step("errands STATE [JOB...]", "Do the part of a tick that belongs to no ticket", func(cmd *cobra.Command, r *repo.Repo, carry schedule.Carry, args []string) error {
			if err := carry.Unpack(args[0], args[1:]...); err != nil {
				return err
			}
			warning, err := housekeeping(cmd.Context(), r, cmd.ErrOrStderr())
			if warning != nil {
				cmd.PrintErrln("warning:", text.Redact(text.Plain(warning.Error())))
			}
			return errors.Join(err, carry.Pack(args[0]))
		}),
	)
	return cmd
}

// housekeeping is the part of a tick that belongs to no ticket: alerts, Telegram
// commands, triggers and the digest. It reads the board only to report an outage of
// Linear, which the workflow's planning job, a dry run, cannot do.
func housekeeping(ctx context.Context, r *repo.Repo, progress io.Writer) (warning, err error) {
	warning = errors.Join(r.Alerts.Flush(ctx), phone.HandleMessages(ctx, []*repo.Repo{r}, 0, nil))
	_, triggerErr := (&trigger.Poller{Progress: progress}).Poll(ctx, r)
	warning = errors.Join(warning, triggerErr)
	plan, err := dispatch.Plan(ctx, r)
	if err != nil {
		warning = errors.Join(warning, runner.ReportOutage(ctx, r, err))
	} else {
		warning = errors.Join(warning, r.Alerts.Clear(runner.LinearOutage), dispatch.ReportUnroutable(ctx, r, plan))
	}
	return errors.Join(warning, phone.AfterTick(ctx, r, err)), err
}
