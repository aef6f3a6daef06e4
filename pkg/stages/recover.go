package stages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"bureau/pkg/exit"
	"bureau/pkg/home"
	"bureau/pkg/linear"
	"bureau/pkg/sandbox"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// note travels in the claim, for whoever finds its owner dead. It is a stored
// format: only ever add to it.
type note struct {
	ID      string       `json:"id"` // the record's id derives from it
	Stage   ticket.Stage `json:"stage"`
	Visit   string       `json:"visit"`
	Working bool         `json:"working"`          // so dying is a crash
	Record  string       `json:"record,omitempty"` // the comment to post, once the outcome is known
}

func (n note) encode() string {
	data, _ := json.Marshal(n)
	return string(data)
}

func (n note) recordID() string { return linear.ID(n.ID) }

// memo is what this machine knows of a ticket's last run and could not tell
// anyone else. Losing it can repeat an agent run, and nothing worse.
type memo struct {
	Note     note              `json:"note"`
	Since    string            `json:"since"` // the newest record that named a commit when the run began
	USD      float64           `json:"usd"`
	Ended    string            `json:"ended"`    // a claim that ended well, and could not be released
	Sessions map[string]string `json:"sessions"` // agent conversations, by stage or step and runner
}

func memoFile(dir, ticketID string) home.File[memo] {
	return home.File[memo](filepath.Join(dir, "memos", ticketID+".json"))
}

func (r *run) remember(change func(*memo)) {
	_ = memoFile(r.Dir, r.s.ID).Update(func(m *memo) error {
		change(m)
		return nil
	})
}

func (r *run) recall() memo {
	m, _ := memoFile(r.Dir, r.s.ID).Read()
	return m
}

func (r *run) lastPush() string {
	return r.s.Records.Last(func(rec ticket.Record) bool { return rec.Commit != "" }).ID
}

// recover finishes what an earlier run left undone: it pushes saved work, then
// posts that run's record, or its crash. It reports whether that was this step.
func (r *run) recover(ctx context.Context) (recovered bool, err error) {
	own, m := r.note, r.recall()
	var last note
	if r.lease.Adopted {
		sandbox.Sweep(r.tree.Dir)
		_ = json.Unmarshal([]byte(r.lease.Note()), &last) // one that cannot be read asks for nothing
	} else if r.s.Has(ticket.NeedsHuman) {
		return false, nil // a push that was refused would be refused again
	}
	superseded := m.Since != r.lastPush() && !r.s.Posted(m.Note.recordID())
	if last.Record == "" && m.Note.Record != "" && !superseded && !r.s.Posted(m.Note.recordID()) {
		last = m.Note
	}
	if last.ID != "" {
		r.note, r.stage = last, last.Stage
	}

	record, _ := ticket.ParseRecord(ticket.Comment{Body: last.Record})
	switch {
	case r.s.Posted(last.recordID()):
		record = ticket.Record{}
	case last.Record == "" && last.Working && m.Ended != last.ID && r.stillIn(last):
		record = r.crash(errors.New("the stage was killed, or its machine went away"))
		if m.Note.ID == last.ID {
			r.usd = m.USD
		}
	}

	work, unsaved, err := r.tree.Unsaved(ctx, r.s.Key+": work saved from an interrupted run", r.keeper(cmp.Or(m.Note.Stage, r.stage)))
	if err == nil && unsaved && superseded {
		// Another machine has done the stage since. Keep this work, out of its way.
		work = workspace.Work{Branch: work.Branch + "-saved-" + work.Commit[:7], Commit: work.Commit}
		_, err = r.lease.Push(ctx, workspace.Push{Branch: work.Branch, Commit: work.Commit})
		work = workspace.Work{}
	}
	if err != nil {
		return true, r.fail(ctx, err)
	}
	r.prepared = true
	if record.Outcome == "" && !r.lease.Adopted {
		r.note, r.stage = own, own.Stage
	}
	if err := r.deliver(ctx, record, work); err != nil || record.Outcome != "" {
		if record.Outcome == ticket.Crashed && exit.Of(err) == exit.Crash {
			err = nil // the crash was another run's
		}
		return true, err
	}
	r.stuck = false
	return r.lease.Adopted, nil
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
