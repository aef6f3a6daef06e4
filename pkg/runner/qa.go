package runner

import (
	"context"
	"regexp"

	"bureau/pkg/suite"
	"bureau/pkg/ticket"
)

// testPath knows where the common toolchains keep tests and their fixtures.
var testPath = regexp.MustCompile(`(^|/)(?i:(\w+[._-])?(tests?|specs?|e2e|testdata|fixtures?|mocks?|snapshots?|cypress)|__(tests|fixtures|mocks|snapshots)__)/|^features/|[a-z]Tests?/` +
	`|(^|[/._-])(?i:(conf)?tests?)[._-][^/]*$|[._-](?i:spec|cy)\.[^/]*$|\w(Tests?|Spec)\.\w+$|[a-z]IT\.\w+$|\.(bats|feature|snap|t)$`)

func inTests(r *run, path string) bool { return inSpecDir(r, path) || testPath.MatchString(path) }

// qa trusts only the pipeline's own run of the tests: on what the build left, and again after any edit.
func (r *run) qa(ctx context.Context) (ticket.Record, error) {
	if err := r.setUpForQA(ctx); err != nil {
		return ticket.Record{}, err
	}
	before, err := r.test(ctx)
	if err != nil {
		return ticket.Record{}, err
	}
	report, err := r.examine(ctx, before)
	after := before
	if err == nil && r.head != r.tips.Head {
		after, err = r.test(ctx)
	}
	if err != nil {
		return ticket.Record{}, err
	}
	if report = strict(report); after.Failed != nil && report.Outcome == ticket.Finished {
		report.Outcome = ticket.Rework
	}
	if before.Flake != nil || after.Flake != nil {
		report.Findings = append(report.Findings, ticket.Finding{Severity: "minor", Text: "A flake: the suite failed once, then passed with no change."})
	}
	if report.Outcome == ticket.Finished {
		return r.passed("QA passed", report), nil
	}
	record := r.recordOf(report, ticket.InBuild)
	if record.Commit = r.head; after.Failed != nil {
		record.Evidence = after.Failed.Evidence()
	}
	return record, nil
}

// setUpForQA takes over the worktree that the build cleaned and set up, or else makes one.
func (r *run) setUpForQA(ctx context.Context) error {
	if err := r.needPR(ctx); err != nil {
		return err
	}
	switch resumed, err := r.tree.Resume(r.startAt(r.tips.Head, ""), suite.Settings(r.Repo.Config)); {
	case err != nil:
		return err
	case resumed: // with the cache that its setup used
		r.prepared, r.box = true, r.forTicket(r.suite.ColdBox(r.tree))
		return nil
	}
	if _, err := r.checkout(ctx, ""); err != nil {
		return err
	}
	failed, err := r.install(ctx)
	if failed == nil || err != nil {
		return err
	}
	return verdict{ticket.Record{
		Outcome: ticket.Rework, To: ticket.InBuild, Commit: r.tips.Head,
		Title: "The build broke the setup command", Evidence: failed.Command + "\n" + failed.Evidence(),
	}}
}

func (r *run) examine(ctx context.Context, result suite.Result) (ticket.Report, error) {
	said := "The suite is green."
	switch {
	case r.Repo.Config.TestCmd() == "":
		said = "No test command is configured, so nothing was run. Check the criteria by other means, and add no harness."
	case result.Failed != nil:
		said = "The suite failed. The end of its output:\n\n" + result.Failed.Evidence()
	case result.Flake != nil:
		said = "The suite failed once, then passed with no change. The end of the failing output:\n\n" + result.Flake.Evidence()
	}
	diff, err := r.diff(ctx, r.tips.BaseTip, maxDiff/3)
	if err != nil {
		return ticket.Report{}, err
	}
	message, err := r.message(ctx, section("The change", diff), section("The tests", said))
	if err != nil {
		return ticket.Report{}, err
	}
	return r.askAndSave(ctx, task{message: message}, "tests")
}
