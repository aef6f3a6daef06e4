package dispatch

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// RunStage does one stage for one ticket, in this process: the named ticket,
// or the first that is ready. On the way it clears what stands before the
// stage, such as a dead claim or an unfinished move.
func RunStage(ctx context.Context, r *repo.Repo, stage ticket.Stage, name string, progress io.Writer) error {
	for round := 0; ; round++ {
		e, err := Pick(ctx, r, stage, name)
		if err != nil {
			// Having cleared something is work done, even if the stage itself is not next.
			if round > 0 && exit.Of(err) == exit.QueueEmpty {
				return nil
			}
			return errors.Join(err, stages.ReportOutage(ctx, r, err))
		}
		err = stages.Run(ctx, r, stages.PickOf(e), progress)
		cleared := e.Do == ticket.Recover || e.Do == ticket.Write && e.Record.Outcome == "" && e.Record.To.Stage() == stage || e.Stage == ticket.Research && stage == ticket.Spec
		if err != nil || !cleared || round == 3 {
			return err
		}
		name = e.ID
	}
}

// Pick finds the ticket that RunStage would take. It writes nothing to Linear or the remote.
func Pick(ctx context.Context, r *repo.Repo, stage ticket.Stage, name string) (ticket.Entry, error) {
	b := board{Repo: r, since: time.Now()}
	if name != "" {
		s, err := r.Ticket(ctx, name)
		if err != nil {
			return ticket.Entry{}, err
		}
		b.only, b.tickets = []string{s.ID}, []*ticket.Snapshot{s}
	}
	var err error
	if name == "" || stage == ticket.Spec && r.Agents.MaxConcurrentIssues > 0 {
		err = b.read(ctx)
	} else if err = b.readClaims(ctx); err == nil {
		b.overlay()
	}
	if err != nil {
		return ticket.Entry{}, err
	}
	scene := b.scene()
	clear(scene.Paused) // the stage itself reports a pause, with its exit code
	for _, s := range b.tickets {
		if step := ticket.Next(s, scene.Now); b.drives(s.ID) && step.Do == ticket.Wait && step.Stage == stage && step.Hold != ticket.ForClaim && s.MayHavePR() {
			news, err := stages.Peek(ctx, r, s)
			if err != nil {
				return ticket.Entry{}, err
			}
			s.PRState, scene.Woken[s.ID] = news.PRState, news.Acts
		}
	}
	var plan []ticket.Entry
	for {
		plan = slices.DeleteFunc(ticket.Plan(b.tickets, scene), func(e ticket.Entry) bool { return !b.drives(e.ID) })
		i := slices.IndexFunc(plan, func(e ticket.Entry) bool { return e.Acts() && serves(e, stage) })
		if i < 0 {
			break
		}
		if stage != ticket.Merge || !slices.ContainsFunc(plan, func(e ticket.Entry) bool { return e.Hold == ticket.ForTurn && e.AtGate() }) {
			return plan[i], nil
		}
		// A straggler lets the line pass, as it does in a tick. If the look fails, so will the stage.
		news, _ := stages.Peek(ctx, r, plan[i].Snapshot)
		if !news.Straggling {
			return plan[i], nil
		}
		scene.Resting[plan[i].ID] = news.Why
	}
	if name == "" || len(plan) == 0 {
		return ticket.Entry{}, exit.QueueEmpty.Errorf("no ticket is ready for %s", stage)
	}
	e, code := plan[0], exit.QueueEmpty
	if e.Hold == ticket.ForClaim {
		code = exit.Waiting
	}
	return e, code.Errorf("%s is not ready for %s: %s", e.Key, stage, e.Why)
}

func serves(e ticket.Entry, stage ticket.Stage) bool {
	return e.Stage == stage || e.State.Stage() == stage && e.Stage != ticket.Answer && e.Stage != ticket.Deploy && !e.AtGate() ||
		e.Record.Outcome == "" && e.Record.To != "" && e.Record.To.Stage() == stage && e.State == ticket.Triage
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
	return "", exit.BadConfig.Errorf("there is no stage %q; the stages are %s", name, strings.Join(names, ", "))
}
