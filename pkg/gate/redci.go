package gate

import (
	"slices"

	"bureau/pkg/ticket"
)

// mendCI tries the cheap explanations of red CI before it pays for a fix: a
// red base, a stale base and a flake.
func (p planner) mendCI() Step {
	// GitHub can repeat only its own workflow runs, and only once they have finished.
	repeatable := slices.ContainsFunc(p.verdict.Failed, func(c Check) bool { return c.RunID != 0 })
	stillRunning := repeatable && p.verdict.Has(CIPending)
	rerun := p.Ticket.LastRerun(p.HeadTip)
	rerunMayNotShowYet := p.Now.Sub(rerun.At) < p.policy.Settle

	step := p.sendBack(ticket.Record{Cause: ticket.RedCI, To: ticket.InBuild, Title: "CI is red", Summary: p.reasons()})
	switch {
	case !p.policy.fixesCI(p.Ticket):
		step = p.refuse()
	case p.Updated != "" && p.mayUpdate():
		step = p.update()
	case stillRunning, rerunMayNotShowYet:
		return p.waitForCI(p.reasons())
	case repeatable && !rerun.Exists():
		step.Action = RerunCI
	default:
		step.Action = FixCI
	}
	step.Why, step.OutOfTurn = p.reasons(), true
	return p.onGreenBase(step)
}
