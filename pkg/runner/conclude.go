package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"bureau/pkg/fault"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// conclude ends the step with its record.
func (r *run) conclude(ctx context.Context, record ticket.Record) error {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	r.note.Visit = r.s.Visit
	var work workspace.Work
	if r.head != "" && r.head != r.tips.Head {
		work = workspace.Work{Branch: r.branch(), From: r.tips.Head, Commit: r.head}
	}
	return r.deliver(ctx, record, work)
}

// complete fills in what every record says, and applies the caps.
func (r *run) complete(record ticket.Record) ticket.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	record.Stage = cmp.Or(record.Stage, r.stage)
	record.Repo, record.Visit, record.PR = r.Repo.Name, r.note.Visit, r.s.PR
	record.USD, r.usd = record.USD+r.usd, 0
	if record.Outcome == ticket.Finished || record.Cause == ticket.RedBase || record.Stage == ticket.Answer {
		record.Heard = max(record.Heard, r.heard)
	}
	if record.Outcome == ticket.Merged && r.pr != nil {
		record.Commit = cmp.Or(record.Commit, r.pr.MergeCommit)
	}
	if record.To == r.s.State {
		record.To = ""
	}
	return r.s.Capped(record)
}

// deliver does the writes in the one order that survives a kill between any
// two: push, record, move. Either the record or the work may be empty.
func (r *run) deliver(ctx context.Context, record ticket.Record, work workspace.Work) error {
	noted := func(commit string) string {
		if record.Outcome != "" {
			record.Commit = cmp.Or(commit, record.Commit)
			r.note.Record = record.Render()
		}
		return r.note.encode()
	}
	if record.Outcome != "" {
		if record.Repo == "" { // one from a note is complete already
			record = r.complete(record)
		}
		if r.unmarked(work) {
			record.Branch = work.Branch
		}
		noted("")
		r.remember(func(m *memo) { m.Note, m.Since, m.USD = r.note, r.lastPush(), r.usd })
	}
	if work.Commit != "" {
		if _, err := r.lease.Push(ctx, workspace.Push{Branch: work.Branch, Commit: work.Commit, From: work.From, Note: noted}); err != nil {
			return r.pushFailed(ctx, work, err)
		}
	}
	if r.prepared {
		if r.prepared = false; r.tree.Finish(ctx) != nil {
			r.say("could not reset the worktree")
		}
	}
	if record.Outcome == "" {
		return nil
	}
	return r.post(ctx, record)
}

// pushFailed leaves the work and its record on this machine for the next pick.
func (r *run) pushFailed(ctx context.Context, work workspace.Work, err error) error {
	switch {
	case fault.Is(err, fault.RebaseRejected): // the work is on a side branch
		_ = r.tree.Finish(ctx)
	case errors.Is(err, fault.ErrRefused) && r.s.Latest().Cause == ticket.Forbidden && !r.asked:
		// A person has had their turn, so the fault may be in the commit, which no later one can mend.
		where, asideErr := r.tree.SetAside(ctx, work.Commit)
		if asideErr != nil {
			return asideErr
		}
		err = fmt.Errorf("%w\nThat is the second refusal, so the work is set aside as %s, and the stage will start afresh", err, where)
	default:
		return r.fail(ctx, err)
	}
	r.takeOverSpend() // the record no longer holds
	r.remember(func(m *memo) { m.Note.Record = "" })
	return r.fail(ctx, err)
}

// fail parks the ticket if a write can never succeed, and leaves any other
// failure to the next pick.
func (r *run) fail(ctx context.Context, err error) error {
	if !errors.Is(err, fault.ErrRefused) {
		return err
	}
	return r.parkInstead(ctx, refusal(err))
}

// parkInstead posts a park in place of the record that the run meant to leave.
func (r *run) parkInstead(ctx context.Context, park ticket.Record) error {
	r.note = note{Version: noteVersion, ID: r.lease.ID, Stage: r.stage, Visit: r.s.Visit, Change: r.note.Change}
	r.takeOverSpend()
	park = r.complete(park)
	r.remember(func(m *memo) { m.USD = 0 })
	return r.post(ctx, park)
}

