package dispatch

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

const (
	// A tick touches its lock this often, so one that has not for stuckAfter is stuck.
	showLifeEvery = 2 * time.Second
	stuckAfter    = 30 * time.Minute
)

// lockTick keeps other ticks out of this checkout.
func lockTick(r *repo.Repo) (unlock func(), err error) {
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return nil, machineTrouble(fmt.Errorf("%w; set BUREAU_HOME to a place that bureau can write", err))
	}
	lock := flock.New(r.TickLock())
	switch free, err := lock.TryLock(); {
	case free:
		return func() { _ = lock.Close() }, nil
	case err != nil:
		return nil, machineTrouble(err)
	}
	isSilent := func() bool { return time.Since(r.LastTick()) > stuckAfter }
	if isSilent() {
		time.Sleep(2 * showLifeEvery) // the machine may just have woken
	}
	if !isSilent() {
		return nil, fault.Waiting.Errorf("another tick is running in %s", r.Config.Root)
	}
	return nil, &fault.Outage{
		Err: fault.Waiting.Errorf("another tick is running in %s, and has done nothing since %s", r.Config.Root, r.LastTick().Format(time.DateTime)),
		Key: machineOutage, Remedy: "End the process that holds " + r.TickLock() + ". Work resumes by itself.",
	}
}

// showLife touches the tick's lock. Only the loop calls it, so it stops if the loop hangs.
func (l *loop) showLife() {
	if l.state.settings.goal == tickGoal {
		_ = os.Chtimes(l.repo.TickLock(), time.Time{}, time.Now())
	}
}

// checkMachine fails if no step could keep its files here.
func checkMachine(r *repo.Repo) error {
	for _, dir := range []string{r.Dir, r.WorkDir} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return machineTrouble(err)
		}
		file, err := os.CreateTemp(dir, "checkup")
		if err != nil {
			return machineTrouble(err)
		}
		_, _ = file.Close(), os.Remove(file.Name())
	}
	_, err := r.Live.List()
	return machineTrouble(errors.Join(err, unreadablePauses(r)))
}

// unreadablePauses holds every stage, since the file may hold the operator's pause.
func unreadablePauses(r *repo.Repo) error {
	if err := r.Paused(ticket.Merge); fault.Is(err, fault.BadConfig) {
		return err
	}
	return nil
}

// fullDisk is for a disk with no room left. One that is only below agents.min_free_disk_mb is a pause.
func fullDisk(r *repo.Repo) error {
	for _, dir := range []string{r.Dir, r.WorkDir, r.Config.Root} {
		if free, err := sandbox.FreeDisk(dir); err == nil && free < 1<<20 {
			return fault.BadConfig.Errorf("%w under %s", workspace.ErrDiskFull, dir)
		}
	}
	return nil
}

// setDamagedFilesAside starts afresh each of the repository's state files that
// is not JSON. Linear and git are the memory, so the tick can then go on.
func setDamagedFilesAside(r *repo.Repo) error {
	var damaged []string
	for _, dir := range []string{r.Dir, filepath.Join(r.Dir, "memos")} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range slices.DeleteFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) != ".json" }) {
			file := filepath.Join(dir, entry.Name())
			if data, err := os.ReadFile(file); err == nil && !json.Valid(data) && os.Rename(file, file+".damaged") == nil {
				damaged = append(damaged, file)
			}
		}
	}
	if len(damaged) == 0 {
		return nil
	}
	return &fault.Outage{
		Err: fault.BadConfig.Errorf("damaged, and started afresh: %s", strings.Join(damaged, ", ")), Key: machineOutage,
		Remedy: "Nothing, unless it happens again: then check the disk. Each file is kept, with .damaged after its name.",
	}
}
