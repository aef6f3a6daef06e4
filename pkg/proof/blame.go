package proof

import (
	"context"
	"maps"
	"slices"

	"bureau/pkg/detect"
	"bureau/pkg/ticket"
)

// This file finds which files are responsible when the base's tests fail, so that an excuse covers those and no others.

// blame notes the responsible files in the result, and gives the parts that can be restored with no failure.
func (p *prover) blame(ctx context.Context, all parts, failure Outcome) (harmless parts, err error) {
	// New files go first, since one may disarm the rest. Planned ones go last, so that they take the blame where they can.
	rank := func(r part) int {
		switch {
		case p.isPlanned(r):
			return 2
		case r.inBase:
			return 1
		}
		return 0
	}
	b := &bisection{prover: p, outputs: map[string]string{}}
	if len(all) == 1 {
		b.needed, b.outputs[all[0].path] = all, failure.Output
	} else if err := b.restoreHalves(ctx, slices.SortedStableFunc(slices.Values(all), func(x, y part) int { return rank(x) - rank(y) })); err != nil {
		return nil, err
	}
	responsible, err := b.withoutDependents(ctx)
	if err != nil {
		return nil, err
	}
	p.accuse(responsible)
	unplanned := responsible.where(func(r part) bool { return !p.isPlanned(r) })
	if len(unplanned) > 0 {
		p.result.Output = failure.Output
		if somePlanned := len(unplanned) < len(responsible); somePlanned {
			p.result.Output = b.outputs[unplanned[0].path]
		}
	}
	return b.harmless, b.findDisarmed(ctx)
}

// bisection starts from the change, whose tests pass, and restores as much as it can.
type bisection struct {
	*prover
	harmless, needed parts
	outputs          map[string]string // of the failure that each needed part causes
}

func (b *bisection) restore(ctx context.Context, group parts) error {
	run := b.run
	if len(group) == 1 {
		run = b.runUntilSure
	}
	outcome, err := run(ctx, b.suite(slices.Concat(b.harmless, group).layout()))
	switch {
	case err != nil:
		return err
	case outcome.Passed:
		b.harmless = append(b.harmless, group...)
		return nil
	case len(group) == 1:
		b.needed, b.outputs[group[0].path] = append(b.needed, group[0]), outcome.Output
		return nil
	}
	return b.restoreHalves(ctx, group)
}

// restoreHalves is for a group that fails as a whole.
func (b *bisection) restoreHalves(ctx context.Context, group parts) error {
	if err := b.restore(ctx, group[:len(group)/2]); err != nil {
		return err
	}
	return b.restore(ctx, group[len(group)/2:])
}

// isCase reports whether the file holds tests, and so is likely to be used by no other.
func isCase(f *file) bool {
	return f.role == test && languageOf(f.path) != nil && detect.IsTestCase(f.path)
}

// withoutCases is a layout in which the needed parts' tests are gone.
func (b *bisection) withoutCases() Layout {
	layout := Layout{}
	for _, r := range b.needed {
		if isCase(r.file) {
			layout[r.path] = Version{Absent: true}
		}
	}
	return layout
}

// withoutDependents leaves out the parts that only a changed test needs, such as a helper that is new with it.
func (b *bisection) withoutDependents(ctx context.Context) (responsible parts, err error) {
	if len(b.needed) == 1 || len(b.withoutCases()) == 0 {
		return b.needed, nil
	}
	for _, r := range b.needed {
		layout := b.harmless.layout()
		maps.Copy(layout, b.withoutCases())
		maps.Copy(layout, r.restored)
		outcome, err := b.runUntilSure(ctx, b.suite(layout))
		if err != nil {
			return nil, err
		}
		if !outcome.Passed {
			responsible = append(responsible, r)
		}
	}
	if len(responsible) == 0 {
		return b.needed, nil
	}
	return responsible, nil
}

// findDisarmed catches a test file that may well be allowed to change, but that also keeps other files' tests from failing.
func (b *bisection) findDisarmed(ctx context.Context) error {
	existing := b.needed.where(func(r part) bool { return isCase(r.file) && r.inBase && r.inHead })
	if len(existing) == 0 {
		return nil
	}
	others, control := b.harmless.layout(), b.files.asInBase().layout()
	maps.Copy(others, b.withoutCases())
	maps.Copy(control, b.withoutCases())
	trial := b.suite(others)
	trial.Fresh = len(b.harmless) > 0 // whose versions on the branch have run here, and may have left something behind
	failure, err := b.runTwice(ctx, trial)
	if failure.Passed || err != nil || b.failsToLoad(failure) {
		return err
	}
	outcome, err := b.run(ctx, b.suite(control))
	if !outcome.Passed || err != nil {
		return err
	}
	disarmed, err := b.failsAgain(ctx, others)
	if disarmed {
		b.result.Broken = append(b.result.Broken, ticket.ProofNote("other tests, which the change to "+existing[0].path+" keeps from failing"))
		b.result.Output = failure.Output
	}
	return err
}
