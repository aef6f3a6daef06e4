package sandbox

import (
	"context"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// signalBase plus the number of a signal is how a shell reports a death by it.
const signalBase = 128

// grace is the time between SIGTERM and SIGKILL.
var grace = 2 * time.Second

// A tag is a number that every descendant of a run inherits, so that it can be
// found after it has left its session and lost its parent. The high bits stand
// for the mark, and the low bits tell the runs of one mark apart.
type tag uint64

const runBits = 30

func markTag(mark string) tag { return 1<<62 | tag(crc32.ChecksumIEEE([]byte(mark)))<<runBits }

// Run runs cmd, which exec.Command made, and ends every process that it started.
// The code is 128 plus the signal's number after a death by signal. There is an
// error only if cmd could not start, or if ctx ended: then it is ctx's cause.
func Run(ctx context.Context, mark string, cmd *exec.Cmd) (exitCode int, err error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	// Linux tells a child of its parent's death when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own := markTag(mark) | rand.N[tag](1<<runBits)
	cmd.WaitDelay = 5 * time.Second
	if err := start(cmd, own); err != nil {
		return 0, err
	}

	// cmd.Wait also waits for the output to close, which a stray child can
	// prevent. So wait for the process, end the rest, and then drain the output.
	pid, exited := cmd.Process.Pid, make(chan struct{})
	var status syscall.WaitStatus
	var waitErr error
	go func() {
		defer close(exited)
		state, err := cmd.Process.Wait()
		if waitErr = err; err == nil {
			status = state.Sys().(syscall.WaitStatus)
		}
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	killTagged(func(t tag) bool { return t == own })
	_ = syscall.Kill(-pid, syscall.SIGKILL) // those that lost the tag
	<-exited
	_ = cmd.Wait()

	switch {
	case err != nil:
		return 0, err
	case status.Signaled():
		return signalBase + int(status.Signal()), nil
	}
	return status.ExitStatus(), waitErr
}

// Sweep ends the processes of every run with this mark, whoever started it.
// Call it only when no live stage can own the mark.
func Sweep(mark string) {
	if want := markTag(mark); mark != "" {
		killTagged(func(t tag) bool { return t>>runBits == want>>runBits })
	}
}

// killTagged ends the processes whose tag matches. It looks again after each signal, since a process may fork as it dies. It
// gives up on one that is stuck in the kernel.
func killTagged(match func(tag) bool) {
	began, asked := time.Now(), map[int]bool{}
	for pause := time.Millisecond; time.Since(began) < grace+5*time.Second; pause = min(2*pause, 100*time.Millisecond) {
		pids := slices.DeleteFunc(tagged(match), func(pid int) bool { return pid == os.Getpid() })
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			if time.Since(began) >= grace {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			} else if !asked[pid] {
				asked[pid] = true
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
		time.Sleep(pause)
	}
}
