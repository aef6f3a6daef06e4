package stages

import (
	"context"
	"time"

	"bureau/pkg/gate"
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
// makes the same ruling as the merge stage, which it saves from being started in vain.
func Peek(ctx context.Context, base *repo.Repo, snapshot *ticket.Snapshot) (News, error) {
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
	step := ticket.Next(&s, time.Now())
	if err != nil || !s.AwaitsAtGate(step) && (step.Do != ticket.Run || step.Stage != ticket.Merge) {
		return news, err
	}
	tips, err := r.Git.Fetch(ctx, s.Branch)
	if news.Acts = pr == nil || pr.State != gate.StateOpen || tips.Head == ""; err != nil || news.Acts {
		return news, err
	}
	v, err := takeSurvey(ctx, r, &s, pr, tips)
	if err != nil {
		return News{}, err
	}
	ruling := v.rule()
	news.Gate, news.Why = &v.verdict, ruling.why
	news.Acts, news.Pending, news.Straggling = ruling.move >= tell, ruling.move == poll || ruling.move == straggle, ruling.move == straggle
	// A conflict that is resolved early may only come back with the next merge.
	news.Aside = ruling.move == mendCI || ruling.move == tell && len(v.conflicts) == 0
	if v.verdict.Has(gate.Settling) {
		news.Settles = Policy(r.Config).Settle - v.facts.HeadAge
	}
	return news, nil
}
