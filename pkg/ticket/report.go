package ticket

import (
	"fmt"
	"strings"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes that an agent may report.
const (
	Finished   Outcome = "done"
	Partial    Outcome = "partial"
	Rework     Outcome = "rework"
	AsksPerson Outcome = "needs_human"
)

// Report is an agent's account of its run. It is a claim, never proof.
type Report struct {
	Proposal
	CommitMessage string `json:"commit_message"`

	Outcome   Outcome   `json:"outcome"`
	Summary   string    `json:"summary"`
	Findings  []Finding `json:"findings"`
	NeedsUX   bool      `json:"needs_design"`
	NeedsCopy bool      `json:"needs_copy"`
	Items     []string  `json:"items"` // the collection of a flight's "each" step
	Size      string    `json:"size"`  // from the spec
	Parts     []Part    `json:"parts"` // from a spec whose size is split

	ChangedTests []ChangedTest `json:"changed_tests"` // from a reviewer
}

// SaysSmall reports whether the spec calls the ticket small. Any other size, or none, is normal.
func (r Report) SaysSmall() bool { return strings.EqualFold(strings.TrimSpace(r.Size), "small") }

// SaysSplit reports whether the spec finds the ticket too large for one pull request.
func (r Report) SaysSplit() bool { return strings.EqualFold(strings.TrimSpace(r.Size), "split") }

// Finding is one thing that is wrong.
type Finding struct {
	Severity string `json:"severity"` // blocker, major or minor; in a record also Later
	File     string `json:"file"`
	Line     int    `json:"line"`
	Text     string `json:"text"`
}

// Blocks reports whether the finding must be fixed before the work goes on.
func (f Finding) Blocks() bool { return f.Severity != "minor" && !f.IsLater() }

// IsBlocker reports whether the finding is of the gravest kind.
func (f Finding) IsBlocker() bool { return f.Severity == "blocker" }

func (f Finding) String() string {
	switch {
	case f.File == "":
		return fmt.Sprintf("[%s] %s", f.Severity, f.Text)
	case f.Line <= 0:
		return fmt.Sprintf("[%s] (%s) %s", f.Severity, f.File, f.Text)
	}
	return fmt.Sprintf("[%s] (%s:%d) %s", f.Severity, f.File, f.Line, f.Text)
}
