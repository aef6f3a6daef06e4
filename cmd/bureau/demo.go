package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"bureau/pkg/demo"
	"bureau/pkg/fault"
)

func init() { commands = append(commands, demoCommand) }

func demoCommand() *cobra.Command {
	var opts demo.Options
	var withBoard bool
	cmd := writes(&cobra.Command{
		Use:     "demo",
		GroupID: groupSetUp,
		Short:   "See it work, with no account, key or agent",
		Long: `Take three tickets through the real pipeline: one ships, one is reworked and ships, and one parks.
Linear, GitHub, Telegram and the agent are local stand-ins. It needs git and a shell,
and works in a temporary directory that it removes afterwards.

With --board, serve the web page over a fuller set of tickets until Ctrl-C.`,
		Example: "  bureau demo\n  bureau demo --board",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if opts.Pace < 0 || opts.BoardAddr == "" {
				return fault.BadConfig.Errorf("give --pace a time such as 5s, and --board-addr an address such as 127.0.0.1:3457")
			}
			if !withBoard && !cmd.Flags().Changed("board-addr") {
				opts.BoardAddr = ""
			}
			opts.Out, opts.Progress = cmd.OutOrStdout(), cmd.ErrOrStderr()
			if dry, _ := cmd.Flags().GetBool("dry-run"); dry {
				_, err := fmt.Fprintln(opts.Out, "would run sample tickets against stand-ins, in a temporary directory")
				return err
			}
			return demo.Run(cmd.Context(), opts)
		},
	})
	cmd.Flags().BoolVar(&withBoard, "board", false, "serve the board, and keep running")
	cmd.Flags().StringVar(&opts.BoardAddr, "board-addr", "127.0.0.1:3457", "where to serve the board")
	cmd.Flags().DurationVar(&opts.Pace, "pace", 15*time.Second, "how long each step of an agent takes on the board")
	cmd.Flags().BoolVar(&opts.Keep, "keep", false, "keep the temporary directory, and say what is in it")
	return cmd
}
