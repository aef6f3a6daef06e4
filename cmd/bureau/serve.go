package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/dispatch"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/serve"
	"bureau/pkg/ticket"
)

func init() { commands = append(commands, serveCommand) }

func serveCommand() *cobra.Command {
	var opts serve.Options
	cmd := &cobra.Command{
		Use:     "serve",
		GroupID: groupRun,
		Short:   "Run the scheduler, the webhook listener and the board",
		Long: `Tick now, on the configured schedule, and whenever someone delegates a ticket or
replies in Linear. Delegation needs an app token; see "bureau auth linear".
The webhook address answers only POST /linear/webhook and GET /status.
A signal stops it once the running stages have saved their work.`,
		Example: "  bureau serve\n  bureau serve --all\n  bureau serve --board-addr 127.0.0.1:8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if opts.Poll < 0 {
				return fault.BadConfig.Errorf("--poll cannot be negative; give a time such as 5s")
			}
			if isDryRun(cmd) {
				return previewServe(cmd, opts.All)
			}
			opts.Progress = cmd.ErrOrStderr()
			return serve.Run(cmd.Context(), opts)
		},
	}
	cmd.Flags().BoolVar(&opts.All, "all", false, `serve the repositories that "bureau repo add" registered`)
	cmd.Flags().StringVar(&opts.WebhookAddr, "webhook-addr", "127.0.0.1:3456", "where Linear's webhooks arrive")
	cmd.Flags().StringVar(&opts.BoardAddr, "board-addr", "127.0.0.1:3457", "where the board is shown")
	cmd.Flags().DurationVar(&opts.Poll, "poll", 0, "time between looks at Linear's sessions (default 5s, or 30s with LINEAR_WEBHOOK_SECRET)")
	return reports(writes(cmd))
}

// previewServe prints what the first ticks would do.
func previewServe(cmd *cobra.Command, all bool) error {
	_, entries, err := serve.Checkouts(all)
	if err != nil {
		return err
	}
	var plan []ticket.Entry
	for _, e := range entries {
		steps, err := previewTick(cmd, e.Root)
		if err != nil && !all {
			return err
		} else if err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s would wait: %v\n", e.Name, err)
		}
		plan = append(plan, steps...)
	}
	return reportSteps(cmd, slices.DeleteFunc(plan, func(e ticket.Entry) bool { return e.Do == ticket.Ignore }))
}

func previewTick(cmd *cobra.Command, root string) ([]ticket.Entry, error) {
	cfg, err := load(cmd, func(string) (*config.Config, error) { return config.Load(root) })
	if err != nil {
		return nil, err
	}
	cfg.DryRun = true
	r, err := repo.New(cmd.Context(), cfg)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	times, err := serve.Schedule(r)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s would tick now, and next on %s\n", r.Name, times.Next(time.Now()).Format("Mon 2 Jan 15:04"))
	return dispatch.Plan(cmd.Context(), r)
}
