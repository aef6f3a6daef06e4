package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"bureau/pkg/config"
	"bureau/pkg/ticket"
)

// askPanel combines the reviewers' reports in code: the sternest verdict
// stands, and a reviewer that failed is never an approval.
func askPanel(ctx context.Context, j *Job, t Task) (combined ticket.Report, detail ticket.Review, err error) {
	seats := j.Settings.Panel
	reports, failures := askSeats(ctx, j, t)

	sternness := []ticket.Outcome{ticket.Finished, ticket.Partial, ticket.Rework, ticket.AsksPerson}
	combined.Outcome = ticket.Finished
	for i, report := range reports {
		report = strict(report)
		if failures[i] != nil {
			detail.Incomplete = true
			report = ticket.Report{Outcome: ticket.Finished, Summary: "gave no verdict: " + failures[i].Error()}
		}
		combined.Summary += fmt.Sprintf("%s: %s\n\n", seats[i].Focus, report.Summary)
		combined.Findings = append(combined.Findings, report.Findings...)
		combined.ChangedTests = append(combined.ChangedTests, report.ChangedTests...)
		combined.Outcome = sternness[max(slices.Index(sternness, combined.Outcome), slices.Index(sternness, report.Outcome))]
	}
	othersObject := combined.Outcome != ticket.Finished && ctx.Err() == nil
	if err := cmp.Or(failures...); err != nil && !othersObject {
		return combined, detail, fmt.Errorf("%w\n\n%s", err, Describe(ticket.Record{Summary: combined.Summary, Findings: combined.Findings}))
	}
	return combined, detail, nil
}

// askSeats runs, side by side, the reviewers whose verdict is not already known.
func askSeats(ctx context.Context, j *Job, t Task) (reports []ticket.Report, failures []error) {
	seats := j.Settings.Panel
	reports, failures = make([]ticket.Report, len(seats)), make([]error, len(seats))
	var due []int
	for i, seat := range seats {
		report, known := j.Agent.Recall(seat.Focus, reviewSubject(j, seat))
		reports[i] = report
		if !known {
			due = append(due, i)
		}
	}
	var wg sync.WaitGroup
	for _, i := range due {
		t, seat := t, seats[i]
		t.Runner, t.Model, t.Conversation, t.Peers = seat.Runner, seat.Model, seat.Focus, len(due)
		t.Message += "You are one of three reviewers. Review only for " + seat.Focus + ".\n"
		wg.Go(func() {
			reports[i], failures[i] = j.Agent.Ask(ctx, t)
			if failures[i] == nil && reports[i].Outcome != ticket.Partial {
				j.Agent.Keep(seat.Focus, reviewSubject(j, seat), reports[i])
			}
		})
	}
	wg.Wait()
	return reports, failures
}

// reviewSubject names all that a reviewer's verdict covers. It names the panel's
// last verdict too, so that a report counts towards only one.
func reviewSubject(j *Job, seat config.Reviewer) string {
	s := j.Ticket
	return fmt.Sprintln(j.Tips.Head, j.Tips.Base, s.Wording(), s.Cursor(), len(s.Instructions()), s.LastReview().ID, seat.Runner, seat.Model)
}
