package runner

import (
	"context"
	"errors"
	"io"
	"slices"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
	"bureau/pkg/toolchain"
)

// commandFailed is a command of the operator's that exited with an error.
type commandFailed struct {
	error
	output string
}

func (c commandFailed) Unwrap() error { return c.error }

func setupFailed(failed *suite.Failure) error {
	return commandFailed{fault.BuildFailed.Errorf("the setup command failed: %s", failed.Command), failed.Evidence()}
}

// showCommand is the suite's watcher. The rehearsal comes before there is a transcript.
func (r *run) showCommand(command string) io.Writer {
	if r.transcript == nil {
		r.say("rehearsing on the base: " + command)
		return io.Discard
	}
	r.say(command)
	r.live.Update(r.spent.USD, command)
	r.transcript.Say("command", command)
	return r.transcript
}

// rehearse fails if the commands do, on the base, unless this ticket is meant to mend that.
func (r *run) rehearse(ctx context.Context) error {
	err := r.suite.Ready(ctx, r.stage, r.since)
	if base, ok := errors.AsType[suite.BaseFailure](err); ok {
		if s, readErr := r.Repo.Ticket(ctx, r.s.ID); readErr != nil || base.Excuses(s) {
			return readErr
		}
	}
	return err
}

// runsCommands reports whether the stage runs setup and tests.
func (r *run) runsCommands() bool { return r.stage == ticket.Build || r.stage == ticket.QA }

// prepareCommands holds the turn at the tests for the whole stage, since the
// agent runs them too, and brings the shared cache up to date.
func (r *run) prepareCommands(ctx context.Context) error {
	release, err := r.suite.TakeTurn(ctx)
	if err != nil {
		return err
	}
	r.undo = append(r.undo, release)
	err = r.suite.Warm(ctx, r.tips, r.since)
	if base, ok := errors.AsType[suite.BaseFailure](err); ok && base.Excuses(r.s) {
		return nil
	}
	return err
}

// install runs setup. A failure is the branch's own, unless the error says that the base shares it.
func (r *run) install(ctx context.Context) (*suite.Failure, error) {
	newDependencies, err := r.hasNewDependencies(ctx)
	if err != nil {
		return nil, err
	}
	box := r.box
	if !newDependencies {
		box.Env = append([]string{toolchain.PreferCache}, box.Env...)
	}
	failed, err := r.suite.Install(ctx, r.tree, box)
	if failed == nil {
		return nil, err
	}
	if err := r.blameBase(ctx, failed, newDependencies); err != nil {
		return failed, err
	}
	return r.suite.Install(ctx, r.tree, r.box) // whatever went wrong may have passed
}

// hasNewDependencies reports whether setup may have other work to do on the branch than on the base.
func (r *run) hasNewDependencies(ctx context.Context) (bool, error) {
	if r.Repo.Config.SetupCmd() == "" || r.newest() == r.tips.BaseTip {
		return false, nil
	}
	changed, err := r.Repo.Git.Changed(ctx, r.tips.BaseTip, r.newest())
	return slices.ContainsFunc(changed, config.IsDependencyFile), err
}

// blameBase gives a suite.BaseFailure if the command fails without this ticket's change too.
func (r *run) blameBase(ctx context.Context, failed *suite.Failure, cold bool) error {
	if err := r.checkDisk(); err != nil {
		return err
	}
	return r.suite.Blame(ctx, r.tips, failed, cold, r.since)
}

// tested is a tree on which setup and the tests have passed.
type tested struct {
	Commit   string         `json:"commit"` // one that has the tree
	Settings string         `json:"settings"`
	Flake    *suite.Failure `json:"flake,omitempty"`
}

// test gives the result of the saved commit. It is the tree's, because nothing
// that an agent left beside the commit takes part: the worktree is cleaned and set up again.
func (r *run) test(ctx context.Context) (result suite.Result, err error) {
	if r.asked {
		newDependencies, err := r.hasNewDependencies(ctx)
		if err == nil {
			err = r.suite.Clean(ctx, r.tree, !newDependencies)
		}
		if err != nil {
			return result, err
		}
		if result.Failed, err = r.install(ctx); result.Failed != nil || err != nil {
			return result, err
		}
	}
	known, err := r.knownResult(ctx)
	if result.Flake = known.Flake; known.Commit != "" || err != nil {
		return result, err
	}
	switch result, err = r.suite.Test(ctx, r.tree, r.box); {
	case err != nil:
		return result, err
	case result.Failed != nil:
		return result, r.blameBase(ctx, result.Failed, false)
	}
	r.remember(func(m *memo) { m.Tested = tested{r.newest(), suite.Settings(r.Repo.Config), result.Flake} })
	return result, nil
}

// knownResult is zero unless this machine has seen the tests pass on the saved commit's tree.
func (r *run) knownResult(ctx context.Context) (tested, error) {
	last := r.recall().Tested
	if last.Settings != suite.Settings(r.Repo.Config) {
		return tested{}, nil
	}
	if same, err := r.Repo.Git.SameTree(ctx, last.Commit, r.newest()); !same {
		return tested{}, err
	}
	return last, nil
}
