package ticket

import (
	"fmt"
)

// Action is what a step does.
type Action string

// Every action but Ignore and Wait is taken by a stage's process, under the claim.
const (
	Ignore  Action = "ignore"  // not bureau's, or finished
	Wait    Action = "wait"    // for the stated reason
	Run     Action = "run"     // the stage's work
	Write   Action = "write"   // a record, a move or both, with no agent
	Recover Action = "recover" // from a claim whose owner died
	Notify  Action = "notify"  // of a park whose alert was not delivered
)

// Hold is the kind of thing that a ticket waits for.
type Hold string

// The kinds of wait. `bureau status --json` shows them as waits_for.
const (
	ForPerson  Hold = "person"       // to remove a label, reply, or change a setting
	ForPR      Hold = "pull-request" // a person to review or merge the pull request
	ForBlocker Hold = "blocker"      // a blocking ticket or a sub-issue to close
	ForClaim   Hold = "claim"        // the process that is working on it, or watching its CI, to finish
	ForTurn    Hold = "turn"         // tickets ahead of it: under a cap, on the same file, or in the merge line
	ForLater   Hold = "later"        // the end of a pause or an outage, or the next tick
	ForRouting Hold = "routing"      // a person to settle which repository, or which version of bureau, takes it
)

// Step says what happens next to a ticket, and why.
type Step struct {
	Do     Action
	Stage  Stage
	Why    string
	Hold   Hold   // for Wait
	Record Record // for Write: a move if it has To, a comment if it has an Outcome

	Unlabels bool          // for Write: bureau first removes its own needs-human label
	ToFile   []NewSubIssue // for Write: bureau first files these, and the record then lists them
}

// Acts reports whether the step changes anything.
func (s Step) Acts() bool { return s.Do != Ignore && s.Do != Wait }

// step is an action by the stage of the ticket's state.
func (s *Snapshot) step(do Action, format string, args ...any) Step {
	return Step{Do: do, Stage: s.State.Stage(), Why: fmt.Sprintf(format, args...)}
}

func (s *Snapshot) wait(hold Hold, format string, args ...any) Step {
	step := s.step(Wait, format, args...)
	step.Hold = hold
	return step
}

// move changes the ticket's state, and posts nothing.
func (s *Snapshot) move(to State, why string) Step {
	step := s.step(Write, "%s: moves to %s", why, to.Name())
	step.Record.To = to
	return step
}

// write posts the record, and moves the ticket if the record has To.
func (s *Snapshot) write(r Record) Step {
	step := s.step(Write, "%s", r.Title)
	if r.Stage == "" {
		r.Stage = step.Stage
	}
	step.Record = r
	return step
}

func run(stage Stage) Step { return Step{Do: Run, Stage: stage, Why: "ready for " + string(stage)} }
