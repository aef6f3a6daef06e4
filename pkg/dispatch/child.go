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
	"strings"
	"syscall"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/runner"
	"bureau/pkg/text"
)

// saveTime is how long a child has to save its work after SIGTERM.
const saveTime = 80 * time.Second

// runChild runs `bureau run --picked` in the checkout at root, and waits for its result.
func runChild(ctx context.Context, root string, pick runner.Pick, progress io.Writer) Result {
	self, _ := os.Executable() // without it, Run fails
	picked, _ := json.Marshal(pick)
	var answer bytes.Buffer
	cmd := exec.CommandContext(ctx, self, "run", string(pick.Stage), pick.Key, "--picked", string(picked))
	cmd.Dir, cmd.Stdout, cmd.Stderr = root, &answer, progress
	// In a group of its own, a Ctrl-C reaches it once, from here, and spares the git that saves its work.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, saveTime
	err := cmd.Run()
	switch {
	case cmd.ProcessState == nil:
		return Result{Kind: fault.BadConfig, Reason: fmt.Sprintf("bureau cannot start itself for a stage: %v; check that it is still installed there", err)}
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
	result.Reason = cmp.Or(text.Redact(text.Plain(result.Reason)), fmt.Sprintf("%s of %s ended with %s", pick.Stage, pick.Key, result.class()))
	return result
}

// RunPicked is the child's side: it takes the step that a dispatcher chose, and gives the answer.
func RunPicked(ctx context.Context, r *repo.Repo, pick runner.Pick, progress io.Writer) Result {
	err := runner.Run(ctx, r, pick, progress)
	return resultOf(pick, err, context.Cause(ctx))
}

// resultOf turns a step's error into its result. If the step was stopped, whatever failed did so because of that.
func resultOf(pick runner.Pick, err, stopped error) Result {
	if err == nil {
		return Result{Kind: fault.None}
	}
	result := Result{Kind: fault.Of(cmp.Or(stopped, err)), Reason: err.Error()}
	if result.Kind == fault.Waiting {
		// A stage's error names its ticket, and so does the line in which a dispatcher shows a wait.
		result.Reason = strings.TrimPrefix(strings.TrimPrefix(result.Reason, pick.Key+" waits: "), pick.Key+": ")
	}
	return result
}