// post writes the record and what goes with it. Unless a person has taken
// over meanwhile, it then moves the ticket.
func (r *run) post(ctx context.Context, record ticket.Record) error {
	record.ID = r.note.recordID()
	err := r.write(ctx, &record)
	if errors.Is(err, fault.ErrRefused) && r.note.ID != r.lease.ID {
		park := refusal(err)
		park.Branch = record.Branch // it is pushed, and without its marker would pass for someone else's
		return r.parkInstead(ctx, park)
	}
	if r.stuck = err != nil && !errors.Is(err, fault.ErrRefused); err != nil {
		if r.stuck && r.lease.Note() != r.note.encode() {
			_ = r.lease.SetNote(ctx, r.note.encode()) // the memo has it too
		}
		return err
	}
	r.ended = record
	r.say(record.Title)
	r.logUnworked(record)
	if record.Fault != fault.None {
		return record.Fault.Errorf("%s: %s", r.s.Key, describe(record))
	}
	return nil
}

func (r *run) write(ctx context.Context, record *ticket.Record) error {
	overruled, err := r.overruled(ctx, *record)
	if err != nil {
		return err
	}
	if left, remarked := r.unlessRemarked(*record, r.branch()); remarked {
		*record, overruled = left, "its branch was changed"
	}
	publish := stageOf(record.Stage).publish
	switch {
	case overruled != "" && record.Outcome == ticket.Parked && !r.s.Has(ticket.NeedsHuman):
		record.Outcome, record.Remedy, record.Fault = ticket.Interrupted, "", fault.None
	case overruled == "" && publish != nil:
		if err := publish(r, ctx, record); err != nil {
			return err
		}
	}
	if record.Outcome == ticket.Parked && !r.s.Has(ticket.NeedsHuman) {
		// A label with no record would look like a person's, so the claim learns of the park first.
		r.note.Record = record.Render()
		if err := r.lease.SetNote(ctx, r.note.encode()); err != nil {
			return err
		}
		if _, err := r.Repo.Tickets.Update(ctx, r.s.ID, linear.Change{Add: []ticket.Label{ticket.NeedsHuman}}); err != nil {
			return err
		}
	}
	r.announce(ctx, *record)

	record.Body = record.Render()
	place, err := r.Repo.WriteRecord(ctx, r.s.ID, *record)
	switch {
	case err != nil:
		return err
	case record.Outcome == ticket.Parked:
		r.escalate(*record)
		return r.announcePark(ctx, *record)
	case record.To != "" && overruled == "" && place.Visit == record.Visit:
		_, err = r.Repo.Tickets.Update(ctx, r.s.ID, linear.Change{To: record.To})
	}
	return err
}

// overruled reads the ticket again if an agent has had time to run.
func (r *run) overruled(ctx context.Context, record ticket.Record) (string, error) {
	if r.transcript != nil && r.stage.Info().Agent {
		fresh, err := r.Repo.Ticket(ctx, r.s.ID)
		if err != nil {
			return "", err
		}
		fresh.PR = cmp.Or(r.note.Change.PR, fresh.PR)
		r.s = fresh
	}
	// These records are true whoever holds the ticket, and wherever it is.
	if record.Stage == ticket.Answer || record.Stage == ticket.Deploy || record.Outcome == ticket.Merged || record.Cause == ticket.MergedPR {
		return "", nil
	}
	return r.s.Overruled(record.Visit), nil
}

// checkpoint posts a record in the middle of a run. Its name tells it from the run's others.
func (r *run) checkpoint(ctx context.Context, name string, record ticket.Record) error {
	record = r.complete(record)
	record.ID = linear.ID(r.note.ID, name)
	if _, err := r.Repo.WriteRecord(ctx, r.s.ID, record); err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.usd += record.USD
		return fmt.Errorf("post the record of %s: %w", name, err)
	}
	r.remember(func(m *memo) { m.USD = 0 })
	return nil
}
