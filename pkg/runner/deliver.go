package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"bureau/pkg/fault"
	"bureau/pkg/github"
	"bureau/pkg/linear"
	"bureau/pkg/stages"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// conclude ends a step that went as planned with its record.
func (r *run) conclude(ctx context.Context, record ticket.Record) error {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	r.claim.note.Visit = r.ticket.Visit
	return r.deliver(ctx, r.complete(record), r.tree.unpushed())
}

// complete fills in what every record says, and applies the caps. The zero record stays as it is.
func (r *run) complete(record ticket.Record) ticket.Record {
	if !record.Exists() {
		return record
	}
	s, note := r.ticket, r.claim.note
	if !ticket.Is(ticket.Admitted, ticket.Noted, ticket.Deferred)(record) { // which are no stage's work
		record.Stage = cmp.Or(record.Stage, note.Stage)
	}
	record.Repo, record.Visit, record.PR = r.repo.Name, note.Visit, s.PR
	splits := record.As[ticket.Split]().Parts > 0 // such a spec leaves nothing in git
	choosesBranch := ticket.By(ticket.Spec, ticket.Finished)(record) && !splits
	if s.Branch != "" || choosesBranch {
		record.Branch, record.SpecDir = note.Change.Branch, note.Change.SpecDir
	}
	if record.Outcome == ticket.Finished && record.Stage.Info().Commits && !splits {
		record.SpecCommit = r.tree.PrivateSpec()
	}
	if holds := r.repo.Tickets.HoldWords(); !s.NamesHolds(holds) {
		record.Holds = holds
	}
	record.NoSpec = record.Stage == ticket.Build && record.Cause != ticket.Missing && s.SkipsSpec()
	actedOnNotes := record.Outcome == ticket.Finished || record.Cause == ticket.RedBase || record.Stage == ticket.Answer
	if r.work != nil && actedOnNotes {
		record.Heard = max(record.Heard, r.work.agents.heard.Load())
	}
	if record.Outcome == ticket.Merged && r.pr != nil {
		record.Commit = cmp.Or(record.Commit, r.pr.MergeCommit)
	}
	if record.To == s.State {
		record.To = ""
	}
	return s.Capped(record)
}

// deliver does the writes in the one order that survives a kill between any
// two: push, record, move. Either the record or the work may be zero.
func (r *run) deliver(ctx context.Context, record ticket.Record, work workspace.Work) error {
	// A push may have to rebase, and the record names the commit that it ends with.
	noteFor := func(pushed string) string {
		if record.Exists() {
			record.Commit = cmp.Or(pushed, record.Commit)
			if pushed != "" {
				record.Onto = cmp.Or(fmt.Sprintf("%.10s", work.Onto()), ticket.NewBranch)
			}
			r.claim.note.Record = record.Render()
		}
		return r.claim.encode()
	}
	unshare := r.ledger.share()
	if record.Exists() {
		record.USD = r.ledger.unrecorded()
		record.SpecCommit = cmp.Or(work.Spec, record.SpecCommit)
		if r.createsBranch(work) {
			record.Branch, record.SpecDir = work.Branch, r.claim.note.Change.SpecDir
		}
		r.claim.note.Record = record.Render()
		r.rememberNote()
	}
	if work.Exists() {
		push := work.Push()
		push.Subjects, push.Note = r.subjects(record), noteFor
		if _, err := r.claim.lease.Push(ctx, push); err != nil {
			if errors.Is(err, workspace.ErrClaimLost) {
				unshare()
			}
			return r.pushFailed(ctx, work, err)
		}
	}
	r.log.warn(r.tree.finish(ctx))
	if !record.Exists() {
		return nil
	}
	err := r.post(ctx, record)
	if errors.Is(err, fault.ErrRefused) {
		park := refusal(err)
		park.Branch, park.SpecDir = record.Branch, record.SpecDir // it is pushed, and unnamed would pass for someone else's
		return r.parkInstead(ctx, park)
	}
	return err
}

