package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/flight"
	"bureau/pkg/intake"
	"bureau/pkg/repo"
	"bureau/pkg/text"
)

func init() { commands = append(commands, flightCommand) }

func flightCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "flight", GroupID: groupSetUp, Short: "Show and check the flights in .bureau/flights",
		Example: "  bureau flight list\n  bureau flight check\n  bureau flight match EXP-123", Args: cobra.NoArgs, RunE: showSubcommands,
	}
	cmd.AddCommand(reports(&cobra.Command{
		Use: "list", Short: "Show the flights, highest priority first", Example: "  bureau flight list --json", Args: cobra.NoArgs, RunE: listFlights,
	}), reports(&cobra.Command{
		Use: "check", Short: "Show each flight's sub-issues, name each fault, and exit 22 if there is one", Example: "  bureau flight check", Args: cobra.NoArgs, RunE: checkFlights,
	}), reports(&cobra.Command{
		Use: "match TICKET", Short: "Say where a ticket would go if it were delegated", Example: "  bureau flight match EXP-123", Args: cobra.ExactArgs(1), RunE: withRepo(matchFlight),
	}))
	return cmd
}

// flightRow is a flight as the commands print it.
type flightRow struct {
	Name      string   `json:"name"`
	Title     string   `json:"title"`
	Priority  int      `json:"priority"`
	Workspace string   `json:"workspace,omitempty"`
	Takes     string   `json:"takes"`
	Triggers  []string `json:"triggers,omitempty"` // those that file tickets
	Route     string   `json:"route"`
	Steps     []string `json:"steps,omitempty"`
}

const takesNone = "no ticket"

func rowOfFlight(f *flight.Flight) flightRow {
	row := flightRow{Name: f.Name, Title: f.Title, Priority: f.Priority, Workspace: f.Workspace, Takes: takesNone, Route: cmp.Or(string(f.RouteKind()), "full")}
	if t := f.Trigger; t != nil {
		var filters []string
		for _, filter := range [][2]string{{"team", t.Team}, {"project", t.Project}, {"labels", strings.Join(t.Labels, " + ")}} {
			if filter[1] != "" {
				filters = append(filters, filter[0]+" "+filter[1])
			}
		}
		row.Takes = cmp.Or(text.Line(strings.Join(filters, ", "), 200), "every ticket")
	}
	row.Triggers = f.TriggerNames()
	for _, step := range f.Steps {
		row.Steps = append(row.Steps, step.Name)
	}
	return row
}

// source says where the flight's tickets come from.
func (row flightRow) source() string {
	if len(row.Triggers) == 0 {
		return row.Takes
	}
	triggers := "on " + text.Line(strings.Join(row.Triggers, "; "), 200)
	if row.Takes == takesNone {
		return triggers
	}
	return row.Takes + "; " + triggers
}

func readFlights(cmd *cobra.Command) (*config.Config, *flight.Set, []error, error) {
	cfg, err := load(cmd, config.LoadOrDefaults)
	if err != nil {
		return nil, nil, nil, err
	}
	flights, refused := flight.Load(cfg.Root, "")
	return cfg, flights, refused, nil
}

func listFlights(cmd *cobra.Command, _ []string) error {
	_, flights, refused, err := readFlights(cmd)
	if err != nil {
		return err
	}
	rows := []flightRow{}
	for _, f := range flights.Flights {
		rows = append(rows, rowOfFlight(f))
	}
	for _, err := range refused {
		fmt.Fprintln(cmd.ErrOrStderr(), text.Plain(err.Error()))
	}
	return report(cmd, rows, func(w io.Writer) {
		if len(rows) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "There is no flight in .bureau/flights, so delegated tickets take the usual route.")
		}
		for _, row := range rows {
			fmt.Fprintf(w, "%s\tpriority %d\t%s\t%s\n", row.Name, row.Priority, row.source(), cmp.Or(text.Plain(strings.Join(row.Steps, ", ")), row.Route+" route"))
		}
	})
}

func checkFlights(cmd *cobra.Command, _ []string) error {
	cfg, flights, refused, err := readFlights(cmd)
	if err != nil {
		return err
	}
	for _, f := range flights.Flights {
		if _, _, ok := cfg.Profile(f.ServiceProfile); f.ServiceProfile != "" && !ok {
			refused = append(refused, fault.BadConfig.Errorf("the flight %s needs service_profiles.%s in %s; add it", f.Name, f.ServiceProfile, cfg.Path))
		}
	}
	result := struct {
		Flights int          `json:"flights"`
		Faults  []string     `json:"faults"`
		Plans   []flightPlan `json:"plans"`

		Triggers []triggersRow `json:"triggers,omitempty"`
	}{len(flights.Flights), []string{}, flightPlans(flights.Flights), rowsOfTriggers(cmd.Context(), cfg, flights.Flights)}
	for _, err := range refused {
		result.Faults = append(result.Faults, strings.Split(text.Plain(err.Error()), "\n")...)
	}
	return cmp.Or(errors.Join(refused...), report(cmd, result, func(w io.Writer) {
		for _, plan := range result.Plans {
			plan.print(w)
		}
		printTriggers(w, result.Triggers)
		fmt.Fprintf(w, "Good flights: %d. Faults: %d.\n", result.Flights, len(result.Faults))
	}))
}

func matchFlight(cmd *cobra.Command, r *repo.Repo, args []string) error {
	s, err := r.Ticket(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	result := struct {
		Ticket  string     `json:"ticket"`
		Repo    string     `json:"repo,omitempty"`
		Choices []string   `json:"choices,omitempty"`
		Flight  *flightRow `json:"flight"`
	}{Ticket: s.Key}
	routing := intake.Route(r, s)
	choices := routing.Choices
	for _, choice := range choices {
		result.Choices = append(result.Choices, choice.Name)
	}
	words := "bureau would ask for its repository: " + strings.Join(result.Choices, ", ")
	switch {
	case routing.Certain:
		result.Repo, result.Choices, words = choices[0].Name, nil, "goes to "+choices[0].Name
		flights, _ := flight.Load(choices[0].Root, "")
		if f := flights.Match(s.Ticket, choices[0].Called); f != nil && choices[0].Root != "" {
			result.Flight = new(rowOfFlight(f))
			words += ", with the flight " + f.Name
		} else {
			words += ", and no flight matches"
		}
	case len(choices) == 0:
		words = "no repository takes the tickets of team " + s.Team
	}
	return report(cmd, result, func(w io.Writer) { fmt.Fprintf(w, "%s: %s\n", s.Key, words) })
}
