package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"bureau/pkg/dispatch"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/runner"
	"bureau/pkg/ticket"
)

func init() { commands = append(commands, runCommand) }

func runCommand() *cobra.Command {
	var picked string
	cmd := &cobra.Command{
		Use:     "run STAGE [TICKET]",
		GroupID: groupRun,
		Short:   "Do one stage for one ticket",
		Long:    "Do one stage for the named ticket, or for the first that is ready. The exit code says how it went.",
		Example: "  bureau run spec\n  bureau run code-review EXP-123",
		Args:    cobra.RangeArgs(1, 2),
		RunE: withRepo(func(cmd *cobra.Command, r *repo.Repo, args []string) error {
			stage, err := dispatch.ParseStage(args[0])
			if err != nil {
				return err
			}
			name := append(args, "")[1]
			switch {
			case r.Config.DryRun:
				e, err := dispatch.Pick(cmd.Context(), r, stage, name)
				if fault.Is(err, fault.QueueEmpty, fault.Waiting) {
					_, err = fmt.Fprintln(cmd.OutOrStdout(), err)
				} else if err == nil {
					err = reportSteps(cmd, []ticket.Entry{e})
				}
				return err
			case picked != "":
				return runPicked(cmd, r, picked)
			}
			return dispatch.RunStage(cmd.Context(), r, stage, name, cmd.ErrOrStderr())
		}),
	}
	for _, row := range ticket.Stages {
		cmd.ValidArgs = append(cmd.ValidArgs, string(row.Stage))
	}
	cmd.Flags().StringVar(&picked, "picked", "", "the step that a dispatcher chose")
	_ = cmd.Flags().MarkHidden("picked")
	return writes(cmd)
}

// runPicked takes the step that a dispatcher chose, and answers it in JSON.
func runPicked(cmd *cobra.Command, r *repo.Repo, picked string) error {
	var pick runner.Pick
	if err := json.Unmarshal([]byte(picked), &pick); err != nil {
		return fault.BadConfig.Errorf("--picked is for bureau's own dispatcher: %w", err)
	}
	result := dispatch.RunPicked(cmd.Context(), r, pick, cmd.ErrOrStderr())
	_ = json.NewEncoder(cmd.OutOrStdout()).Encode(result) // it fails only if the dispatcher is gone
	if result.Kind == fault.None {
		return nil
	}
	return result.Kind.Errorf("%w", errReported) // the dispatcher decides what is worth printing
}
