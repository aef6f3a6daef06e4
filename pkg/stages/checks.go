package stages

import (
	"context"
	"strings"

	"bureau/pkg/gate"
	"bureau/pkg/suite"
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

// mendChecks has QA's agent mend its own edits while they fail the checks, and gives the last result.
func mendChecks(ctx context.Context, j *Job, result suite.Result) (suite.Result, error) {
	for pass := 1; pass < j.Settings.Agents.MaxBuildPasses && result.FailsChecks(); pass++ {
		request := section("Your edits fail the checks", result.Failed.Evidence()) + "Mend only that, and end with the report."
		words, err := message(ctx, j, request)
		if err != nil {
			return result, err
		}
		if _, err := askAndSave(ctx, j, Task{Message: words, Resume: request}, "tests"); err != nil {
			return result, err
		}
		if result, err = j.Tests.Run(ctx); err != nil {
			return result, err
		}
	}
	return result, nil
}
