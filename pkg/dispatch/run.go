package dispatch

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/runner"
	"bureau/pkg/ticket"
)

// maxStepsBefore bounds the steps that RunStage takes to clear the way for its stage.
const maxStepsBefore = 3

// RunStage does one stage for one ticket, in this process: the named ticket,
// or the first that is ready. On the way it clears what stands before the
// stage, such as a dead claim or an unfinished move.
func RunStage(ctx context.Context, r *repo.Repo, stage ticket.Stage, name string, progress io.Writer) error {
	for round := 0; ; round++ {
		e, err := Pick(ctx, r, stage, name)
		if err != nil {
			// Having cleared something is work done, even if the stage itself is not next.
			if round > 0 && fault.Is(err, fault.QueueEmpty) {
				return nil
			}
			if fault.Is(err, fault.LinearDown, fault.GitHubFailed) {
				return errors.Join(err, runner.ReportOutage(ctx, r, Checkup(ctx, r)))
			}
			return errors.Join(err, runner.ReportOutage(ctx, r, err))
		}
		err = runner.Run(ctx, r, runner.PickOf(e), progress)
		if resultOf(err, context.Cause(ctx)).failedRequest() {
			return errors.Join(err, reportFailedRequest(ctx, r, e, err))
		}
		if err != nil || !precedes(e, stage) || round == maxStepsBefore {
			return err
		}
		name = e.ID
	}
}

// Pick finds the ticket that RunStage would take. It writes nothing to Linear or the remote.
func Pick(ctx context.Context, r *repo.Repo, stage ticket.Stage, name string) (ticket.Entry, error) {
	l := newLoop(r, settings{goal: pickGoal, stage: stage}, Options{Progress: io.Discard})
	if err := l.reader.readForStage(ctx, &l.state.board, stage, name); err != nil {
		return ticket.Entry{}, err
	}
	if err := l.run(ctx); err != nil {
		return ticket.Entry{}, err
	}
	if l.state.chosen != nil {
		return *l.state.chosen, nil
	}
	if l.state.outage != nil {
		return ticket.Entry{}, l.state.outage
	}
	if name == "" || len(l.state.plan) == 0 {
		return ticket.Entry{}, fault.QueueEmpty.Errorf("no ticket is ready for %s", stage)
	}
	e, kind := l.state.plan[0], fault.QueueEmpty
	if e.Hold == ticket.ForClaim {
		kind = fault.Waiting
	}
	return e, kind.Errorf("%s is not ready for %s: %s", e.Key, stage, e.Why)
}

// ParseStage reads a stage as a person types it: its name, its key in the
// configuration, or the name of its state.
func ParseStage(name string) (ticket.Stage, error) {
	typed := strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(name)))
	var names []string
	for _, row := range ticket.Stages {
		if typed != "" && slices.Contains([]string{strings.ReplaceAll(string(row.Stage), "-", "_"), row.Key, string(row.State)}, typed) {
			return row.Stage, nil
		}
		names = append(names, string(row.Stage))
	}
	return "", fault.BadConfig.Errorf("there is no stage %q; the stages are %s", name, strings.Join(names, ", "))
}
