// Package runner is the frame in which every step of a ticket runs. What a
// stage does is in pkg/stages; all that must hold whatever it does is here.
//
// A run has these phases, in this order:
//
//	check    Fail before anything is written, and wait for a slot (check.go).
//	claim    Take the ticket's claim, and read the ticket again (claim.go).
//	recover  Finish what an earlier run left undone (recover.go).
//	work     Hand the stage its Job (job.go), and watch for a person's word (watch.go).
//	deliver  Push, post the record, move the ticket (deliver.go). If the work
//	         failed, the trap first decides whose fault that was (trap.go).
//	release  End the claim, or leave it for the next run to finish.
//
// Each write is safe to repeat. The record is kept in the claim's note and in a
// local memo (note.go) before the writes that it announces, so whoever comes
// next can finish them without paying for the work again. Money is counted the
// same way (ledger.go), and the note holds the run's share of the day's (share.go).
package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
)

// Pick is a step that looked right before the ticket was claimed.
type Pick struct {
	ID, Key string
	Visit   string
	Flight  string
	Do      ticket.Action
	Stage   ticket.Stage
	InQueue bool // its pull request is in a merge queue

	// Since is when the tick began. A failure that the base has shown since then is not tried again.
	Since time.Time

	// Commands spares each step of a tick the detection of setup and tests. It may be nil.
	Commands *config.Detected

	// HandOver says that a dispatcher will start the ticket's next step, or else release its claim.
	HandOver bool
}

// PickOf is the pick for an entry of a plan.
func PickOf(e ticket.Entry) Pick {
	return Pick{ID: e.ID, Key: e.Key, Visit: e.Visit, Flight: e.Flight, Do: e.Do, Stage: e.Stage, InQueue: e.InQueue()}
}

// run is one step in progress.
type run struct {
	repo   *repo.Repo
	pick   Pick
	log    *logger
	memo   memoFile
	ledger *ledger
	suite  *suite.Suite

	// From the check on, for a stage with an agent.
	slot   *flock.Flock
	dayCap repo.DayCap

	// From the claim on.
	claim  *claim
	ticket *ticket.Snapshot
	pr     *gate.PR // nil if the ticket has none
	tree   *tree

	// From the work on; nil in a run that only writes or recovers.
	work *work

	posted ticket.Record // what the run ended with
}

// Run takes a ticket's next step. It fails with fault.QueueEmpty if that is no
// longer the step that was picked.
func Run(ctx context.Context, base *repo.Repo, pick Pick, progress io.Writer) error {
	err := runStep(ctx, base, pick, progress)
	if !errors.Is(err, merge.ErrScreenFirst) {
		return err
	}
	// Only the gate can know that this stage is due, since only it reads the pull request.
	screen := pick
	screen.Stage = ticket.Screen
	if err := runStep(ctx, base, screen, progress); err != nil {
		return err
	}
	if err := runStep(ctx, base, pick, progress); !fault.Is(err, fault.QueueEmpty) {
		return err
	}
	return nil // the comments sent the ticket back
}

func runStep(ctx context.Context, base *repo.Repo, pick Pick, progress io.Writer) error {
	base.Config.Inherit(pick.Commands)
	rp, err := base.For(pick.Flight)
	if err != nil {
		return err
	}
	pick.Since = cmp.Or(pick.Since, time.Now())
	r := &run{repo: rp, pick: pick, memo: memoOf(rp.Dir, pick.ID)}
	r.ledger = newLedger(r.memo)
	r.log = newLogger(rp, pick, r.ledger, progress)
	r.suite = suite.New(rp, r.log.command)

	if err = r.check(ctx); err == nil {
		err = r.underClaim(ctx)
	}
	r.freeSlot()
	r.log.warn(rp.MakeRoom(ctx))
	r.log.warn(reportMetBy(ctx, rp, pick.Key, err))
	if allWorked := r.work != nil && r.posted.Exists() && outageOf(err) == nil; allWorked {
		r.log.warn(clearOutages(rp, LinearOutage, GitHubOutage, diskOutage, configOutage))
	}
	return err
}

