package runner

import (
	"context"
	"errors"
	"fmt"

	"bureau/pkg/fault"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// trap saves the work of a stage that failed, and decides whose fault that was.
func (r *run) trap(ctx context.Context, cause error) error {
	if errors.Is(cause, workspace.ErrClaimLost) {
		return cause // whoever has the claim now does the writing
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if r.tree.inUse && r.tree.disk.caused(cause) {
		cause = r.tree.disk.free(ctx)
	}
	r.log.warn(r.repo.MakeRoom(ctx))
	work, err := r.tree.rescue(ctx)
	if err != nil {
		cause = errors.Join(cause, err)
	}

	r.claim.note.Visit = r.ticket.Visit
	if record := r.recordOfFailure(cause); record.Exists() {
		return r.deliver(ctx, r.complete(record), work)
	}
	// The ticket is not to blame. It gets a record only if something would otherwise be lost.
	var record ticket.Record
	if r.ledger.runIsUnrecorded() || r.createsBranch(work) {
		record = r.complete(interrupted(cause.Error()))
	}
	if err := r.deliver(ctx, record, work); errors.Is(err, fault.ErrRefused) {
		return err
	}
	return cause
}

// recordOfFailure is the zero record for an outage, a wait or a signal.
func (r *run) recordOfFailure(cause error) ticket.Record {
	verdict, isVerdict := errors.AsType[stages.Verdict](cause)
	_, isOverruled := errors.AsType[overruled](cause)
	switch kind := fault.Of(cause); {
	case isVerdict:
		return verdict.Record
	case isOverruled:
		return ticket.Record{Outcome: ticket.Interrupted, Title: "Interrupted: " + cause.Error()}
	case errors.Is(cause, fault.ErrRefused):
		return refusal(cause)
	case errors.Is(cause, errTicketCap):
		return r.work.budget.overBudget(r.ticket)
	case outageOf(cause) != nil, kind == fault.Waiting, kind.CaughtSignal():
		return ticket.Record{}
	}
	return crash(r.ticket, r.claim.note.Stage, cause)
}

// crash sends the ticket to Triage, from where it resumes.
func crash(s *ticket.Snapshot, stage ticket.Stage, cause error) ticket.Record {
	record := ticket.Record{
		Outcome: ticket.Crashed, To: ticket.Triage, Fault: fault.Of(cause),
		Title: fmt.Sprintf("The %s stage crashed", stage), Summary: cause.Error(), Remedy: stages.Of(stage).AfterCrash,
	}
	if failed, ok := errors.AsType[stages.CommandError](cause); ok {
		record.Evidence = failed.Output
	}
	if stage.Info().State == "" { // there is no state to resume it in, so the ticket stays
		record.To = ""
	}
	if stage.Info().OnRequest { // the request is used up
		record.Heard = newestNote(s)
	}
	return record
}

// interrupted counts against nobody. It is for money that was spent, or a new branch that a record must name.
func interrupted(why string) ticket.Record {
	return ticket.Record{Outcome: ticket.Interrupted, Title: "Interrupted, and will resume by itself", Summary: why}
}

func refusal(cause error) ticket.Record {
	park := ticket.Park(ticket.Forbidden, "Linear, GitHub or git refused a write, and trying again cannot help",
		"Fix what the message above names, such as a permission or a rule. The work is kept.")
	park.Summary = cause.Error()
	return park
}
