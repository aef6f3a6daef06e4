package dispatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Options shapes a tick or a shepherd's run.
type Options struct {
	Progress io.Writer

	// Only, if it has any ticket ids, leaves every other ticket alone.
	Only []string
	// Slots bounds the stages of several ticks together. Without it, each has agents.max_parallel.
	Slots chan struct{}
	// Also names tickets to read that the board may lack, such as a closed one with a question.
	Also func() []string
	// Wake carries the id of a ticket that has changed, or "" for any.
	Wake <-chan string
	// OnPlan is shown every plan. It must not block, nor change what it is shown.
	OnPlan func([]ticket.Entry)
	// OnView is OnPlan for people. It must not block.
	OnView func(View)
	// OnNews is shown what every poll of a pull request finds.
	OnNews func(ticketID string, status merge.Status)
}

// stragglerGrace is how long a slow pull request is polled before the merge line passes it.
// GitHub computes mergeability only when asked, so even an old one looks pending at first.
const stragglerGrace = 10 * time.Second

// pollSlots bounds the pull requests that this process reads at once.
var pollSlots = make(chan struct{}, 4)

// loop performs the reducer's effects, and turns what happens into events.
// Its children and polls run in goroutines that only send on reports.
type loop struct {
	repo   *repo.Repo
	opts   Options
	reader reader
	poller *merge.Poller
	state  state

	reports chan event
	polls   map[string]context.CancelFunc // those under way, by ticket id

	lentSlots    int       // steps that run beyond opts.Slots
	handOverEnds time.Time // zero if no claim is known to be handed over

	savedDeferrals map[string]deferral // nil until the first plan
}

func newLoop(r *repo.Repo, set settings, opts Options) *loop {
	if opts.Slots == nil {
		opts.Slots = make(chan struct{}, r.Config.Agents.MaxParallel)
	}
	return &loop{
		repo: r, opts: opts, reader: reader{repo: r, also: opts.Also, withSubIssues: set.goal != pickGoal}, poller: merge.NewPoller(r),
		state:   newState(set, board{only: opts.Only}, time.Now()),
		reports: make(chan event), polls: map[string]context.CancelFunc{},
	}
}

func settingsFor(r *repo.Repo, g goal) settings {
	ciWait := time.Duration(r.Config.Agents.CIWaitSeconds) * time.Second
	set := settings{goal: g, ciWait: ciWait, stragglerGrace: min(stragglerGrace, ciWait), runners: map[ticket.Stage][]string{}}
	for _, row := range ticket.Stages {
		set.runners[row.Stage] = r.Runners(row.Stage)
	}
	return set
}

// drain reads the board, runs until nothing can advance, and gives the last plan.
func (l *loop) drain(ctx context.Context) ([]ticket.Entry, error) {
	if err := l.reader.readAll(ctx, &l.state.board); err != nil {
		return nil, err
	}
	err := l.run(ctx)
	return l.state.plan, err
}

// run plans and waits in turn, until the reducer is done.
func (l *loop) run(ctx context.Context) error {
	for !l.state.done {
		l.showLife()
		if l.state.settings.goal != pickGoal { // which must write nothing
			l.warn(l.repo.MakeRoom(ctx))
		}
		l.handle(ctx, planDue{l.reader.conditions(l.state.board)})
		if l.state.settings.goal != pickGoal {
			l.saveDeferrals()
			l.showView()
		}
		if !l.state.done {
			l.await(ctx)
		}
	}
	l.releaseHandedOver(ctx)
	return errors.Join(context.Cause(ctx), l.state.down)
}

// await handles the next thing that happens.
func (l *loop) await(ctx context.Context) {
	busy := l.state.busy()
	if !busy && !l.state.needsSlot {
		select {
		case id := <-l.opts.Wake:
			l.handle(ctx, wakeReceived{id})
		default:
			l.handle(ctx, drained{})
		}
		return
	}

	// Each of these stays nil, and so is never ready, unless it is wanted.
	var freeSlot chan<- struct{}
	var readTime <-chan time.Time
	var canceled <-chan struct{}
	if l.state.needsSlot {
		freeSlot = l.opts.Slots // another repository's tick may free one
	}
	if at, ok := l.state.nextRead(); ok {
		readTime = time.After(time.Until(at))
	}
	if !busy {
		canceled = ctx.Done() // children and polls end with ctx, and must be waited for
	}
	for {
		select {
		case <-time.After(showLifeEvery):
			l.showLife()
			continue
		case report := <-l.reports:
			l.handleReports(ctx, report)
		case freeSlot <- struct{}{}:
			<-l.opts.Slots // the next plan says who gets it
		case id := <-l.opts.Wake:
			l.handle(ctx, wakeReceived{id})
		case <-readTime:
			l.handle(ctx, readDue{})
		case <-l.handOverDue():
			l.releaseHandedOver(ctx)
		case <-canceled:
		}
		return
	}
}

// handleReports handles one report and all others that are ready, so that they share one plan.
func (l *loop) handleReports(ctx context.Context, report event) {
	var polls pollsEnded
	for report != nil {
		if more, ok := report.(pollsEnded); ok {
			polls = append(polls, more...)
		} else {
			l.handle(ctx, report)
		}
		select {
		case report = <-l.reports:
		default:
			report = nil
		}
	}
	for _, poll := range polls {
		delete(l.polls, poll.ticket.ID)
	}
	l.handle(ctx, polls)
}

// handle reduces an event and performs its effects, and so on for the events that answer them.
func (l *loop) handle(ctx context.Context, ev event) {
	if ctx.Err() != nil && !l.state.interrupted {
		l.state, _ = reduce(l.state, time.Now(), interrupted{}) // it has no effects
	}
	var effects []effect
	l.state, effects = reduce(l.state, time.Now(), ev)
	for _, e := range effects {
		if answer := l.perform(ctx, e); answer != nil {
			l.handle(ctx, answer)
		}
	}
}

func (l *loop) warn(err error) {
	if err != nil {
		fmt.Fprintf(l.opts.Progress, "warning: %v\n", err)
	}
}
