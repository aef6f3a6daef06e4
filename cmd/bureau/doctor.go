package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/doctor"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/schedule"
)

func init() { commands = append(commands, doctorCommand) }

func doctorCommand() *cobra.Command {
	var offline, bare, rehearse, live, yes bool
	cmd := &cobra.Command{
		Use:     "doctor",
		GroupID: groupSetUp,
		Short:   "Check everything that a run needs",
		Long: `Check the configuration, keys, Linear, GitHub, the agent, the sandbox, the schedule
Telegram and Slack, and give the fix for each fault. It spends no tokens, and writes nothing
unless --run fills the shared cache.
With --live it tries what only a real account can show, on a scratch ticket, branch
and draft pull request, and spends a few cents. It asks first, and cleans up.
It exits 22 if a check fails, and 0 if there are only warnings.`,
		Example: "  bureau doctor\n  bureau doctor --run\n  bureau doctor --bare\n  bureau doctor --live\n  bureau doctor --offline --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if live {
				return doctorLive(cmd, yes)
			}
			cfg, loadErr := load(cmd, config.LoadOrDefaults)
			if bare && loadErr == nil {
				return rerunBare(cmd, cfg)
			}
			checks := doctor.Checks(offline)
			if rehearse {
				checks = append(checks, doctor.Rehearsal)
			}
			results := doctor.Run(cmd.Context(), cfg, loadErr, cmd.ErrOrStderr(), checks...)
			if err := context.Cause(cmd.Context()); err != nil {
				return err
			}
			if err := report(cmd, results, func(w io.Writer) { printChecks(w, results) }); err != nil {
				return err
			}
			if failed := slices.DeleteFunc(results, func(r doctor.Result) bool { return r.Status != doctor.Fail }); len(failed) > 0 {
				return fault.BadConfig.Errorf("%d of %d checks failed", len(failed), len(results))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&offline, "offline", false, "check the files alone")
	cmd.Flags().BoolVar(&rehearse, "run", false, "also run setup and the tests on the base branch, in the sandbox")
	cmd.Flags().BoolVar(&bare, "bare", false, "check in the environment that the schedule gets, without this shell's variables")
	cmd.Flags().BoolVar(&live, "live", false, "try a scratch ticket, claim, branch, draft pull request and agent run")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "with --live, do not ask first")
	cmd.MarkFlagsMutuallyExclusive("offline", "run")
	for _, other := range []string{"offline", "run", "bare"} {
		cmd.MarkFlagsMutuallyExclusive("live", other)
	}
	cmd.AddCommand(liveHelperCommands()...)
	return reports(writes(cmd))
}

// rerunBare replaces this process with the same command in the scheduler's environment.
func rerunBare(cmd *cobra.Command, cfg *config.Config) error {
	job, err := (&repo.Repo{Config: cfg}).Job(false)
	if err != nil {
		return err
	}
	args := []string{job.Binary, cmd.Name()}
	for _, name := range []string{"offline", "run", "dry-run", "json"} {
		if flag := cmd.Flag(name); flag.Changed {
			args = append(args, "--"+name+"="+flag.Value.String())
		}
	}
	return syscall.Exec(job.Binary, args, schedule.BareEnv(job))
}

func printChecks(w io.Writer, results []doctor.Result) {
	for _, r := range results {
		fmt.Fprintf(w, "%s\t%s\t%s\n", r.Status, r.Check, r.Detail)
		if r.Fix != "" {
			fmt.Fprintf(w, "\t\tfix: %s\n", r.Fix)
		}
	}
}
