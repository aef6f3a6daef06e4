package demo

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

const nextSteps = `
Next
  bureau demo --board   watch more tickets in a browser, and answer the question there
  bureau init           set up your own repository
`

// tour takes the first stories as far as they go, then reads back what happened.
func (d *demo) tour(ctx context.Context) error {
	told := withOversized(stories[:tourLength])
	keys := fileTickets(d.World, told, 0)

	// CI stays unfinished for the first tick, so that the gate has something to wait for.
	d.GitHub.HoldCI(true)
	d.Configure(`{"agents": {"ci_wait_seconds": 0}}`)
	fmt.Fprintf(d.Progress, "\n$ bureau tick    # %d tickets are in Triage\n", len(keys))
	if _, err := d.output(ctx, "tick"); err != nil {
		return err
	}
	pr := strconv.Itoa(d.snapshot(keys[0]).PR)
	waiting, err := d.output(ctx, "gate", pr)
	if err != nil {
		return err
	}
	mergedEarly := len(d.GitHub.Merges())

	d.GitHub.HoldCI(false)
	d.Configure(`{"agents": {"ci_wait_seconds": 60}}`)
	fmt.Fprint(d.Progress, "\n$ bureau tick    # CI has finished\n")
	if _, err := d.output(ctx, "tick"); err != nil {
		return err
	}

	for _, key := range keys {
		d.showTicket(key)
		for _, sub := range d.snapshot(key).SubIssues() {
			d.showTicket(sub.Key)
		}
	}
	waiting, _, _ = strings.Cut(waiting, "\nNote:")
	d.section("The gate, while CI was still running (bureau gate "+pr+")", waiting)
	for _, message := range d.Telegram.Messages() {
		d.section("The alert on Telegram", message.Text)
	}
	if mergedEarly > 0 {
		return fmt.Errorf("the demo went wrong: %d pull requests merged before CI had finished", mergedEarly)
	}
	for i, key := range keys {
		if got, want := d.ending(key), told[i].ending(); got != want {
			return fmt.Errorf("the demo went wrong: %s %s, and should have %s; run it with --keep to see its logs", key, got, want)
		}
	}
	_, err = fmt.Fprint(d.Out, nextSteps)
	return err
}

// The ways in which a story ends.
const (
	shipped  = "shipped"
	reworked = "shipped after rework"
	parked   = "parked with a question"
	inParts  = "shipped in parts"
)

func (s story) ending() string {
	switch {
	case s.question != "":
		return parked
	case s.flaw != "":
		return reworked
	case len(s.parts) > 0:
		return inParts
	}
	return shipped
}

// ending is what the stand-ins say became of a ticket.
func (d *demo) ending(key string) string {
	issue, snapshot := d.Linear.Issue(key), d.snapshot(key)
	hasOpenPart := slices.ContainsFunc(snapshot.SubIssues(), func(sub ticket.Link) bool { return d.ending(sub.Key) != shipped })
	switch {
	case snapshot.IsSplit() && issue.State == ticket.Done.Name() && !hasOpenPart:
		return inParts
	case slices.Contains(issue.Labels, string(ticket.NeedsHuman)) && snapshot.Latest().Cause == ticket.Question && snapshot.Latest().Alerted:
		return parked
	case issue.State != ticket.Done.Name() || snapshot.PR == 0 || d.GitHub.PR(snapshot.PR).MergeCommit == "":
		return "stopped in " + issue.State
	case snapshot.EverReworked():
		return reworked
	}
	return shipped
}

func (d *demo) snapshot(key string) *ticket.Snapshot {
	return ticket.Read(&ticket.Ticket{Comments: d.Linear.Issue(key).Comments}, &ticket.Rules{Self: linearsim.Operator})
}

func (d *demo) showTicket(key string) {
	var b strings.Builder
	row := func(mark, name, words string) { fmt.Fprintf(&b, "%s %-12s %s\n", mark, name, text.Line(words, 110)) }
	snapshot := d.snapshot(key)
	for _, r := range snapshot.Records {
		switch r.Outcome {
		case ticket.Finished, ticket.Merged, ticket.Listed, ticket.PartsDone:
			row("✓", string(r.Stage), r.Title)
		case ticket.Proposed:
			row(" ", "", r.Title+": "+r.Proposal.Title)
		case ticket.Filed:
			row("✓", "filed", r.Title)
		case ticket.Admitted, ticket.Copied:
		default:
			row("!", string(r.Stage), r.Title)
			row(" ", "", r.Summary)
		}
		for _, finding := range r.Findings {
			row(" ", "", finding.String())
		}
	}
	if snapshot.PR != 0 {
		pr := d.GitHub.PR(snapshot.PR)
		row(" ", fmt.Sprint("PR #", pr.Number), fmt.Sprintf("%s (%s)", pr.Title, strings.ToLower(pr.State)))
		if pr.MergeCommit != "" {
			row(" ", "", d.Sh(`git -C "$1" diff --shortstat "$2^" "$2"`, d.Remote, pr.MergeCommit))
		}
	}
	d.section(fmt.Sprintf("%s %s: %s, for $%.2f", key, d.Linear.Issue(key).Title, d.ending(key), snapshot.Records.USD()), b.String())
}

func (d *demo) section(heading, body string) {
	fmt.Fprintf(d.Out, "\n%s\n", heading)
	for line := range strings.Lines(body) {
		if line = strings.TrimRight(line, " \n"); line != "" {
			fmt.Fprintf(d.Out, "  %s\n", line)
		}
	}
}
