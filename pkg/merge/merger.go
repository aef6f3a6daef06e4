package merge

import (
	"context"
	"fmt"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// Merger takes the gate's steps for a ticket whose claim is held.
type Merger struct {
	Reader     *Reader
	Lease      *workspace.Lease // the ticket's claim, through which the branch is pushed
	Alerts     *alert.Client
	ReadTicket func(ctx context.Context, id string) (*ticket.Snapshot, error)
	Checkpoint func(ctx context.Context, name string, r ticket.Record) error // posts a record before the step ends
	Warn       func(error)                                                   // reports a failure that must not fail the step; it ignores nil
}

// ErrScreenFirst says that the screen stage must read what people wrote, before the gate can go on.
var ErrScreenFirst = fault.Waiting.Errorf("new comments are to be read first")

// The keys of outages.
const (
	baseOutage = "base"
	ciOutage   = "ci"
)

// Advance takes the pull request one step towards its merge. It gives the
// record to leave on the ticket, or an error that says why it waits.
func (m *Merger) Advance(ctx context.Context, t Target) (ticket.Record, error) {
	j, err := m.Reader.Judge(ctx, t)
	if err != nil {
		return ticket.Record{}, err
	}
	return m.act(ctx, t, j)
}

// Remarks reads the comments on the pull request that are to be screened, and those that are for the builder.
func (m *Merger) Remarks(ctx context.Context, t Target) (unread, requests []gate.Remark, err error) {
	facts := t.facts()
	facts.Remarks, err = m.Reader.GitHub.Remarks(ctx, t.PR, m.Reader.ReviewBots)
	return facts.UnreadRemarks(), facts.ChangeRequests(), err
}

// FixesComments reports whether comments may send this ticket to its builder.
func (m *Merger) FixesComments(s *ticket.Snapshot) bool { return m.Reader.Policy.FixesComments(s) }

// AwaitCI is Advance for a flight's step, which is finished once CI is green.
func (m *Merger) AwaitCI(ctx context.Context, t Target) (ticket.Record, error) {
	j, err := m.Reader.JudgeCI(ctx, t)
	if err != nil {
		return ticket.Record{}, err
	}
	return m.act(ctx, t, j)
}

func (m *Merger) act(ctx context.Context, t Target, j Judgement) (ticket.Record, error) {
	if base := j.Facts.Base; base != nil && base.State == gate.Green {
		m.Warn(m.Alerts.Clear(baseOutage))
	}
	step := j.Verdict.Step
	switch step.Action {
	case gate.Post:
		return step.Record, nil
	case gate.Proceed:
		return ticket.Record{Outcome: ticket.Finished, Commit: t.Tips.Head}, nil
	case gate.Screen:
		return ticket.Record{}, ErrScreenFirst
	case gate.Update:
		return m.update(ctx, t, j)
	case gate.RerunCI, gate.FixCI:
		return m.mendCI(ctx, j)
	case gate.Land:
		return m.land(ctx, t, j)
	case gate.Enqueue:
		return ticket.Record{}, m.enqueue(ctx, t, j)
	case gate.Dequeue:
		return LeaveQueue(ctx, m.Reader.GitHub, t.PR, step.Record)
	case gate.RerunBase:
		if m.rerun(ctx, j.Facts.Base.Failed) {
			return ticket.Record{}, t.waits("CI failed on " + t.Tips.Base + ", and runs once more")
		}
		return ticket.Record{}, redBase(step.Why)
	case gate.ReportBase:
		return ticket.Record{}, redBase(step.Why)
	case gate.Park:
		return ticket.Record{}, fmt.Errorf("merge %w: %s", fault.ErrRefused, step.Why)
	}
	return ticket.Record{}, t.waits(step.Why)
}

// update brings the branch up to date by a merge, which needs CI again and no review.
func (m *Merger) update(ctx context.Context, t Target, j Judgement) (ticket.Record, error) {
	if _, err := m.Lease.Push(ctx, workspace.Push{Branch: t.Ticket.Branch, Commit: j.Facts.Updated, From: t.Tips.Head}); err != nil {
		return ticket.Record{}, err
	}
	if record := j.Verdict.Step.Record; record.Exists() {
		record.Fault = fault.Waiting
		return record, nil
	}
	return ticket.Record{}, t.waits("it was brought up to date with " + t.Tips.Base + ", and CI runs again")
}

func (t Target) waits(why string) error {
	return &fault.Wait{Ticket: t.Ticket.Key, Reason: why}
}
