package ticket

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"bureau/pkg/fault"
)

// The outcomes that only bureau gives.
const (
	Crashed     Outcome = "crashed"
	Parked      Outcome = "parked"
	Interrupted Outcome = "interrupted" // by an outage or a person; counts against nobody
	Awaiting    Outcome = "awaiting"    // a person was told, once
	Refused     Outcome = "refused"     // by the gate
	Rerun       Outcome = "rerun"       // of failed CI jobs
	Merged      Outcome = "merged"
	Concluded   Outcome = "concluded" // the ticket is done, and needs no pull request
	Reopened    Outcome = "reopened"  // a new round begins, on a new branch
	Filed       Outcome = "filed"     // bureau created the ticket
	Started     Outcome = "started"   // something that ends later: a deploy, or a wait for CI or the merge queue

	// What people asked for, outside any stage.
	Admitted Outcome = "admitted"
	Noted    Outcome = "note"
	Stopped  Outcome = "stopped"
	NoMerge  Outcome = "no-merge"
	Asked    Outcome = "asked"
)

// Cause says why, where an outcome can have several reasons. Each has its own count.
type Cause string

// The causes.
const (
	RedCI       Cause = "ci"
	RedTests    Cause = "tests"
	RedBase     Cause = "base-red"
	Conflict    Cause = "conflict"
	Remarks     Cause = "comments"
	Unreviewed  Cause = "unreviewed"
	Missing     Cause = "missing"
	NoChange    Cause = "no-change"
	ClosedPR    Cause = "pr-closed"
	MergedPR    Cause = "pr-merged"
	DeadBlocker Cause = "blocker"
	OverBudget  Cause = "spend"
	MergeOff    Cause = "merge-off"
	Protected   Cause = "protected"
	HumanReview Cause = "review"
	OffRoute    Cause = "off-route"
	Queued      Cause = "queued"
	Forbidden   Cause = "forbidden"
	Stalled     Cause = "stalled"
	Question    Cause = "question"
	Approval    Cause = "approval"
	FlightOver  Cause = "flight"
	NoOrigin    Cause = "no-origin"
)

// Record is what a run, or a person's act, leaves on the ticket as a comment.
// A field with a mark tag is stored under that key, which must never change.
type Record struct {
	Stage   Stage      `mark:"stage"` // empty for a person's act
	Step    string     `mark:"step"`  // of a flight
	Outcome Outcome    `mark:"outcome"`
	Cause   Cause      `mark:"cause"`
	To      State      `mark:"to"`    // where it sends the ticket, if anywhere
	Fault   fault.Kind `mark:"fault"` // how its run ended
	Detail  Detail     // what only its kind of record says
	Proof   Proof      // what the tests showed about the change, if they were asked

	Repo    string `mark:"repo"`
	Branch  string `mark:"branch"`
	SpecDir string `mark:"spec"`
	PR      int    `mark:"pr"`
	Commit  string `mark:"commit"`
	Onto    string `mark:"onto"` // if the run pushed, how the branch's commit before that begins; NewBranch if it had none

	SpecCommit string `mark:"spec-commit"` // holds a spec that is kept off the branch
	Labelled   bool   `mark:"labelled"`    // bureau added the needs-human label for this question or plan
	PlanTeam   string `mark:"plan-team"`   // the team in which a label asked for this plan's approval

	Visit   string  `mark:"visit"`   // the ticket's stay in the state in which the run began
	USD     float64 `mark:"usd"`     // spent since the record before
	Heard   int64   `mark:"heard"`   // when the newest note that the agent saw, or a request, was written, in Unix milliseconds
	Alerted bool    `mark:"alerted"` // a park's alert was delivered
	Holds   string  `mark:"holds"`   // which of Linear's labels hold tickets, so that a new machine knows them under any name
	NoSpec  bool    `mark:"no-spec"` // a build ran with no spec, because of the small label

	// For people and agents: no decision reads these. Title and Remedy are bureau's own words.
	Title    string
	Summary  string
	Findings []Finding
	Evidence string
	Remedy   string
	Proposal Proposal

	// Set when it is read back.
	ID   string
	At   time.Time
	Body string
}

// NewBranch is the Onto of the push that created the branch.
const NewBranch = "new"

// Exists is false for the zero record, which is a history's answer for "none".
func (r Record) Exists() bool { return r.Outcome != "" }

// SpecVersion is the commit that holds the spec as the record's run left it, on the branch or off it.
func (r Record) SpecVersion() string { return cmp.Or(r.SpecCommit, r.Commit) }

// marksBranch reports whether the record may change the ticket's branch. Others only repeat it.
func (r Record) marksBranch() bool { return !r.Exists() || By(Spec, Finished)(r) }

// Facts is the record's main fields in a line, for people.
func (r Record) Facts() string {
	var facts []string
	add := func(has bool, format string, value any) {
		if has {
			facts = append(facts, fmt.Sprintf(format, value))
		}
	}
	add(r.Branch != "", "%s", r.Branch)
	add(r.Commit != "", "%.7s", r.Commit)
	add(r.PR != 0, "PR %d", r.PR)
	add(r.USD != 0, "$%.2f", r.USD)
	add(r.To != "", "next: %s", r.To.Name())
	return strings.Join(facts, " · ")
}

// IsHarmless reports whether posting the record could bring no merge nearer. Only
// such a record is taken from a claim, which anyone who can push can write.
func (r Record) IsHarmless() bool {
	marksAsRead := r.As[Screening]().Read != "" || len(r.As[Screening]().Refs) > 0
	switch r.Outcome {
	case Parked, Crashed, Interrupted, Partial, Rework, Refused, Rerun, Started, Awaiting, Merged, Concluded, Reopened:
		return !marksAsRead
	case Finished:
		passesFlightGate := ParseGateID(r.Step).Gate != ""
		return !r.Stage.Info().Approves && !marksAsRead && !passesFlightGate
	}
	return false
}
