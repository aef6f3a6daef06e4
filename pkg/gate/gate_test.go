package gate_test

import (
	"slices"
	"testing"
	"time"

	. "bureau/pkg/gate"
	"bureau/pkg/ticket"
)

var strict = Policy{RequireGreen: true, RequireCurrent: true, MinChecks: 1, Settle: 30 * time.Second, FixCI: true, FixConflicts: true, FixComments: true}

var operator = ticket.Person{ID: "operator"}

// green is a pull request that may merge, with a ticket whose review approved its head.
func green() Facts {
	now := time.Now()
	s := &ticket.Snapshot{
		Ticket: &ticket.Ticket{State: ticket.InMerge, Visit: "now", Labels: []ticket.Label{ticket.Lane}},
		Rules:  &ticket.Rules{Self: operator, Off: map[ticket.Stage]bool{}, MergeState: true},
	}
	s.Add(ticket.Record{Stage: ticket.CodeReview, Outcome: ticket.Finished, Commit: "abc", At: now})
	return Facts{
		Now: now, Pushed: now, Ticket: s, Base: &BaseHealth{State: Green}, Guards: Guards{Globs: AlwaysProtected},
		PR: &PR{State: StateOpen, Base: "main", Head: "abc", MergeState: "CLEAN"},
		CI: ran("pull_request", "success"), BaseBranch: "main", HeadTip: "abc", Current: true, Approved: true, HeadAge: time.Hour,
	}
}

// ran is one workflow run with one job, still going if conclusion is empty.
func ran(event, conclusion string) CI {
	status := "completed"
	if conclusion == "" {
		status = "in_progress"
	}
	return CI{
		CheckRuns:    []CheckRun{{ID: 1, SuiteID: 1, AppID: 7, Actions: true, Name: "test", Status: status, Conclusion: conclusion}},
		WorkflowRuns: []WorkflowRun{{ID: 1, SuiteID: 1, Name: "CI", Event: event, Status: status, Conclusion: conclusion}},
	}
}

