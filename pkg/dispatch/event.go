package dispatch

import (
	"bureau/pkg/merge"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
)

// event is something that the loop tells the reducer.
type event interface{ isEvent() }

type (
	// planDue says that every waiting event has been handled.
	planDue struct{ conditions conditions }

	// drained says that a plan left nothing to wait for, and no wake has come.
	drained struct{}

	// stepsStarted answers startSteps with those that got a slot.
	stepsStarted struct {
		steps     []ticket.Entry
		needsSlot bool // others did not
	}

	// childExited comes once for each step that started, and for each recoverStep.
	childExited struct {
		id     string
		result Result
	}

	// pollsEnded holds every poll that is ready, so that many polls cost one plan.
	pollsEnded []pollResult

	// boardRead answers readBoard.
	boardRead struct {
		board board
		base  suite.BaseFailure // as it stands now: the step that just ended may have found it
		err   error
	}

	// claimsRead answers readClaims.
	claimsRead struct {
		id    string
		board board
		err   error
	}

	// checkedUp answers runCheckup.
	checkedUp struct{ outage error }

	// wakeReceived says that a ticket has changed, or with no id that any may have.
	wakeReceived struct{ id string }

	// readDue says that the time of state.nextRead has come.
	readDue struct{}

	// interrupted says that the loop's context has ended. Children and polls end with it.
	interrupted struct{}
)

// pollResult comes once for each startPoll, even a canceled one.
type pollResult struct {
	ticket *ticket.Snapshot // as it was when the poll began
	status merge.Status
	err    error
}

func (planDue) isEvent()      {}
func (drained) isEvent()      {}
func (stepsStarted) isEvent() {}
func (childExited) isEvent()  {}
func (pollsEnded) isEvent()   {}
func (boardRead) isEvent()    {}
func (claimsRead) isEvent()   {}
func (wakeReceived) isEvent() {}
func (readDue) isEvent()      {}
func (interrupted) isEvent()  {}
func (checkedUp) isEvent()    {}
