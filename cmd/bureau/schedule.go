package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/schedule"
)

func init() { commands = append(commands, scheduleCommand) }

func scheduleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "schedule",
		GroupID: groupSetUp,
		Short:   "Have cron, systemd, launchd or GitHub Actions wake bureau",
		Example: "  bureau schedule install\n  bureau schedule show\n  bureau schedule remove",
		Args:    cobra.NoArgs,
		RunE:    showSubcommands,
	}
	cmd.AddCommand(scheduleInstallCommand(), scheduleRemoveCommand(), scheduleShowCommand(), scheduleJobCommand())
	return cmd
}

// withJob gives a command's body this checkout's job, inside the workflow that would run it on Actions. It needs no key.
func withJob(read func(string) (*config.Config, error), body func(*cobra.Command, *config.Config, schedule.Workflow) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		cfg, err := load(cmd, read)
		if err != nil {
			return err
		}
		serve, _ := cmd.Flags().GetBool("serve")
		r := &repo.Repo{Config: cfg}
		job, err := r.Job(serve)
		if err != nil {
			return err
		}
		return body(cmd, cfg, workflowOf(r, job))
	}
}

func scheduleInstallCommand() *cobra.Command {
	var scheduler string
	var actions, force bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Schedule ticks for this checkout",
		Long: `Schedule a tick every agents.poll_interval_minutes, or by agents.schedule.
It is safe to repeat, and keeps your other entries. Repeat it when those settings,
your PATH or the binary's place change. Keys are read from .env, never from the entry.`,
		Example: "  bureau schedule install\n  bureau schedule install --serve\n  bureau schedule install --scheduler systemd --dry-run\n  bureau schedule install --github-actions",
		Args:    cobra.NoArgs,
		RunE: withJob(config.Load, func(cmd *cobra.Command, cfg *config.Config, w schedule.Workflow) (err error) {
			kind := schedule.Kind(strings.ToLower(strings.TrimSpace(scheduler)))
			switch {
			case actions && w.Serve, actions && kind != "":
				return fault.BadConfig.Errorf("--github-actions takes neither --serve nor --scheduler; leave one out")
			case force && !actions:
				return fault.BadConfig.Errorf("--force only replaces a workflow; add --github-actions, or leave it out")
			case actions:
				return installWorkflow(cmd, cfg, w, force)
			case kind == "":
				if kind, err = schedule.Default(w.Serve); err != nil {
					return err
				}
			}
			entries, err := schedule.Render(kind, w.Job)
			if err != nil {
				return err
			}
			if cfg.DryRun {
				return reportEntries(cmd, entries, "Would write", true)
			}
			advice, err := schedule.Install(kind, w.Job)
			if err != nil {
				return err
			}
			if w.Serve {
				advice = append(advice, "The service uses serve's default ports, so a machine can have one. Schedule ticks in any other checkout.")
			}
			for _, s := range cfg.Settings() {
				if _, carried := w.Env[s.Key]; s.Source == "env" && !carried {
					advice = append(advice, s.Key+" comes from your shell, which the job does not read. Make sure that .env has it too.")
				}
			}
			cmd.PrintErrln(strings.Join(append(advice, "The job's output goes to "+schedule.LogFile+"."), "\n"))
			return reportEntries(cmd, entries, "Installed", false)
		}),
	}
	cmd.Flags().Bool("serve", false, "keep bureau serve running, in place of ticks")
	cmd.Flags().StringVar(&scheduler, "scheduler", "", "cron, systemd or launchd (default: this machine's usual one)")
	cmd.Flags().BoolVar(&actions, "github-actions", false, "write a workflow that runs each ticket in a job of its own")
	cmd.Flags().BoolVar(&force, "force", false, "replace a workflow that differs")
	return reports(writes(cmd))
}

func scheduleRemoveCommand() *cobra.Command {
	var actions bool
	cmd := &cobra.Command{
		Use:     "remove",
		Short:   "Take this checkout's job out of this machine's schedulers",
		Example: "  bureau schedule remove\n  bureau schedule remove --github-actions",
		Args:    cobra.NoArgs,
		RunE: withJob(config.LoadOrDefaults, func(cmd *cobra.Command, cfg *config.Config, w schedule.Workflow) error {
			var entries []schedule.Entry
			var err error
			switch {
			case actions && cfg.DryRun:
				entries, err = w.Installed()
			case actions:
				entries, err = w.Remove()
			case cfg.DryRun:
				entries, err = schedule.Installed(w.Job)
			default:
				entries, err = schedule.Remove(w.Job)
			}
			verb := map[bool]string{true: "Would remove", false: "Removed"}[cfg.DryRun]
			if err != nil {
				return err
			}
			return reportEntries(cmd, entries, verb, false)
		}),
	}
	cmd.Flags().BoolVar(&actions, "github-actions", false, "delete the workflow's file instead; you commit the deletion")
	return reports(writes(cmd))
}

func scheduleShowCommand() *cobra.Command {
	return reports(&cobra.Command{
		Use:     "show",
		Short:   "Print this checkout's entries",
		Example: "  bureau schedule show",
		Args:    cobra.NoArgs,
		RunE: withJob(config.LoadOrDefaults, func(cmd *cobra.Command, _ *config.Config, w schedule.Workflow) error {
			entries, err := schedule.Installed(w.Job)
			workflow, readErr := w.Installed()
			if err := cmp.Or(err, readErr); err != nil {
				return err
			}
			return reportEntries(cmd, append(entries, workflow...), "Installed", true)
		}),
	})
}

func reportEntries(cmd *cobra.Command, entries []schedule.Entry, verb string, withText bool) error {
	return report(cmd, append([]schedule.Entry{}, entries...), func(w io.Writer) {
		if len(entries) == 0 {
			fmt.Fprintln(w, "Nothing is scheduled for this checkout.")
		}
		for _, entry := range entries {
			fmt.Fprintf(w, "%s %s (%s)\n", verb, entry.Path, entry.Kind)
			if withText {
				fmt.Fprintln(w, entry.Text)
			}
		}
	})
}
