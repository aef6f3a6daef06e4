package stages

import (
	"context"
	"strings"
	"time"

	"bureau/pkg/config"
	"bureau/pkg/flight"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/merge"
	"bureau/pkg/proof"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// Job is all that a stage may touch.
type Job struct {
	Stage    ticket.Stage
	Ticket   *ticket.Snapshot
	Flight   *flight.Flight // empty if the ticket has none, or its file is gone
	Change   Change
	PR       *gate.PR       // nil if there is none; a stage that opens one sets it
	Tips     workspace.Tips // the base and the branch, as the remote had them when the run began
	Settings Settings

	Tree     Tree
	Tests    Tests
	Agent    Agent
	Git      Git
	GitHub   GitHub
	Linear   Linear
	Gate     Gate
	Deployer Deployer
	Frame    Frame
}

// Change says where a ticket's work goes. The first run chooses it, and keeps it
// in the claim until a record names it. So neither a new title nor a kill can
// move the work. It is part of a stored format.
type Change struct {
	Branch  string `json:"branch"`
	SpecDir string `json:"spec_dir"`
	PR      int    `json:"pr,omitempty"` // 0 until one is opened
}

// InSpecDir reports whether the path is one of the change's own spec files.
func (c Change) InSpecDir(path string) bool { return strings.HasPrefix(path, c.SpecDir+"/") }

// Settings is the part of the configuration that stages read. It holds no key.
type Settings struct {
	Agents        config.Agents
	Panel         []config.Reviewer
	Runner, Model string // of this stage's agent

	TestCmd        string
	TestsElsewhere bool // the tests need a network that the agent's shell lacks
	CopyVoiceFile  string

	VerifiesDeploy bool
	VerifyLimit    time.Duration
}

// Tree is the ticket's worktree.
type Tree interface {
	// Checkout resets it to a commit. If merge names another, that is merged in.
	Checkout(ctx context.Context, commit, merge string) (conflicts []string, err error)
	// Resume takes it over as the last stage left it with Keep, if that was at the branch's tip.
	Resume(ctx context.Context) (bool, error)
	Keep() error
	// Save commits the agent's work. It reverts edits that the stage may not make, and then fails.
	Save(ctx context.Context, subject string) (workspace.Saved, error)
	// SaveAs is Save with a whole commit message, and not a subject to put after the ticket's key.
	SaveAs(ctx context.Context, message string) (workspace.Saved, error)
	// Reword and AddEmptyCommit give the saved work a new commit, as in workspace.Worktree.
	Reword(ctx context.Context, message string, pushes map[string]string) (commit string, err error)
	AddEmptyCommit(ctx context.Context, message string) (commit string, err error)
	// Discard drops all that this run has saved.
	Discard(ctx context.Context) error
	// Head is the branch's newest commit, pushed or not; empty if it has none.
	Head() string
	// PrivateSpec is the newest commit of a spec that is kept off the branch; empty if there is none.
	PrivateSpec() string
}

// Tests runs the repository's own commands in the worktree's sandbox. A failure
// is the branch's own, unless the error is a suite.BaseFailure.
type Tests interface {
	Configured() bool
	// CheckCmds lists the checks of lint, format and types, which Run runs before the tests.
	CheckCmds() []string
	Install(ctx context.Context) (*suite.Failure, error)
	// TryInstall is Install for a worktree on which setup may well fail, so nobody is blamed.
	TryInstall(ctx context.Context) error
	// Run gives the result of the saved commit, with nothing that an agent left beside it.
	Run(ctx context.Context) (suite.Result, error)
	// Check is Run without the tests.
	Check(ctx context.Context) (suite.Result, error)
	// Prove gives the proof of the saved commit, which is the known one if the change is the same.
	// It leaves the worktree alone. Planned names the test files that may change.
	Prove(ctx context.Context, planned []string, known proof.Result) (proof.Result, error)
}

// Agent runs the coding agent in the worktree, within the stage's budget.
type Agent interface {
	// Ask runs one task. A follow-up from a person interrupts it, and is said in the same conversation.
	Ask(ctx context.Context, task Task) (ticket.Report, error)
	HasRun() bool
	// Keep stores a report on this machine, in place of the last one of that name. Recall finds it, if the subject is the same.
	Keep(name, subject string, report ticket.Report)
	Recall(name, subject string) (report ticket.Report, known bool)
	// LeaveFollowUpsOpen is for a run that was shown them and could not act on them.
	LeaveFollowUpsOpen()
}

// Task is one agent run. What is left empty is the stage's own.
type Task struct {
	Role    string // names the prompt file
	Message string

	Runner, Model, Persona string
	ReadOnly, Web, NoTools bool

	Conversation string // the name under which it is remembered
	Parent       string // another conversation to resume, in place of its own
	Resume       string // what to say if the conversation still exists, before the parts of Message that it has not had
	Peers        int    // how many tasks run side by side; they share the budget, and take no follow-ups
}

// Git reads commits. Only the frame, and the gate when it updates a branch, can push.
type Git interface {
	Fetch(ctx context.Context, branch string) (workspace.Tips, error)
	Files(ctx context.Context, commit string) *workspace.Files
	Recent(ctx context.Context, tip string) (messages []string, err error)
	Has(ctx context.Context, commit string) (bool, error)
	Read(ctx context.Context, commit, path string) (data []byte, ok bool, err error)
	Changed(ctx context.Context, from, to string) ([]string, error)
	ChangedLines(ctx context.Context, from, to string) (map[string]int, error)
	Diff(ctx context.Context, from, to string, limit int, paths ...string) (string, error)
	ConflictMarkers(ctx context.Context, baseTip, head string) ([]string, error)
	IsAncestor(ctx context.Context, a, b string) (bool, error)
	CarriesOver(ctx context.Context, approved, head, baseTip string) (bool, error)
}

// GitHub opens and comments on pull requests, and answers issues. Only the Gate can merge.
type GitHub interface {
	PR(ctx context.Context, number int) (*gate.PR, error)
	CreatePR(ctx context.Context, branch, base, title, body string) (*gate.PR, error)
	EditPR(ctx context.Context, pr *gate.PR, to gate.Text) error
	RequestReview(ctx context.Context, pr *gate.PR, who string) error
	WebURL() string
	MarkReady(ctx context.Context, pr *gate.PR) error
	Comment(ctx context.Context, number int, marker, body string) error
	CommentOnce(ctx context.Context, number int, marker, body string) error
	Changes(ctx context.Context, from, to string) (github.Changes, error)
	CommentAndRead(ctx context.Context, pr *gate.PR, marker, body string) (*gate.PR, error)
	Reply(ctx context.Context, number int, root int64, marker, body string) error
}

// Gate is the only way to a merge. Each call reads the facts afresh.
type Gate interface {
	// Advance takes the pull request one step towards its merge.
	Advance(ctx context.Context, t merge.Target) (ticket.Record, error)
	// AwaitCI is Advance for a flight's step, which is finished once CI is green.
	AwaitCI(ctx context.Context, t merge.Target) (ticket.Record, error)
	// Remarks gives the comments on the pull request that are to be read, and those that are for the builder.
	Remarks(ctx context.Context, t merge.Target) (unread, requests []gate.Remark, err error)
	Protected(ctx context.Context, tips workspace.Tips) (files []string, err error)
	FixesComments(s *ticket.Snapshot) bool
}

// Linear is what a stage may do to its ticket, beside leaving a record. No stage can move it.
type Linear interface {
	Link(ctx context.Context, url, title string) error
	Owner(ctx context.Context) (ticket.Person, error)
	RemoveLabel(ctx context.Context, label ticket.Label) error
	// SubIssues reads the records of those that bureau filed for the ticket, in no order.
	SubIssues(ctx context.Context) ([]*ticket.Snapshot, error)
	// Attachments downloads the ticket's files, and lists them for the agent.
	Attachments(ctx context.Context) (string, error)
}

// Deployer runs the operator's deploy command, outside the sandbox.
type Deployer interface {
	// Since gives the deploy records of all the repository's tickets.
	Since(ctx context.Context, since time.Time) (ticket.Records, error)
	Prepare(ctx context.Context, tips workspace.Tips, commit string) error
	Run(ctx context.Context, commit string) (output string, exitCode int, err error)
	// Verify runs the check of what is live, in the same place and way.
	Verify(ctx context.Context, commit string) (output string, exitCode int, err error)
}

// Frame is what a stage may ask of the frame that runs it.
type Frame interface {
	// Checkpoint posts a record in the middle of the run. The name tells it from the run's others.
	Checkpoint(ctx context.Context, name string, record ticket.Record) error
	// Show posts records that only hold text for later readers, such as a copy of the spec.
	Show(ctx context.Context, records []ticket.Record) error
	// File files sub-issues, unless they exist, and checkpoints the record that lists them and lets them start.
	File(ctx context.Context, name string, subs []ticket.NewSubIssue, listing ticket.Record) error
	// LockBase takes the claim on an act that one ticket at a time may do to the base, until the run ends.
	LockBase(ctx context.Context, act string) (held context.Context, err error)
	// ReportOutage alerts for an outage that the stage ends with a record, and not with its error.
	ReportOutage(ctx context.Context, outage error)
	Warn(err error)
}
