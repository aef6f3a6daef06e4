// Package fault gives errors their types. Code decides on an error's Kind, and
// never on its words or on an exit code: pkg/exit maps kinds to codes, once.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
)

// Kind is the type of an error. Its value is its class in logs and alerts.
type Kind string

// The kinds that docs/exit-codes.md lists.
const (
	None           Kind = ""
	Crash          Kind = "error" // also any error that has no kind
	QueueEmpty     Kind = "queue-empty"
	LinearDown     Kind = "linear-down"
	WorktreeDirty  Kind = "worktree-dirty"
	NoBranch       Kind = "no-branch"
	NeedsHuman     Kind = "needs-human"
	BuildFailed    Kind = "build-failed"
	NoPR           Kind = "no-pr"
	AgentUnauth    Kind = "claude-unauth"
	RebaseNeeded   Kind = "rebase-needed"
	GitHubFailed   Kind = "gh-failed"
	RebaseRejected Kind = "rebase-rejected"
	UsageLimit     Kind = "usage-limit"
	Waiting        Kind = "waiting"
	BadConfig      Kind = "bad-config"
)

// The kinds for a process that a signal ended.
const (
	Hangup     Kind = "hangup"
	Interrupt  Kind = "interrupt"
	Terminated Kind = "terminated"
	Killed     Kind = "killed" // by a signal that it could not catch, so it saved nothing
)

// Signals gives the kind for each signal that bureau catches, so that it can save its work.
var Signals = map[syscall.Signal]Kind{syscall.SIGHUP: Hangup, syscall.SIGINT: Interrupt, syscall.SIGTERM: Terminated}

// CaughtSignal reports whether the process was asked to stop, and had time to save its work.
func (k Kind) CaughtSignal() bool { return k == Hangup || k == Interrupt || k == Terminated }

// ErrRefused marks an answer from a working service that no retry can change,
// such as a forbidden push. It parks the ticket; an outage does not.
var ErrRefused = errors.New("refused")

// Error is an error that has a kind.
type Error struct {
	Kind Kind
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf is fmt.Errorf with a kind.
func (k Kind) Errorf(format string, args ...any) error { return k.Wrap(fmt.Errorf(format, args...)) }

// Wrap gives err this kind, in place of any that it has.
func (k Kind) Wrap(err error) error { return &Error{k, err} }

// Of gives the outermost kind in err.
func Of(err error) Kind {
	if err == nil {
		return None
	}
	if typed, ok := errors.AsType[*Error](err); ok {
		return typed.Kind
	}
	return Crash
}

// Is reports whether err is of one of the kinds.
func Is(err error, kinds ...Kind) bool { return slices.Contains(kinds, Of(err)) }
