// Package agent runs a coding agent's CLI once and returns its report.
//
// A runner knows one CLI: how to check its login, how to turn a Request and its
// sandbox.Box into a command line, and how to read its stream of events. All else
// is shared: the environment, the limits on time and spend, the report's
// validation and the kinds of Failure. To add a CLI, write one file and add one
// row to runners.
//
// The CLI itself is not confined, since it needs its login and the network. It
// confines the commands that the model asks for.
package agent

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/sandbox"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Request describes one run. A limit of zero is no limit.
type Request struct {
	Runner string // one of Names; DefaultRunner if empty
	Model  string
	Effort string // one of the runner's Efforts; empty for its default
	Rules  string // the same for every ticket of a stage, so that it caches
	Prompt string

	Session string // an earlier Result.Session to continue
	Fresh   string // the prompt to start anew with if that session is gone; by default Prompt

	ReadOnly bool // commands run, but nothing may write to the worktree
	Web      bool // add web search and fetch
	NoTools  bool

	WritesSpec bool // its report gives the ticket's size and parts, and nothing about a change

	// A persona's limits, in Claude Code's names. They can only narrow the above.
	Tools, DisallowedTools []string
	MaxTurns               int

	// What the repository and the operator add. The CLI loads nothing of the kind from the worktree.
	Subagents []Subagent
	Deny      []string // rules in Claude Code's notation
	Servers   []Server

	Box      sandbox.Box
	PassEnv  []string // NAME=value for the CLI, and kept from its commands
	Headroom bool     // run Claude Code through Headroom

	BudgetUSD float64
	FullAt    float64 // the percentage at which a subscription's window counts as full; see Usage
	Timeout   time.Duration
	Silence   time.Duration // the longest pause in the output, beyond a running command's own timeout

	OnEvent func(Event) // called in order, and never after Run returns
}

// Event is a step of a run, for progress and transcripts. Its text is redacted.
type Event struct {
	Kind    EventKind
	Text    string
	Session string
	USD     float64 // so far
}

// EventKind says what an Event's text is.
type EventKind string

// The kinds of event.
const (
	Started    EventKind = "started" // the session can be resumed from here on
	Said       EventKind = "text"
	ToolCall   EventKind = "tool"
	ToolOutput EventKind = "output"
	Ended      EventKind = "result" // the report's summary, or the failure
)

// Result is what a run gave. All but Report is also set when the run failed.
type Result struct {
	Report       ticket.Report
	USD          float64 // this run's share of the session; an estimate if the CLI stated none
	InputTokens  int
	CachedTokens int // the part of InputTokens that came from the cache
	OutputTokens int
	Session      string // opaque
	Usage        *Usage // nil unless the CLI reported it
}

// Usage is the window of a subscription that matters: of those that are full,
// the last to reset, and otherwise the fullest.
type Usage struct {
	Percent  float64
	ResetsAt time.Time
}

// Login is how the CLI signs in.
type Login struct {
	Method string // "API key", "subscription" or the CLI's own word
	Payer  string // who pays, for people
}

// Check finds out whether req could run and who would pay. It spends no tokens,
// so it cannot see that a login has expired. See also sandbox.Probe.
func Check(ctx context.Context, req Request) (Login, error) {
	r, err := findRunner(&req)
	if err != nil {
		return Login{}, err
	}
	limited, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	login, err := r.check(limited, req)
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case limited.Err() != nil:
		err = &Failure{Kind: Down, Detail: "the login check gave no answer in 30 s"}
	}
	return login, withKind(req.Runner, err)
}

// Run runs the agent until it reports, fails or passes a limit. The error holds
// a *Failure, unless ctx ended: then it is ctx's cause.
func Run(ctx context.Context, req Request) (Result, error) {
	r, err := findRunner(&req)
	if err != nil {
		return Result{}, err
	}
	if req.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, req.Timeout, &Failure{Kind: Timeout, Detail: "stopped after " + req.Timeout.String()})
		defer cancel()
	}
	result, err := r.run(ctx, req)
	if errors.Is(err, errSessionGone) {
		req.Session, req.Prompt = "", cmp.Or(req.Fresh, req.Prompt)
		result, err = r.run(ctx, req)
	}
	err = withKind(req.Runner, err)
	if req.OnEvent != nil {
		ended := Event{Ended, result.Report.Summary, result.Session, result.USD}
		if err != nil {
			ended.Text = err.Error()
		}
		req.OnEvent(ended)
	}
	return result, err
}

func (r runner) run(ctx context.Context, req Request) (Result, error) {
	scratch, err := os.MkdirTemp("", "bureau-agent-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(scratch)
	temp, err := sandbox.ShortTempDir()
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(temp)
	if err := req.Box.Prepare(); err != nil {
		return Result{}, err
	}
	call, err := r.command(req, scratch, temp)
	if err != nil {
		return Result{}, err
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out, stderr := newStream(req, r, stop), &text.End{}
	cmd := exec.Command(call.argv[0], call.argv[1:]...)
	cmd.Dir, cmd.Env = req.Box.Dir, environ(req, call.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(call.stdin), out, stderr
	code, err := sandbox.Run(ctx, req.Box.Mark, cmd)
	return out.finish(code, string(*stderr), err)
}

// findRunner fills in the default runner, and checks that its programs are installed.
func findRunner(req *Request) (runner, error) {
	req.Runner = cmp.Or(req.Runner, DefaultRunner)
	r, ok := runners()[req.Runner]
	if !ok {
		return r, fault.BadConfig.Errorf("unknown agent runner %q: use %s", req.Runner, strings.Join(Names(), " or "))
	}
	err := checkInstalled(req.Runner, "install it with `npm install -g "+r.Package+"`")
	if err == nil && req.Headroom && r.headroom {
		err = checkInstalled("headroom", "install Headroom, or turn agents.headroom_wrap off")
	}
	return r, withKind(req.Runner, err)
}

func checkInstalled(program, remedy string) error {
	if _, err := exec.LookPath(program); err != nil {
		return &Failure{Kind: Misconfigured, Detail: program + " is not on PATH: " + remedy}
	}
	return nil
}

// askLogin runs the CLI's login check in /, away from any repository's settings.
// Both CLIs say no with exit code 1, so any other means that it cannot run.
func askLogin(ctx context.Context, req Request, args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	cmd := exec.CommandContext(ctx, req.Runner, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay, cmd.Stdout, cmd.Stderr = "/", environ(req), time.Second, &out, &errOut
	command := "`" + strings.Join(cmd.Args, " ") + "`"
	if err = cmd.Run(); cmd.ProcessState.ExitCode() == 1 {
		err = &Failure{Kind: Unauth, Detail: command + " finds no login"}
	} else if err != nil {
		err = &Failure{Kind: Misconfigured, Detail: "check the installation and PATH, since " + command + " fails with " + err.Error() + ": " + errOut.String()}
	}
	return out.String(), errOut.String(), err
}
