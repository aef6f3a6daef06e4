package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"bureau/pkg/proof"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
	"bureau/pkg/toolchain"
	"bureau/pkg/workspace"
)

// Prove is part of stages.Tests.
func (t *tests) Prove(ctx context.Context, planned []string, known proof.Result) (proof.Result, error) {
	git, cfg, commit := t.repo.Git, t.repo.Config, t.tree.newest()
	changed, err := git.Changed(ctx, t.tree.tips.BaseTip, commit)
	if err != nil {
		return proof.Result{}, err
	}
	// Anything else in the spec directory could be picked up by a test runner.
	changed = slices.DeleteFunc(changed, func(file string) bool { return t.tree.change.InSpecDir(file) && path.Ext(file) == ".md" })
	base, head := git.FilesAtFork(ctx, t.tree.tips.BaseTip, commit), git.Files(ctx, commit)

	lab := t.suite.Lab(t.tree.files)
	defer func() { _ = lab.Close(ctx) }() // the next tick removes what stays
	lab.Start, lab.Base = t.tree.startAt(commit, ""), base.Commit()
	lab.Start.Spec = workspace.Spec{}
	lab.Env = []string{"BUREAU_TICKET=" + t.tree.key, "BUREAU_STAGE=proof", "BUREAU_SPEC_DIR=" + t.tree.change.SpecDir}
	if newDependencies, err := t.hasNewDependencies(ctx); err == nil && !newDependencies {
		lab.Env = append(lab.Env, toolchain.PreferCache)
	}

	// The digest leaves out the spec and the rest of the base, so neither a ticked task nor a clean update repeats a proof.
	sum := sha256.New()
	fmt.Fprintf(sum, "%s %d %q", suite.Settings(cfg), cfg.Agents.ProofSeconds, planned)
	for _, file := range changed {
		before := base.ID(file)
		fmt.Fprintf(sum, "%q %s %s", file, before, head.ID(file))
		if before != "" {
			lab.BaseFiles = append(lab.BaseFiles, file)
		}
	}
	digest := fmt.Sprintf("%.10x", sum.Sum(nil))
	result := known
	if digest != known.Digest {
		tested, _ := t.knownPass(ctx) // it only tells of a flake
		limited, stop := withShareOfTime(ctx)
		defer stop()
		result, err = proof.Prove(limited, proof.Change{
			Base: base, Head: head, Files: changed, Planned: planned, Command: cfg.TestCmd(),
			Budget: time.Duration(cfg.Agents.ProofSeconds) * time.Second, Flaked: tested.Flake != nil,
		}, lab)
	}
	result.Commit = commit
	if result.Doubt != ticket.Unfinished { // which the next stage tries again
		result.Digest = digest
	}
	return result, errors.Join(err, context.Cause(ctx), base.Err(), head.Err())
}

// withShareOfTime leaves the stage a third of the time that it has left.
func withShareOfTime(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Until(deadline)*2/3)
}
