package dispatch

import (
	"context"
	"time"

	"bureau/pkg/workspace"
)

// A child that sends its ticket on leaves the claim for the next child, which
// takes it over in one push. The loop releases the claims that none has taken.

// handOverTime is how long other machines may be kept from a ticket that no step is working on.
const handOverTime = 5 * time.Second

// handOverDue is ready once claims that were handed over have waited long enough. It is nil if there are none.
func (l *loop) handOverDue() <-chan time.Time {
	if !workspace.HasHandedOver(l.repo.Dir) {
		l.handOverEnds = time.Time{}
		return nil
	}
	if l.handOverEnds.IsZero() {
		l.handOverEnds = time.Now().Add(handOverTime)
	}
	return time.After(time.Until(l.handOverEnds))
}

func (l *loop) releaseHandedOver(ctx context.Context) {
	l.handOverEnds = time.Time{}
	if l.state.settings.goal == pickGoal || !workspace.HasHandedOver(l.repo.Dir) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	err := l.repo.Connect()
	if err == nil {
		err = l.repo.Git.ReleaseHandedOver(ctx)
	}
	l.warn(err)
}
