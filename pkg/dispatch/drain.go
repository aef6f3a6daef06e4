// Package dispatch decides which steps to start, and starts each as a child
// process, so that a stage which is killed outright is still trapped.
//
// Tick, Shepherd and serve all run the same loop: read the board, plan, start
// what can start, wait for something to end, and read again, until nothing can
// advance. Cron, a person and a webhook only differ in how they wake it.
package dispatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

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

// rereadEvery lets a long drain notice new tickets and people's moves.
const rereadEvery = time.Minute

// drain is one run of the loop. Only its own goroutine touches it.
type drain struct {
	*repo.Repo
	Options
	board   board
	scene   ticket.Scene
	ciWait  time.Duration
	follows bool // stays with a ticket that another dispatcher has taken over

	events  chan func(context.Context)
	pending int // children and looks that will send an event
	running map[string]bool
	looks   map[string]context.CancelFunc // by ticket
	looked  map[string]string             // the visit in which a waiting ticket was looked at
	waits   map[string]*wait
	codes   map[string]exit.Code // how each ticket's last child ended
	started int
	starved bool                    // a step is ready, and has no slot
	failed  int                     // children in a row that found GitHub down
	down    map[ticket.Stage]string // stages whose agent cannot run in this tick
	outage  error                   // the first of those
	halt    error                   // nothing more can start
}

func newDrain(r *repo.Repo, opts Options) *drain {
	if opts.Slots == nil {
		opts.Slots = make(chan struct{}, r.Agents.MaxParallel)
	}
	return &drain{
		Repo: r, Options: opts, board: board{Repo: r, only: opts.Only, also: opts.Also, prs: map[string]ticket.PRState{}}, running: map[string]bool{}, ciWait: time.Duration(r.Agents.CIWaitSeconds) * time.Second,
		scene:  ticket.Scene{Busy: map[string]string{}, Resting: map[string]string{}, Woken: map[string]bool{}},
		events: make(chan func(context.Context)), looks: map[string]context.CancelFunc{}, looked: map[string]string{},
		waits: map[string]*wait{}, codes: map[string]exit.Code{}, down: map[ticket.Stage]string{},
	}
}

// run drains the board, and gives the last plan.
func (d *drain) run(ctx context.Context) ([]ticket.Entry, error) {
	if err := d.board.read(ctx); err != nil {
		return nil, err
	}
	for {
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
	d.scene.Now, d.scene.Paused, d.scene.Flights = time.Now(), paused(d.Repo, d.board.tickets), flightCaps(d.Repo, d.board.tickets)
	maps.Copy(d.scene.Paused, d.down)
	for _, s := range d.board.tickets {
		if !d.board.drives(s.ID) {
			d.scene.Resting[s.ID] = "it was not named"
		}
	}
	return ticket.Plan(d.board.tickets, d.scene)
}

func (d *drain) advance(ctx context.Context, plan []ticket.Entry) {
	for _, e := range plan {
		_, busy := d.scene.Busy[e.ID]
		_, resting := d.scene.Resting[e.ID]
		switch {
		case busy || resting:
		case e.Acts():
			select {
			case d.Slots <- struct{}{}:
				d.start(ctx, e)
			default:
				d.starved = true
			}
		case e.Hold != ticket.ForTurn && e.Hold != ticket.ForClaim && !e.State.Closed() && e.IsAdmitted() &&
			(e.Do == ticket.Wait || e.State == ticket.Unstarted) && e.MayHavePR() && d.looked[e.ID] != e.Visit:
			// Someone may have merged it, closed it or reviewed it.
			d.looked[e.ID] = e.Visit
			d.look(ctx, e.Snapshot, 0)
		}
	}
}

// await handles one thing that happens.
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
		d.pending--
		handle(ctx)
	case slot <- struct{}{}:
		<-d.Slots
	case id := <-d.Wake:
		d.woken(ctx, id)
	case <-time.After(time.Until(d.board.readAt.Add(rereadEvery))):
		d.reread(ctx, "")
	case <-done:
	}
}

// woken gives a ticket that has news another chance in this tick.
func (d *drain) woken(ctx context.Context, id string) {
	delete(d.scene.Resting, id)
	delete(d.looked, id)
	if cancel := d.looks[id]; cancel != nil {
		cancel()
	} else if d.waits[id] != nil && d.waits[id].over && !d.running[id] {
		delete(d.waits, id)
		delete(d.scene.Busy, id)
	}
	d.reread(ctx, id)
}

// reread reads the board again, or on a large board just one ticket.
func (d *drain) reread(ctx context.Context, id string) {
	if ctx.Err() != nil || d.halt != nil {
		d.board.readAt = time.Now()
		return
	}
	if d.halt = d.board.refresh(ctx, id); d.halt != nil {
		d.board.readAt = time.Now()
	}
	for id, cancel := range d.looks {
		s := d.board.find(id)
		if w := d.waits[id]; d.halt != nil || s == nil || w != nil && (s.Overruled(w.visit) != "" || s.Outdated()) {
			cancel()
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
		if d.follows && d.started > 0 && d.board.drives(e.ID) && e.Claim.Owner != "" && !e.Claim.Dead {
			sleep(ctx, 5*time.Second)
			d.board.partial, d.board.claimsAt = true, time.Time{}
			break
		}
	}
	if !d.board.partial {
		return false
	}
	d.reread(ctx, "")
	return true
}

func (d *drain) sayf(format string, args ...any) { fmt.Fprintf(d.Progress, format+"\n", args...) }

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
