package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/dispatch"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/text"
)

func init() { commands = append(commands, statusCommand) }

func statusCommand() *cobra.Command {
	var watch, settings bool
	var every time.Duration
	cmd := &cobra.Command{
		Use:     "status [TICKET]",
		GroupID: groupLook,
		Short:   "Show what each ticket waits for",
		Long: `Show each ticket's state, its time there, spend, pull request and next step,
as a tick would decide it. Tickets that need you come first.
A named ticket also shows its records, and what the merge gate waits for.`,
		Example: "  bureau status\n  bureau status EXP-123\n  bureau status --watch\n  bureau status --config",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case settings && (watch || len(args) > 0):
				return fault.BadConfig.Errorf("--config takes neither a ticket nor --watch")
			case settings:
				return reportSettings(cmd)
			case every < time.Second:
				return fault.BadConfig.Errorf("--interval is too short: give a second or more")
			}
			return withRepo(func(cmd *cobra.Command, r *repo.Repo, args []string) error {
				name := append(args, "")[0]
				if watch {
					return watchStatus(cmd, r, name, every)
				}
				status, err := dispatch.ReadStatus(cmd.Context(), r, name)
				if err != nil {
					return err
				}
				return reportStatus(cmd, status, name != "")
			})(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "show it again and again, until interrupted")
	cmd.Flags().DurationVar(&every, "interval", 15*time.Second, "the time between refreshes of --watch; each makes Linear requests")
	cmd.Flags().BoolVar(&settings, "config", false, "show each setting with its source, and no secret")
	return reports(cmd)
}

// watchStatus prints the status at each interval. It carries on through an outage, and stops at a bad setting.
func watchStatus(cmd *cobra.Command, r *repo.Repo, name string, every time.Duration) error {
	out, _ := os.Stdout.Stat()
	asJSON, _ := cmd.Flags().GetBool("json")
	for ctx := cmd.Context(); ; {
		status, err := dispatch.ReadStatus(ctx, r, name)
		if ctx.Err() != nil || fault.Is(err, fault.BadConfig) {
			return err
		}
		if err != nil {
			cmd.PrintErrln("warning:", text.Line(text.Redact(err.Error()), 500))
		} else {
			isTerminal := out != nil && out.Mode()&os.ModeCharDevice != 0
			if isTerminal && !asJSON {
				fmt.Fprint(cmd.OutOrStdout(), "\x1b[H\x1b[2J")
			}
			if err := reportStatus(cmd, status, name != ""); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(every):
		}
	}
}

func reportStatus(cmd *cobra.Command, status dispatch.Status, named bool) error {
	return report(cmd, status, func(w io.Writer) {
		tick := "no tick has run in this checkout"
		if !status.LastTick.IsZero() {
			tick = "last tick " + text.Duration(time.Since(status.LastTick)) + " ago"
		}
		fmt.Fprintf(w, "%s: %s\n", status.Repo, tick)
		for _, pause := range status.Pauses {
			fmt.Fprintln(w, "Pause:", text.Line(pause, 300))
		}
		switch {
		case len(status.Tickets) == 0:
			fmt.Fprintln(w, "No admitted ticket is open. Add the lane label to one in Triage, or run `bureau shepherd TICKET`.")
		case named:
			printTicketStatus(w, status.Tickets[0])
		default:
			fmt.Fprintln(w, "\nTICKET\tTITLE\tSTATE\tAGE\tSPEND\tPR\tNEXT")
			for _, t := range status.Tickets {
				fmt.Fprintf(w, "%s\t%s\t%s\t%s\t$%.2f\t%s\t%s\n", t.Ticket, text.Line(t.Title, 32), t.State, text.Duration(time.Since(t.Since)), t.USD, prCell(t.PR), nextCell(t))
			}
		}
	})
}

func printTicketStatus(w io.Writer, t dispatch.TicketStatus) {
	fmt.Fprintf(w, "\n%s %s\n%s\n\nState\t%s, for %s\nNext\t%s\n", t.Ticket, t.Title, text.Line(t.URL, 300), t.State, text.Duration(time.Since(t.Since)), nextCell(t))
	if t.Remedy != "" {
		fmt.Fprintf(w, "To do\t%s\n", t.Remedy)
	}
	for _, reason := range t.Gate {
		fmt.Fprintf(w, "Gate\t%s\n", reason)
	}
	if t.Branch != "" {
		fmt.Fprintf(w, "Branch\t%s\nPR\t%s\n", text.Line(t.Branch, 200), prCell(t.PR))
	}
	fmt.Fprintf(w, "Spend\t$%.2f\n\n", t.USD)
	for i, h := range t.Records {
		fmt.Fprintf(w, "%s\t%s\t%s\t$%.2f\t%s\n", h.At.Local().Format("Jan _2 15:04"), text.Line(string(h.Stage), 20), text.Line(string(h.Outcome), 20), h.USD, h.Title)
		if i == len(t.Records)-1 && h.Summary != "" {
			for _, detail := range append([]string{h.Summary}, h.Findings...) {
				fmt.Fprintln(w, "  ", detail)
			}
		}
	}
}

func nextCell(t dispatch.TicketStatus) string {
	switch {
	case t.Live != nil:
		return fmt.Sprintf("%s is running (%s, $%.2f) %s", t.Live.Stage, text.Duration(time.Since(t.Live.Started)), t.Live.SpentUSD, text.Line(t.Live.Doing, 80))
	case t.NeedsYou:
		return "NEEDS YOU: " + t.Why
	}
	return t.Why
}

func prCell(number int) string {
	if number == 0 {
		return "-"
	}
	return fmt.Sprint("#", number)
}

func reportSettings(cmd *cobra.Command) error {
	cfg, err := load(cmd, config.LoadOrDefaults)
	if err != nil {
		return err
	}
	for _, warning := range cfg.Warnings {
		cmd.PrintErrln("warning:", warning)
	}
	settings := cfg.Settings()
	return report(cmd, settings, func(w io.Writer) {
		fmt.Fprintln(w, "KEY\tSOURCE\tVALUE")
		for _, s := range settings {
			if s.Ignored {
				s.Source += ", ignored"
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", s.Key, s.Source, text.Line(s.Value, 1000))
		}
	})
}
