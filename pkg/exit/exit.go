// Package exit holds the exit codes, which are the protocol between a stage
// and whatever started it.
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

// Classes names every code.
var Classes = map[Code]string{
	OK: "ok", Crash: "error", QueueEmpty: "queue-empty", LinearDown: "linear-down",
	WorktreeDirty: "worktree-dirty", NoBranch: "no-branch", NeedsHuman: "needs-human",
	BuildFailed: "build-failed", NoPR: "no-pr", AgentUnauth: "claude-unauth",
	RebaseNeeded: "rebase-needed", GitHubFailed: "gh-failed", RebaseRejected: "rebase-rejected",
	UsageLimit: "usage-limit", Waiting: "waiting", BadConfig: "bad-config",
}

// Class is the code's name in logs and alerts.
func (c Code) Class() string {
	if class, ok := Classes[c]; ok {
		return class
	}
	return fmt.Sprintf("error-%d", c)
}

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
