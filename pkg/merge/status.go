package merge

import (
	"context"
	"time"

	"bureau/pkg/gate"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Status is what a look at a ticket's pull request found.
type Status struct {
	PR      *gate.PR
	PRState ticket.PRState
	Gate    *gate.Verdict // if the ticket is at the gate
	Why     string

	Acts       bool          // the merge stage has something to do
	OutOfTurn  bool          // which does not depend on the pull requests ahead of it
	Pending    bool          // it may have soon
	Settles    time.Duration // but cannot merge sooner than this
	Straggling bool          // it has been pending for so long that others may pass

	steadyUntil time.Time // time alone does not change the gate's step before then
}

// Poll looks at a ticket's pull request with no claim, and writes nothing. It
// saves the merge stage from being started in vain. If the decision turns on
// the base's health, that is left for the stage to read.
func Poll(ctx context.Context, r *repo.Repo, s *ticket.Snapshot) (Status, error) {
	return look(ctx, r, s, (*Reader).Preview)
}

// Inspect is Poll for showing to a person: it reads the base's health too.
func Inspect(ctx context.Context, r *repo.Repo, s *ticket.Snapshot) (Status, error) {
	return look(ctx, r, s, (*Reader).Judge)
}

type judgeFunc func(*Reader, context.Context, Target) (Judgement, error)

func look(ctx context.Context, base *repo.Repo, snapshot *ticket.Snapshot, judge judgeFunc) (Status, error) {
	s := *snapshot
	s.Claim = ticket.Claim{}
	r, err := base.For(s.Flight)
	if err == nil {
		err = r.Connect()
	}
	if err != nil {
		return Status{}, err
	}
	pr, err := ReadPR(ctx, r, &s)
	status := Status{PR: pr, PRState: s.PRState}
	if err != nil || !gate.Due(&s, time.Now()) {
		return status, err
	}
	tips, err := r.Git.Fetch(ctx, s.Branch)
	nothingToJudge := pr == nil || pr.State != gate.StateOpen || tips.Head == ""
	if err != nil || nothingToJudge {
		status.Acts = nothingToJudge // the stage opens what is missing, or sends the ticket back
		return status, err
	}
	reader := NewReader(r)
	j, err := judge(reader, ctx, Target{PR: pr, Tips: tips, Ticket: &s})
	if err != nil {
		return Status{}, err
	}
	step := j.Verdict.Step
	status.Gate, status.Why = &j.Verdict, step.Why
	status.Acts, status.OutOfTurn = !step.Action.Waits(), step.OutOfTurn
	status.Straggling = step.Action == gate.Straggle
	status.Pending = step.Action == gate.Poll || status.Straggling
	status.steadyUntil = steadyUntil(j, reader.Policy)
	if j.Verdict.Has(gate.Settling) {
		status.Settles = reader.Policy.Settle - j.Facts.HeadAge
	}
	return status, nil
}
