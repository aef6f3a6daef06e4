package dispatch

import (
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/fault"
)

// Result is a child's answer, which it writes to stdout as JSON.
type Result struct {
	Kind    fault.Kind `json:"kind"`
	Reason  string     `json:"reason,omitempty"`  // for people: nothing is decided on it
	RetryAt time.Time  `json:"retry_at,omitzero"` // for a step that waits: when it may be over, if that is known
}

// class is how messages name the result.
func (r Result) class() string { return exit.For(r.Kind).Class() }

func (r Result) err() error { return r.Kind.Errorf("%s", r.Reason) }
