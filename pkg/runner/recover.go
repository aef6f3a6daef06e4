package runner

import (
	"cmp"
	"context"
	"errors"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/sandbox"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// recover finishes what an earlier run left undone: it pushes that run's work,
// then posts its record. It reports whether that was this step.
func (r *run) recover(ctx context.Context) (recovered bool, err error) {
	s, specsDir := r.ticket, r.repo.Config.Repo.SpecsDir
	m := r.memo.read().upgraded(s, specsDir)
	r.memo.update(func(stored *memo) { *stored = m })
	adopted := r.claim.adoptedNote().upgraded(s, specsDir)
	r.ledger.open(s, m, adopted)
	if r.claim.lease.Adopted {
		sandbox.Sweep(r.tree.files.Dir)
	} else if s.Has(ticket.NeedsHuman) {
		return false, nil // a push that was refused would be refused again
	}

	own := r.claim.note
	earlier := lastRun(s, r.repo.Config, adopted, m)
	record := r.standInFor(earlier, m)

	m.Note.Stage = cmp.Or(m.Note.Stage, r.claim.note.Stage)
	work, change, err := r.tree.rescueEarlier(ctx, m.Note)
	if r.claim.note.Change.Branch == "" {
		r.claim.note.Change = change
	}
	// Meanwhile a person, or another machine, may have given the ticket another branch.
	isOutdated := isSuperseded(s, m) || work.Branch != r.claim.note.Change.Branch
	if err == nil && work.Exists() && isOutdated {
		work, err = workspace.Work{}, pushToSideBranch(ctx, r.repo.Git, r.claim.lease, work)
	}
	if err != nil {
		return true, r.parkIfRefused(ctx, err)
	}
	if !record.Exists() && r.createsBranch(work) {
		own.Change = r.claim.note.Change
		r.claim.note = own
		record = r.complete(interrupted("Its work is saved."))
	}
	if err := r.deliver(ctx, record, work); err != nil || record.Exists() {
		if isEarlierCrash := r.posted.Outcome == ticket.Crashed && fault.Is(err, fault.Crash); isEarlierCrash {
			err = nil
		}
		return true, err
	}
	r.claim.unfinished = false
	return r.claim.lease.Adopted, nil
}

// isSuperseded reports whether another machine has worked on the branch since this one's last run began.
func isSuperseded(s *ticket.Snapshot, m memo) bool {
	last := s.LastWithCommit().ID
	return last != m.Since && last != m.Note.recordID()
}

// lastRun is the note of the run that may have left something undone, or a note with no ID.
func lastRun(s *ticket.Snapshot, cfg *config.Config, adopted note, m memo) note {
	// Whoever can push can write a claim, so one is never believed about what lets
	// code merge, nor about a branch that is not this ticket's.
	claimed := adopted.record()
	letsMerge := claimed.Exists() && !claimed.IsHarmless()
	isForeign := func(branch string) bool {
		return branch != "" && branch != s.Branch && !couldHaveChosen(s, cfg, branch)
	}
	needsProof := letsMerge || isForeign(claimed.Branch) || isForeign(adopted.Change.Branch)
	writtenHere := adopted.Record == m.Note.Record && adopted.ID == m.Note.ID
	if needsProof && !writtenHere {
		adopted = note{}
	} else if claimed.Proof.Digest != "" && !writtenHere {
		claimed.Proof.Digest = "" // so the next stage makes its own proof
		adopted.Record = claimed.Render()
	}
	pushFailed := m.Note.Record != "" && !isSuperseded(s, m) && !s.Posted(m.Note.recordID())
	if adopted.Record == "" && pushFailed {
		return m.Note // the claim never heard of its record
	}
	return adopted
}

// standInFor takes on an earlier run's identity, so that its record has the id
// that it would have had. It gives that record, or the zero record if none is due.
func (r *run) standInFor(earlier note, m memo) ticket.Record {
	if earlier.ID == "" {
		return ticket.Record{}
	}
	s := r.ticket
	workedOn := cmp.Or(earlier.record().Branch, earlier.Change.Branch)
	if s.Branch != "" { // a record outranks a claim, which whoever can push can write
		earlier.Change = r.claim.note.Change
	}
	movedItself := earlier.Stage == ticket.Spec && s.State == ticket.InSpec && s.LastVisit == earlier.Visit
	if movedItself && earlier.Record == "" {
		earlier.Visit = s.Visit
	}
	r.claim.note = earlier
	r.log.standInFor(earlier.Stage)

	const killed = "the stage was killed, or its machine went away"
	died := earlier.Working && m.Ended != earlier.ID
	switch record := earlier.record(); {
	case s.Posted(earlier.recordID()):
	case record.Exists() && isForOldBranch(s, record, workedOn):
		return costOnly(s, record, workedOn)
	case record.Exists():
		return record
	case died && hadWorkLeft(s, earlier):
		return r.complete(crash(s, earlier.Stage, errors.New(killed)))
	case r.ledger.unrecorded() > 0:
		return r.complete(interrupted("The run ended before it could record its cost."))
	}
	return ticket.Record{}
}

// hadWorkLeft reports whether a run that died would still have had work to do.
func hadWorkLeft(s *ticket.Snapshot, dead note) bool {
	switch dead.Stage {
	case ticket.Deploy: // its own records say what became of it
		return false
	case ticket.Answer:
		return true
	}
	return s.Overruled(dead.Visit) == "" && s.PRState != ticket.PRMerged
}

// pushToSideBranch keeps work out of the way of a branch that has moved on, unless the branch has it.
func pushToSideBranch(ctx context.Context, git *workspace.Clone, lease *workspace.Lease, work workspace.Work) error {
	if work.Commit == "" {
		return nil
	}
	tips, err := git.Fetch(ctx, work.Branch)
	if err != nil {
		return err
	}
	if pushed, err := git.IsAncestor(ctx, work.Commit, cmp.Or(tips.Head, tips.BaseTip)); pushed || err != nil {
		return err
	}
	_, err = lease.Push(ctx, workspace.Push{Branch: work.Branch + "-saved-" + work.Commit[:7], Commit: work.Commit})
	return err
}
