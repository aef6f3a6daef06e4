package runner

import (
	"context"
	"errors"
	"fmt"

	"bureau/pkg/agent"
	"bureau/pkg/fault"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// verdict is an error that already knows the record it leaves.
type verdict struct{ ticket.Record }

func (v verdict) Error() string { return v.Title }

// overruling is the cause of a run that a person interrupted.
type overruling string

func (o overruling) Error() string { return string(o) }

// trap saves the work of a run that failed, and decides whose fault it was.
func (r *run) trap(ctx context.Context, cause error) error {
	if errors.Is(cause, workspace.ErrClaimLost) {
		return cause // whoever has the claim now does the writing
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	cause = r.freeDisk(ctx, cause)
	r.warn(r.Repo.MakeRoom(ctx))
	var work workspace.Work
	if r.prepared {
		var err error
		if work, _, err = r.tree.Unsaved(ctx, r.s.Key+": work saved from an unfinished "+string(r.stage), r.keeper(r.stage)); err != nil {
			r.prepared, cause = false, errors.Join(cause, err) // the files stay for the next pick
		}
	}
	record, isVerdict := errors.AsType[verdict](cause)
	_, isOverruled := errors.AsType[overruling](cause)
	failure, _ := errors.AsType[*agent.Failure](cause)
	switch {
	case isVerdict:
		cause = nil
	case isOverruled:
		record.Record, cause = ticket.Record{Outcome: ticket.Interrupted, Title: "Interrupted: " + cause.Error()}, nil
	case errors.Is(cause, fault.ErrRefused):
		record.Record, cause = refusal(cause), nil
	case failure != nil && failure.Kind == agent.Budget && !r.budget.daily:
		record.Record, cause = r.s.OverBudget(r.usd), nil
	case outageOf(cause) == nil && !fault.Is(cause, fault.Waiting) && !fault.Of(cause).CaughtSignal():
		record.Record, cause = r.crash(cause), nil
	case r.usd > 0 || r.unmarked(work):
		record.Record = interrupted(cause.Error())
	}
	r.note.Visit = r.s.Visit
	if err := r.deliver(ctx, record.Record, work); cause == nil || errors.Is(err, fault.ErrRefused) {
		return err
	}
	return cause
}

func (r *run) crash(cause error) ticket.Record {
	record := ticket.Record{
		Outcome: ticket.Crashed, To: ticket.Triage, Fault: fault.Of(cause),
		Title: fmt.Sprintf("The %s stage crashed", r.stage), Summary: cause.Error(),
	}
	if failed, ok := errors.AsType[commandFailed](cause); ok {
		record.Evidence = failed.output
	}
	if r.stage == ticket.Answer {
		record.To, record.Heard, record.Remedy = "", newestNote(r.s), "Ask again."
	}
	if r.stage == ticket.Deploy {
		record.To, record.Remedy = "", deployAgain
	}
	return record
}

// interrupted counts against nobody. It is for money that was spent, or a new branch that needs its marker.
func interrupted(why string) ticket.Record {
	return ticket.Record{Outcome: ticket.Interrupted, Title: "Interrupted, and will resume by itself", Summary: why}
}

func (r *run) unmarked(work workspace.Work) bool { return work.Commit != "" && r.s.Branch == "" }

func refusal(cause error) ticket.Record {
	park := ticket.Park(ticket.Forbidden, "A step was refused, and no retry can change that", "Remove the obstacle. The work is kept.")
	park.Summary = cause.Error()
	return park
}

// outage is trouble that no ticket is to blame for. It alerts once, under its
// key, until the service works again.
type outage struct {
	error
	key, remedy string
}

func (o *outage) Unwrap() error { return o.error }

// The keys of outages.
const (
	LinearOutage = "linear"
	GitHubOutage = "github"
	diskOutage   = "disk"
	setupOutage  = "config"
)

func outageOf(err error) *outage {
	if known, ok := errors.AsType[*outage](err); ok {
		return known
	}
	if held, ok := errors.AsType[*fault.Outage](err); ok {
		return &outage{err, held.Key, held.Remedy}
	}
	if base, ok := errors.AsType[suite.BaseFailure](err); ok {
		return &outage{err, suite.AlertKey, base.Remedy() + " Work resumes by itself. If a ticket is meant to mend this, comment on it."}
	}
	const resumes = "Nothing, unless it lasts: work resumes by itself."
	switch code := fault.Of(err); {
	case err == nil, errors.Is(err, fault.ErrRefused):
	case errors.Is(err, workspace.ErrDiskFull):
		return &outage{err, diskOutage, "Free some space. Work resumes by itself."}
	case code == fault.LinearDown:
		return &outage{err, LinearOutage, resumes}
	case code == fault.GitHubFailed:
		return &outage{err, GitHubOutage, resumes}
	case code == fault.AgentUnauth:
		return &outage{err, "login", "Log the agent in as the user that runs bureau. Work resumes by itself."}
	case code == fault.UsageLimit:
		return &outage{err, "limit", resumes}
	case code == fault.BadConfig:
		return &outage{err, setupOutage, "Run `bureau doctor`."}
	}
	return nil
}
