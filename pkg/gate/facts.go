package gate

import (
	"slices"
	"strings"
	"time"

	"bureau/pkg/ticket"
)

// Facts is what is known about a pull request at one moment.
type Facts struct {
	Now    time.Time
	Ticket *ticket.Snapshot // nil if the pull request has none
	Unread []string         // what could not be read, and why

	// From GitHub.
	PR               *PR
	CI               CI // of the head
	Protection       Protection
	Remarks          []Remark    // read only if it has a ticket
	Holder           string      // whose `/hold` stands
	ApprovedByWriter []string    // commits; read only if a protected file has changed
	Base             *BaseHealth // nil until a verdict's step is ReadBase

	// From git.
	BaseBranch string        // where the pull request must be aimed
	BaseTip    string        // the live tip of that branch
	HeadTip    string        // the live tip of the head branch
	Purged     []string      // the head's commits that a force-push took off the base, newest first; if any, nothing below is read
	Current    bool          // BaseTip is an ancestor of the head
	Updated    string        // otherwise, the head with the base merged in
	Conflicts  []string      // or the files that prevent that merge
	Updates    int           // if it is behind, how often the base has been merged in since Ticket.UpdatesCountFrom
	BaseStill  time.Duration // if it is OutOfUpdates, how long BaseTip is known to have been the tip
	Empty      bool          // there is nothing to merge
	Changed    []string      // the files that the branch changes
	Guards     Guards        // which files are protected
	Approved   bool          // bureau's own review covers the head
	SkipsCI    bool          // see SkipsCI
	Pushed     time.Time     // when the head was pushed or the pull request opened, whichever is later
	HeadAge    time.Duration // the least time that CI can have had to start
}

// Policy is the operator's part of the decision.
type Policy struct {
	RequireGreen   bool // false leaves CI to GitHub's own rules
	RequireCurrent bool
	MinChecks      int      // real successes needed; with 0, red or pending CI still blocks
	Required       []string // checks that must report, beside those the base requires
	Settle         time.Duration
	Method         string // the preferred way to merge

	// What may be sent back to the builder, unless a label on the ticket forbids it.
	FixCI, FixConflicts, FixComments bool
}

// FixesComments reports whether review comments go to this ticket's builder.
func (p Policy) FixesComments(s *ticket.Snapshot) bool {
	return p.FixComments && !s.Restricted(ticket.NoCommentFix)
}

func (p Policy) fixesCI(s *ticket.Snapshot) bool { return p.FixCI && !s.Restricted(ticket.NoCIFix) }

func (p Policy) fixesConflicts(s *ticket.Snapshot) bool {
	return p.FixConflicts && !s.Restricted(ticket.NoConflictFix)
}

// EditsCI reports whether the change itself may be why CI cannot start.
func (f Facts) EditsCI() bool {
	return slices.ContainsFunc(f.Changed, func(file string) bool { return strings.HasPrefix(file, ".github/") })
}
