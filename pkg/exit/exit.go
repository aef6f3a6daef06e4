// Package exit has the exit codes, and the one table that maps errors to them.
// Only what leaves the process needs it: inside, errors have a fault.Kind.
package exit

import (
	"fmt"
	"syscall"

	"bureau/pkg/fault"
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

var codes = map[fault.Kind]Code{
	fault.None:           OK,
	fault.Crash:          Crash,
	fault.QueueEmpty:     QueueEmpty,
	fault.LinearDown:     LinearDown,
	fault.WorktreeDirty:  WorktreeDirty,
	fault.NoBranch:       NoBranch,
	fault.NeedsHuman:     NeedsHuman,
	fault.BuildFailed:    BuildFailed,
	fault.NoPR:           NoPR,
	fault.AgentUnauth:    AgentUnauth,
	fault.RebaseNeeded:   RebaseNeeded,
	fault.GitHubFailed:   GitHubFailed,
	fault.RebaseRejected: RebaseRejected,
	fault.UsageLimit:     UsageLimit,
	fault.Waiting:        Waiting,
	fault.BadConfig:      BadConfig,

	fault.Hangup:     Signal + Code(syscall.SIGHUP),
	fault.Interrupt:  Signal + Code(syscall.SIGINT),
	fault.Terminated: Signal + Code(syscall.SIGTERM),
}

// Of is the code that an error ends the process with.
func Of(err error) Code { return For(fault.Of(err)) }

// For is the kind's code. A kind that has none is a crash.
func For(kind fault.Kind) Code {
	if code, ok := codes[kind]; ok {
		return code
	}
	return Crash
}

// Kind reads the table backwards. A code that bureau never gives is a crash.
func (c Code) Kind() fault.Kind {
	for kind, code := range codes {
		if code == c {
			return kind
		}
	}
	return fault.Crash
}

// Class is the code's name in logs and alerts.
func (c Code) Class() string {
	switch kind := c.Kind(); {
	case c == OK:
		return "ok"
	case c >= Signal || For(kind) != c:
		return fmt.Sprintf("error-%d", c)
	default:
		return string(kind)
	}
}
