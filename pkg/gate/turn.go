package gate

import (
	"fmt"
	"strings"
	"time"

	"bureau/pkg/ticket"
)

// This file caps what a moving base can cost one pull request, in updates and in mended conflicts.

const (
	// maxUpdates is how often a pull request is brought up to date before it steps aside.
	maxUpdates = 3
	// earlyRetries further updates need only a base that has stood still for as long as CI takes.
	earlyRetries = 2
	// maxUnaskedMends is how many conflicts are mended for a pull request that only waits for a person.
	maxUnaskedMends = 2
)

// OutOfUpdates reports whether the next update depends on Facts.BaseStill.
func (f Facts) OutOfUpdates() bool { return f.Updates >= maxUpdates }

// mayUpdate asks, past the cap, for a base that has been quiet for longer after each try that failed.
func (p planner) mayUpdate() bool {
	quiet := max(min(p.CI.Took(), lateToFinish), p.policy.Settle)
	if late := p.Updates - maxUpdates - earlyRetries; late >= 0 {
		quiet = time.Hour << min(late, 3)
	}
	return !p.OutOfUpdates() || p.BaseStill > quiet
}

func (p planner) update() Step { return Step{Action: Update, Why: "it is behind " + p.BaseBranch} }

// takeTurn brings the pull request up to date, or else lets the next one have its turn.
func (p planner) takeTurn() Step {
	if !p.mayUpdate() {
		return p.askPerson(ticket.BusyBase, "The base moves faster than CI, so the pull request cannot stay up to date",
			"Turn on GitHub's merge queue for the base branch, and bureau uses it. Until then it tries again when the base is quiet, or at the reply `merge`.",
			fmt.Sprintf("It was brought up to date with %s %d times, and each time fell behind before it could merge.", p.BaseBranch, p.Updates))
	}
	step := p.update()
	if p.Ticket.Told() { // otherwise the next tick would take it for one that still waits, and update another
		step.Record = ticket.Record{Outcome: ticket.Started, Cause: ticket.Turn, Commit: p.Updated, Title: "Brought up to date, and next to merge"}
	}
	return p.onGreenBase(step)
}

// mendConflict pays sparingly for a pull request that could not merge afterwards anyway.
func (p planner) mendConflict() Step {
	files := strings.Join(p.Conflicts, "\n")
	step := p.sendBack(ticket.Record{
		Cause: ticket.Conflict, To: ticket.InBuild, Detail: ticket.Scope{Files: p.Conflicts},
		Title: "The branch conflicts with " + p.BaseBranch, Summary: files,
	})
	waitsForPerson := p.Ticket.Told() && p.verdict.Has(MergeOff, Protected, NeedsReview, ChangesRequested, Thread, TakenOut)
	if !waitsForPerson {
		return step
	}
	if p.Ticket.ConflictsMended() >= maxUnaskedMends {
		return p.askPerson(ticket.Conflict, "The branch conflicts with the base again, and is left until it can merge",
			"Reply `merge` when you want it, and the conflict is mended first.", files)
	}
	step.Postponable = p.Conflicts
	return step
}