// subjects are the usual ways to word the work's commit, for a remote that demands a pattern.
func (r *run) subjects(record ticket.Record) []string {
	key := r.ticket.Key
	title := text.Line(github.Neutral(r.ticket.Title, key), 70)
	proposed := text.Line(github.Neutral(record.Proposal.Title, key), 100)
	return []string{proposed, key + ": " + title, key + " " + title, "[" + key + "] " + title, "chore: " + title + " (" + key + ")", "chore(" + key + "): " + title}
}

// createsBranch reports whether the work goes to a branch that no record names yet.
func (r *run) createsBranch(work workspace.Work) bool {
	return work.Exists() && r.ticket.Branch == ""
}

// rememberNote copies the claim's note to the memo, which the next pick reads if the remote never hears of it.
func (r *run) rememberNote() {
	r.memo.update(func(m *memo) { m.Note, m.Since = r.claim.note, r.ticket.LastWithCommit().ID })
}

// forgetRecord is for a record that is posted, or no longer holds. A person may delete a posted one, and it stays deleted.
func (r *run) forgetRecord() { r.memo.update(func(m *memo) { m.Note.Record = "" }) }

// pushFailed leaves the work and its record on this machine for the next pick, unless no later push could do better.
func (r *run) pushFailed(ctx context.Context, work workspace.Work, err error) error {
	hasNewWork := r.work != nil && r.work.agents.HasRun()
	refusedAgain := errors.Is(err, fault.ErrRefused) && r.ticket.Latest().Cause == ticket.Forbidden && !hasNewWork
	switch {
	case fault.Is(err, fault.RebaseRejected): // the work is on a side branch
		r.log.warn(r.tree.finish(ctx))
		r.forgetRecord()
	case refusedAgain:
		// A person has had their turn, so the fault may be in the commit, which no later one can mend.
		where, asideErr := r.tree.files.SetAside(ctx, cmp.Or(work.Commit, work.Spec))
		if asideErr != nil {
			return asideErr
		}
		err = fmt.Errorf("%w\nThat is the second refusal, so the work is set aside as %s, and the stage will start afresh", err, where)
		r.forgetRecord()
	}
	return r.parkIfRefused(ctx, err)
}

// parkIfRefused parks the ticket if a write can never succeed, and leaves any other failure to the next pick.
func (r *run) parkIfRefused(ctx context.Context, err error) error {
	if !errors.Is(err, fault.ErrRefused) {
		return err
	}
	return r.parkInstead(ctx, refusal(err))
}

// parkInstead posts a park in place of the record that the run meant to leave. The memo keeps that one for the resume.
func (r *run) parkInstead(ctx context.Context, park ticket.Record) error {
	meant := r.claim.note
	r.claim.note = note{Version: noteVersion, ID: r.claim.lease.ID, Stage: meant.Stage, Visit: r.ticket.Visit, Change: meant.Change}
	park = r.complete(park)
	park.USD = r.ledger.unrecorded()
	return r.post(ctx, park)
}

// post writes the record. If that may succeed later, the claim keeps it for the next pick.
func (r *run) post(ctx context.Context, record ticket.Record) error {
	record.ID = r.claim.note.recordID()
	err := r.write(ctx, &record)
	r.claim.unfinished = err != nil && !errors.Is(err, fault.ErrRefused)
	if r.claim.unfinished {
		_ = r.claim.save(ctx) // the memo has it too
	}
	if err != nil {
		return err
	}
	r.posted = record
	r.log.say(record.Title)
	if r.work == nil {
		r.log.recordWithoutWork(r.ticket, record)
	}
	switch record.Fault {
	case fault.None:
		return nil
	case fault.Waiting:
		return &fault.Wait{Ticket: r.ticket.Key, Reason: stages.Describe(record)}
	}
	return RecordedFailure{record.Fault.Errorf("%s: %s", r.ticket.Key, stages.Describe(record))}
}

