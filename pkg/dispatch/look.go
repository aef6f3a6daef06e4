package dispatch

import (
	"context"
	"errors"
	"strings"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/exit"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

const (
	// Polls back off from the first pause to the last.
	firstPause, lastPause = 100 * time.Millisecond, 30 * time.Second
	// GitHub works out a merge state only once it is asked, so even an old pull request gets this long.
	grace = 10 * time.Second
)

// wait is how long a ticket has been waiting within one visit.
type wait struct {
	visit   string
	since   time.Time
	pause   time.Duration
	retries int
}

func (t *track) waitIn(visit string) *wait {
	if t.wait.visit != visit {
		t.wait = wait{visit: visit, since: time.Now()}
	}
	return &t.wait
}

// next gives the pause before the next look, unless the limit has passed.
func (w *wait) next(atLeast, limit time.Duration) (pause time.Duration, ok bool) {
	left := max(limit-time.Since(w.since), 0)
	// One look is free, since the stage may just have pushed and CI may be quick.
	pause, ok = min(max(w.pause, atLeast), lastPause, left), left > 0 || w.pause == 0
	w.pause = min(max(2*w.pause, firstPause), lastPause)
	return pause, ok
}

// retryLater waits for a stage that said "not yet". The ticket holds no claim
// and no slot meanwhile, but keeps its place in the merge line.
func (d *drain) retryLater(ctx context.Context, s *ticket.Snapshot, why string, atLeast time.Duration) {
	t := d.track(s.ID)
	t.waiting = "it waits: " + why
	if why != t.said {
		t.said = why
		d.sayf("%-8s waits: %s", s.Key, strings.ReplaceAll(why, "\n", "; "))
	}
	pause, ok := t.waitIn(s.Visit).next(atLeast, d.ciWait)
	if !s.AtGate() {
		pause = min(max(10*pause, time.Second), lastPause) // each try costs a claim
	}
	if ok {
		d.look(ctx, s, pause)
	}
}

// lookOnce looks at a ticket that waits: someone may have merged, closed or reviewed its pull request.
func (d *drain) lookOnce(ctx context.Context, e ticket.Entry) {
	waits := e.Do == ticket.Wait && e.Hold != ticket.ForClaim || e.State == ticket.Unstarted
	if !waits || e.State.Closed() || !e.MayHavePR() || !e.IsAdmitted() || !d.board.drives(e.ID) {
		return
	}
	if t := d.track(e.ID); t.looked != e.Visit && t.resting == "" && t.waiting == "" {
		t.looked, t.queued = e.Visit, e.Hold == ticket.ForTurn || e.Hold == ticket.ForLater
		d.look(ctx, e.Snapshot, 0)
	}
}

// lookSlots bounds the pull requests that are read at once.
var lookSlots = make(chan struct{}, 4)

// look peeks at a ticket's pull request after a pause, in the background.
func (d *drain) look(ctx context.Context, s *ticket.Snapshot, pause time.Duration) {
	t := d.track(s.ID)
	if t.endLook != nil || d.halt != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	t.endLook = cancel
	d.pending++
	go func() {
		var news stages.News
		var err error
		if clock.Sleep(ctx, pause) {
			lookSlots <- struct{}{}
			news, err = stages.Peek(ctx, d.Repo, s)
			<-lookSlots
		}
		d.events <- func(drainCtx context.Context) {
			cut := ctx.Err() != nil
			cancel()
			if t.endLook = nil; t.running {
				return
			}
			if t.waiting = ""; !cut {
				d.heard(drainCtx, s, news, err)
			}
		}
	}()
}

// heard acts on what a look found.
func (d *drain) heard(ctx context.Context, s *ticket.Snapshot, news stages.News, err error) {
	t := d.track(s.ID)
	if err == nil && d.OnNews != nil {
		d.OnNews(s.ID, news)
	}
	switch code := exit.Of(err); {
	case errors.Is(err, exit.ErrRefused), code == exit.NoBranch, code == exit.NoPR:
		t.woken = true // its stage can park it
	case err != nil:
		t.resting, t.code = "its pull request could not be read", code
		d.noteOutage(code.Errorf("%s: %w", s.Key, err))
		d.warn(stages.ReportOutage(ctx, d.Repo, err))
		return
	case news.PRState != ticket.PROpenOrUnread:
		d.board.prs[s.ID] = news.PRState
		d.board.overlay()
		t.resting, t.woken = "", true
	case news.Acts:
		t.woken, t.aside = true, news.Aside
	case !news.Pending || t.queued:
	default:
		t.aside = news.Straggling && time.Since(t.waitIn(s.Visit).since) >= min(grace, time.Duration(d.Agents.CIWaitSeconds)*time.Second)
		if t.aside && !d.follows {
			t.resting = news.Why
		} else {
			d.retryLater(ctx, s, news.Why, news.Settles)
		}
	}
	if news.PR != nil {
		d.failed, d.answered = 0, true
	}
}

func (d *drain) warn(err error) {
	if err != nil {
		d.sayf("warning: %v", err)
	}
}
