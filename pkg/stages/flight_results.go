package stages

import (
	"slices"
	"strings"

	"bureau/pkg/flight"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// This file finds what earlier steps reported, on whichever ticket they ran.

// result is the report of one run of a step, or of one sub-issue.
type result struct{ title, summary string }

func jobName(step, item string) string { return strings.TrimSpace(step + " " + text.Line(item, 80)) }

// stepInputs is the results of the steps that the job waited for.
func stepInputs(j *Job, job flight.Job) (all string) {
	var results []result
	for _, step := range job.After() {
		for _, s := range j.Ticket.WithParent() {
			for _, r := range slices.Concat(ownResults(s.History, step), filedResults(s, step)) {
				if !slices.Contains(results, r) { // steps that share a sub-issue share its result
					results = append(results, r)
					all += section("The result of "+r.title, r.summary)
				}
			}
		}
	}
	return all
}

func ownResults(h ticket.History, step string) (results []result) {
	done := flight.ReadProgress(h.Round)
	for _, job := range done.Finished(step) {
		results = append(results, result{jobName(step, job.Item), done[job.ID].Summary})
	}
	return results
}

// filedResults leaves out the sub-issues that are still at work, such as the one that asks.
func filedResults(s *ticket.Snapshot, step string) (results []result) {
	for _, issue := range s.StepIssues() {
		title := string(issue.Steps) + ", in " + issue.Key
		switch {
		case !issue.Steps.Has(step):
		case issue.Passed.Exists():
			results = append(results, result{title, issue.Passed.Summary})
		case issue.LeftOut:
			results = append(results, result{title, leftOut})
		}
	}
	return results
}
