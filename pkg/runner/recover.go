package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/linear"
	"bureau/pkg/sandbox"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// note travels in the claim, for whoever finds its owner dead. It is a stored
// format: only ever add to it.
type note struct {
	Version int          `json:"version"` // version 1 has no such field, and no Change
	ID      string       `json:"id"`      // the record's id derives from it
	Stage   ticket.Stage `json:"stage"`
	Visit   string       `json:"visit"`
	Working bool         `json:"working"`          // so dying is a crash
	Record  string       `json:"record,omitempty"` // the comment to post, once the outcome is known
	Change  Change       `json:"change,omitzero"`
}

const noteVersion = 2

// upgraded gives a note of version 1 the change that its record implies.
func (n note) upgraded(specsDir string) note {
	if n.Version < 2 {
		n.Version, n.Change = noteVersion, changeOn(n.record().Branch, specsDir)
	}
	return n
}

func (n note) encode() string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false) // or a log full of markup would outgrow the claim
	_ = encoder.Encode(n)
	return b.String()
}

func (n note) record() ticket.Record {
	record, _ := ticket.ParseRecord(ticket.Comment{Body: n.Record})
	return record
}

func (n note) recordID() string { return linear.ID(n.ID) }

// memo is what this machine knows of a ticket's last run and could not tell
// anyone else. Losing it can repeat an agent run or miss its cost, and nothing worse.
type memo struct {
	Note     note              `json:"note"`
	Since    string            `json:"since"`    // the newest record that named a commit when the run began
	USD      float64           `json:"usd"`      // spent, and in no record yet
	Unlogged float64           `json:"unlogged"` // spent, and not in the journal yet
	Ended    string            `json:"ended"`    // a claim that ended well, and could not be released
	Sessions map[string]string `json:"sessions"` // agent conversations, by stage or step and runner
	Tested   tested            `json:"tested,omitzero"`
}

func memoFile(dir, ticketID string) home.File[memo] {
	return home.File[memo](filepath.Join(dir, "memos", ticketID+".json"))
}

func (r *run) remember(change func(*memo)) {
	_ = memoFile(r.Repo.Dir, r.s.ID).Update(func(m *memo) error {
		change(m)
		return nil
	})
}

func (r *run) recall() memo {
	m, _ := memoFile(r.Repo.Dir, r.s.ID).Read()
	return m
}

func (r *run) lastPush() string {
	return r.s.Records.Last(func(rec ticket.Record) bool { return rec.Commit != "" }).ID
}

// recover finishes what an earlier run left undone: it pushes saved work, then
// posts that run's record. It reports whether that was this step.
func (r *run) recover(ctx context.Context) (recovered bool, err error) {
	own, m := r.note, r.recall()
	r.usd, r.unlogged = m.USD, m.Unlogged
	if r.lease.Adopted {
		sandbox.Sweep(r.tree.Dir)
	} else if r.s.Has(ticket.NeedsHuman) {
		return false, nil // a push that was refused would be refused again
	}
	// Another machine has worked on the branch since this one's last run began.
	superseded := r.lastPush() != m.Since && r.lastPush() != m.Note.recordID()
	record := r.pendingRecord(m, superseded)

	work, change, err := r.saveLeftovers(ctx, m)
	if r.branch() == "" {
		r.note.Change = change
	}
	// Meanwhile a person, or another machine, may have given the ticket another branch.
	if outdated := superseded || work.Branch != r.branch(); err == nil && work.Commit != "" && outdated {
		work, err = workspace.Work{}, r.shelve(ctx, work)
	}
	if err != nil {
		return true, r.fail(ctx, err)
	}
	if record.Outcome == "" && r.unmarked(work) {
		own.Change = r.note.Change
		r.note, record = own, interrupted("Its work is saved.")
	}
	r.prepared = true
	if err := r.deliver(ctx, record, work); err != nil || record.Outcome != "" {
		if record.Outcome == ticket.Crashed && fault.Is(err, fault.Crash) {
			err = nil // the crash was another run's
		}
		return true, err
	}
	r.stuck = false
	return r.lease.Adopted, nil
}

