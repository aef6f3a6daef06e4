package ticket

import "slices"

// Stage is one kind of work on a ticket.
type Stage string

// The stages of the route, and three that run only on request.
const (
	Spec       Stage = "spec"
	ReviewSpec Stage = "spec-review"
	UX         Stage = "ux"
	Copy       Stage = "copy"
	Build      Stage = "build"
	QA         Stage = "qa"
	CodeReview Stage = "code-review"
	Merge      Stage = "merge"

	Research Stage = "research"
	Answer   Stage = "answer"
	Deploy   Stage = "deploy"
)

// StageInfo is a row of the route table.
type StageInfo struct {
	Stage Stage
	Key   string // under "agents" in the configuration; empty if it has no switch
	State State  // where it picks tickets from; empty if it runs on request
	Agent bool   // it runs a coding agent
}

// Stages is the route table.
var Stages = []StageInfo{
	{Spec, "spec", Triage, true},
	{ReviewSpec, "spec_review", SpecReview, true},
	{UX, "ux", Design, true},
	{Copy, "copy", InCopy, true},
	{Build, "implement", InBuild, true},
	{QA, "qa", InQA, true},
	{CodeReview, "code_review", BuildReview, true},
	{Merge, "merge", InMerge, false},
	{Research, "research", "", true},
	{Answer, "", "", true},
	{Deploy, "", "", false},
}

// Info is the stage's row, or the zero row if there is no such stage.
func (s Stage) Info() StageInfo {
	if i := slices.IndexFunc(Stages, func(row StageInfo) bool { return row.Stage == s }); i >= 0 {
		return Stages[i]
	}
	return StageInfo{}
}

// Stage is the stage that looks after tickets in this state.
func (s State) Stage() Stage {
	if s == InSpec || s == Unstarted {
		return Spec
	}
	for _, row := range Stages {
		if row.State == s {
			return row.Stage
		}
	}
	return Merge
}
