package dispatch

import (
	"cmp"
	"errors"

	"bureau/pkg/fault"
)

// Result is a child's answer, which it writes to stdout as JSON.
type Result struct {
	Kind   fault.Kind `json:"kind"`
	Reason string     `json:"reason,omitempty"` // for people: nothing is decided on it
}

// resultOf turns a step's error into its result. If a signal stopped the step,
// the result has the signal's kind, since whatever failed did so because of it.
func resultOf(err, stopped error) Result {
	if err == nil {
		return Result{Kind: fault.None}
	}
	result := Result{Kind: fault.Of(cmp.Or(stopped, err)), Reason: err.Error()}
	if wait, ok := errors.AsType[*fault.Wait](err); ok && result.Kind == fault.Waiting {
		result.Reason = wait.Reason // the dispatcher names the ticket itself
	}
	return result
}

func (r Result) err() error { return r.Kind.Errorf("%s", r.Reason) }
