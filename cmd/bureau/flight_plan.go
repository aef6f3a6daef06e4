package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"bureau/pkg/flight"
	"bureau/pkg/text"
)

// flightPlan is which ticket runs each step of a flight with several pull requests.
type flightPlan struct {
	Flight string    `json:"flight"`
	Rows   []planRow `json:"plan"`
}

// planRow is a sub-issue, or one step on the ticket itself.
type planRow struct {
	SubIssue    int      `json:"sub_issue,omitempty"` // counts from 1
	Steps       []string `json:"steps"`
	Branch      string   `json:"branch,omitempty"`
	Each        string   `json:"each,omitempty"`
	After       []string `json:"after,omitempty"`        // steps on the ticket itself
	AfterMerges []int    `json:"after_merges,omitempty"` // of these sub-issues
}

func flightPlans(flights []*flight.Flight) []flightPlan {
	plans := []flightPlan{}
	for _, f := range flights {
		if f.Splits() {
			plans = append(plans, flightPlan{f.Name, planRows(f.Plan())})
		}
	}
	return plans
}

func planRows(plan *flight.Plan) (rows []planRow) {
	numberOf := func(step string) int { return slices.Index(plan.SubIssues, plan.SubIssueOf(step)) + 1 }
	for _, step := range plan.Order {
		row, after := planRow{SubIssue: numberOf(step.Name), Steps: []string{step.Name}, Branch: step.Branch}, step.After()
		if sub := plan.SubIssueOf(step.Name); sub != nil {
			if sub.Steps[0].Name != step.Name {
				continue
			}
			row.Steps, after = sub.Names(), sub.After()
			if plan.PerItem(sub) {
				row.Each = step.Each
			}
		}
		for _, name := range after {
			if n := numberOf(name); n == 0 {
				row.After = append(row.After, name)
			} else if !slices.Contains(row.AfterMerges, n) {
				row.AfterMerges = append(row.AfterMerges, n)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (p flightPlan) print(w io.Writer) {
	fmt.Fprintf(w, "%s:\n", text.Line(p.Flight, 100))
	for _, row := range p.Rows {
		fmt.Fprintf(w, "  %s\n", text.Line(row.String(), 1000))
	}
}

func (row planRow) String() string {
	where := "the ticket"
	if row.SubIssue > 0 {
		where = fmt.Sprintf("sub-issue %d", row.SubIssue)
	}
	parts := []string{where + ": " + strings.Join(row.Steps, ", ")}
	if row.Each != "" {
		parts = append(parts, "one for each of "+row.Each)
	}
	if row.Branch != "" {
		parts = append(parts, "branch "+row.Branch)
	}
	after := slices.Clone(row.After)
	for _, n := range row.AfterMerges {
		after = append(after, fmt.Sprintf("the merge of sub-issue %d", n))
	}
	if len(after) > 0 {
		parts = append(parts, "after "+strings.Join(after, " and "))
	}
	return strings.Join(parts, "; ")
}
