package proof

import (
	"context"
	"time"
)

// This file tells a change that breaks the base's tests from a suite that is flaky.
// Only a pass acquits. A flake in another trial calls for more runs and no more,
// since the builder could have added the flaky test.

// judge notes in the result which of the parts fail against the change, and gives the others.
func (p *prover) judge(ctx context.Context, restored parts, productMayNeedIt bool) (harmless parts, err error) {
	failure, suspected, err := p.suspect(ctx, restored.layout(), productMayNeedIt)
	if !suspected || err != nil {
		return restored, err
	}
	before, wasFlaky := p.result, p.flaky
	withdraw := func() { p.result.Proof, p.result.Output = before.Proof, before.Output }
	blamesNone := func() bool {
		return len(p.result.Broken) == len(before.Broken) && len(p.result.Planned) == len(before.Planned)
	}
	harmless, err = p.blame(ctx, restored, failure)
	if allPlanned := len(p.result.Broken) == len(before.Broken) && !blamesNone(); allPlanned || err != nil {
		return harmless, err
	}
	p.flaky = p.flaky || blamesNone()
	if guilty, err := p.failsAgain(ctx, restored.layout()); !guilty || err != nil {
		withdraw()
		return restored, err
	}
	if blamedOnTooFewRuns := p.flaky && !wasFlaky; blamedOnTooFewRuns {
		withdraw()
		harmless, err = p.blame(ctx, restored, failure)
	}
	if blamesNone() { // the branch's tests have left something behind that hides the failure
		p.accuse(restored)
		p.result.Output, harmless = failure.Output, nil
	}
	return harmless, err
}

// suspect reports whether the tests seem to fail in this layout because of the change.
// That takes a failure at every run, and a base that passes. The runs come in
// pairs, so that a test which fails every other time cannot keep step with them.
func (p *prover) suspect(ctx context.Context, layout Layout, productMayNeedIt bool) (failure Outcome, suspected bool, err error) {
	const mostRounds, cheap = 4, 10 * time.Second
	control, began, passes := p.suite(p.files.asInBase().layout()), time.Now(), 0
	for round := 1; round <= mostRounds; round++ {
		failure, err = p.runTwice(ctx, p.suite(layout))
		p.flaky = p.flaky || (failure.Passed && round > 1)
		if failure.Passed || err != nil || (productMayNeedIt && p.failsToLoad(failure)) {
			return failure, false, err
		}
		for range 2 {
			outcome, err := p.run(ctx, control)
			if mayBeSpoiled := !outcome.Passed && !control.Fresh; mayBeSpoiled && err == nil { // by the run before it
				control.Fresh = true
				outcome, err = p.run(ctx, control)
			}
			if err != nil {
				return failure, false, err
			}
			if outcome.Passed {
				passes++
			}
		}
		if passes == 2*round {
			return failure, true, nil
		}
		p.flaky = p.flaky || passes > 0
		if sureEnough := round > 1 || time.Since(began) > cheap; sureEnough && passes == 0 {
			p.baseFails = true
			return failure, false, nil
		}
	}
	return failure, passes >= mostRounds, nil
}

// failsAgain repeats a trial that failed before the base passed, since a busy spell can fail several runs in a row.
func (p *prover) failsAgain(ctx context.Context, layout Layout) (bool, error) {
	trial := p.suite(layout)
	outcome, err := p.runUntilSure(ctx, trial)
	if outcome.Passed { // perhaps on what the branch's tests left behind
		trial.Fresh = true
		outcome, err = p.runUntilSure(ctx, trial)
	}
	p.flaky = p.flaky || outcome.Passed
	return !outcome.Passed, err
}

// runUntilSure gives a failure a second run, or six in all if the suite is known to be flaky.
func (p *prover) runUntilSure(ctx context.Context, trial Trial) (outcome Outcome, err error) {
	const mostPairs = 3
	for range mostPairs {
		if outcome, err = p.runTwice(ctx, trial); outcome.Passed || err != nil || !p.flaky {
			break
		}
	}
	return outcome, err
}