func TestReasons(t *testing.T) {
	red, running := ran("push", "failure"), ran("push", "")
	for name, tc := range map[string]struct {
		change func(*Facts, *Policy)
		want   []Kind
	}{
		"green":          {func(*Facts, *Policy) {}, nil},
		"merged":         {func(f *Facts, _ *Policy) { *f = Facts{PR: &PR{State: StateMerged}} }, []Kind{Merged}},
		"closed":         {func(f *Facts, _ *Policy) { f.PR.State = StateClosed }, []Kind{Closed}},
		"wrong base":     {func(f *Facts, _ *Policy) { f.PR.Base = "old" }, []Kind{WrongBase}},
		"head lags":      {func(f *Facts, _ *Policy) { f.HeadTip, f.Current, f.CI = "def", false, red }, []Kind{HeadMoved}},
		"no tip":         {func(f *Facts, _ *Policy) { f.HeadTip = "" }, []Kind{Unread}},
		"unread":         {func(f *Facts, _ *Policy) { f.Unread, f.Current = []string{"base"}, false }, []Kind{Unread}},
		"unapproved":     {func(f *Facts, _ *Policy) { f.Approved = false }, []Kind{Unapproved}},
		"empty":          {func(f *Facts, _ *Policy) { f.Empty = true }, []Kind{Empty}},
		"skips CI":       {func(f *Facts, _ *Policy) { f.SkipsCI = true }, []Kind{CISkipped}},
		"fresh":          {func(f *Facts, _ *Policy) { f.HeadAge = time.Second }, []Kind{Settling}},
		"clock skew":     {func(f *Facts, p *Policy) { f.HeadAge, p.Settle = -time.Second, 0 }, nil},
		"refusals first": {func(f *Facts, _ *Policy) { f.CI, f.Current = running, false }, []Kind{Behind, CIPending}},
		"conflict":       {func(f *Facts, _ *Policy) { f.PR.MergeState, f.Current = "DIRTY", false }, []Kind{Conflict, Behind}},
		"cancelled":      {func(f *Facts, _ *Policy) { f.CI = ran("push", "cancelled") }, []Kind{CIBroken}},
		"fail fast": {func(f *Facts, _ *Policy) {
			f.CI = ran("push", "failure")
			f.CI.CheckRuns = append(f.CI.CheckRuns, CheckRun{ID: 2, SuiteID: 1, Name: "e2e", Status: "completed", Conclusion: "cancelled"})
		}, []Kind{CIRed}},
		"re-run with the old job lingering": {func(f *Facts, _ *Policy) {
			f.CI = ran("push", "failure")
			f.CI.WorkflowRuns[0] = WorkflowRun{ID: 1, SuiteID: 1, Status: "queued", Attempt: 2, StartedAt: time.Unix(9, 0)}
		}, []Kind{CIPending}},
		"older run re-run and failed": {func(f *Facts, _ *Policy) {
			f.CI.WorkflowRuns[0].ID = 5
			f.CI.WorkflowRuns = append(f.CI.WorkflowRuns, WorkflowRun{ID: 2, SuiteID: 2, Event: "pull_request", Status: "completed", Conclusion: "failure", StartedAt: time.Unix(9, 0)})
		}, []Kind{CIRed}},
		"twin of an unknown workflow": {func(f *Facts, _ *Policy) {
			f.CI = CI{CheckRuns: append(slices.Clone(red.CheckRuns), CheckRun{ID: 2, SuiteID: 2, AppID: 7, Actions: true, Name: "test", Status: "completed", Conclusion: "success"})}
		}, []Kind{CIRed}},
		"required of this app":                   {func(f *Facts, _ *Policy) { f.Protection.Required = []Requirement{{"test", 7}, {"test", -1}} }, nil},
		"required of another app":                {func(f *Facts, _ *Policy) { f.Protection.Required = []Requirement{{"test", 8}} }, []Kind{CIMissing}},
		"required by config":                     {func(_ *Facts, p *Policy) { p.Required = []string{"e2e"} }, []Kind{CIMissing}},
		"too few checks":                         {func(_ *Facts, p *Policy) { p.MinChecks = 2 }, []Kind{CIMissing}},
		"blocked and green":                      {func(f *Facts, _ *Policy) { f.PR.MergeState = "BLOCKED" }, []Kind{NeedsReview}},
		"blocked by CI":                          {func(f *Facts, _ *Policy) { f.PR.MergeState, f.CI = "BLOCKED", running }, []Kind{CIPending}},
		"clean for a bypasser":                   {func(f *Facts, _ *Policy) { f.Protection.Reviews = 1 }, []Kind{NeedsReview}},
		"review required":                        {func(f *Facts, _ *Policy) { f.PR.ReviewDecision = "REVIEW_REQUIRED" }, []Kind{NeedsReview}},
		"no CI, opted out":                       {func(f *Facts, p *Policy) { f.CI, p.MinChecks = CI{}, 0 }, nil},
		"red, no minimum":                        {func(f *Facts, p *Policy) { f.CI, p.MinChecks = red, 0 }, []Kind{CIRed}},
		"pending, no minimum":                    {func(f *Facts, p *Policy) { f.CI, p.MinChecks = running, 0 }, []Kind{CIPending}},
		"red, opted out":                         {func(f *Facts, p *Policy) { f.CI, f.PR.MergeState, p.RequireGreen = red, "UNSTABLE", false }, nil},
		"blocked, opted out":                     {func(f *Facts, p *Policy) { f.CI, f.PR.MergeState, p.RequireGreen = red, "BLOCKED", false }, []Kind{MergeState}},
		"conflict that only git sees":            {func(f *Facts, _ *Policy) { f.Conflicts = []string{"a"} }, []Kind{Conflict}},
		"protected":                              {func(f *Facts, _ *Policy) { f.Changed = []string{".GitHub/workflows/ci.yml"} }, []Kind{Protected}},
		"protected, with no ticket":              {func(f *Facts, _ *Policy) { f.Changed, f.Ticket = []string{".ci/run"}, nil }, []Kind{Protected}},
		"protected, and approved":                {func(f *Facts, _ *Policy) { f.Changed, f.ApprovedByWriter = []string{".ci/run"}, []string{"abc"} }, nil},
		"protected, and another commit approved": {func(f *Facts, _ *Policy) { f.Changed, f.ApprovedByWriter = []string{".ci/run"}, []string{"old"} }, []Kind{Protected}},
		"no ticket":                              {func(f *Facts, _ *Policy) { f.Ticket, f.Approved = nil, false }, nil},
		"held ticket":                            {func(f *Facts, _ *Policy) { f.Ticket.Labels = append(f.Ticket.Labels, ticket.Blocked) }, []Kind{TicketNotReady}},
		"merge off":                              {func(f *Facts, _ *Policy) { f.Ticket.Rules.Off[ticket.Merge] = true }, []Kind{MergeOff}},
		"base unread":                            {func(f *Facts, _ *Policy) { f.Base = nil }, []Kind{BaseUnread}},
		"base red":                               {func(f *Facts, _ *Policy) { f.Base.State = Red }, []Kind{BaseRed}},
		"base red, opted out":                    {func(f *Facts, p *Policy) { f.Base.State, p.RequireGreen = Red, false }, nil},
		"base running":                           {func(f *Facts, _ *Policy) { f.Base.State = Pending }, nil},
		"no method":                              {func(f *Facts, _ *Policy) { f.Protection.Forbidden = Methods }, []Kind{NoMethod}},
		"behind, opted out":                      {func(f *Facts, p *Policy) { f.Current, p.RequireCurrent = false, false }, nil},
	} {
		f, p := green(), strict
		tc.change(&f, &p)
		v := Decide(f, p)
		var got []Kind
		for _, r := range v.Reasons {
			got = append(got, r.Kind)
		}
		blocked := tc.want != nil
		if !slices.Equal(got, tc.want) || (v.Decision != Merge) != blocked || v.Only(tc.want...) != blocked || v.Has(tc.want...) != blocked {
			t.Errorf("%s: want %v, got %s %v", name, tc.want, v.Decision, v.Reasons)
		}
		if f.Ticket != nil && (v.Step.Action == Land) == blocked {
			t.Errorf("%s: the decision is %s, and the step %s", name, v.Decision, v.Step.Action)
		}
	}
}

