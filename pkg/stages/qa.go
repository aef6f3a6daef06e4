package stages

import (
	"context"
	"regexp"

	"bureau/pkg/ticket"
)

// testPath knows where the common toolchains keep tests and their fixtures.
var testPath = regexp.MustCompile(`(^|/)(?i:(\w+[._-])?(tests?|specs?|e2e|testdata|fixtures?|mocks?|snapshots?|cypress)|__(tests|fixtures|mocks|snapshots)__)/|^features/|[a-z]Tests?/` +
	`|(^|[/._-])(?i:(conf)?tests?)[._-][^/]*$|[._-](?i:spec|cy)\.[^/]*$|\w(Tests?|Spec)\.\w+$|[a-z]IT\.\w+$|\.(bats|feature|snap|t)$`)

func inTests(r *run, path string) bool { return inSpecDir(r, path) || testPath.MatchString(path) }

// qa trusts its own run of the tests, before the agent and again after any edit.
func (r *run) qa(ctx context.Context) (ticket.Record, error) {
	result, report, err := r.examine(ctx)
	flaky := result.flaky
	if err == nil && r.head != r.tips.Head {
		result, err = r.test(ctx)
	}
	if err != nil {
		return ticket.Record{}, err
	}
	if report = strict(report); result.red && report.Outcome == ticket.Finished {
		report.Outcome = ticket.Rework
	}
	if flaky || result.flaky {
		report.Findings = append(report.Findings, ticket.Finding{Severity: "minor", Text: "A flake: the suite failed once, then passed with no change."})
	}
	if report.Outcome == ticket.Finished {
		return r.passed("QA passed", report), nil
	}
	record := r.recordOf(report, ticket.InBuild)
	if record.Commit = r.head; result.red {
		record.Evidence = result.output
	}
	return record, nil
}

func (r *run) examine(ctx context.Context) (result suite, report ticket.Report, err error) {
	if err = r.needPR(ctx); err != nil {
		return
	}
	if _, err = r.checkout(ctx, ""); err != nil {
		return
	}
	broken, err := r.setUpBranch(ctx)
	if broken != "" {
		err = verdict{ticket.Record{Outcome: ticket.Rework, To: ticket.InBuild, Commit: r.tips.Head, Title: "The build broke the setup command", Evidence: broken}}
	}
	if err != nil {
		return
	}
	if result, err = r.test(ctx); err == nil && result.red {
		err = r.blameBase(ctx)
	}
	if err != nil {
		return
	}
	said := "The suite is green."
	switch {
	case r.TestCmd() == "":
		said = "No test command is configured, so nothing was run. Check the criteria by other means, and add no harness."
	case result.red:
		said = "The suite failed twice. The end of its output:\n\n" + result.output
	case result.flaky:
		said = "The suite failed once, then passed with no change. The end of the failing output:\n\n" + result.output
	}
	diff, err := r.diff(ctx, r.tips.BaseTip, maxDiff/3)
	if err != nil {
		return
	}
	message, err := r.message(ctx, section("The change", diff), section("The tests", said))
	if err == nil {
		report, err = r.askAndSave(ctx, task{message: message}, "tests")
	}
	return
}
