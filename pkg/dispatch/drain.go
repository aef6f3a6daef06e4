// Package dispatch decides which steps to start, and starts each as a child
// process, so that a stage which is killed outright is still trapped.
//
// Tick, Shepherd and serve all run the same loop: read the board, plan, start
// what can start, wait for something to end, and read again, until nothing can
// advance. Cron, a person and a webhook only differ in how they wake it.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/exit"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// Options shapes a drain.
type Options struct {
	Progress io.Writer

	// Only, if it has any ticket ids, leaves every other ticket alone.
	Only []string
	// Slots bounds the stages of several drains together. Without it, each has agents.max_parallel.
	Slots chan struct{}
	// Also names tickets to look at that the board may lack, such as a closed one with a question.
	Also func() []string
	// Wake carries the id of a ticket that has news, or "" for any.
	Wake <-chan string
	// OnPlan is shown every plan. It must not block, nor change what it is shown.
	OnPlan func([]ticket.Entry)
	// OnNews is shown every look at a pull request.
	OnNews func(ticketID string, news stages.News)
}

const (
	// rereadEvery lets a long drain notice new tickets and people's moves.
	rereadEvery = time.Minute
	// A drain that has work keeps other ticks out, so this often it counts as the next one.
	renewEvery = 30 * time.Minute
)

// drain is one run of the loop. Only its own goroutine touches it.
type drain struct {
	*repo.Repo
	Options
	board   board
	tracks  map[string]*track // by ticket id
	ciWait  time.Duration
	follows bool // stays with a ticket that another dispatcher has taken over

	events   chan func(context.Context)
	pending  int // children and looks that will send an event
	began    time.Time
	started  bool
	answered bool                    // GitHub has answered a look
	starved  bool                    // a step is ready, and has no slot
	failed   int                     // children and looks in a row that found GitHub down
	down     map[ticket.Stage]string // stages whose agent cannot run in this tick
	outage   error                   // the first trouble that no ticket is to blame for
	halt     error                   // nothing more can start
}

// track is what a drain has done about one ticket.
type track struct {
	running bool
	waiting string             // why it keeps its place, and cannot start
	resting string             // why it sits out the rest of this tick
	woken   bool               // its pull request has news
	aside   bool               // it stands outside the merge line
	queued  bool               // it could not start when it was looked at, so its CI is not worth polling
	said    string             // the last reason shown
	code    exit.Code          // how its last child ended
	looked  string             // the visit in which its pull request was looked at
	endLook context.CancelFunc // while a look is under way
	wait    wait
}

func newDrain(r *repo.Repo, opts Options) *drain {
	if opts.Slots == nil {
		opts.Slots = make(chan struct{}, r.Agents.MaxParallel)
	}
	return &drain{
		Repo: r, Options: opts, ciWait: time.Duration(r.Agents.CIWaitSeconds) * time.Second, began: time.Now(),
		board:  board{Repo: r, since: time.Now(), only: opts.Only, also: opts.Also, prs: map[string]ticket.PRState{}},
		tracks: map[string]*track{}, events: make(chan func(context.Context)), down: map[ticket.Stage]string{},
	}
}

func (d *drain) track(id string) *track {
	if d.tracks[id] == nil {
		d.tracks[id] = &track{}
	}
	return d.tracks[id]
}

// run drains the board, and gives the last plan.
func (d *drain) run(ctx context.Context) ([]ticket.Entry, error) {
	if err := d.board.read(ctx); err != nil {
		return nil, err
	}
	for {
		d.warn(d.MakeRoom(ctx))
		plan := d.plan()
		if d.OnPlan != nil {
			d.OnPlan(plan)
		}
		if d.starved = false; d.halt == nil && ctx.Err() == nil {
			d.advance(ctx, plan)
		}
		if d.pending > 0 || d.starved {
			d.await(ctx)
		} else if !d.lingers(ctx, plan) {
			return plan, errors.Join(context.Cause(ctx), d.halt)
		}
	}
}

func (d *drain) plan() []ticket.Entry {
	scene := d.board.scene()
	maps.Copy(scene.Paused, d.down)
	for id, t := range d.tracks {
		scene.Woken[id], scene.Aside[id] = t.woken, t.aside
		if t.waiting != "" {
			scene.Busy[id] = t.waiting
		} else if t.resting != "" {
			scene.Resting[id] = t.resting
		}
	}
	return ticket.Plan(d.board.tickets, scene)
}

