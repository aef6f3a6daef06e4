package ticket

import "slices"

// Stage is one kind of work on a ticket.
type Stage string

// The stages of the route, and those that have no state of their own.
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
	Screen   Stage = "screen"
	Answer   Stage = "answer"
	Deploy   Stage = "deploy"
)

// StageInfo is a row of the stage table: all that the rest of the program knows of a stage.
type StageInfo struct {
	Stage Stage
	Title string // for people
	Key   string // its switch under "agents" in the configuration; empty if it has none
	State State  // where it picks tickets from; empty if it has no state of its own
	Label Label  // if it has one, it runs only for tickets that ask for it

	Before  Stage  // for one with no state: the stage that it runs ahead of, for tickets with its label
	LogName string // its name in logs/, where bash Bureau used another

	Agent       bool // it runs a coding agent
	Usual       bool // `bureau init` turns it on, and `bureau try` runs it with no configuration
	Planning    bool // it comes before the build, and only the full route takes it
	SkipIfSmall bool // a small ticket skips it
	RunsTests   bool // it runs setup and the tests
	MayRunTests bool // it can do without them, so a base on which they fail does not stop it
	Commits     bool // its agent may change the branch
	Approves    bool // its finished record lets code merge
	OnRequest   bool // a person asks for it, in any state, and its records are not work on the route
}

// Stages is the stage table. Rows with a state are in the order of the route.
var Stages = []StageInfo{
	{Stage: Spec, Title: "Spec", Key: "spec", State: Triage, Agent: true, Usual: true, Planning: true, Commits: true},
	{Stage: ReviewSpec, Title: "Spec review", Key: "spec_review", State: SpecReview, Agent: true, Usual: true, Planning: true, SkipIfSmall: true, Commits: true},
	{Stage: UX, Title: "Design", Key: "ux", State: Design, Label: NeedsUX, Agent: true, Planning: true, Commits: true},
	{Stage: Copy, Title: "Copy", Key: "copy", State: InCopy, Label: NeedsCopy, Agent: true, Planning: true, Commits: true},
	{Stage: Build, Title: "Build", Key: "implement", State: InBuild, LogName: "implement", Agent: true, Usual: true, RunsTests: true, Commits: true},
	{Stage: QA, Title: "QA", Key: "qa", State: InQA, Agent: true, Usual: true, SkipIfSmall: true, RunsTests: true, Commits: true},
	{Stage: CodeReview, Title: "Code review", Key: "code_review", State: BuildReview, Agent: true, Usual: true, MayRunTests: true, Approves: true},
	{Stage: Merge, Title: "Merge", Key: "merge", State: InMerge, Usual: true},
	{Stage: Research, Title: "Research", Key: "research", Label: NeedsResearch, Before: Spec, Agent: true, Planning: true},
	{Stage: Screen, Title: "Screen", Agent: true, Approves: true},
	{Stage: Answer, Title: "Answer", Agent: true, OnRequest: true},
	{Stage: Deploy, Title: "Deploy", OnRequest: true},
}

// Route lists the states in the order that a ticket passes them.
var Route = func() (states []State) {
	for _, row := range Stages {
		if row.State != "" {
			states = append(states, row.State)
		}
	}
	return append(slices.Insert(states, 1, InSpec), Done) // a ticket shows as Spec while that stage runs
}()

// OnRoute reports whether s is a state of the route, Done included.
func (s State) OnRoute() bool { return slices.Contains(Route, s) }

// Reached reports whether s is other, or a later state of the route.
func (s State) Reached(other State) bool { return slices.Index(Route, s) >= slices.Index(Route, other) }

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