func (r *run) underClaim(ctx context.Context) (err error) {
	r.claim, err = takeClaim(ctx, r.repo.Git, r.pick, r.ledger)
	if err != nil {
		return err
	}
	ctx, cancel := r.claim.context(ctx)
	defer cancel()
	r.tree = newTree(r.repo, r.pick, r.suite)

	err = r.step(ctx)
	r.release(ctx) // not deferred: after a panic the claim must stay, dead, for the next run to find
	return err
}

func (r *run) step(ctx context.Context) (err error) {
	r.ticket, err = r.repo.TicketForStage(ctx, r.pick.ID, r.pick.Stage)
	if err != nil {
		return err
	}
	r.pr, err = merge.ReadPR(ctx, r.repo, r.ticket)
	if err != nil {
		return err
	}
	r.claim.note.Change = markedChange(r.ticket, r.repo.Config)
	if recovered, err := r.recover(ctx); recovered || err != nil {
		return err
	}

	s, pick := r.ticket, r.pick
	step := ticket.Next(s, time.Now())
	isPickedStage := step.Do == ticket.Run && step.Stage == pick.Stage
	looksAtGate := (pick.Stage == ticket.Merge || pick.Stage == ticket.Screen) && gate.Due(s, time.Now())
	switch {
	case step.Do == ticket.Notify:
		return r.alerter().park(ctx, s.Latest())
	case step.Do == ticket.Write && !step.Record.Exists():
		r.log.say(step.Why)
		err := r.move(ctx, step.Record.To)
		if s.State.Closed() { // no park holds a closed ticket, so the dispatcher reports the error
			return err
		}
		return r.parkIfRefused(ctx, err)
	case step.Record.Outcome == ticket.Dequeued:
		record, err := merge.LeaveQueue(ctx, r.repo.GitHub, r.pr, step.Record)
		if err != nil {
			return err
		}
		return r.conclude(ctx, record)
	case step.Record.RequestsPlanApproval():
		return r.requestPlanApproval(ctx, step.Record)
	case len(step.ToFile) > 0:
		return r.fileSubIssues(ctx, step)
	case step.Record.Outcome == ticket.PartsDone:
		return r.closeParent(ctx, step.Record)
	case step.Record.Outcome == ticket.Deferred:
		return r.fileLater(ctx, step.Record)
	case step.Unlabels:
		return r.resume(ctx, step.Record)
	case step.Do == ticket.Write:
		return r.conclude(ctx, step.Record)
	case pick.Do == ticket.Run && (isPickedStage || looksAtGate):
		if err := r.checkPauseOutOfQueue(); err != nil {
			return err
		}
		return r.runStage(ctx)
	}
	return fault.QueueEmpty.Errorf("%s is not ready for %s: %s", s.Key, pick.Stage, step.Why)
}

// runStage is the work and its delivery, with a transcript and an entry in the journal.
func (r *run) runStage(ctx context.Context) error {
	change, tips, err := chooseChange(ctx, r.repo, r.ticket)
	if err != nil {
		return r.trap(ctx, err)
	}
	spec, err := r.findSpec(ctx, change, tips)
	if err != nil {
		return r.trap(ctx, err)
	}
	r.claim.note.Change = change
	r.tree.workOn(change, tips, spec)
	if err := r.log.begin(r.ticket); err != nil {
		return err
	}
	r.beginWork()

	record, err := r.doWork(ctx)
	if err == nil {
		err = r.conclude(ctx, record)
	} else {
		err = r.trap(ctx, err)
	}
	r.log.end(r.ticket, r.posted, err)
	return err
}

func (r *run) release(ctx context.Context) {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	handOver := r.pick.HandOver && r.posted.To != "" && r.posted.Fault == fault.None
	if r.work != nil {
		r.log.warn(r.work.end(ctx, handOver))
	}
	if err := r.claim.end(ctx, handOver); err != nil {
		r.memo.update(func(m *memo) { m.Ended = r.claim.note.ID })
	}
	r.log.warn(r.tree.freeDependencies(ctx, r.posted))
}

// cleanupContext is for what must still happen once ctx has ended.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 40*time.Minute) // longer than the slowest push that workspace allows
}
