package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/journal"
	"bureau/pkg/text"
)

func init() { commands = append(commands, statsCommand) }

func statsCommand() *cobra.Command {
	var since, until string
	var filter journal.Filter
	cmd := &cobra.Command{
		Use:     "stats",
		GroupID: groupLook,
		Short:   "Count merges, parks, times and spend",
		Long:    "Sum this checkout's logs/events.jsonl by stage and ticket. It needs no key and no network.\nIt counts every merge that a tick here has seen, but only this checkout's runs.",
		Example: "  bureau stats --since 7d\n  bureau stats --since 2026-06-01 --until 2026-06-30 --json\n  bureau stats --flight hotfix",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			from, sinceErr := parseTimeFlag("--since", since, 0)
			to, untilErr := parseTimeFlag("--until", until, 1)
			cfg, err := load(cmd, config.LoadOrDefaults)
			if err := cmp.Or(sinceErr, untilErr, err); err != nil {
				return err
			}
			if !to.IsZero() && !from.Before(to) {
				return fault.BadConfig.Errorf("the period is empty: --since must come before --until")
			}
			stats, err := journal.Open(cfg.Root).Stats(from, to, filter)
			if err != nil {
				return err
			}
			return report(cmd, stats, func(w io.Writer) { printStats(w, stats) })
		},
	}
	cmd.Flags().StringVar(&since, "since", "", "start this long ago (7d, 24h), or on this date (2026-06-01)")
	cmd.Flags().StringVar(&until, "until", "", "end this long ago, or at the end of this date")
	cmd.Flags().StringVar(&filter.Flight, "flight", "", "count only this flight's runs")
	cmd.Flags().StringVar(&filter.Tag, "tag", "", "count only runs with this tag")
	return reports(cmd)
}

// parseTimeFlag reads an age such as 7d, or a date. A date gives its midnight, plus plusDays.
func parseTimeFlag(flag, typed string, plusDays int) (time.Time, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	if typed == "" {
		return time.Time{}, nil
	}
	if date, err := time.ParseInLocation(time.DateOnly, typed, time.Local); err == nil {
		return date.AddDate(0, 0, plusDays), nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(typed, "d"), 10, 16); err == nil && strings.HasSuffix(typed, "d") {
		return journal.DaysAgo(int(days)), nil
	}
	if ago, err := time.ParseDuration(typed); err == nil && ago >= 0 {
		return time.Now().Add(-ago), nil
	}
	return time.Time{}, fault.BadConfig.Errorf("%s cannot be %q: write 7d, 24h or a date such as 2026-06-01", flag, text.Line(typed, 40))
}

// shortCount writes a count as 950, 12.3k or 4.5M.
func shortCount(n int) string {
	switch {
	case n < 1000:
		return strconv.Itoa(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

func printStats(w io.Writer, s journal.Stats) {
	if len(s.Tickets) == 0 {
		fmt.Fprintln(w, "No runs are on record here for that period.")
		return
	}
	fmt.Fprintf(w, "Tickets\t%d merged, %d parked, %d reworked\nSpend\t$%.2f\n", s.Merged, s.Parked, s.Reworked, s.CostUSD)
	fmt.Fprintf(w, "Tokens\t%s input, of which %s cached; %s output\n", shortCount(s.Input), shortCount(s.Cached), shortCount(s.Output))
	if needed := s.Merged - s.NoProofNeeded; needed > 0 {
		fmt.Fprintf(w, "Proven\t%.0f%%: %d of %d merges that needed a proof\n", 100*s.ProvenRate, s.Proven, needed)
	}
	if s.Merged > 0 {
		fmt.Fprintf(w, "Per merged PR\t$%.2f\nLead time\tp50 %s, p90 %s\n", s.PerMergedUSD, text.Seconds(s.LeadTime.P50), text.Seconds(s.LeadTime.P90))
	}
	fmt.Fprintln(w, "\nSTAGE\tRUNS\tP50\tP90\tSPEND\tINPUT\tCACHED\tOUTPUT")
	for _, stage := range s.Stages {
		fmt.Fprintf(w, "%s\t%d\t%s\t%s\t$%.2f\t%s\t%s\t%s\n", text.Line(string(stage.Stage), 40), stage.Runs, text.Seconds(stage.Time.P50), text.Seconds(stage.Time.P90), stage.CostUSD,
			shortCount(stage.Input), shortCount(stage.Cached), shortCount(stage.Output))
	}
	fmt.Fprintln(w, "\nTICKET\tPR\tRUNS\tREWORKS\tSPEND\tRESULT")
	for _, t := range s.Tickets {
		result := "-"
		if t.Merged {
			result = "merged in " + text.Seconds(t.LeadSeconds)
		} else if t.Parked {
			result = "parked"
		}
		fmt.Fprintf(w, "%s\t%s\t%d\t%d\t$%.2f\t%s\n", text.Line(t.Ticket, 40), prCell(t.PR), t.Runs, t.Reworks, t.CostUSD, result)
	}
}
