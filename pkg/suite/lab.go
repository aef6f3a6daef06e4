package suite

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"bureau/pkg/proof"
	"bureau/pkg/sandbox"
	"bureau/pkg/text"
	"bureau/pkg/workspace"
)

// Lab is the proof's lab in the sandbox. It has a worktree of its own, from which
// nothing is ever saved, so no kill can leave a mutant where it would be pushed.
// The worktree is made for the first trial, and many proofs need none.
type Lab struct {
	Start     workspace.Start
	Base      string   // the commit that the change left from
	BaseFiles []string // the changed files that it has
	Env       []string

	suite *Suite
	tree  *workspace.Worktree
	dir   *proof.Dir
}

// Lab gives a lab for the ticket with this worktree. Close it.
func (s *Suite) Lab(of *workspace.Worktree) *Lab {
	return &Lab{suite: s, tree: s.repo.Git.Worktree("proof-" + of.Name)}
}

// Run implements proof.Lab.
func (l *Lab) Run(ctx context.Context, trial proof.Trial) (proof.Outcome, error) {
	if l.dir == nil || trial.Fresh {
		if err := l.open(ctx); err != nil {
			return proof.Outcome{}, err
		}
	}
	return l.dir.Run(ctx, trial)
}

func (l *Lab) open(ctx context.Context) error {
	l.dir = &proof.Dir{}
	sandbox.Sweep(l.tree.Dir)
	_ = l.Close(ctx) // whatever a killed proof left is worthless
	if err := l.tree.PrepareScratch(ctx, l.Start); err != nil {
		return err
	}
	base, err := l.tree.Export(ctx, l.Base, l.BaseFiles)
	if err != nil {
		return err
	}
	s := l.suite
	box, err := s.Box(ctx, l.tree)
	box.Env = append(box.Env, l.Env...)
	l.dir.Path, l.dir.Base = l.tree.Dir, os.DirFS(base)
	l.dir.Shell = func(ctx context.Context, command string, limit time.Duration) (proof.Outcome, error) {
		return s.try(ctx, box, Tests, command, limit)
	}
	if command := s.cfg.SetupCmd(); command != "" {
		l.dir.Setup = func(ctx context.Context) (proof.Outcome, error) { return s.try(ctx, box, Setup, command, 0) }
	}
	return err
}

// Close removes the worktree, if there is one.
func (l *Lab) Close(ctx context.Context) error {
	if l.dir == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	return errors.Join(l.tree.Finish(ctx), l.tree.Remove(ctx))
}

// try runs a command with the network and the limits of a step. A limit that is not 0 may shorten those.
func (s *Suite) try(ctx context.Context, box sandbox.Box, step Step, command string, limit time.Duration) (proof.Outcome, error) {
	_, network := s.command(step)
	limits := s.limits(step)
	if limit > 0 {
		limits.total = min(limits.total, limit)
	}
	limited, heartbeat, stop := limits.enforce(ctx)
	defer stop()
	var tail text.End
	ended, err := box.Shell(limited, command, network, io.MultiWriter(&tail, heartbeat, s.watch("proof: "+command)))
	_, hung := errors.AsType[hang](err)
	if err != nil && !hung {
		return proof.Outcome{}, err
	}
	return proof.Outcome{Passed: !hung && ended.Code == 0, Hung: hung, Output: text.Redact(text.Plain(string(tail)))}, nil
}