func TestHealth(t *testing.T) {
	for _, tc := range []struct {
		event, conclusion string
		want              State
	}{
		{"push", "success", Green}, {"push", "failure", Red}, {"push", "", Pending}, {"push", "cancelled", None},
		{"schedule", "failure", None}, {"dynamic", "failure", None}, {"workflow_dispatch", "", None},
	} {
		if got, failed := Health(ran(tc.event, tc.conclusion)); got != tc.want || (len(failed) == 1) != (got == Red) {
			t.Errorf("%v: got %s %v", tc, got, failed)
		}
	}
}

func TestSkipsCI(t *testing.T) {
	for message, want := range map[string]bool{
		"Fix [skip ci]": true, "Fix\n\n[CI Skip]": true, "[no ci]": true, "[skip actions]": true, "[actions skip]": true,
		"Fix\n\nskip-checks: true\r\n": true, "Fix\n\nskip-checks:true": true, "Do not skip ci": false, "Explain skip-checks: true": false,
	} {
		if SkipsCI(message) != want {
			t.Errorf("%q: want %v", message, want)
		}
	}
}

func TestMethod(t *testing.T) {
	p := Protection{Forbidden: []string{"squash"}}
	for preferred, want := range map[string]string{"rebase": "rebase", "squash": "merge", "": "merge"} {
		if got, _ := p.Method(preferred); got != want {
			t.Errorf("%q: want %s, got %s", preferred, want, got)
		}
	}
	if _, err := (Protection{Forbidden: Methods}).Method("squash"); err == nil {
		t.Error("found a method where none is allowed")
	}
}
