package stages

import (
	"cmp"
	"context"
	"strings"

	"bureau/pkg/ticket"
)

// review gives a verdict on exactly the commit that the remote has.
func review(ctx context.Context, j *Job) (ticket.Record, error) {
	if err := needPR(ctx, j); err != nil {
		return ticket.Record{}, err
	}
	proven, err := prove(ctx, j)
	if err != nil {
		return ticket.Record{}, err
	}
	report, detail, err := critique(ctx, j, proofSection(proven))
	if err != nil {
		return ticket.Record{}, err
	}
	report = withLater(j, report)
	record := passed(j, "Code review approved", report)
	if report.Outcome != ticket.Finished {
		record = notPassed(j, report, ticket.InBuild)
	}
	record.Commit = j.Tips.Head
	detail.Wording, detail.Read = j.Ticket.Wording(), j.Ticket.Cursor()
	record.Detail = detail
	proven.Quoted = j.Ticket.Quoted(report, proven.Broken)
	return withProof(record, proven), nil
}

// critique has the branch reviewed. With no commit yet, what is reviewed is a flight step's response.
func critique(ctx context.Context, j *Job, proof string) (report ticket.Report, detail ticket.Review, err error) {
	if err := setUpForReview(ctx, j); err != nil {
		return report, detail, err
	}
	last := j.Ticket.LastReview()
	diff, err := diffToReview(ctx, j, last)
	if err != nil {
		return report, detail, err
	}
	// Under its own name, so that a flight's review neither resumes nor replaces the builder's conversation.
	t := Task{Role: string(ticket.CodeReview), Conversation: string(ticket.CodeReview), ReadOnly: true}
	t.Message, err = message(ctx, j, lessons(ctx, j), summarySection("Your last review", last),
		buildSections(ctx, j), summarySection("QA's summary", j.Ticket.QAOfLastBuild()), proof, diff, laterSection(j))
	if err != nil {
		return report, detail, err
	}
	if j.Stage == ticket.CodeReview && len(j.Settings.Panel) > 0 {
		return askPanel(ctx, j, t)
	}
	report, err = j.Agent.Ask(ctx, t)
	return strict(report), detail, err
}

// setUpForReview lets the reviewer run the tests, in the worktree that the last stage set up if that is still there.
func setUpForReview(ctx context.Context, j *Job) error {
	if j.Stage != ticket.CodeReview || j.Settings.TestCmd == "" {
		return checkout(ctx, j)
	}
	if resumed, err := j.Tree.Resume(ctx); resumed || err != nil {
		return err
	}
	if err := checkout(ctx, j); err != nil {
		return err
	}
	return j.Tests.TryInstall(ctx)
}

// diffToReview is the diff to read: after a whole review, only what has changed.
func diffToReview(ctx context.Context, j *Job, last ticket.Record) (string, error) {
	title, from, head := "The change", j.Tips.BaseTip, newest(j)
	reworded := last.As[ticket.Review]().Wording != j.Ticket.Wording()
	whole := last.Commit != "" && !reworded && last.Commit != head && last.Outcome != ticket.Parked && !last.As[ticket.Review]().Incomplete
	if follows, err := j.Git.IsAncestor(ctx, cmp.Or(last.Commit, head), head); whole && follows && err == nil {
		title, from = "What has changed since your last review; `git diff origin/"+j.Tips.Base+"...` shows all of it", last.Commit
	}
	diff, err := diffSince(ctx, j, from, maxDiff)
	if lines := strings.Count(diff, "\n+") + strings.Count(diff, "\n-"); lines > j.Settings.Agents.CodeReviewSamplingThreshold {
		title += " (it is large, so start with its critical paths)"
	}
	return section(title, diff), err
}
