package stages

import (
	"context"
	"errors"
	"slices"
	"strings"

	"bureau/pkg/flight"
	"bureau/pkg/gate"
	"bureau/pkg/suite"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// checkFacts tells an agent which checks its work must pass.
func checkFacts(j *Job) string {
	if commands := j.Tests.CheckCmds(); len(commands) > 0 {
		return "Checks that every file you write must pass:\n- " + strings.Join(commands, "\n- ") + "\n"
	}
	return ""
}

// pushStartsCI reports whether a push of work that fails the checks would turn a pull request red.
// The agent then gets the failure in the same run, which pushes only at its end.
func pushStartsCI(j *Job) bool {
	return j.PR != nil && j.PR.State == gate.StateOpen && len(j.Tests.CheckCmds()) > 0
}

// mendChecks has the task's agent mend its own edits while they fail the checks, and gives the last result of run.
func mendChecks(ctx context.Context, j *Job, task Task, subject string, run func(context.Context) (suite.Result, error)) (suite.Result, error) {
	opening := task.Message
	for pass := 1; ; pass++ {
		result, err := run(ctx)
		if err != nil || !result.FailsChecks() || pass >= j.Settings.Agents.MaxBuildPasses {
			return result, err
		}
		request := section("Your edits fail the checks", result.Failed.Evidence()) + "Mend only that, and end with the report."
		task.Message, task.Resume, task.Parent = opening+request, request, ""
		if _, err := askAndSave(ctx, j, task, subject); err != nil {
			return result, err
		}
	}
}

// testQAEdits gives the result of the tests after QA's edits. It drops edits that are left failing the checks.
func testQAEdits(ctx context.Context, j *Job, before suite.Result, report *ticket.Report) (after suite.Result, err error) {
	if before.FailsChecks() { // which is for the builder to mend
		after, err = j.Tests.Run(ctx)
	} else {
		var opening string
		if opening, err = message(ctx, j); err == nil {
			after, err = mendChecks(ctx, j, Task{Message: opening}, "tests", j.Tests.Run)
		}
	}
	if err != nil || !after.FailsChecks() {
		return after, err
	}
	report.Findings = append(report.Findings, ticket.Finding{
		Severity: "minor", Text: "QA's own edits are not on the branch, since the checks fail with them: " + text.Line(after.Failed.Evidence(), 300),
	})
	return before, j.Tree.Discard(ctx)
}

// checkStep has a step's saved work pass the checks if it is about to meet CI, and parks it if it cannot.
func checkStep(ctx context.Context, j *Job, job flight.Job, task Task, record ticket.Record) (ticket.Record, error) {
	opensPR := slices.Contains(job.Gates, "ci") && len(j.Tests.CheckCmds()) > 0
	meetsCI := opensPR || pushStartsCI(j)
	if record.Outcome == ticket.Parked || !meetsCI {
		return record, nil
	}
	result, err := mendChecks(ctx, j, task, text.Line(job.Name, 60), j.Tests.Check)
	if _, baseFails := errors.AsType[suite.BaseFailure](err); baseFails { // the end of the flight reports that
		return record, nil
	}
	if err != nil || !result.FailsChecks() {
		return record, err
	}
	record.Title, record.Evidence = "Step "+job.ID+" fails the checks", result.Failed.Evidence()
	return record.Parked("Fix the cause above, or say in a comment how to go on."), nil
}
