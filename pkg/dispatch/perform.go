package dispatch

import (
	"context"
	"fmt"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/merge"
	"bureau/pkg/runner"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
)

// perform does one effect, and gives the event that answers it at once, if any.
func (l *loop) perform(ctx context.Context, e effect) event {
	switch e := e.(type) {
	case startSteps:
		return l.startSteps(ctx, e)
	case recoverStep:
		e.step.Do = ticket.Recover
		l.startChild(ctx, e.step, e.baseSince)
	case releaseSlot:
		l.releaseSlot()
	case startPoll:
		l.startPoll(ctx, e)
	case cancelPoll:
		if cancel, ok := l.polls[e.id]; ok { // it may have ended in the same batch
			cancel()
		}
	case readBoard:
		b := l.state.board.clone()
		err := l.reader.refresh(ctx, &b, e.id)
		return boardRead{b, suite.Outage(l.repo), err}
	case readClaims:
		if clock.Sleep(ctx, e.pause) {
			b := l.state.board.clone()
			err := l.reader.readClaims(ctx, &b)
			return claimsRead{e.id, b, err}
		}
	case showPlan:
		if l.opts.OnPlan != nil {
			l.opts.OnPlan(e.plan)
		}
	case showPRStatus:
		if l.opts.OnNews != nil {
			l.opts.OnNews(e.id, e.status)
		}
	case printLine:
		fmt.Fprintln(l.opts.Progress, e.text)
	case runCheckup:
		return checkedUp{Checkup(ctx, l.repo)}
	case review:
		l.warn(l.review(ctx, e.acts))
	case alertOutage:
		l.warn(runner.ReportOutage(ctx, l.repo, e.err))
	}
	return nil
}

func (l *loop) startSteps(ctx context.Context, e startSteps) (started stepsStarted) {
	for _, step := range e.steps {
		if !l.takeSlot(step) {
			started.needsSlot = true
			continue
		}
		l.startChild(ctx, step, e.baseSince)
		started.steps = append(started.steps, step)
	}
	return started
}

// takeSlot lends one to a ticket in a merge queue, since GitHub would not wait for an agent to end.
func (l *loop) takeSlot(step ticket.Entry) bool {
	select {
	case l.opts.Slots <- struct{}{}:
		return true
	default:
	}
	if step.InQueue() {
		l.lentSlots++
	}
	return step.InQueue()
}

func (l *loop) releaseSlot() {
	if l.lentSlots > 0 {
		l.lentSlots--
		return
	}
	<-l.opts.Slots
}

func (l *loop) startChild(ctx context.Context, step ticket.Entry, baseSince time.Time) {
	pick := runner.PickOf(step)
	pick.Since, pick.Commands, pick.HandOver = baseSince, l.repo.Config.Detected(), true
	go func() {
		result := runChild(ctx, l.repo, pick, l.opts.Progress)
		if result.unanswered && result.isShared() {
			l.warn(runner.ReportOutage(ctx, l.repo, result.err()))
		}
		l.reports <- childExited{pick.ID, result}
	}()
}

func (l *loop) startPoll(ctx context.Context, e startPoll) {
	ctx, cancel := context.WithCancel(ctx)
	l.polls[e.ticket.ID] = cancel
	peers := l.state.polledPRs()
	// Straight after a stage, the pull request has changed, and a fingerprint would only add requests.
	followsStage := l.state.tracks[e.ticket.ID].phase == polling && e.pause == 0
	go func() {
		defer cancel()
		poll := pollResult{ticket: e.ticket}
		if clock.Sleep(ctx, e.pause) {
			pollSlots <- struct{}{}
			if followsStage {
				poll.status, poll.err = merge.Poll(ctx, l.repo, e.ticket)
			} else {
				poll.status, poll.err = l.poller.Poll(ctx, e.ticket, e.asked, peers)
			}
			<-pollSlots
		}
		l.reports <- pollsEnded{poll}
	}()
}
