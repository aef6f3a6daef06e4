// Package demo shows bureau at work with no account, key or agent.
//
// It makes a standin.World around a small shell project, files a few tickets,
// and runs this same binary there as an operator would. The pipeline, git and
// the project's tests are real. Linear, GitHub and Telegram are local models,
// and the agent follows a script. Nothing outside one temporary directory is
// read or written.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/standin"
)

//go:embed all:shop
var shop embed.FS

// Options shapes a demo.
type Options struct {
	Out, Progress io.Writer
	Keep          bool // leave the directory behind

	BoardAddr string        // if set, serve the board there until the context ends
	Pace      time.Duration // of the agent's steps on the board
}

type demo struct {
	*standin.World
	Options
	self string
}

// Run plays the demo, and fails unless every ticket ends as intended. It
// empties the environment of this process.
func Run(ctx context.Context, opts Options) (err error) {
	if _, err := exec.LookPath("git"); err != nil {
		return fault.BadConfig.Errorf("the demo needs git on PATH; install it and try again")
	}
	d := &demo{Options: opts}
	d.self, err = os.Executable()
	if err != nil {
		return err
	}
	files, err := project()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "bureau-demo-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return fault.BadConfig.Errorf("%w; set TMPDIR to a directory that the demo can write", err)
	}
	if !opts.Keep {
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	}
	// The stand-ins run git from this process, where the user's settings must not reach it.
	path := os.Getenv("PATH")
	os.Clearenv()
	if err := errors.Join(os.Setenv("PATH", path), os.Setenv("TMPDIR", dir), os.Setenv("GIT_CONFIG_NOSYSTEM", "1")); err != nil {
		return err
	}
	defer func() {
		// A World panics if its git fails, as it does on Ctrl-C or a full disk.
		if failure := recover(); failure != nil {
			err = fmt.Errorf("the demo's repository failed: %v", failure)
		}
	}()
	d.World = standin.New(dir, standin.Options{Files: files, CI: "sh test.sh"})
	defer d.Close()
	d.Env = append(d.Env, "TMPDIR="+dir)
	if opts.Keep {
		defer func() { err = errors.Join(err, d.printKeptFiles()) }()
	}
	fmt.Fprint(d.Progress, "The pipeline, git and the tests are real. Linear, GitHub and Telegram are local stand-ins.\n",
		"The agent follows a script, and its costs are made up.\n")
	if opts.BoardAddr != "" {
		return d.serve(ctx)
	}
	return d.tour(ctx)
}

func project() (map[string]string, error) {
	files := map[string]string{}
	return files, fs.WalkDir(shop, "shop", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := shop.ReadFile(path)
		files[strings.TrimPrefix(path, "shop/")] = string(content)
		return err
	})
}

// bureau is this binary in the demo's checkout, with none of the user's environment but PATH.
func (d *demo) bureau(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.self, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = d.Checkout, d.Env, d.Progress
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// output runs a command to its end, and gives its result.
func (d *demo) output(ctx context.Context, args ...string) (string, error) {
	out, err := d.bureau(ctx, args...).Output()
	if err != nil {
		err = fmt.Errorf("the demo's `bureau %s` failed: %w; run it with --keep to see its logs", strings.Join(args, " "), err)
	}
	return string(out), err
}

// printKeptFiles says how to look around in the directory that stays.
func (d *demo) printKeptFiles() error {
	_, err := fmt.Fprintf(d.Out, "\nThe demo's files stay in %s. Its stand-ins have stopped.\n"+
		"  git -C %s log --stat %s\n  cat %s/EXP-*/*.log\n  rm -rf %s\n",
		d.Dir, quote(d.Remote), d.Base, quote(filepath.Join(d.Checkout, "logs")), quote(d.Dir))
	return err
}
