package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/runner"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// saveTime is how long a child has to save its work after SIGTERM.
const saveTime = 80 * time.Second

// runChild runs `bureau run --picked` in the checkout, and waits for its result.
func runChild(ctx context.Context, r *repo.Repo, pick runner.Pick, progress io.Writer) Result {
	self, _ := os.Executable() // without it, Run fails
	picked, _ := json.Marshal(pick)
	var answer bytes.Buffer
	cmd := exec.CommandContext(ctx, self, "run", string(pick.Stage), pick.Key, "--picked", string(picked))
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.Config.Root, &answer, progress
	if r.Git != nil {
		cmd.Env = slices.Concat(os.Environ(), r.Git.ChildEnv(), r.GitHub.ChildEnv(ctx))
	}
	// With its own process group, the child gets a Ctrl-C only as our SIGTERM, and the git that saves its work gets none.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, saveTime
	err := cmd.Run()
	switch {
	case cmd.ProcessState == nil:
		return Result{Kind: fault.BadConfig, unanswered: true, Reason: fmt.Sprintf("bureau cannot start itself for a stage: %v; check that its binary has not been moved or deleted", err)}
	case !cmd.ProcessState.Exited():
		return Result{Kind: fault.Killed, Reason: fmt.Sprintf("%s: the %s stage was killed", pick.Key, pick.Stage)}
	}
	return parseResult(pick, answer.Bytes(), exit.Code(cmd.ProcessState.ExitCode()))
}

// parseResult reads a child's answer. One that ended before it could take its
// step, as on a broken configuration, leaves only its exit code.
func parseResult(pick runner.Pick, answer []byte, code exit.Code) Result {
	result := Result{Kind: code.Kind()}
	_ = json.Unmarshal(answer, &result)
	result.unanswered = result.Kind != fault.None && result.Reason == "" // a child gives a reason for every error
	result.Reason = cmp.Or(text.Redact(text.Plain(result.Reason)), fmt.Sprintf("%s of %s ended with %s", pick.Stage, pick.Key, result.Kind.Words()))
	return result
}

// RunPicked is the child's side: it takes the step that a dispatcher chose, and gives the answer.
func RunPicked(ctx context.Context, r *repo.Repo, pick runner.Pick, progress io.Writer) Result {
	if pick.Do == ticket.Ignore { // it has left the board
		err := runner.Salvage(ctx, r, pick)
		return resultOf(err, context.Cause(ctx))
	}
	err := runner.Run(ctx, r, pick, progress)
	return resultOf(err, context.Cause(ctx))
}

// className is how messages name a kind of result: as the logs name its exit code.
func className(kind fault.Kind) string { return exit.For(kind).Class() }
