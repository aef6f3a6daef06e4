package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// Pick is a step that looked right before the ticket was claimed.
type Pick struct {
	ID, Key string
	Visit   string
	Flight  string
	Do      ticket.Action
	Stage   ticket.Stage

	// Since is when the tick began. A failure that the base has shown since then is not tried again.
	Since time.Time

	// Stalled asks for the watchdog's park in place of the ticket's next step.
	Stalled time.Duration
}

// PickOf is the pick for an entry of a plan.
func PickOf(e ticket.Entry) Pick {
	return Pick{ID: e.ID, Key: e.Key, Visit: e.Visit, Flight: e.Flight, Do: e.Do, Stage: e.Stage}
}

// run is one step in progress.
type run struct {
	Repo  *repo.Repo
	stage ticket.Stage
	s     *ticket.Snapshot
	pr    *gate.PR // nil if the ticket has none
	tips  workspace.Tips

	lease *workspace.Lease
	note  note
	stuck bool // the record could not be posted, so the claim must outlive this run

	tree        *workspace.Worktree
	prepared    bool
	head        string // the last commit saved
	box         sandbox.Box
	suite       *suite.Suite
	since       time.Time // see Pick
	freeAtStart uint64    // bytes on the worktree's disk

	progress   io.Writer
	began      time.Time
	transcript *journal.Transcript
	live       *journal.Handle
	ended      ticket.Record
	undo       []func()

	mu        sync.Mutex // guards the rest: agents can run side by side
	usd       float64    // spent, and in no record yet
	unlogged  float64    // spent, and not in the journal yet
	spent     agent.Result
	asked     bool // an agent has run
	budget    budget
	heard     int64
	followUps chan ticket.Records
	shown     time.Time
}

// Run takes a ticket's next step. It exits 2 if that is no longer the step
// that was picked.
func Run(ctx context.Context, base *repo.Repo, pick Pick, progress io.Writer) error {
	rp, err := base.For(pick.Flight)
	if err != nil {
		return err
	}
	r := &run{
		Repo: rp, stage: pick.Stage, progress: progress, began: time.Now(),
		s:    &ticket.Snapshot{Ticket: &ticket.Ticket{ID: pick.ID, Key: pick.Key}},
		note: note{Version: noteVersion, ID: rand.Text(), Stage: pick.Stage, Visit: pick.Visit, Working: pick.Do == ticket.Run},
	}
	r.suite, r.since = suite.New(rp, r.showCommand), cmp.Or(pick.Since, r.began)
	if err = r.preconditions(ctx, pick); err == nil {
		err = r.claimed(ctx, pick)
	}
	r.reportOutage(ctx, err)
	return err
}

// preconditions fail before anything is written.
func (r *run) preconditions(ctx context.Context, pick Pick) error {
	if err := r.Repo.Connect(); err != nil || pick.Do != ticket.Run {
		return err
	}
	r.warn(r.Repo.MakeRoom(ctx))
	if err := r.Repo.Paused(r.stage); err != nil {
		return err
	}
	r.warn(r.Repo.KeepReserve())
	for _, runner := range r.Repo.Runners(r.stage) {
		if _, err := agent.Check(ctx, repo.AgentRequest(r.Repo.Config, runner)); err != nil {
			return err
		}
	}
	if !r.stage.Info().Agent {
		return nil
	}
	if _, err := r.rules(string(r.stage), ""); err != nil {
		return err
	}
	if r.Repo.Config.Agents.Sandbox != "off" {
		if err := sandbox.Probe(ctx); err != nil {
			return err
		}
	}
	return r.rehearse(ctx)
}

func (r *run) claimed(ctx context.Context, pick Pick) (err error) {
	// The lease outlives a signal, since the work must still be saved.
	if r.lease, err = r.Repo.Git.Claim(context.WithoutCancel(ctx), pick.ID, r.note.encode()); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.lease.Context(), func() { cancel(fault.Waiting.Errorf("%w", workspace.ErrClaimLost)) })()

	r.tree = r.Repo.Git.Worktree(pick.ID)
	// Not deferred: after a panic the claim must stay, dead, for the trap to find.
	err = r.step(ctx, pick)
	r.release(ctx)
	return err
}

func (r *run) step(ctx context.Context, pick Pick) error {
	r.stuck = r.lease.Adopted // until it has been dealt with, an adopted note must not be dropped
	s, err := r.Repo.Ticket(ctx, pick.ID)
	if err != nil {
		return err
	}
	r.s = s
	if r.pr, err = merge.ReadPR(ctx, r.Repo, s); err != nil {
		return err
	}
	r.note.Change = r.markedChange()
	if recovered, err := r.recover(ctx); recovered || err != nil {
		return err
	}

	step := ticket.Next(s, time.Now())
	switch {
	case pick.Stalled > 0 && step.Acts():
		title := fmt.Sprintf("This ticket could have run for %.0f hours, and has not advanced", pick.Stalled.Hours())
		return r.conclude(ctx, ticket.Park(ticket.Stalled, title, "`bureau logs "+s.Key+"` and `bureau doctor` may show why."))
	case step.Do == ticket.Notify:
		return r.announcePark(ctx, s.Latest())
	case step.Do == ticket.Write && step.Record.Outcome == "":
		r.say(step.Why)
		_, err := r.Repo.Tickets.Update(ctx, s.ID, linear.Change{To: step.Record.To})
		return err
	case step.Do == ticket.Write:
		return r.conclude(ctx, step.Record)
	case pick.Do == ticket.Run && pick.Stage == ticket.Merge && s.AwaitsAtGate(step),
		pick.Do == ticket.Run && step.Do == ticket.Run && step.Stage == pick.Stage:
		return r.work(ctx)
	}
	return fault.QueueEmpty.Errorf("%s is not ready for %s: %s", s.Key, pick.Stage, step.Why)
}

// work runs the stage's own part, watched and logged.
func (r *run) work(ctx context.Context) (err error) {
	if err = r.fetch(ctx); err != nil {
		return r.trap(ctx, err)
	}
	if r.live, err = r.Repo.Live.Start(journal.Run{Ticket: r.s.Key, Stage: r.stage}); err != nil {
		return err
	}
	defer r.live.End()
	r.transcript = r.Repo.Journal.Transcript(r.s.Key, r.stage)
	defer r.transcript.Close()
	r.log(journal.StageStart, nil)
	r.say("started")

	record, err := r.watched(ctx, stageOf(r.stage).work)
	if err == nil {
		err = r.conclude(ctx, record)
	} else {
		err = r.trap(ctx, err)
	}
	r.log(journal.StageEnd, err)
	return err
}

// release ends the claim. One that still carries work to do is left for
// anyone to adopt.
func (r *run) release(ctx context.Context) {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	for _, undo := range r.undo {
		undo()
	}
	defer r.shed(ctx)
	if r.stuck {
		_ = r.lease.Abandon(ctx) // if this fails, the claim expires instead
		return
	}
	if err := r.lease.Release(ctx); err != nil && !errors.Is(err, workspace.ErrClaimLost) {
		r.remember(func(m *memo) { m.Ended = r.note.ID })
	}
}

// afterwards is the context for what must still happen once ctx has ended.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 40*time.Minute) // longer than the slowest push that workspace allows
}
