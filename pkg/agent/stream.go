package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"bureau/pkg/sandbox"
	"bureau/pkg/text"
)

const (
	// maxLine bounds memory. A longer event is an image or a tool's output,
	// and is skipped.
	maxLine = 2 << 20
	// A command may run for commandTime, or for longestCommand if the model asks.
	commandTime, longestCommand = 10 * time.Minute, 30 * time.Minute
	bytesPerToken               = 4
)

// exitGrace is how long a CLI may take to exit after its final event.
var exitGrace = 10 * time.Second

var errNeverExited = errors.New("the CLI gave its result and did not exit")

// sandboxFailure finds what a command prints when the CLI's sandbox cannot start it.
var sandboxFailure = regexp.MustCompile(`(bwrap: |apply-seccomp: |sandbox-exec: |Sandbox is required but failed to initialize).*`)

// stream takes a CLI's output, gathers what the runner's reader finds in it, and
// stops the run when it overspends or falls silent.
type stream struct {
	Result
	req     Request
	read    func(line []byte)
	stop    func(cause error)
	line    []byte
	silence *time.Timer
	exit    *time.Timer // runs from the final event on
	guessed float64     // the part of USD that is too rough to stop a run for; the CLI has a cap of its own

	running map[string]time.Duration // the open tool calls, and how long each may take
	ended   bool                     // the CLI sent its final event: a report, a failure or neither
	report  []byte
	failure *Failure

	sandboxError string // from a command that could not start
	commandRan   bool
}

func newStream(req Request, r runner, stop func(error)) *stream {
	s := &stream{req: req, stop: stop, running: map[string]time.Duration{}}
	s.Session = req.Session
	s.exit = time.AfterFunc(math.MaxInt64, func() { stop(errNeverExited) })
	s.read = r.reader(s)
	if req.Silence > 0 {
		s.silence = time.AfterFunc(req.Silence, func() {
			stop(&Failure{Kind: Silent, Detail: "no output for " + req.Silence.String()})
		})
	}
	return s
}

func (s *stream) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if len(s.line) <= maxLine {
			s.line = append(s.line, part...)
		}
		if part[len(part)-1] == '\n' {
			s.endLine()
		}
	}
	// A run that has already ended is not stopped: that would save nothing, and lose its report.
	if budget := s.req.BudgetUSD; budget > 0 && s.USD-s.guessed > budget && !s.ended {
		s.stop(&Failure{Kind: Budget, Detail: fmt.Sprintf("stopped at about $%.2f, with $%.2f allowed", s.USD, budget)})
	}
	if s.silence != nil {
		var longestTool time.Duration
		for _, allowed := range s.running {
			longestTool = max(longestTool, allowed)
		}
		s.silence.Reset(s.req.Silence + longestTool)
	}
	return len(p), nil
}

func (s *stream) endLine() {
	if len(s.line) <= maxLine {
		s.read(s.line)
	}
	s.line = s.line[:0]
}

func (s *stream) emit(kind EventKind, words string) {
	if s.req.OnEvent != nil {
		s.req.OnEvent(Event{kind, text.Head(text.Redact(words), 16<<10), s.Session, s.USD})
	}
}

// conclude takes the CLI's final event, which stands even if the CLI then hangs.
func (s *stream) conclude(report []byte, failure *Failure) {
	s.ended, s.report, s.failure = true, report, failure
	s.exit.Reset(min(exitGrace, cmp.Or(s.req.Silence/2, exitGrace)))
}

// toolStarted notes a tool call that may print nothing for a while.
func (s *stream) toolStarted(id, call string, allowed time.Duration) {
	if len(s.running) < 100 && len(id) < 200 {
		s.running[id] = allowed
	}
	s.emit(ToolCall, call)
}

// commandEnded watches for a sandbox that cannot start, which both CLIs take
// for an ordinary failed command.
func (s *stream) commandEnded(output string, failed bool) {
	if cause := sandboxFailure.FindString(output[:min(len(output), 400)]); cause != "" && failed && !s.req.Box.Off {
		s.sandboxError = cause
	} else {
		s.commandRan = true
	}
}

// finish judges the run. stopped is why bureau ended it, if it did.
func (s *stream) finish(code int, stderr string, stopped error) (result Result, err error) {
	s.endLine()
	if s.silence != nil {
		s.silence.Stop()
	}
	s.exit.Stop()
	if errors.Is(stopped, errNeverExited) {
		stopped = nil
	}
	failure := cmp.Or(s.failure, &Failure{})
	sessionGone := strings.Contains(failure.Detail+stderr, "No conversation found") || strings.Contains(stderr, "no rollout found")
	refusedOption := code != 0 && s.Session == "" && regexp.MustCompile(`unknown (option|configuration field)|unexpected argument`).MatchString(stderr)
	switch {
	case stopped != nil:
		err = stopped
	case (code != 0 || s.failure != nil) && s.req.Session != "" && sessionGone:
		err = errSessionGone
	case s.failure != nil:
		err = s.failure
	case s.sandboxError != "" && !s.commandRan:
		err = &Failure{Kind: Misconfigured, Detail: "no command could start (" + s.sandboxError + "): " + sandbox.Remedy}
	case refusedOption:
		err = &Failure{Kind: Misconfigured, Detail: "this version refuses an option, so update the CLI or bureau: " + stderr}
	case code != 0:
		err = &Failure{Kind: Crashed, Detail: fmt.Sprintf("exit code %d: %s", code, text.Tail(text.Redact(stderr), 600))}
	default:
		s.Report, err = parseReport(s.report)
	}
	return s.Result, err
}
