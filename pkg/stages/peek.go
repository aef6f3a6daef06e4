package stages

import (
	"context"
	"time"

	"bureau/pkg/gate"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// News is what a look at a ticket's pull request found.
type News struct {
	PR      *gate.PR
	PRState ticket.PRState
	Gate    *gate.Verdict // if the ticket is at the gate
	Why     string

	Acts       bool          // the merge stage has something to do
	Aside      bool          // which does not depend on the pull requests ahead of it
	Pending    bool          // it may have soon
	Settles    time.Duration // but cannot merge sooner than this
	Straggling bool          // it has been pending for so long that others may pass
}

// Peek looks at a ticket's pull request with no claim, and writes nothing. It
// saves the merge stage from being started in vain. If the decision turns on
// the base's health, that is left for the stage to read.
func Peek(ctx context.Context, r *repo.Repo, s *ticket.Snapshot) (News, error) {
	return look(ctx, r, s, (*merge.Reader).Preview)
}

// Inspect is Peek for showing to a person: it reads the base's health too.
func Inspect(ctx context.Context, r *repo.Repo, s *ticket.Snapshot) (News, error) {
	return look(ctx, r, s, (*merge.Reader).Judge)
}

type judgeFunc func(*merge.Reader, context.Context, merge.Target) (merge.Judgement, error)

func look(ctx context.Context, base *repo.Repo, snapshot *ticket.Snapshot, judge judgeFunc) (News, error) {
	s := *snapshot
	s.Claim = ticket.Claim{}
	r, err := base.For(s.Flight)
	if err == nil {
		err = r.Connect()
	}
	if err != nil {
		return News{}, err
	}
	pr, err := readPR(ctx, r, &s)
	news := News{PR: pr, PRState: s.PRState}
	if err != nil || !gate.Due(&s, time.Now()) {
		return news, err
	}
	tips, err := r.Git.Fetch(ctx, s.Branch)
	nothingToJudge := pr == nil || pr.State != gate.StateOpen || tips.Head == ""
	if err != nil || nothingToJudge {
		news.Acts = nothingToJudge // the stage opens what is missing, or sends the ticket back
		return news, err
	}
	reader := merge.NewReader(r)
	j, err := judge(reader, ctx, merge.Target{PR: pr, Tips: tips, Ticket: &s})
	if err != nil {
		return News{}, err
	}
	step := j.Verdict.Step
	news.Gate, news.Why = &j.Verdict, step.Why
	news.Acts, news.Aside = !step.Action.Waits(), step.OutOfTurn
	news.Straggling = step.Action == gate.Straggle
	news.Pending = step.Action == gate.Poll || news.Straggling
	if j.Verdict.Has(gate.Settling) {
		news.Settles = reader.Policy.Settle - j.Facts.HeadAge
	}
	return news, nil
}
