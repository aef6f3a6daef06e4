package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/ticket"
)

// review gives a verdict on exactly the commit that the remote has.
func (r *run) review(ctx context.Context) (ticket.Record, error) {
	if err := r.needPR(ctx); err != nil {
		return ticket.Record{}, err
	}
	report, err := r.critique(ctx)
	if err != nil {
		return ticket.Record{}, err
	}
	if report.Outcome == ticket.Finished {
		return r.passed("Code review approved", report), nil
	}
	record := r.recordOf(report, ticket.InBuild)
	record.Commit = r.tips.Head
	return record, nil
}

func (r *run) critique(ctx context.Context) (report ticket.Report, err error) {
	if _, err := r.checkout(ctx, ""); err != nil {
		return report, err
	}
	last := r.s.Round.Last(func(rec ticket.Record) bool {
		// A park for crashes or spend is no verdict, and names no commit.
		return ticket.By(ticket.CodeReview, ticket.Finished, ticket.Rework, ticket.Parked)(rec) && rec.Cause != ticket.Missing && rec.Cause != ticket.Unreviewed &&
			(rec.Outcome != ticket.Parked || rec.Commit != "")
	})
	diff, err := r.newSince(ctx, last)
	if err != nil {
		return report, err
	}
	t := task{role: string(ticket.CodeReview), readOnly: true}
	t.message, err = r.message(ctx, r.lessons(ctx), account("Your last review", last),
		account("The builder's summary", r.s.Round.Last(ticket.By(ticket.Build, ticket.Finished))), diff)
	if err != nil {
		return report, err
	}
	if r.stage == ticket.CodeReview && len(r.Repo.Config.Panel()) > 0 {
		return r.panel(ctx, t)
	}
	report, err = r.ask(ctx, t)
	return strict(report), err
}

// newSince is the diff to read: after a whole review, only what has changed.
func (r *run) newSince(ctx context.Context, last ticket.Record) (string, error) {
	title, from, head := "The change", r.tips.BaseTip, r.tips.Head
	whole := last.Commit != "" && last.Commit != head && last.Outcome != ticket.Parked && !strings.Contains(last.Summary, noVerdict)
	if follows, err := r.Repo.Git.IsAncestor(ctx, cmp.Or(last.Commit, head), head); whole && follows && err == nil {
		title, from = "What has changed since your last review; `git diff origin/"+r.tips.Base+"...` shows all of it", last.Commit
	}
	diff, err := r.diff(ctx, from, maxDiff)
	if lines := strings.Count(diff, "\n+") + strings.Count(diff, "\n-"); lines > r.Repo.Config.Agents.CodeReviewSamplingThreshold {
		title += " (it is large, so start with its critical paths)"
	}
	return section(title, diff), err
}

// noVerdict marks a reviewer that failed, so that the next review is a whole one.
const noVerdict = "gave no verdict: "

// panel runs the reviewers side by side, and combines them in code: the
// sternest verdict stands, and a reviewer that failed is never an approval.
func (r *run) panel(ctx context.Context, t task) (combined ticket.Report, err error) {
	seats := r.Repo.Config.Panel()
	reports, failures := make([]ticket.Report, len(seats)), make([]error, len(seats))
	var wg sync.WaitGroup
	for i, seat := range seats {
		t := t
		t.runner, t.model, t.conversation, t.peers = seat.Runner, seat.Model, seat.Focus, len(seats)
		t.message += "You are one of three reviewers. Review only for " + seat.Focus + ".\n"
		wg.Go(func() { reports[i], failures[i] = r.ask(ctx, t) })
	}
	wg.Wait()

	sternness := []ticket.Outcome{ticket.Finished, ticket.Partial, ticket.Rework, ticket.AsksPerson}
	combined.Outcome = ticket.Finished
	for i, report := range reports {
		if report = strict(report); failures[i] != nil {
			report = ticket.Report{Outcome: ticket.Finished, Summary: noVerdict + failures[i].Error()}
		}
		combined.Summary += fmt.Sprintf("%s: %s\n\n", seats[i].Focus, report.Summary)
		combined.Findings = append(combined.Findings, report.Findings...)
		combined.Outcome = sternness[max(slices.Index(sternness, combined.Outcome), slices.Index(sternness, report.Outcome))]
	}
	if err := cmp.Or(failures...); err != nil && (combined.Outcome == ticket.Finished || ctx.Err() != nil) {
		return combined, fmt.Errorf("%w\n\n%s", err, describe(ticket.Record{Summary: combined.Summary, Findings: combined.Findings}))
	}
	return combined, nil
}
