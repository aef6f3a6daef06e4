package dispatch

import (
	"time"

	"bureau/pkg/merge"
	"bureau/pkg/ticket"
)

// effect is something that the reducer asks the loop to do.
type effect interface{ isEffect() }

type (
	// startSteps starts a child for each step that can get a slot, in order.
	startSteps struct {
		steps     []ticket.Entry
		baseSince time.Time // see runner.Pick
	}

	// recoverStep starts a child that saves the work of a killed one, in the same slot.
	recoverStep struct {
		step      ticket.Entry
		baseSince time.Time
	}

	// releaseSlot gives back the slot of a step that is over.
	releaseSlot struct{}

	// startPoll reads a ticket's pull request in the background, after a pause.
	startPoll struct {
		ticket *ticket.Snapshot
		pause  time.Duration
		asked  time.Time // the answer must be no older, so polls that overlap can share a request
	}

	// cancelPoll ends a ticket's poll early.
	cancelPoll struct{ id string }

	// readBoard reads the board again. On a large one, an id narrows that to one ticket.
	readBoard struct{ id string }

	// readClaims reads the claims after a pause, to see whether the ticket's is still held.
	readClaims struct {
		id    string
		pause time.Duration
	}

	// showPlan is for Options.OnPlan.
	showPlan struct{ plan []ticket.Entry }

	// showPRStatus is for Options.OnNews.
	showPRStatus struct {
		id     string
		status merge.Status
	}

	// printLine is for Options.Progress.
	printLine struct{ text string }

	// runCheckup asks whether the services and this machine work, with requests that name no ticket.
	runCheckup struct{}

	// alertOutage tells the operator of an outage.
	alertOutage struct{ err error }

	// review reports the tickets that are in trouble, and gives the watchdog its turn.
	review struct {
		acts map[string]int // steps without progress since the last review, by ticket id
	}
)

func (startSteps) isEffect()   {}
func (recoverStep) isEffect()  {}
func (releaseSlot) isEffect()  {}
func (startPoll) isEffect()    {}
func (cancelPoll) isEffect()   {}
func (readBoard) isEffect()    {}
func (readClaims) isEffect()   {}
func (showPlan) isEffect()     {}
func (showPRStatus) isEffect() {}
func (printLine) isEffect()    {}
func (alertOutage) isEffect()  {}
func (runCheckup) isEffect()   {}
func (review) isEffect()       {}
