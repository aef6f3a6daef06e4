package board

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"bureau/pkg/intake"
	"bureau/pkg/ticket"
)

// This file words what came of an attempt.

// receipt judges by what Linear has after the write. A write's error alone says
// little: the write may have landed, whole or in part, and only its answer been lost.
func (a *attempt) receipt() receipt {
	switch {
	case a.action == resumeAction:
		return a.noteReceipt()
	case a.action == runAction:
		step := ticket.Next(a.ticket, time.Now())
		starts := step.Acts() && a.card.Repo.Paused(step.Stage) == nil
		return success("%s %s", choose(starts, "bureau is looking at the ticket now.", "bureau has looked again."), a.outlook())
	case a.action == stopAction && a.isRepeat:
		return success("Stopped already. It waits until you resume it.")
	case a.action == stopAction && !a.isPosted():
		return a.notWritten("The stop")
	case a.action == stopAction && (!a.ticket.Stopped() || a.ticket.State.Closed()):
		return success("The stop is on Linear, but something else has followed it. %s", a.outlook())
	case a.action == stopAction:
		return success("Stopped. Its work is kept, and it waits until you resume it.")
	}
	isSwitched := a.ticket.Has(a.label) == (a.action == offAction)
	if a.readBackErr != nil {
		isSwitched = a.writeErr == nil
	}
	if !isSwitched {
		return a.notWritten("The switch's change")
	}
	return success("Switched %s: %s.", a.action, switchName(a.card, a.label))
}

func (a *attempt) noteReceipt() receipt {
	s := a.ticket
	record := s.RecordByID(intake.RecordID(s, a.actID))
	what := choose(a.Note == "", "Your request to resume", "Your note")
	if record.Cause == ticket.PlanApproval || intake.IsPlanApproval(s, a.Note) {
		what = "Your approval of the plan"
	}
	stillParked := a.writeErr != nil && s.Has(ticket.NeedsHuman) && !s.ParkedAfter(record.ID)
	switch {
	case !record.Exists():
		return a.notWritten(what)
	case stillParked:
		return failure(http.StatusBadGateway, "%s is on Linear, but the ticket %s still parked, since removing its label failed. Press Resume to finish: nothing is posted twice. The error: %s",
			what, choose(a.readBackErr == nil, "is", "is probably"), errorLine(a.writeErr))
	}
	done := success("Sent. %s is on Linear. %s", what, a.outlook())
	if a.isRepeat {
		done = success("Sent already. %s is on Linear, once. %s", what, a.outlook())
	}
	done.NoteSent = true
	return done
}

// notWritten is the receipt of a write that Linear is not known to have.
func (a *attempt) notWritten(what string) receipt {
	switch {
	case a.writeErr == nil:
		return failure(http.StatusBadGateway, "%s does not show on Linear, though Linear accepted it. Try again: nothing is posted twice. If the same note was deleted there, change a word.", what)
	case a.readBackErr != nil:
		return failure(http.StatusBadGateway, "%s may or may not be on Linear, which stopped answering. Try again: nothing is posted twice. The error: %s", what, errorLine(a.writeErr))
	}
	return failure(http.StatusBadGateway, "%s is not on Linear so far. Try again: nothing is posted twice. The error: %s", what, errorLine(a.writeErr))
}

// outlook says what happens next to the ticket.
func (a *attempt) outlook() string {
	if a.readBackErr != nil {
		return "What happens next is not known, since Linear stopped answering."
	}
	now, before := cardOf(a.card.Repo, a.ticket), a.card
	sentence := func(opening, why string) string { return opening + strings.TrimSuffix(why, ".") + "." }
	// Next sees one ticket, and knows nothing of claims, caps and pauses.
	waitsForOthers := before.Hold == ticket.ForTurn || before.Hold == ticket.ForLater
	pause := now.Repo.Paused(now.Stage)
	switch {
	case a.ticket.State.Closed():
		return fmt.Sprintf("%s is %s, so no more work is done on it.", now.Ticket, now.State)
	case now.Action == ticket.Ignore:
		return sentence("bureau leaves the ticket alone, since ", now.Why)
	case now.Action == ticket.Wait, now.Action == ticket.Notify:
		return sentence("The ticket still waits: ", now.Why)
	case now.Action != ticket.Run:
		return sentence("Next: ", now.Why)
	case pause != nil && before.Hold != ticket.ForClaim:
		return sentence("The ticket still waits: ", errorLine(pause))
	case waitsForOthers:
		return sentence("The ticket still waits: ", before.Status())
	case before.Hold == ticket.ForClaim:
		return fmt.Sprintf("The %s stage is at work.", now.Stage)
	}
	return fmt.Sprintf("Next is the %s stage.", now.Stage)
}
