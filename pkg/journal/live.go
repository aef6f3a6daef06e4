package journal

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/home"
	"bureau/pkg/ticket"
)

// Run is a stage that is going on now.
type Run struct {
	Ticket    string       `json:"ticket"`
	Stage     ticket.Stage `json:"stage"`
	PID       int          `json:"pid"`     // this process, if 0
	Started   time.Time    `json:"started"` // now, if zero
	BudgetUSD float64      `json:"budget_usd"`
	SpentUSD  float64      `json:"spent_usd"`
	Doing     string       `json:"doing"`
}

// Runs lists the live runs of one repository on this machine. Each holds a
// file lock, which the kernel drops however the process ends, so a dead run is
// never listed and a reused pid is never signalled.
type Runs struct {
	dir  string
	file home.File[[]Run]
}

// Live gives the runs under a repository's folder in $BUREAU_HOME. It does no I/O.
func Live(dir string) *Runs {
	dir = filepath.Join(dir, "live")
	return &Runs{dir, home.File[[]Run](filepath.Join(dir, "runs.json"))}
}

// Start lists a run until End, or until this process dies.
func (l *Runs) Start(run Run) (*Handle, error) {
	run.PID = cmp.Or(run.PID, os.Getpid())
	if run.Started.IsZero() {
		run.Started = time.Now()
	}
	h := &Handle{runs: l, lock: flock.New(l.lockPath(run))}
	err := l.change(func(runs []Run) ([]Run, error) { return append(runs, run), h.lock.Lock() })
	if err != nil {
		return nil, errors.Join(err, h.lock.Close())
	}
	return h, nil
}

// List gives the live runs, oldest first. It writes nothing.
func (l *Runs) List() ([]Run, error) {
	runs, err := l.file.Read()
	return slices.DeleteFunc(runs, l.dead), err
}

// Poke sends SIGUSR1 to the ticket's live run, if it has one.
func (l *Runs) Poke(key string) error {
	runs, err := l.List()
	for _, run := range runs {
		if run.Ticket == key && run.PID > 0 {
			if err := syscall.Kill(run.PID, syscall.SIGUSR1); err != nil && !errors.Is(err, syscall.ESRCH) {
				return fmt.Errorf("signal the run of %s: %w", key, err)
			}
		}
	}
	return err
}

// change edits the list under its lock, after clearing away the dead.
func (l *Runs) change(edit func([]Run) ([]Run, error)) error {
	return l.file.Update(func(runs *[]Run) (err error) {
		*runs, err = edit(slices.DeleteFunc(*runs, func(run Run) bool {
			dead := l.dead(run)
			if dead {
				_ = os.Remove(l.lockPath(run))
			}
			return dead
		}))
		return err
	})
}

// dead reports whether the run's lock is free. It takes a shared lock, so that one reader's probe does not look like a live run to another.
func (l *Runs) dead(run Run) bool {
	probe := flock.New(l.lockPath(run), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return free || err != nil
}

func (l *Runs) lockPath(run Run) string {
	return filepath.Join(l.dir, fmt.Sprintf("%s-%d-%d.lock", fileName(run.Ticket), run.PID, run.Started.UnixNano()))
}

// Handle is a process's hold on its own run.
type Handle struct {
	runs *Runs
	lock *flock.Flock

	mu       sync.Mutex
	budget   float64
	usd      float64
	doing    string
	unsaved  bool
	cooldown *time.Timer // set for a second after each write
}

// Update shows the run's spend and activity. It writes at most once a second,
// and the latest values always arrive.
func (h *Handle) Update(usd float64, doing string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.usd, h.doing, h.unsaved = usd, doing, true
	if h.cooldown == nil {
		h.save()
	}
}

// ShowBudget shows what the run may spend.
func (h *Handle) ShowBudget(usd float64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.budget, h.unsaved = usd, true
	if h.cooldown == nil {
		h.save()
	}
}

func (h *Handle) save() {
	h.cooldown = nil
	if !h.unsaved || !h.lock.Locked() {
		return
	}
	h.unsaved = false
	_ = h.runs.change(func(runs []Run) ([]Run, error) { // on failure, only the progress shown is stale
		for i, run := range runs {
			if h.runs.lockPath(run) == h.lock.Path() {
				runs[i].BudgetUSD, runs[i].SpentUSD, runs[i].Doing = h.budget, h.usd, oneLine(h.doing)
			}
		}
		return runs, nil
	})
	h.cooldown = time.AfterFunc(time.Second, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.save()
	})
}

// End takes the run off the list.
func (h *Handle) End() {
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = h.lock.Close()
	_ = os.Remove(h.lock.Path())
}