// saveLeftovers commits what this machine's last run left in the worktree, and
// says which change that run was working on.
func (r *run) saveLeftovers(ctx context.Context, m memo) (workspace.Work, Change, error) {
	branch, err := r.tree.UnfinishedBranch()
	if err != nil {
		return workspace.Work{}, Change{}, err
	}
	change := m.Note.Change
	if change.Branch != branch { // the memo is lost, or of version 1
		change = changeOn(branch, r.Repo.Config.Repo.SpecsDir)
	}
	// What that run's stage may edit depends on its change, which need not be the ticket's any more.
	current := r.note.Change
	defer func() { r.note.Change = current }()
	r.note.Change = change
	work, _, err := r.tree.Unsaved(ctx, r.s.Key+": work saved from an interrupted run", r.keeper(cmp.Or(m.Note.Stage, r.stage)))
	return work, change, err
}

// pendingRecord is the record that the last run did not live to post, if there is one.
// This run then stands in for that one.
func (r *run) pendingRecord(m memo, superseded bool) ticket.Record {
	var last note
	if r.lease.Adopted {
		_ = json.Unmarshal([]byte(r.lease.Note()), &last) // one that cannot be read asks for nothing
	}
	// Whoever can push can write a claim, so one is never believed about what lets
	// code merge, nor about a branch that is not this ticket's.
	claimed := last.record()
	letsMerge := claimed.Outcome == ticket.Asked || ticket.By(ticket.CodeReview, ticket.Finished)(claimed)
	isForeign := func(branch string) bool { return branch != "" && branch != r.s.Branch && !r.couldHaveChosen(branch) }
	namesForeignBranch := isForeign(claimed.Branch) || isForeign(last.Change.Branch)
	if writtenHere := last.Record == m.Note.Record && last.ID == m.Note.ID; (letsMerge || namesForeignBranch) && !writtenHere {
		last = note{}
	}
	if last.Record == "" && m.Note.Record != "" && !superseded && !r.s.Posted(m.Note.recordID()) {
		last = m.Note // its push failed, so the claim never heard of it
	}
	posted := r.s.Posted(last.recordID())
	if posted || last.Record == "" || last.ID != m.Note.ID {
		r.takeOverSpend()
	}
	if last.ID != "" {
		r.note, r.stage = last.upgraded(r.Repo.Config.Repo.SpecsDir), last.Stage
		if r.s.Branch != "" { // a marker outranks a claim, which whoever can push can write
			r.note.Change = r.markedChange()
		}
	}
	const killed = "the stage was killed, or its machine went away"
	switch {
	case posted:
	case last.Record != "":
		record, _ := r.unlessRemarked(last.record(), cmp.Or(last.record().Branch, last.Change.Branch))
		return record
	case !last.Working || m.Ended == last.ID:
	case r.stillIn(last):
		return r.crash(errors.New(killed))
	case r.usd > 0:
		return interrupted(killed)
	}
	return ticket.Record{}
}

// takeOverSpend moves the cost out of a memo's record that is not being
// posted, and into the next record that is.
func (r *run) takeOverSpend() {
	last := r.recall().Note
	record := last.record()
	unposted := record.USD - r.s.Records.Last(func(rec ticket.Record) bool { return rec.ID == last.recordID() }).USD
	if unposted > 0 {
		r.usd, record.USD = r.usd+unposted, record.USD-unposted
		r.remember(func(m *memo) { m.Note.Record, m.USD = record.Render(), r.usd })
	}
}

// shelve keeps work out of the way of a branch that has moved on, unless the branch has it.
func (r *run) shelve(ctx context.Context, work workspace.Work) error {
	tips, err := r.Repo.Git.Fetch(ctx, work.Branch)
	if err != nil {
		return err
	}
	if pushed, err := r.Repo.Git.IsAncestor(ctx, work.Commit, cmp.Or(tips.Head, tips.BaseTip)); pushed || err != nil {
		return err
	}
	_, err = r.lease.Push(ctx, workspace.Push{Branch: work.Branch + "-saved-" + work.Commit[:7], Commit: work.Commit})
	return err
}

// stillIn reports whether a run that died would still have had work to do.
// A deploy is never trapped: its own records say what became of it.
func (r *run) stillIn(dead note) bool {
	switch dead.Stage {
	case ticket.Deploy:
		return false
	case ticket.Answer:
		return true
	case ticket.Spec:
		if r.s.State == ticket.InSpec && r.s.LastVisit == dead.Visit {
			dead.Visit = r.s.Visit // its own move
		}
	}
	r.note.Visit = dead.Visit
	return r.s.Overruled(dead.Visit) == "" && r.s.PRState != ticket.PRMerged
}
