package runner

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/home"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// memo is what this machine knows of a ticket's last run and may not have told
// anyone else. Losing it can repeat an agent run, and nothing worse. It is a stored format.
type memo struct {
	Version  int                   `json:"version"` // version 1 has no such field
	Note     note                  `json:"note"`
	Since    string                `json:"since"`             // the newest record that named a commit when the run began
	Spent    float64               `json:"spent"`             // as in a note, and more often
	Unshared float64               `json:"unshared"`          // the part of that which neither a claim nor a record was given
	Unlogged float64               `json:"unlogged"`          // spent, and not in the journal yet
	Ended    string                `json:"ended"`             // a claim that ended well, and could not be released
	Sessions map[string]string     `json:"sessions"`          // agent conversations, by stage or step and runner
	Told     map[string][]string   `json:"told,omitempty"`    // by the same keys, the digests of what each has been sent
	Reports  map[string]keptReport `json:"reports,omitempty"` // of a panel's reviewers
	Tested   passedTests           `json:"tested,omitzero"`

	V1Unrecorded float64 `json:"usd,omitempty"` // version 1 has this in place of Spent
}

const memoVersion = 2

func (m memo) upgraded(s *ticket.Snapshot, specsDir string) memo {
	if m.Version < memoVersion {
		m.Note = m.Note.upgraded(s, specsDir)
		m.Version, m.Spent, m.V1Unrecorded = memoVersion, m.Note.Spent+m.V1Unrecorded, 0
	}
	return m
}

// memoFile never fails a run: what it holds is only ever a saving.
type memoFile struct{ file home.File[memo] }

func memoOf(dir, ticketID string) memoFile {
	return memoFile{home.File[memo](filepath.Join(dir, "memos", ticketID+".json"))}
}

func (f memoFile) read() memo {
	m, _ := f.file.Read()
	return m
}

func (f memoFile) update(change func(*memo)) {
	_ = f.file.Update(func(m *memo) error {
		change(m)
		return nil
	})
}

// Forget removes the memos and attachments of the tickets that are gone. Those
// of one whose worktree still holds work stay with it.
func Forget(r *repo.Repo, gone func(ticketID string) bool) (err error) {
	withWorktree := workspace.WorktreeNames(r.Dir, r.WorkDir)
	memos, _ := os.ReadDir(filepath.Join(r.Dir, "memos"))
	for _, entry := range memos {
		id, isMemo := strings.CutSuffix(entry.Name(), ".json")
		if isMemo && gone(id) && !slices.Contains(withWorktree, id) {
			file := string(memoOf(r.Dir, id).file)
			err = errors.Join(err, os.RemoveAll(attachmentsDir(r.Dir, id)), os.RemoveAll(file+".lock"), os.RemoveAll(file))
		}
	}
	return err
}
