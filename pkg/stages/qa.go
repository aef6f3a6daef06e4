package stages

import (
	"context"

	"bureau/pkg/detect"
	"bureau/pkg/proof"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
)

func inTests(change Change, path string) bool {
	return change.InSpecDir(path) || detect.IsTest(path)
}

// qa trusts only the pipeline's own run of the tests: on what the build left, and again after any edit.
func qa(ctx context.Context, j *Job) (ticket.Record, error) {
	if err := setUpForQA(ctx, j); err != nil {
		return ticket.Record{}, err
	}
	before, err := j.Tests.Run(ctx)
	if err != nil {
		return ticket.Record{}, err
	}
	var proven proof.Result
	if before.Failed == nil {
		if proven, err = prove(ctx, j); err != nil {
			return ticket.Record{}, err
		}
	}
	report, err := examine(ctx, j, before, proven)
	after := before
	if err == nil && j.Tree.Head() != j.Tips.Head {
		after, err = testQAEdits(ctx, j, before, &report)
	}
	if err != nil {
		return ticket.Record{}, err
	}
	report = withLater(j, strict(report))
	if after.Failed != nil && report.Outcome == ticket.Finished {
		report.Outcome = ticket.Rework
	}
	if before.Flake != nil || after.Flake != nil {
		report.Findings = append(report.Findings, ticket.Finding{Severity: "minor", Text: "A flake: the suite failed once, then passed with no change."})
	}
	if report.Outcome == ticket.Finished {
		if proven, err = proveAgain(ctx, j, proven); err != nil {
			return ticket.Record{}, err
		}
		return withProof(passed(j, "QA passed", report), proven), j.Tree.Keep()
	}
	record := notPassed(j, report, ticket.InBuild)
	record.Commit = j.Tree.Head()
	if after.Failed != nil {
		record.Evidence = after.Failed.Evidence()
	}
	return record, nil
}

// setUpForQA takes over the worktree that the build cleaned and set up, or else makes one.
func setUpForQA(ctx context.Context, j *Job) error {
	if err := needPR(ctx, j); err != nil {
		return err
	}
	if resumed, err := j.Tree.Resume(ctx); resumed || err != nil {
		return err
	}
	if err := checkout(ctx, j); err != nil {
		return err
	}
	failed, err := j.Tests.Install(ctx)
	if failed == nil || err != nil {
		return err
	}
	return Verdict{ticket.Record{
		Outcome: ticket.Rework, To: ticket.InBuild, Commit: j.Tips.Head,
		Title: "The build broke the setup command", Evidence: failed.Command + "\n" + failed.Evidence(),
	}}
}

func examine(ctx context.Context, j *Job, result suite.Result, proven proof.Result) (ticket.Report, error) {
	said := "The suite is green."
	switch {
	case result.FailsChecks():
		said = "The checks failed, so the suite was not run:\n\n" + result.Failed.Evidence()
	case j.Settings.TestCmd == "":
		said = "No test command is configured, so nothing was run. Check the criteria by other means, and add no harness."
	case result.Failed != nil:
		said = "The suite failed. The end of its output:\n\n" + result.Failed.Evidence()
	case result.Flake != nil:
		said = "The suite failed once, then passed with no change. The end of the failing output:\n\n" + result.Flake.Evidence()
	}
	diff, err := diffSince(ctx, j, j.Tips.BaseTip, maxDiff/3)
	if err != nil {
		return ticket.Report{}, err
	}
	words, err := message(ctx, j, summarySection("Your last report", j.Ticket.LastQA()),
		summarySection("What code review sent back", j.Ticket.OpenObjection(ticket.CodeReview)), buildSections(ctx, j),
		section("The change", diff), section("The tests", said), proofSection(proven), laterSection(j))
	if err != nil {
		return ticket.Report{}, err
	}
	return askAndSave(ctx, j, Task{Message: words}, "tests")
}
