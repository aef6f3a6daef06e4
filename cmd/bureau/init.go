package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bureau/pkg/agent"
	"bureau/pkg/config"
	"bureau/pkg/doctor"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/setup"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

func init() { commands = append(commands, initCommand) }

func initCommand() *cobra.Command {
	var given setup.Answers
	cmd := &cobra.Command{
		Use:     "init",
		GroupID: groupSetUp,
		Short:   "Set this repository up",
		Long: `Write .bureau.json, .env.example and the ignore entries, and create the states
and labels that the team lacks. On a terminal it asks what the flags leave open.
Keys come from the environment or .env, or are asked for and saved in .env.
It ends by running setup and the tests on the base branch, in the sandbox.
On a terminal it then offers ` + "`bureau doctor --live`" + `, which --yes does not run.
Running it again keeps your edits, and changes only what a flag names.`,
		Example: "  bureau init\n  bureau init --yes --team EXP --test-cmd 'make test'\n  bureau init --merge --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := load(cmd, config.LoadOrDefaults)
			if err != nil {
				return err
			}
			for name, answer := range map[string]**bool{"qa": &given.QA, "merge": &given.Merge, "create": &given.Create} {
				if value, _ := cmd.Flags().GetBool(name); cmd.Flags().Changed(name) {
					*answer = &value
				}
			}
			var form *setup.Form
			if !given.Yes {
				form = setup.NewForm(cmd.Context())
			}
			steps, err := setup.Prepare(cmd.Context(), cfg, given, form)
			if err != nil {
				return err
			}
			if err := applySetup(cmd, cfg, steps); err != nil || form == nil || cfg.DryRun {
				return err
			}
			return runLive(cmd, form.Consent)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&given.Yes, "yes", "y", false, "ask nothing, and take every suggestion")
	flags.StringVar(&given.Team, "team", "", "the Linear team's `key`, or several with commas between them")
	flags.StringArrayVar(&given.Projects, "project", nil, "take tickets only from the project of this `name`; may be repeated")
	flags.StringToStringVar(&given.States, "state", nil, "another name for a state, such as triage=Todo; may be repeated")
	flags.StringVar(&given.Label, "label", "", "the `name` of the label that hands a ticket to bureau (default lane-2)")
	flags.StringVar(&given.GitHub, "github", "", "the repository as `owner/name` (default from origin)")
	flags.StringVar(&given.Base, "base-branch", "", "the `branch` to merge into (default the remote's)")
	flags.StringVar(&given.CheckCmd, "check-cmd", "", "the `command` that checks lint, format and types, or none (default detected)")
	flags.StringVar(&given.TestCmd, "test-cmd", "", "the `command` that runs the tests, or none (default detected)")
	flags.StringVar(&given.Runner, "runner", "", "the `agent`: "+strings.Join(agent.Names(), " or "))
	flags.StringVar(&given.Chat, "telegram-chat", "", "the `id` of the chat for alerts (default the last to write to the bot)")
	flags.Bool("qa", true, "have a QA stage add missing tests")
	flags.Bool("merge", false, "merge approved pull requests once CI is green")
	flags.Bool("create", true, "create missing states and labels")
	return writes(cmd)
}

// applySetup does the steps, then shows what would still get in a ticket's way.
func applySetup(cmd *cobra.Command, cfg *config.Config, steps []setup.Step) error {
	out, lead := cmd.OutOrStdout(), "done:"
	if cfg.DryRun {
		lead = "would"
	}
	for _, step := range steps {
		if !cfg.DryRun {
			if err := step.Do(); err != nil {
				return fault.Of(err).Errorf("cannot %s: %w", step.What, err)
			}
		}
		fmt.Fprintln(out, lead, text.Line(step.What, 300))
	}
	if len(steps) == 0 {
		fmt.Fprintln(out, "There is nothing to change.")
	}
	checks := []string{"shared-config", "git", "team", "automations", "github", "github-app", "ci", "protection", "reviews", "telegram", "slack", "sandbox", doctor.Rehearsal}
	if !cfg.DryRun { // check the files as they were just written
		var err error
		if cfg, err = load(cmd, config.LoadOrDefaults); err != nil {
			return err
		}
	}
	problems := slices.DeleteFunc(doctor.Run(cmd.Context(), cfg, nil, cmd.ErrOrStderr(), checks...), func(r doctor.Result) bool { return r.Fix == "" })
	return report(cmd, nil, func(w io.Writer) {
		if len(problems) > 0 {
			fmt.Fprintln(w)
			printChecks(w, problems)
		}
		if !cfg.DryRun {
			fmt.Fprintf(w, "\nNext: bureau doctor, and bureau doctor --live\nThen: bureau shepherd %s-123 for one ticket, or give tickets the label %s and run bureau tick\n",
				cfg.Team().Key, text.Line(repo.LabelRef(cfg, ticket.Lane).Name, 80))
		}
	})
}