// RecordedFailure is a step's error that stands on the ticket, and has had any alert that it needs.
type RecordedFailure struct{ Err error }

func (f RecordedFailure) Error() string { return f.Err.Error() }
func (f RecordedFailure) Unwrap() error { return f.Err }

// write stores the record and what goes with it. Unless a person has taken
// over meanwhile, it then moves the ticket.
func (r *run) write(ctx context.Context, record *ticket.Record) error {
	if err := r.rereadTicket(ctx); err != nil {
		return err
	}
	r.ledger.seeRecords(r.ticket) // a checkpoint may have landed though its answer was lost
	record.USD = min(record.USD, r.ledger.unrecorded())
	isOverruled := !holdsAnywhere(*record) && r.ticket.Overruled(record.Visit) != ""
	if branch := r.claim.note.Change.Branch; isForOldBranch(r.ticket, *record, branch) {
		*record, isOverruled = costOnly(r.ticket, *record, branch), true
	}
	needsLabel := func() bool { return record.Outcome == ticket.Parked && !r.ticket.Has(ticket.NeedsHuman) }
	if isOverruled && record.Stage == ticket.Screen {
		record.Detail = nil // nothing came of the reading, so the comments stay unread
	}
	if isOverruled && needsLabel() {
		record.Outcome, record.Remedy, record.Fault = ticket.Interrupted, "", fault.None
	}
	if publish := stages.Of(record.Stage).Publish; publish != nil && !isOverruled {
		job := r.newJob()
		err := publish(ctx, job, record)
		r.keepPR(job)
		if err != nil {
			return err
		}
	}
	if err := r.showPrivateSpec(ctx, *record); err != nil {
		return err
	}
	if needsLabel() {
		record.Labelled = record.AsksQuestion() || record.RequestsPlanApproval() // a reply lifts only these
		if err := r.labelParked(ctx, *record); err != nil {
			return err
		}
	}
	r.alerter().beforePosting(ctx, *record)

	record.Body = record.Render()
	place, err := r.repo.WriteRecord(ctx, r.ticket.ID, *record)
	if err != nil {
		return err
	}
	r.ledger.noteRecord(*record)
	r.log.warn(r.repo.NoteSpend(r.ticket, *record))
	if r.memo.read().Note.ID == r.claim.note.ID {
		r.forgetRecord()
	}
	switch {
	case record.Outcome == ticket.Parked:
		r.log.escalation(r.ticket, *record)
		return r.alerter().park(ctx, *record)
	case record.To != "" && !isOverruled && r.ticket.InTeam() && place.Visit == record.Visit:
		return r.move(ctx, record.To)
	}
	return nil
}

// rereadTicket looks for what people have done, if an agent has had time to run.
func (r *run) rereadTicket(ctx context.Context) error {
	if r.work == nil || !r.work.stage.Agent {
		return nil
	}
	fresh, err := r.repo.Ticket(ctx, r.ticket.ID)
	if err != nil {
		return err
	}
	fresh.PR = cmp.Or(r.claim.note.Change.PR, fresh.PR)
	r.ticket = fresh
	return nil
}

// holdsAnywhere reports whether the record is true whoever holds the ticket, and wherever it is.
func holdsAnywhere(record ticket.Record) bool {
	return record.Stage.Info().OnRequest || ticket.Is(ticket.Merged, ticket.Dropped)(record) || record.Cause == ticket.MergedPR
}

// labelParked tells the claim of the park first, since a label with no record would look like a person's.
func (r *run) labelParked(ctx context.Context, park ticket.Record) error {
	r.claim.note.Record = park.Render()
	if err := r.claim.save(ctx); err != nil {
		return err
	}
	_, err := r.repo.Tickets.Update(ctx, r.ticket.ID, linear.Change{Add: []ticket.Label{ticket.NeedsHuman}})
	return err
}

func (r *run) move(ctx context.Context, to ticket.State) error {
	_, err := r.repo.Tickets.Update(ctx, r.ticket.ID, linear.Change{To: to})
	return err
}
