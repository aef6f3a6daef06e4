package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/gate"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// This file runs a flight with several pull requests on its parent ticket, which changes no code.

// leadFlight takes the flight one move further: it sees which sub-issues have merged,
// else files those that are due, else runs steps that respond or a gate, else ends.
func leadFlight(ctx context.Context, j *Job) (ticket.Record, error) {
	s := j.Ticket
	if slices.ContainsFunc(s.StepIssues(), ticket.StepIssue.AwaitsCheck) {
		return passMergeGates(ctx, j)
	}
	if j.Flight.Name == "" {
		return lostFlight(j), nil
	}
	if j.Tips.Head != "" {
		return ticket.Park(ticket.Missing, "This ticket has work on its own branch, and its flight "+s.Flight+" asks for several pull requests",
			"No sub-issue would build on that work. Take `branch` and `gate: merge` out of the flight until this ticket is done, or cancel it and write a new one."), nil
	}
	switch moves := flight.ReadFamily(j.Flight, s).Next(); {
	case len(moves.Batches) > 0:
		return fileSteps(ctx, j, moves.Batches)
	case len(moves.Jobs) > 0:
		return runSteps(ctx, j, moves.Jobs[:min(len(moves.Jobs), j.Settings.Agents.MaxParallel)])
	case len(moves.Gates) > 0:
		return tryGate(ctx, j, moves.Gates[0])
	}
	subs, err := j.Linear.SubIssues(ctx)
	return s.AllPartsDone(time.Now()).HeardBy(subs), err
}

// passMergeGates asks GitHub about each sub-issue that is Done, since a person may move one there with nothing merged.
func passMergeGates(ctx context.Context, j *Job) (last ticket.Record, err error) {
	subs, err := j.Linear.SubIssues(ctx)
	if err != nil {
		return last, err
	}
	for _, issue := range j.Ticket.StepIssues() {
		if !issue.AwaitsCheck() {
			continue
		}
		var sub ticket.History
		if i := slices.IndexFunc(subs, func(s *ticket.Snapshot) bool { return s.ID == issue.ID }); i >= 0 {
			sub = subs[i].History
		}
		if last.Exists() {
			if err := j.Frame.Checkpoint(ctx, last.Step, last); err != nil {
				return ticket.Record{}, err
			}
		}
		last, err = tryMergeGate(ctx, j, issue, sub)
		if err != nil || last.Outcome == ticket.Parked {
			break
		}
	}
	return last, err
}

func tryMergeGate(ctx context.Context, j *Job, issue ticket.StepIssue, sub ticket.History) (ticket.Record, error) {
	var isMerged bool
	if sub.PR != 0 {
		pr, err := j.GitHub.PR(ctx, sub.PR)
		if err != nil {
			return ticket.Record{}, err
		}
		isMerged = pr.State == gate.StateMerged && pr.Base == j.Tips.Base
	}
	record := ticket.Record{Outcome: ticket.Finished}
	switch {
	case isMerged:
		record.Title, record.Summary = fmt.Sprintf("%s is merged, in pull request %d", issue.Key, sub.PR), resultsOf(sub, issue.Steps)
	case sub.FoundNothingToChange():
		record.Title, record.Summary = issue.Key+" found nothing to change", "There was nothing to change, so nothing was merged.\n\n"+sub.Latest().Summary
	case j.Ticket.AskedAboutUnmerged(issue.Key, sub):
		record.Title, record.Summary = "The flight goes on without a merge of "+issue.Key, leftOut
	default:
		record = ticket.Park(ticket.LostPart, fmt.Sprintf("%s is Done, but bureau knows of no pull request of it that was merged into %s", issue.Key, j.Tips.Base),
			"Move it back, or cancel this ticket. To go on as if it were merged, only resume.")
		record.Detail = ticket.LostParts{Keys: []string{issue.Key}}
	}
	record.Step = issue.Gate.String()
	return record, nil
}

const leftOut = "bureau did not see this work merge, and a person chose to go on."

// resultsOf is what a sub-issue's steps reported, each with an equal share of one record.
func resultsOf(sub ticket.History, steps ticket.StepNames) string {
	var results []result
	for name := range strings.SplitSeq(string(steps), ",") {
		results = append(results, ownResults(sub, name)...)
	}
	if len(results) == 1 {
		return results[0].summary
	}
	var all []string
	for _, r := range results {
		all = append(all, text.Head(r.title+": "+r.summary, ticket.MaxSummary/len(results)-100))
	}
	return strings.Join(all, "\n\n")
}

// fileSteps leaves the run no record of its own: each batch has the one that lists it.
func fileSteps(ctx context.Context, j *Job, batches []flight.Batch) (ticket.Record, error) {
	count := len(j.Ticket.StepIssues())
	for _, batch := range batches {
		subs, steps := subIssuesOf(j.Ticket, batch), ticket.NamesOf(batch.Names())
		count += len(subs)
		if count > flight.MaxSubIssues {
			title := fmt.Sprintf("Step %s would bring this ticket to %d sub-issues, and at most %d may be filed", batch.Steps[0].Name, count, flight.MaxSubIssues)
			return ticket.Park(ticket.Missing, title, "Take that step out of the flight, or cancel this ticket and write narrower ones."), nil
		}
		listing := ticket.Record{Step: string(steps), Title: "Filed for step " + strings.Join(batch.Names(), ", ")}
		if err := j.Frame.File(ctx, "file "+string(steps), subs, listing); err != nil {
			return ticket.Record{}, err
		}
	}
	return ticket.Record{}, nil
}

// subIssuesOf describes the steps for people and reviewers. The steps themselves read their prompts from the flight.
func subIssuesOf(parent *ticket.Snapshot, batch flight.Batch) (subs []ticket.NewSubIssue) {
	first, steps := batch.Steps[0], ticket.NamesOf(batch.Names())
	items, isCopy := batch.Items, len(batch.Items) > 0
	if !isCopy {
		items = []string{""}
	}
	for nth, item := range items {
		var prompts []string
		for _, step := range batch.Steps {
			if isCopy {
				step.Prompt = step.PromptFor(item)
			}
			prompts = append(prompts, "## "+step.Name+"\n\n"+step.Prompt)
		}
		slug := cmp.Or(first.Branch, first.Name)
		if !strings.Contains(slug, "{}") {
			slug += " {}"
		}
		subs = append(subs, ticket.NewSubIssue{
			ID:    parent.StepIssueID(steps, nth),
			From:  fmt.Sprintf("Filed for %s by its flight %s", parent.Key, parent.Flight),
			Title: text.Line(parent.Title, 120) + ": " + jobName(first.Name, item), Description: strings.Join(prompts, "\n\n"),
			Origin: ticket.Origin{
				Flight: parent.Flight, Route: ticket.StepRoute, Steps: steps, IsCopy: isCopy, Item: item,
				Slug: text.Line(strings.ReplaceAll(slug, "{}", item), 100),
			},
		})
	}
	return subs
}
