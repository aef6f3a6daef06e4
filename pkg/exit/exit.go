// Package exit says how a command ended: as a Code for whatever started it,
// and as a Kind for bureau's own decisions. One table relates the two.
package exit

import (
	"errors"
	"fmt"
)

// Code is a process exit code.
type Code int

// The codes are a public contract: see docs/exit-codes.md.
const (
	OK             Code = 0
	Crash          Code = 1
	QueueEmpty     Code = 2
	LinearDown     Code = 10
	WorktreeDirty  Code = 11
	NoBranch       Code = 12
	NeedsHuman     Code = 13
	BuildFailed    Code = 14
	NoPR           Code = 15
	AgentUnauth    Code = 16
	RebaseNeeded   Code = 17
	GitHubFailed   Code = 18
	RebaseRejected Code = 19
	UsageLimit     Code = 20
	Waiting        Code = 21
	BadConfig      Code = 22

	// Signal plus the signal's number is the code of a stop by signal.
	Signal Code = 128
)

// ErrRefused marks an answer from a working service that no retry can change,
// such as a forbidden push. It parks the ticket; an outage does not.
var ErrRefused = errors.New("refused")

// Error is an error that knows its exit code.
type Error struct {
	Code Code
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf is fmt.Errorf with an exit code.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{c, fmt.Errorf(format, args...)}
}

// Of gives the outermost code in err. An error without one is a crash.
func Of(err error) Code {
	if err == nil {
		return OK
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return Crash
}
