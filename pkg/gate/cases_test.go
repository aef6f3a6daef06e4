package gate_test

import (
	"cmp"
	"hash/crc32"
	"slices"
	"testing"
	"time"

	"bureau/pkg/gate"
	"bureau/pkg/standin/githubsim"
)

// factsOf reports every entry of a case, even those that GitHub's lists would hide.
func factsOf(c githubsim.Case) gate.Facts {
	id := func(name string) int64 { return int64(crc32.ChecksumIEEE([]byte(name))) }
	f := green()
	f.CI, f.Current = gate.CI{}, !c.PR.Behind
	f.PR.Draft, f.PR.Fork, f.PR.Labels = c.PR.Draft, c.PR.Fork, c.PR.Labels
	f.PR.MergeState = cmp.Or(c.PR.MergeStateStatus, "CLEAN")
	f.PR.Threads = make([]gate.ReviewThread, c.PR.UnresolvedThreads)
	for _, r := range c.PR.Reviews {
		f.PR.Reviews = append(f.PR.Reviews, gate.Review{Author: r.User, State: r.State})
	}
	for _, name := range c.Required {
		f.Protection.Required = append(f.Protection.Required, gate.Requirement{Name: name})
	}
	for _, s := range c.Statuses {
		f.CI.Statuses = append(f.CI.Statuses, gate.Status{Context: s.Context, State: s.State, At: time.Unix(int64(s.At), 0)})
	}
	runs := map[int]gate.WorkflowRun{}
	for i, job := range c.Checks(false) {
		f.CI.CheckRuns = append(f.CI.CheckRuns, gate.CheckRun{
			ID: int64(i + 1), SuiteID: int64(job.Suite), AppID: id(job.App), Actions: job.App == "",
			Name: job.Name, Status: job.Status, Conclusion: job.Conclusion,
		})
		if run, seen := runs[job.Suite]; job.App == "" {
			if !seen || job.Status != "completed" || run.Status == "completed" && job.Conclusion != "skipped" && run.Conclusion != "failure" {
				runs[job.Suite] = gate.WorkflowRun{WorkflowID: id(job.Workflow), Event: job.Event, Status: job.Status, Conclusion: job.Conclusion}
			}
		}
	}
	for _, s := range c.Suites {
		if s.Workflow != "" {
			runs[s.Suite] = gate.WorkflowRun{WorkflowID: id(s.Workflow), Event: "pull_request", Status: s.Status, Conclusion: s.Conclusion}
		}
	}
	for suite, run := range runs {
		run.ID, run.SuiteID = int64(suite), int64(suite)
		f.CI.WorkflowRuns = append(f.CI.WorkflowRuns, run)
	}
	return f
}

func TestCases(t *testing.T) {
	cases, err := githubsim.ReadCases("testdata/gate-cases.json", "testdata/more-cases.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		f := factsOf(c)
		for _, order := range []string{"oldest", "newest"} {
			v := gate.Decide(f, strict)
			if lands := v.Step.Action == gate.Land; string(v.Decision) != c.Expect || lands != (c.Expect == "merge") {
				t.Errorf("%s, %s first: want %s, got %s and %s %v", c.ID, order, c.Expect, v.Decision, v.Step.Action, v.Reasons)
			}
			slices.Reverse(f.CI.CheckRuns)
			slices.Reverse(f.CI.WorkflowRuns)
			slices.Reverse(f.CI.Statuses)
		}
	}
}
