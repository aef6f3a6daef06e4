package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/exit"
	"bureau/pkg/sandbox"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// commandFailed is a command of the operator's that exited with an error.
type commandFailed struct {
	error
	output string
}

func (c commandFailed) Unwrap() error { return c.error }

// tail is a command's output, as a record shows it.
type tail struct{ text.End }

func (t tail) String() string {
	return text.Tail(text.Redact(text.Plain(string(t.End))), ticket.MaxEvidence)
}

// shell runs a command of the operator's on the branch's code, confined.
func (r *run) shell(ctx context.Context, tree *workspace.Worktree, box sandbox.Box, command string, network bool) (output string, ok bool, err error) {
	r.say(command)
	r.live.Update(r.spent.USD, command)
	r.transcript.Say("command", command)
	var out tail
	err = tree.Aside(ctx, func() error {
		code, err := box.Shell(ctx, command, network, io.MultiWriter(&out, r.transcript))
		ok = code == 0
		return err
	})
	return out.String(), ok, err
}

func (r *run) setUp(ctx context.Context, tree *workspace.Worktree, box sandbox.Box) error {
	command := r.SetupCmd()
	if command == "" {
		return nil
	}
	// A deploy runs unconfined on what setup leaves, so only reviewed code may shape that.
	deploys := r.stage == ticket.Deploy
	if deploys {
		if err := tree.DropCache(); err != nil {
			return err
		}
	}
	switch output, ok, err := r.shell(ctx, tree, box, command, true); {
	case err != nil:
		return err
	case !ok:
		return commandFailed{exit.BuildFailed.Errorf("the setup command failed: %s", command), output}
	case deploys:
		return tree.RenewGit()
	}
	return nil
}

// suite is what the tests said.
type suite struct {
	red, flaky bool
	output     string // of the run that failed
}

// test gives a failure a second run, which is what tells a flake from a fault.
func (r *run) test(ctx context.Context) (result suite, err error) {
	command := r.TestCmd()
	for attempt := 0; command != "" && attempt < 2; attempt++ {
		output, ok, err := r.shell(ctx, r.tree, r.box, command, r.Config.Repo.TestNetwork)
		if ok || err != nil {
			return suite{flaky: result.red, output: result.output}, err
		}
		result = suite{red: true, output: output}
	}
	return result, nil
}

// onBase calls then in a worktree of the base, if setup passes there.
func (r *run) onBase(ctx context.Context, then func(*workspace.Worktree, sandbox.Box) error) error {
	tree := r.Git.Worktree(r.s.ID + "-base")
	defer func() {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		_ = tree.Finish(ctx)
		r.warn(tree.Remove(ctx))
	}()
	_ = tree.Finish(ctx) // whatever a killed run left there is worthless
	if _, err := tree.Prepare(ctx, r.startAt(r.tips.BaseTip, "")); err != nil {
		return err
	}
	box := r.confine(tree.Dir)
	switch err := r.setUp(ctx, tree, box); exit.Of(err) {
	case exit.OK:
		return then(tree, box)
	case exit.BuildFailed:
		return nil
	default:
		return err
	}
}

// setUpBranch gives the output of a setup that a build has broken, which only
// the builder can mend: it passes on the base, and then fails here again.
func (r *run) setUpBranch(ctx context.Context) (broken string, err error) {
	err = r.setUp(ctx, r.tree, r.box)
	built := r.s.Round.Last(func(rec ticket.Record) bool { return rec.Stage == ticket.Build && rec.Commit != "" })
	if exit.Of(err) != exit.BuildFailed || built.Outcome == "" {
		return "", err
	}
	again := r.onBase(ctx, func(*workspace.Worktree, sandbox.Box) error { return r.setUp(ctx, r.tree, r.box) })
	if failed, ok := errors.AsType[commandFailed](again); ok {
		return failed.Error() + "\n" + failed.output, nil
	}
	return "", err
}

// blameBase gives an outage if the tests fail without this ticket's change too.
func (r *run) blameBase(ctx context.Context) error {
	return r.onBase(ctx, func(tree *workspace.Worktree, box sandbox.Box) error { return r.testBase(ctx, tree, box) })
}

func (r *run) testBase(ctx context.Context, tree *workspace.Worktree, box sandbox.Box) error {
	output, ok, err := r.shell(ctx, tree, box, r.TestCmd(), r.Config.Repo.TestNetwork)
	if ok {
		r.over(testsOutage)
	}
	if ok || err != nil {
		return err
	}
	red := exit.BuildFailed.Errorf("the tests fail on %s itself:\n%s", r.tips.Base, text.Tail(output, 1500))
	return &outage{red, testsOutage, fmt.Sprintf("Fix %s. If it passes elsewhere, see repo.setup_cmd, repo.env and repo.test_network. Work resumes by itself.", r.tips.Base)}
}

// takeTurnAtTests holds the turn for the whole stage, since the agent runs tests too.
func (r *run) takeTurnAtTests(ctx context.Context) error {
	if !r.Config.Repo.TestExclusive || r.stage != ticket.Build && r.stage != ticket.QA {
		return nil
	}
	lock := flock.New(filepath.Join(r.Dir, "tests.lock"))
	r.undo = append(r.undo, func() { _ = lock.Close() })
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}
