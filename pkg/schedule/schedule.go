// Package schedule has the operating system wake bureau: through a crontab
// line, a systemd user unit or a launchd agent.
//
// No scheduler reads a shell profile, and each has its own quoting. So all
// three start the same small launcher script, which sets the environment,
// enters the checkout, sends the output to logs/schedule.log and runs bureau.
// The script also keeps a long PATH out of cron's line of 1,000 characters.
//
// Installing is safe to repeat, touches no entry but the job's own, and leaves
// the job with exactly one scheduler.
//
// A Workflow has GitHub Actions do the waking, on machines of its own.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"bureau/pkg/fault"

	"github.com/google/renameio/v2"
)

// Kind is a scheduler.
type Kind string

// The schedulers.
const (
	Cron    Kind = "cron"
	Systemd Kind = "systemd"
	Launchd Kind = "launchd"
)

// Kinds lists them all.
var Kinds = []Kind{Cron, Systemd, Launchd}

// Entry is a file, or a line of the crontab.
type Entry struct {
	Kind Kind   `json:"kind"`
	Path string `json:"path"` // "crontab" for cron's line
	Text string `json:"text"`
}

type scheduler struct {
	render    func(Job, timing) ([]Entry, error)
	installed func(Job) ([]Entry, error)
	install   func(job Job, entries []Entry, changed bool) (advice []string, err error)
	remove    func(Job, []Entry) error
}

var schedulers = map[Kind]scheduler{
	Cron:    {renderCron, installedCron, installCron, removeCron},
	Systemd: {renderSystemd, installedSystemd, installSystemd, removeSystemd},
	Launchd: {renderLaunchd, installedLaunchd, installLaunchd, removeLaunchd},
}

// Default picks this machine's scheduler, for ticks or for a service.
func Default(serve bool) (Kind, error) {
	switch {
	case runtime.GOOS == "darwin":
		return Launchd, nil // cron cannot reach the keychain there
	case !serve && hasCrontab():
		return Cron, nil
	case systemctl("show-environment") == nil:
		return Systemd, nil
	case hasCrontab():
		return Cron, nil
	}
	return "", fault.BadConfig.Errorf("found neither crontab nor a systemd user manager: install cron, or keep `bureau serve` running")
}

// Render gives what Install would write: the scheduler's entries, then the launcher.
func Render(kind Kind, job Job) ([]Entry, error) {
	s, known := schedulers[kind]
	if !known {
		return nil, fault.BadConfig.Errorf("there is no scheduler %q: choose cron, systemd or launchd", kind)
	}
	if err := job.check(); err != nil {
		return nil, err
	}
	when, err := job.timing()
	if err != nil {
		return nil, err
	}
	entries, err := s.render(job, when)
	if err != nil {
		return nil, err
	}
	guard := ""
	if kind == Cron {
		guard = cronGuard(when.every)
	}
	return append(entries, Entry{kind, job.launcherPath(), job.launcher(guard)}), nil
}

// Install schedules the job, and gives any advice that the operator should see.
func Install(kind Kind, job Job) (advice []string, err error) {
	entries, err := Render(kind, job)
	if err != nil {
		return nil, err
	}
	// A new launcher may not suit the old entry, so a failure puts the old one back.
	before, err := readFiles(kind, job.launcherPath())
	if err != nil {
		return nil, err
	}
	own, launcher := entries[:len(entries)-1], entries[len(entries)-1:]
	changed, err := writeFiles(launcher)
	var privateChanged bool
	if err == nil {
		privateChanged, err = job.writePrivateEnv()
	}
	if err == nil {
		advice, err = schedulers[kind].install(job, own, changed || privateChanged)
	}
	if err != nil {
		_, undoErr := writeFiles(before)
		return nil, errors.Join(err, undoErr)
	}
	for _, other := range Kinds {
		if other == kind {
			continue
		}
		if _, err := remove(other, job); err != nil {
			advice = append(advice, fmt.Sprintf("An earlier %s entry, if there is one, is still there: %v", other, err))
		}
	}
	return advice, nil
}

// Remove takes the job out of every scheduler, and gives what it removed.
func Remove(job Job) (removed []Entry, err error) {
	for _, kind := range Kinds {
		entries, removeErr := remove(kind, job)
		removed, err = append(removed, entries...), errors.Join(err, removeErr)
	}
	if err != nil {
		return removed, err
	}
	return removed, removeFiles([]Entry{{Path: job.launcherPath()}, {Path: job.privatePath()}})
}

// Installed gives the job's entries in every scheduler that could be read.
func Installed(job Job) (all []Entry, err error) {
	for _, kind := range Kinds {
		entries, readErr := schedulers[kind].installed(job)
		all, err = append(all, entries...), errors.Join(err, readErr)
	}
	return all, err
}

func remove(kind Kind, job Job) ([]Entry, error) {
	entries, err := schedulers[kind].installed(job)
	if err == nil && len(entries) > 0 {
		err = schedulers[kind].remove(job, entries)
	}
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// readFiles gives those of the files that exist.
func readFiles(kind Kind, paths ...string) (entries []Entry, err error) {
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err == nil {
			entries = append(entries, Entry{kind, path, string(data)})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return entries, nil
}

func writeFiles(entries []Entry) (changed bool, err error) {
	for _, entry := range entries {
		if old, _ := os.ReadFile(entry.Path); string(old) == entry.Text {
			continue
		}
		changed = true
		if err := cmp.Or(os.MkdirAll(filepath.Dir(entry.Path), 0o755), renameio.WriteFile(entry.Path, []byte(entry.Text), 0o644)); err != nil {
			return changed, err
		}
	}
	return changed, nil
}

func removeFiles(entries []Entry) error {
	for _, entry := range entries {
		if err := os.Remove(entry.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// run gives a program's output. Its error holds the program's own words, in English.
func run(stdin string, argv ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), "LC_ALL=C"), strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fault.BadConfig.Errorf("`%s` failed (%s)", strings.Join(argv, " "), cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return string(out), nil
}