func (d *drain) advance(ctx context.Context, plan []ticket.Entry) {
	for _, e := range plan {
		if e.Acts() {
			select {
			case d.Slots <- struct{}{}:
				d.start(ctx, e)
			default:
				d.starved = true
			}
		} else if e.Hold != ticket.ForTurn {
			d.lookOnce(ctx, e)
		}
	}
}

// await handles the next thing that happens.
func (d *drain) await(ctx context.Context) {
	var slot chan<- struct{}
	if d.starved {
		slot = d.Slots // another repository's drain may free one
	}
	done := ctx.Done()
	if d.pending > 0 {
		done = nil // they end with ctx, and must be waited for
	}
	select {
	case handle := <-d.events:
		// And all that are ready, or a thousand looks would cost a thousand plans.
		for handle != nil {
			d.pending--
			handle(ctx)
			select {
			case handle = <-d.events:
			default:
				handle = nil
			}
		}
	case slot <- struct{}{}:
		<-d.Slots
	case id := <-d.Wake:
		d.woken(ctx, id)
	case <-time.After(time.Until(d.board.due())):
		d.reread(ctx, "")
	case <-done:
	}
	d.renew()
}

// renew does for a drain that is still at work what the next tick would have done.
func (d *drain) renew() {
	if time.Since(d.began) < renewEvery || !slices.ContainsFunc(slices.Collect(maps.Values(d.tracks)), func(t *track) bool { return t.running }) {
		return
	}
	d.began, d.board.since = time.Now(), time.Now()
	clear(d.down)
	for _, t := range d.tracks {
		t.revive()
	}
}

// revive gives the ticket another chance in this tick.
func (t *track) revive() {
	if t.resting, t.looked = "", ""; t.endLook == nil && !t.running {
		t.waiting, t.aside, t.wait = "", false, wait{}
	}
}

// woken acts on news of a ticket.
func (d *drain) woken(ctx context.Context, id string) {
	t := d.track(id)
	if t.revive(); t.endLook != nil {
		t.endLook()
	}
	d.reread(ctx, id)
}

// reread reads the board again, or on a large board just one ticket.
func (d *drain) reread(ctx context.Context, id string) {
	if ctx.Err() == nil && d.halt == nil {
		d.stop(d.board.refresh(ctx, id))
	}
	if ctx.Err() != nil || d.halt != nil {
		d.board.readAt = time.Now()
	}
	for id, t := range d.tracks {
		if t.endLook == nil || t.waiting == "" {
			continue
		}
		if s := d.board.find(id); s == nil || s.Overruled(t.wait.visit) != "" || s.Outdated() {
			t.endLook()
		}
	}
}

// stop lets nothing more start, if err is an error.
func (d *drain) stop(err error) {
	if err == nil {
		return
	}
	d.halt = cmp.Or(d.halt, err)
	for _, t := range d.tracks {
		if t.endLook != nil {
			t.endLook()
		}
	}
}

// lingers has a last look when nothing is left to do, and reports whether the loop should go on.
func (d *drain) lingers(ctx context.Context, plan []ticket.Entry) bool {
	if d.halt != nil || ctx.Err() != nil {
		return false
	}
	select {
	case id := <-d.Wake:
		d.woken(ctx, id)
		return true
	default:
	}
	for _, e := range plan {
		d.lookOnce(ctx, e) // also those whose turn has not come in this tick
	}
	if d.pending > 0 {
		return true
	}
	taken := slices.IndexFunc(plan, func(e ticket.Entry) bool { return d.board.drives(e.ID) && e.Claim.Owner != "" && !e.Claim.Dead })
	if d.follows && d.started && taken >= 0 {
		// Asking git spends none of Linear's allowance.
		for id := plan[taken].ID; d.halt == nil && d.board.claims[id].Owner != "" && !d.board.claims[id].Dead && clock.Sleep(ctx, 5*time.Second); {
			d.stop(d.board.readClaims(ctx))
		}
	} else if !d.board.partial {
		return false
	}
	d.reread(ctx, "")
	return true
}

func (d *drain) sayf(format string, args ...any) { fmt.Fprintf(d.Progress, format+"\n", args...) }
