package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bureau/pkg/agent"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/schedule"
	"bureau/pkg/ticket"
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

// withJob needs no key, and gives the workflow, which holds this machine's job.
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

func workflowOf(r *repo.Repo, job schedule.Job) schedule.Workflow {
	w := schedule.Workflow{Job: job, Parallel: r.Config.Agents.MaxParallel, Variables: slices.Concat(r.Config.Agents.PassEnv, r.Config.Repo.Env)}
	for _, name := range runnersInUse(r.Config) {
		runner := agent.About(name)
		w.Packages, w.Variables = append(w.Packages, runner.Package), append(w.Variables, runner.Token)
	}
	for _, profile := range r.Config.ServiceProfiles {
		w.Variables = append(w.Variables, profile.GitHubTokenEnv)
	}
	w.Variables = slices.DeleteFunc(w.Variables, func(name string) bool { return name == "" || name == "GH_TOKEN" || strings.Contains(name, "=") })
	slices.Sort(w.Variables)
	w.Variables = slices.Compact(w.Variables)
	return w
}

func runnersInUse(cfg *config.Config) (names []string) {
	for _, row := range ticket.Stages {
		if cfg.On(row.Stage) {
			names = append(names, (&repo.Repo{Config: cfg}).Runners(row.Stage)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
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
			case actions && (w.Serve || kind != ""), force && !actions:
				return fault.BadConfig.Errorf("--github-actions takes neither --serve nor --scheduler, and --force needs it")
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

func installWorkflow(cmd *cobra.Command, cfg *config.Config, w schedule.Workflow, force bool) error {
	entry, err := w.Render()
	switch {
	case err != nil:
		return err
	case cfg.Agents.Sandbox == "off":
		return fault.BadConfig.Errorf(`with agents.sandbox off, the agent could read every secret of its job: set it to "required"`)
	case cfg.DryRun:
		return reportEntries(cmd, []schedule.Entry{entry}, "Would write", true)
	}
	if err := w.Install(force); err != nil {
		return err
	}
	cmd.PrintErr(`Before you commit it, give the jobs a binary. bureau has no hosted release, so build
one in its source folder, and attach it to a release of your own repository:
  CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build -o /tmp/bureau ./cmd/bureau
  gh release create bureau-binary /tmp/bureau --prerelease --notes 'For the bureau workflow'
Then set the secrets. BUREAU_GH_TOKEN is a classic personal token with the repo scope.
  base64 <.bureau.json | tr -d '\n' | gh secret set BUREAU_CONFIG_BASE64
`)
	for _, name := range append([]string{"LINEAR_API_KEY", "GH_TOKEN", "TELEGRAM_BOT_TOKEN", "TELEGRAM_ALERT_CHAT_ID"}, w.Variables...) {
		cmd.PrintErrln("  gh secret set", schedule.SecretFor(name))
	}
	for _, name := range runnersInUse(cfg) {
		runner := agent.About(name)
		hasKey := slices.ContainsFunc(runner.Keys, func(key string) bool { return slices.Contains(w.Variables, key) })
		if runner.Token == "" && !hasKey {
			cmd.PrintErrf("%s has no login there: name %s in agents.pass_env, and install again with --force.\n", name, runner.Keys[0])
		}
	}
	return reportEntries(cmd, []schedule.Entry{entry}, "Wrote", false)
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
	cmd.Flags().BoolVar(&actions, "github-actions", false, "delete the workflow's file in place of that, for you to commit")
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

func reportEntries(cmd *cobra.Command, entries []schedule.Entry, verb string, whole bool) error {
	return report(cmd, append([]schedule.Entry{}, entries...), func(w io.Writer) {
		if len(entries) == 0 {
			fmt.Fprintln(w, "Nothing is scheduled for this checkout.")
		}
		for _, entry := range entries {
			if fmt.Fprintf(w, "%s %s (%s)\n", verb, entry.Path, entry.Kind); whole {
				fmt.Fprintln(w, entry.Text)
			}
		}
	})
}
