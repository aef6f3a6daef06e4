package agent

import (
	"errors"
	"fmt"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Failure is why a run gave no report.
type Failure struct {
	Kind     Kind
	Detail   string
	ResetsAt time.Time // when a Limit lifts; zero if the CLI did not say
}

// Kind is a class of failure.
type Kind string

// The first four would hit any ticket, so they do not count against this one.
const (
	Unauth        Kind = "logged out or out of credit"
	Limit         Kind = "usage limit reached"
	Down          Kind = "model service unavailable"
	Misconfigured Kind = "cannot run as configured"

	Budget    Kind = "spend cap reached"
	Timeout   Kind = "time limit reached"
	Silent    Kind = "fell silent"
	Turns     Kind = "turn limit reached"
	TooLong   Kind = "too much text for the model"
	BadReport Kind = "no valid report"
	Crashed   Kind = "crashed"
)

func (f *Failure) Error() string {
	return fmt.Sprintf("%s: %s", f.Kind, text.Line(text.Redact(f.Detail), 800))
}

var errSessionGone = errors.New("the session to resume is gone")

// withKind gives a Failure its fault.Kind, and adds the runner's name and any remedy.
func withKind(runner string, err error) error {
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		return err
	}
	failure.Detail = text.Redact(failure.Detail)
	kind, remedy := fault.Crash, ""
	switch failure.Kind {
	case Unauth:
		kind, remedy = fault.AgentUnauth, "; "+runners()[runner].logIn
	case Limit, Down:
		kind = fault.UsageLimit
	case Misconfigured:
		kind = fault.BadConfig
	}
	return kind.Errorf("%s: %w%s", runner, failure, remedy)
}
