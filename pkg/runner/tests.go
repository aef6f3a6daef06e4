package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"bureau/pkg/config"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
	"bureau/pkg/toolchain"
)

// tests is a stage's stages.Tests.
type tests struct {
	repo   *repo.Repo
	suite  *suite.Suite
	tree   *tree
	agents *agents
	memo   memoFile
	since  time.Time // see Pick

	release func() // of the turn; nil until it is taken
}

func (t *tests) Configured() bool { return t.suite.HasCommands() }

func (t *tests) CheckCmds() []string { return t.suite.CheckCmds() }

// takeTurn holds the turn at the tests for the whole stage, since the agent
// runs them too, and brings the shared cache up to date.
func (t *tests) takeTurn(ctx context.Context, s *ticket.Snapshot) (err error) {
	t.release, err = t.suite.TakeTurn(ctx)
	if err != nil || !t.tree.stage.Info().RunsTests {
		return err
	}
	err = t.suite.Warm(ctx, t.tree.tips, t.since)
	if base, ok := errors.AsType[suite.BaseFailure](err); ok && base.Excuses(s) {
		return nil
	}
	return err
}

func (t *tests) endTurn() {
	if t.release != nil {
		t.release()
	}
}

func (t *tests) TryInstall(ctx context.Context) error {
	newDependencies, err := t.hasNewDependencies(ctx)
	if err == nil {
		_, err = t.suite.Install(ctx, t.tree.files, t.setupBox(newDependencies))
	}
	return err
}

func (t *tests) setupBox(newDependencies bool) sandbox.Box {
	box := t.tree.box
	if !newDependencies {
		box.Env = append([]string{toolchain.PreferCache}, box.Env...)
	}
	return box
}

func (t *tests) Install(ctx context.Context) (*suite.Failure, error) {
	newDependencies, err := t.hasNewDependencies(ctx)
	if err != nil {
		return nil, err
	}
	return t.install(ctx, newDependencies)
}

func (t *tests) install(ctx context.Context, newDependencies bool) (*suite.Failure, error) {
	failed, err := t.suite.Install(ctx, t.tree.files, t.setupBox(newDependencies))
	if failed == nil {
		return nil, err
	}
	if err := t.blameBase(ctx, failed, newDependencies); err != nil {
		return failed, err
	}
	return t.suite.Install(ctx, t.tree.files, t.tree.box) // whatever went wrong may have passed
}

// hasNewDependencies reports whether setup may have other work to do on the branch than on the base.
func (t *tests) hasNewDependencies(ctx context.Context) (bool, error) {
	base, head := t.tree.tips.BaseTip, t.tree.newest()
	if t.repo.Config.SetupCmd() == "" || head == base {
		return false, nil
	}
	changed, err := t.repo.Git.Changed(ctx, base, head)
	return slices.ContainsFunc(changed, config.IsDependencyFile), err
}

// blameBase gives a suite.BaseFailure if the command fails without this ticket's change too.
func (t *tests) blameBase(ctx context.Context, failed *suite.Failure, cold bool) error {
	if err := t.tree.disk.check(); err != nil {
		return err
	}
	return t.suite.Blame(ctx, t.tree.tips, failed, cold, t.since)
}

// passedTests is a tree on which setup, the checks and the tests have passed.
type passedTests struct {
	Commit   string         `json:"commit"` // one that has the tree
	Settings string         `json:"settings"`
	Flake    *suite.Failure `json:"flake,omitempty"`
}

func (t *tests) Run(ctx context.Context) (suite.Result, error) {
	if t.agents.HasRun() {
		if failed, err := t.reinstall(ctx); failed != nil || err != nil {
			return suite.Result{Failed: failed}, err
		}
	}
	if known, err := t.knownPass(ctx); known.Commit != "" || err != nil {
		return suite.Result{Flake: known.Flake}, err
	}
	if failed, err := t.check(ctx); failed != nil || err != nil {
		return suite.Result{Failed: failed}, err
	}
	result, err := t.suite.Test(ctx, t.tree.files, t.tree.box)
	switch {
	case err != nil:
		return result, err
	case result.Failed != nil:
		return result, t.blameBase(ctx, result.Failed, false)
	}
	t.memo.update(func(m *memo) { m.Tested = passedTests{t.tree.newest(), suite.Settings(t.repo.Config), result.Flake} })
	return result, nil
}

func (t *tests) Check(ctx context.Context) (suite.Result, error) {
	failed, err := t.reinstall(ctx)
	if failed == nil && err == nil {
		failed, err = t.check(ctx)
	}
	return suite.Result{Failed: failed}, err
}

// check runs the checks. A detected one that turns out to fail on the base too is left out.
func (t *tests) check(ctx context.Context) (*suite.Failure, error) {
	commands := t.suite.CheckCmds()
	failed, err := t.suite.Check(ctx, t.tree.files, t.tree.box)
	if failed == nil {
		return nil, err
	}
	if err := t.blameBase(ctx, failed, false); err != nil || slices.Equal(commands, t.suite.CheckCmds()) {
		return failed, err
	}
	return t.suite.Check(ctx, t.tree.files, t.tree.box)
}

// reinstall removes all that an agent left beside the commit, so that a result belongs to its tree.
func (t *tests) reinstall(ctx context.Context) (*suite.Failure, error) {
	newDependencies, err := t.hasNewDependencies(ctx)
	if err == nil {
		err = t.suite.Clean(ctx, t.tree.files, !newDependencies)
	}
	if err != nil {
		return nil, err
	}
	return t.install(ctx, newDependencies)
}

// knownPass is zero unless this machine has seen the tests pass on the saved commit's tree.
func (t *tests) knownPass(ctx context.Context) (passedTests, error) {
	last := t.memo.read().Tested
	if last.Settings != suite.Settings(t.repo.Config) {
		return passedTests{}, nil
	}
	if same, err := t.repo.Git.SameTree(ctx, last.Commit, t.tree.newest()); !same {
		return passedTests{}, err
	}
	return last, nil
}
