package proof

import (
	"context"
	"slices"
	"time"

	"bureau/pkg/ticket"
)

// This file checks that the new tests fail without the change, and notice small faults in it.

// maxMutants keeps a fast suite from using all of its time. As many again may fail to compile.
const maxMutants = 16

// checkStrength gives the reason for which the change is unproven, if there is one.
func (p *prover) checkStrength(ctx context.Context) (ticket.Doubt, error) {
	switch {
	case len(p.files.withNewBehaviour()) == 0:
		return "", nil
	case p.change.Command == "":
		return ticket.NoTestCommand, nil
	case len(p.files.withNewTests()) == 0:
		return ticket.NoNewTest, nil
	case p.flaky:
		return ticket.Flaky, nil
	}
	commands, err := p.workingCommands(ctx)
	if len(commands) == 0 || err != nil {
		return ticket.FailsAnyway, err
	}
	without, failure, err := p.firstFailure(ctx, commands, p.withoutChange(), false)
	if err != nil {
		return "", err
	}
	trials, err := p.tryMutants(ctx, commands)
	if err != nil {
		return "", err
	}
	// Without the change, tests often cannot even load. Then only a mutant shows that they check anything.
	noneToTry := p.change.Budget == 0 || (trials.finished && p.result.Mutants == 0)
	hasEvidence := trials.failedACheck || (noneToTry && p.failsACheck(failure))
	switch {
	case p.flaky:
		return ticket.Flaky, nil
	case failure.Passed:
		return ticket.PassesWithout, nil
	case len(p.result.Unnoticed) > 0:
		return ticket.Survivors, nil
	case !hasEvidence:
		return ticket.NoEvidence, nil
	}
	if err := p.confirm(ctx, without, trials); err != nil || p.flaky {
		return ticket.Flaky, err
	}
	return "", nil
}

// workingCommands gives the commands to try on a mutant, the narrowest first. It gives none if the change fails its own tests.
func (p *prover) workingCommands(ctx context.Context) ([]string, error) {
	if narrowed := narrow(p.change.Command, p.files.withNewTests().where(isCase)); narrowed != "" {
		if outcome, err := p.run(ctx, Trial{Command: narrowed}); outcome.Passed || err != nil {
			return []string{narrowed, p.change.Command}, err
		}
	}
	if outcome, err := p.runTwice(ctx, p.suite(nil)); !outcome.Passed {
		return nil, err
	}
	return []string{p.change.Command}, nil
}

// withoutChange is the base's product with the change's tests.
func (p *prover) withoutChange() Layout {
	layout := p.files.of(product).asInBase().layout()
	for _, f := range p.files.where((*file).hasChangedInlineTests) {
		if f.inBase {
			layout[f.path] = Version{Text: graft(f.path, f.base, f.head)}
		}
	}
	return layout
}

// firstFailure runs the commands until one fails. So a narrow command only saves time, and never acquits.
func (p *prover) firstFailure(ctx context.Context, commands []string, layout Layout, cutOffEarly bool) (trial Trial, outcome Outcome, err error) {
	for _, command := range commands {
		trial = Trial{Layout: layout, Command: command}
		if usual, known := p.took[command]; known && cutOffEarly {
			trial.Limit = 4*usual + 5*time.Second
		}
		if outcome, err = p.run(ctx, trial); !outcome.Passed {
			break
		}
	}
	return trial, outcome, err
}

// mutantTrials is what came of the mutants, beside the survivors.
type mutantTrials struct {
	kills        []Trial // but for those that hung
	failedACheck bool
	finished     bool      // in time
	until        time.Time // when their time ends
}

func (p *prover) tryMutants(ctx context.Context, commands []string) (trials mutantTrials, err error) {
	trials.until = time.Now().Add(p.change.Budget)
	timed, stop := context.WithDeadline(ctx, trials.until)
	defer stop()
	var survivors []mutant
	defer func() { p.result.Unnoticed = describe(survivors) }()
	for tried, m := range mutantsOf(p.files.of(product)) {
		if p.result.Mutants == maxMutants || tried == 2*maxMutants {
			break
		}
		if timed.Err() != nil {
			return trials, ctx.Err()
		}
		trial, outcome, err := p.firstFailure(timed, commands, m.layout(), true)
		switch {
		case timed.Err() != nil:
			return trials, ctx.Err()
		case err != nil:
			return trials, err
		case outcome.Passed:
			survivors = append(survivors, m)
		case outcome.Hung:
		case p.failsToLoad(outcome):
			continue
		default:
			trials.kills = append(trials.kills, trial)
			trials.failedACheck = trials.failedACheck || p.failsACheck(outcome)
		}
		p.result.Mutants++
	}
	trials.finished = true
	return trials, nil
}

// confirm repeats the failures that the verdict rests on, as time allows, and then
// the change itself with each command. Any other result than before is a flake.
func (p *prover) confirm(ctx context.Context, without Trial, trials mutantTrials) error {
	var commands []string
	for i, trial := range append([]Trial{without}, trials.kills...) {
		commands = append(commands, trial.Command)
		if i > 0 && time.Until(trials.until) < p.took[trial.Command] {
			continue
		}
		if outcome, err := p.run(ctx, trial); outcome.Passed || err != nil {
			p.flaky = true
			return err
		}
	}
	slices.Sort(commands)
	for _, command := range slices.Repeat(slices.Compact(commands), 2) {
		if outcome, err := p.run(ctx, Trial{Command: command}); !outcome.Passed {
			p.flaky = true
			return err
		}
	}
	return nil
}
