package main

import (
	"errors"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/journal"
	"bureau/pkg/linear"
)

func init() { commands = append(commands, logsCommand) }

func logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:     "logs TICKET",
		GroupID: groupLook,
		Short:   "Show the transcripts of a ticket's runs",
		Long:    "Print the transcripts in this checkout's logs/, oldest first. It needs no key and no network,\nand exits 2 if there are none.",
		Example: "  bureau logs EXP-123\n  bureau logs EXP-123 --follow",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			key, err := linear.ParseKey(args[0])
			if err != nil {
				return err
			}
			cfg, err := load(cmd, config.LoadOrDefaults)
			if err != nil {
				return err
			}
			err = journal.Open(cfg.Root).Show(cmd.Context(), key, cmd.OutOrStdout(), follow)
			if errors.Is(err, journal.ErrNoTranscript) {
				return fault.QueueEmpty.Errorf("%w", err)
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing, into later runs too")
	return cmd
}
