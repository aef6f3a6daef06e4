package livecheck

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"

	"github.com/gofrs/flock"

	"bureau/pkg/config"
	"bureau/pkg/home"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
)

// note says what a run may have created. Each entry is written before the
// thing itself, so a kill between the two leaves nothing unknown.
type note struct {
	Tickets []notedTicket `json:"tickets,omitempty"`
	Claim   string        `json:"claim,omitempty"`
	Branch  string        `json:"branch,omitempty"`
	Base    string        `json:"base,omitempty"` // the commit that the branch starts from
	Draft   bool          `json:"draft,omitempty"`
}

type notedTicket struct {
	ID   string `json:"id"`
	Team string `json:"team"`
	Key  string `json:"key,omitempty"` // once Linear has said
}

func (t notedTicket) String() string { return "the scratch ticket " + cmp.Or(t.Key, "in "+t.Team) }

func (n note) names() (names []string) {
	for _, t := range n.Tickets {
		names = append(names, t.String())
	}
	if n.Claim != "" {
		names = append(names, "the claim "+n.Claim)
	}
	if n.Branch != "" {
		names = append(names, "the branch "+n.Branch)
	}
	if n.Draft {
		names = append(names, "its draft pull request")
	}
	return names
}

// folder is one run's place under $BUREAU_HOME. It is locked while that run, or whoever cleans up after it, lives.
type folder string

const foldersName = "live-checks"

func folderOf(r *repo.Repo, id string) folder { return folder(filepath.Join(r.Dir, foldersName, id)) }

func newFolder(r *repo.Repo) (f folder, unlock func(), err error) {
	id := linear.NewScratchID()
	f = folderOf(r, id[len(id)-12:])
	lock := flock.New(f.path("lock"))
	if err = os.MkdirAll(string(f), 0o700); err == nil {
		err = lock.Lock()
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot note what the live check creates: %w", err)
	}
	return f, func() { _ = lock.Close() }, nil
}

func (f folder) id() string              { return filepath.Base(string(f)) }
func (f folder) path(name string) string { return filepath.Join(string(f), name) }
func (f folder) note() home.File[note]   { return home.File[note](f.path("note.json")) }

// lock creates no file, so it fails for a folder that has been removed.
func (f folder) lock() *flock.Flock { return flock.New(f.path("lock"), flock.SetFlag(os.O_RDONLY)) }

// workDir is where the run's agent works, beside the worktrees of real tickets.
func (f folder) workDir(r *repo.Repo) string { return filepath.Join(r.WorkDir, "live-check-"+f.id()) }

func (f folder) intend(change func(*note)) error {
	return f.note().Update(func(n *note) error {
		change(n)
		return nil
	})
}

// branchName is under the prefix, so that the same rules apply. A ticket's branch begins with its number, so this is never one.
func branchName(cfg *config.Config, id string) string {
	return path.Join(cfg.Repo.BranchPrefix, "bureau-live-check-"+id)
}

// abandoned gives each folder that no living process holds, and locks it meanwhile.
func abandoned(repoDir string) iter.Seq[folder] {
	return func(yield func(folder) bool) {
		entries, _ := os.ReadDir(filepath.Join(repoDir, foldersName))
		for _, entry := range entries {
			f := folder(filepath.Join(repoDir, foldersName, entry.Name()))
			lock := f.lock()
			isFree, _ := lock.TryLock()
			stop := isFree && !yield(f)
			_ = lock.Close()
			if stop {
				return
			}
		}
	}
}

// Leftovers names what earlier live checks may have left, given the repository's folder under $BUREAU_HOME.
func Leftovers(repoDir string) (names []string) {
	for f := range abandoned(repoDir) {
		n, _ := f.note().Read()
		names = append(append(names, n.names()...), "the folder "+string(f))
	}
	return names
}
