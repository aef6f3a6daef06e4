package exit

import (
	"fmt"
	"maps"
	"syscall"
)

// Kind is the way in which a step ended.
type Kind string

// The kinds that docs/exit-codes.md lists as classes.
const (
	KindOK             Kind = "ok"
	KindCrash          Kind = "error"
	KindQueueEmpty     Kind = "queue-empty"
	KindLinearDown     Kind = "linear-down"
	KindWorktreeDirty  Kind = "worktree-dirty"
	KindNoBranch       Kind = "no-branch"
	KindNeedsHuman     Kind = "needs-human"
	KindBuildFailed    Kind = "build-failed"
	KindNoPR           Kind = "no-pr"
	KindAgentUnauth    Kind = "claude-unauth"
	KindRebaseNeeded   Kind = "rebase-needed"
	KindGitHubFailed   Kind = "gh-failed"
	KindRebaseRejected Kind = "rebase-rejected"
	KindUsageLimit     Kind = "usage-limit"
	KindWaiting        Kind = "waiting"
	KindBadConfig      Kind = "bad-config"
)

// The kinds of an end by signal. bureau catches the first three, and saves its work.
const (
	KindHangup     Kind = "hangup"
	KindInterrupt  Kind = "interrupt"
	KindTerminated Kind = "terminated"
	KindKilled     Kind = "killed" // the process did not live to give a code
)

// kinds is the one table of exit codes and kinds.
var kinds = map[Code]Kind{
	OK:             KindOK,
	Crash:          KindCrash,
	QueueEmpty:     KindQueueEmpty,
	LinearDown:     KindLinearDown,
	WorktreeDirty:  KindWorktreeDirty,
	NoBranch:       KindNoBranch,
	NeedsHuman:     KindNeedsHuman,
	BuildFailed:    KindBuildFailed,
	NoPR:           KindNoPR,
	AgentUnauth:    KindAgentUnauth,
	RebaseNeeded:   KindRebaseNeeded,
	GitHubFailed:   KindGitHubFailed,
	RebaseRejected: KindRebaseRejected,
	UsageLimit:     KindUsageLimit,
	Waiting:        KindWaiting,
	BadConfig:      KindBadConfig,

	Signal + Code(syscall.SIGHUP):  KindHangup,
	Signal + Code(syscall.SIGINT):  KindInterrupt,
	Signal + Code(syscall.SIGTERM): KindTerminated,
}

// Classes holds the codes that have a name in logs and alerts: all but the signals.
var Classes = func() map[Code]Kind {
	classes := maps.Clone(kinds)
	maps.DeleteFunc(classes, func(c Code, _ Kind) bool { return c >= Signal })
	return classes
}()

// Class is the code's name in logs and alerts.
func (c Code) Class() string {
	if class, ok := Classes[c]; ok {
		return string(class)
	}
	return fmt.Sprintf("error-%d", c)
}

// Kind is the code's kind. A code that bureau never gives is a crash.
func (c Code) Kind() Kind {
	if kind, ok := kinds[c]; ok {
		return kind
	}
	return KindCrash
}

// Code is the kind's exit code. A kind that has none is a crash.
func (k Kind) Code() Code {
	for code, kind := range kinds {
		if kind == k {
			return code
		}
	}
	return Crash
}

// CaughtSignal reports whether the process was asked to stop, and did so in good order.
func (k Kind) CaughtSignal() bool { return k.Code() >= Signal }

// KindOf gives the kind of the outermost code in err.
func KindOf(err error) Kind { return Of(err).Kind() }
