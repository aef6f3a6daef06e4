// Package proof finds out what a repository's tests show about a change, by running them.
//
//  1. The base's tests must still pass against the changed product (base.go, judge.go).
//     If they do not, the files that are responsible are found (blame.go).
//  2. The new tests must fail without the change (strength.go).
//  3. They must notice small faults in the changed lines (mutants.go).
//
// Each run is a Trial: a command, and a Layout that says which files differ from
// the change. A Lab runs trials, and Dir is the lab for a directory. Nothing here
// knows git, the sandbox or a ticket's history.
package proof

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"bureau/pkg/ticket"
)

// Change is what is to be proven. Its files are read before the first trial.
type Change struct {
	Base, Head fs.FS    // the project without the change, and with it
	Files      []string // the paths that differ; a rename gives both names

	Planned []string      // test files that may change what they pin
	Command string        // runs the tests
	Budget  time.Duration // for mutants; 0 tries none
	Flaked  bool          // the tests have already failed once and then passed
}

// Lab runs trials on a copy of the change.
type Lab interface {
	Run(ctx context.Context, trial Trial) (Outcome, error)
}

// Trial is one run of a command.
type Trial struct {
	Layout  Layout
	Command string
	Limit   time.Duration // after which it counts as hung; 0 leaves that to the lab
	Fresh   bool          // it should meet nothing that earlier trials left, if the lab can see to that
}

// Outcome is how a trial ended.
type Outcome struct {
	Passed, Hung bool
	Output       string
}

// ErrSetup is a lab's error for a setup command that failed.
var ErrSetup = errors.New("the setup command failed")

// Result is a proof, without its Commit and Digest.
type Result struct {
	ticket.Proof
	Output string // of the base's tests, if they fail
	Runs   int
}

// Prove runs only what the change calls for, which is nothing unless both product and tests may have changed.
// If ctx reaches its deadline or setup fails, the proof is ticket.Unfinished, and that is no error.
func Prove(ctx context.Context, change Change, lab Lab) (Result, error) {
	files, err := classify(change)
	if err != nil {
		return Result{}, err
	}
	p := &prover{change: change, lab: lab, files: files, took: map[string]time.Duration{}, flaky: change.Flaked}
	err = p.checkBase(ctx)
	baseChecked := err == nil
	if baseChecked {
		p.result.Doubt, err = p.checkStrength(ctx)
	}
	cutShort := errors.Is(err, ErrSetup) || errors.Is(ctx.Err(), context.DeadlineExceeded)
	switch {
	case err != nil && !cutShort:
		return Result{}, err
	case err != nil && !baseChecked:
		p.result.Doubt = ticket.Unfinished
		p.result.Planned, p.result.Broken = nil, nil
		p.accuse(p.unchecked())
	case err != nil:
		p.result.Doubt = ticket.NoEvidence
	}
	p.result.Broken = capped(p.result.Broken)
	switch {
	case p.result.Doubt != "":
		p.result.Verdict = ticket.Unproven
	case len(files.withNewBehaviour()) == 0:
		p.result.Verdict = ticket.NoneNeeded
	default:
		p.result.Verdict = ticket.Proven
	}
	return p.result, nil
}

// prover is the state of one proof.
type prover struct {
	change Change
	lab    Lab
	files  files
	result Result

	took      map[string]time.Duration // the longest that each command needed to pass
	green     string                   // the output of a run that passed
	flaky     bool                     // the same trial has both failed and passed
	baseFails bool                     // the base's tests fail without the change
}

func (p *prover) run(ctx context.Context, trial Trial) (Outcome, error) {
	began := time.Now()
	p.result.Runs++
	outcome, err := p.lab.Run(ctx, trial)
	if outcome.Passed {
		p.took[trial.Command], p.green = max(p.took[trial.Command], time.Since(began)), outcome.Output
	}
	return outcome, err
}

// runTwice gives a failure a second run, which is what tells a flake from a fault.
func (p *prover) runTwice(ctx context.Context, trial Trial) (Outcome, error) {
	outcome, err := p.run(ctx, trial)
	if outcome.Passed || err != nil {
		return outcome, err
	}
	outcome, err = p.run(ctx, trial)
	p.flaky = p.flaky || outcome.Passed
	return outcome, err
}

// suite is a trial of the whole test command.
func (p *prover) suite(layout Layout) Trial { return Trial{Layout: layout, Command: p.change.Command} }
