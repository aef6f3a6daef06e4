package dispatch

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// Polls back off from the first pause to the last.
const firstPause, lastPause = 100 * time.Millisecond, 30 * time.Second

// wait is how long a ticket has been waiting within one visit.
type wait struct {
	visit   string
	since   time.Time
	pause   time.Duration
	retries int
	over    bool // this tick has given up on it
}

func (d *drain) waitOf(s *ticket.Snapshot) *wait {
	if w := d.waits[s.ID]; w == nil || w.visit != s.Visit {
		d.waits[s.ID] = &wait{visit: s.Visit, since: time.Now()}
	}
	return d.waits[s.ID]
}

// retryLater waits for a stage that said "not yet". The ticket holds no claim
// and no slot meanwhile, but keeps its place in the merge line.
func (d *drain) retryLater(ctx context.Context, s *ticket.Snapshot) {
	w := d.waitOf(s)
	if why := "it waits for a share of the day's budget, or for CI"; d.scene.Busy[s.ID] == "" {
		if s.AtGate() {
			why = "it waits for CI"
		}
		d.scene.Busy[s.ID] = why
	}
	// One look is free, since the stage may just have pushed and CI may be quick.
	if w.over = w.pause > 0 && time.Since(w.since) >= d.ciWait; w.over {
		return
	}
	pause := min(w.pause, max(d.ciWait-time.Since(w.since), 0))
	w.pause = min(max(2*w.pause, firstPause), lastPause)
	if !s.AtGate() {
		pause = min(max(10*pause, time.Second), lastPause) // each try costs a claim
	}
	d.look(ctx, s, pause)
}

// lookSlots bounds the pull requests that are read at once.
var lookSlots = make(chan struct{}, 4)

// look peeks at a ticket's pull request after a pause, in the background.
func (d *drain) look(ctx context.Context, s *ticket.Snapshot, pause time.Duration) {
	if d.looks[s.ID] != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	d.looks[s.ID] = cancel
	d.pending++
	go func() {
		var news stages.News
		err := context.Canceled
		if sleep(ctx, pause) {
			lookSlots <- struct{}{}
			news, err = stages.Peek(ctx, d.Repo, s)
			<-lookSlots
		}
		cut := ctx.Err() != nil
		cancel()
		d.events <- func(ctx context.Context) {
			delete(d.looks, s.ID)
			if cut {
				d.stopWaiting(s.ID)
			} else {
				d.heard(ctx, s, news, err)
			}
		}
	}()
}

func (d *drain) stopWaiting(id string) {
	if !d.running[id] {
		delete(d.scene.Busy, id)
	}
}

// heard acts on what a look found.
func (d *drain) heard(ctx context.Context, s *ticket.Snapshot, news stages.News, err error) {
	if d.OnNews != nil && err == nil {
		d.OnNews(s.ID, news)
	}
	switch {
	case d.running[s.ID]:
	case errors.Is(err, exit.ErrRefused), exit.Of(err) == exit.NoBranch, exit.Of(err) == exit.NoPR:
		d.wake(s.ID) // its stage can park it
	case err != nil:
		d.sayf("%s: %v", s.Key, err)
		d.stopWaiting(s.ID)
		d.scene.Resting[s.ID], d.outage = "its pull request could not be read", cmp.Or(d.outage, err)
		d.warn(stages.ReportOutage(ctx, d.Repo, err))
	case news.PRState != ticket.PROpenOrUnread:
		d.board.prs[s.ID] = news.PRState
		d.board.overlay()
		delete(d.scene.Resting, s.ID)
		d.wake(s.ID)
	case news.Straggling && !d.follows:
		d.stopWaiting(s.ID)
		d.scene.Resting[s.ID] = news.Why
	case news.Pending && d.halt == nil:
		if why := "it waits: " + news.Why; why != d.scene.Busy[s.ID] {
			d.scene.Busy[s.ID] = why
			d.sayf("%-8s %s", s.Key, strings.ReplaceAll(why, "\n", "; "))
		}
		d.retryLater(ctx, s)
	case news.Acts:
		d.wake(s.ID)
	default:
		d.stopWaiting(s.ID)
	}
}

func (d *drain) wake(id string) {
	d.stopWaiting(id)
	d.scene.Woken[id] = true
}

func (d *drain) warn(err error) {
	if err != nil {
		d.sayf("warning: %v", err)
	}
}
