package dispatch

import (
	"cmp"
	"errors"
	"slices"

	"bureau/pkg/fault"
	"bureau/pkg/runner"
)

// Result is a child's answer, which it writes to stdout as JSON.
type Result struct {
	Kind   fault.Kind `json:"kind"`
	Reason string     `json:"reason,omitempty"` // for people: nothing is decided on it

	// TicketOnly says that a BadConfig comes from the ticket itself, such as one that is gone.
	TicketOnly bool `json:"ticket_only,omitempty"`

	// Recorded says that the failure is on the ticket, even if a read does not show that yet.
	Recorded bool `json:"recorded,omitempty"`

	unanswered bool // the child gave no answer, so it has raised no alert either
}

// resultOf turns a step's error into its result. If a signal stopped the step,
// the result has the signal's kind, since whatever failed did so because of it.
func resultOf(err, stopped error) Result {
	if err == nil {
		return Result{Kind: fault.None}
	}
	result := Result{Kind: fault.Of(cmp.Or(stopped, err)), Reason: err.Error()}
	result.TicketOnly = result.Kind == fault.BadConfig && !runner.IsShared(err)
	_, result.Recorded = errors.AsType[runner.RecordedFailure](err)
	if wait, ok := errors.AsType[*fault.Wait](err); ok && result.Kind == fault.Waiting {
		result.Reason = wait.Reason // the dispatcher names the ticket itself
	}
	return result
}

func (r Result) err() error { return r.Kind.Errorf("%s", r.Reason) }

// failedRequest reports whether Linear, GitHub or the git remote failed, for this ticket or for all.
func (r Result) failedRequest() bool {
	return r.Kind == fault.LinearDown || r.Kind == fault.GitHubFailed
}

// isShared reports whether the child found trouble that other tickets would meet too.
func (r Result) isShared() bool {
	sharedSetting := r.Kind == fault.BadConfig && !r.TicketOnly
	return sharedSetting || r.Kind == fault.AgentUnauth || r.Kind == fault.UsageLimit || r.Kind == fault.BuildFailed
}

// isError is false for a step that was taken, was not due, or must wait.
func (r Result) isError() bool {
	return !slices.Contains([]fault.Kind{fault.None, fault.QueueEmpty, fault.Waiting, fault.NeedsHuman}, r.Kind)
}
