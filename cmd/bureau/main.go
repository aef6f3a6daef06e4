// Command bureau takes Linear tickets to merged pull requests.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"bureau/pkg/exit"
	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// version is set by `make dist`.
var version = "dev"

func main() {
	// By default a panic exits 2, which is the code for an empty queue.
	debug.SetTraceback("crash")
	os.Exit(int(execute(os.Args[1:])))
}

func execute(args []string) exit.Code {
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// A closed terminal or pipe must not kill a stage that is saving its work.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		sig := (<-signals).(syscall.Signal)
		stop(fault.Signals[sig].Errorf("stopped by a signal: %s", sig))
	}()

	root, ran := rootCommand(), false
	root.PersistentPreRun = func(*cobra.Command, []string) { ran = true }
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exit.OK
	case !ran:
		err = fault.BadConfig.Errorf("%w\nSee `bureau --help`", err)
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "bureau:", text.Redact(text.Plain(err.Error())))
	}
	return exit.Of(err)
}

// errReported marks an error that sets the exit code and is not printed, since its reason has been shown.
var errReported = errors.New("already reported")

// commands is filled by the file of each command.
var commands []func() *cobra.Command

const (
	groupRun   = "run"
	groupLook  = "look"
	groupSetUp = "set-up"
)

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "bureau",
		Short: "A Linear ticket goes in, a merged pull request comes out",
		Example: `  bureau demo              see it work, with no account
  bureau init              set this repository up
  bureau shepherd EXP-123  take one ticket to a merge
  bureau status            see what each ticket waits for`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(&cobra.Group{ID: groupRun, Title: "Run:"}, &cobra.Group{ID: groupLook, Title: "Look:"}, &cobra.Group{ID: groupSetUp, Title: "Set up:"})
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}
