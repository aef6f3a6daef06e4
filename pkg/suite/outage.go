package suite

import (
	"fmt"
	"path/filepath"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// AlertKey is the key under which a BaseFailure alerts once.
const AlertKey = "tests"

// BaseFailure is a command that fails on the base branch, in this machine's
// sandbox. The zero value is none.
type BaseFailure struct {
	Failure
	Base     string    `json:"base"`
	Settings string    `json:"settings"`
	Cold     bool      `json:"cold"`    // it took an empty cache to show it
	NoRoom   bool      `json:"no_room"` // the commands leave too little of the disk
	Proven   bool      `json:"proven"`  // the commands passed here before
	Since    time.Time `json:"since"`
	At       time.Time `json:"at"` // the latest try
}

// Title is the failure in one line.
func (b BaseFailure) Title() string {
	if b.NoRoom {
		return "the disk has too little room for setup and the tests"
	}
	return fmt.Sprintf("the %s command fails on %s in bureau's sandbox", b.Step, b.Base)
}

func (b BaseFailure) Error() string {
	return fmt.Sprintf("%s: %s\n%s", b.Title(), text.Line(text.Redact(b.Command), 200), text.Tail(b.Evidence(), 2500))
}

// Unwrap gives the error its kind.
func (b BaseFailure) Unwrap() error { return fault.BuildFailed.Errorf("%s", b.Title()) }

// Remedy says what to do. It points at the sandbox before the project.
func (b BaseFailure) Remedy() string {
	switch {
	case b.NoRoom:
		return "Free some space, or lower agents.min_free_disk_mb."
	case len(b.Denied) > 0:
		return "Allow what the sandbox denied, in .bureau.json."
	case b.Hung != "":
		return "Make the command end without a terminal or a network. If it only needs longer, raise agents.stage_timeout_seconds, a third of which it may take."
	case b.Step == Setup:
		return "If a registry is down, wait. If the command passes in your checkout, give the sandbox what it lacks: sandbox.domains, sandbox.readable, repo.env or repo.copy_files."
	}
	return "If the command passes in your checkout, give the sandbox what it lacks: repo.setup_cmd, repo.env, repo.copy_files, repo.test_network or sandbox.readable."
}

// FoundAfter reports whether the failure was seen since then, and so needs no new try.
func (b BaseFailure) FoundAfter(since time.Time) bool { return b.Step != "" && b.At.After(since) }

// Stops reports whether a stage would be paid for in vain. Where the commands
// have worked, only the stages that run them wait.
func (b BaseFailure) Stops(stage ticket.Stage) bool {
	row := stage.Info()
	if b.Step == "" || row.OnRequest || !row.Agent {
		return false
	}
	return !b.Proven || row.RunsTests
}

// Excuses reports whether a person has commented on the ticket since it was
// held, which is how they say that it is meant to fix the base.
func (b BaseFailure) Excuses(s *ticket.Snapshot) bool {
	held := b.Since
	if latest := s.Latest(); latest.Cause == ticket.RedBase {
		held = latest.At
	}
	return s.CommentedSince(held) || s.LastNote().At.After(held)
}

func outageFile(r *repo.Repo) home.File[BaseFailure] {
	return home.File[BaseFailure](filepath.Join(r.Dir, "base-failure.json"))
}

// Outage is the failure that was last found under the current settings, unless it has ended.
func Outage(r *repo.Repo) BaseFailure {
	if b, _ := outageFile(r).Read(); b.Step != "" && b.Settings == Settings(r.Config) {
		return b
	}
	return BaseFailure{}
}

// noteOutage stores the failure, and returns it as the error.
func (s *Suite) noteOutage(r rehearsal, failed *Failure, noRoom bool) error {
	now := time.Now()
	b := BaseFailure{
		Failure: *failed, NoRoom: noRoom, Base: r.tips.Base, Settings: Settings(s.cfg),
		Cold: r.cold && failed.Step == Setup, Proven: s.lastPass().Settings != "", Since: now, At: now,
	}
	b.Command = text.Redact(b.Command)
	if earlier := Outage(s.repo); earlier.Step != "" {
		b.Since = earlier.Since
	}
	if err := outageFile(s.repo).Update(func(stored *BaseFailure) error { *stored = b; return nil }); err != nil {
		return err
	}
	return b
}

func (s *Suite) endOutage() error {
	if err := outageFile(s.repo).Update(func(stored *BaseFailure) error { *stored = BaseFailure{}; return nil }); err != nil {
		return err
	}
	return s.repo.Alerts.Clear(AlertKey)
}
