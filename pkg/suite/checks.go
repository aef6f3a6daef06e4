package suite

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bureau/pkg/home"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// leftOut is the detected checks that failed on the base. Nobody chose them, so they hold no ticket back.
type leftOut struct {
	Settings string    `json:"settings"`
	Failures []Failure `json:"failures"`
	At       time.Time `json:"at"`
}

func leftOutFile(r *repo.Repo) home.File[leftOut] {
	return home.File[leftOut](filepath.Join(r.Dir, "left-out-checks.json"))
}

func readLeftOut(r *repo.Repo) leftOut {
	if l, _ := leftOutFile(r).Read(); len(l.Failures) > 0 && l.Settings == Settings(r.Config) {
		return l
	}
	return leftOut{}
}

// isStale reports whether to try them again, since someone may have mended the base.
func (l leftOut) isStale() bool { return len(l.Failures) > 0 && time.Since(l.At) > 24*time.Hour }

// LeftOut lists the detected checks that failed on the base when they were last tried.
func LeftOut(r *repo.Repo) []Failure { return readLeftOut(r).Failures }

// CheckCmds lists the checks that a change must pass.
func (s *Suite) CheckCmds() []string {
	failures := LeftOut(s.repo)
	return slices.DeleteFunc(slices.Clone(s.cfg.CheckCmds()), func(command string) bool {
		return slices.ContainsFunc(failures, func(f Failure) bool { return f.Command == command })
	})
}

// Check runs all of CheckCmds, and gives those that fail as one failure, so that one pass can mend them.
func (s *Suite) Check(ctx context.Context, tree *workspace.Worktree, box sandbox.Box) (*Failure, error) {
	failures, err := s.runChecks(ctx, tree, box, s.CheckCmds())
	if len(failures) == 0 || err != nil {
		return nil, err
	}
	all := &Failure{Step: Checks}
	var commands []string
	for _, failed := range failures {
		commands = append(commands, failed.Command)
		all.Output += "$ " + text.Line(text.Redact(failed.Command), 200) + "\n" + text.Tail(failed.Evidence(), ticket.MaxEvidence/2/len(failures)) + "\n"
	}
	all.Command = strings.Join(commands, "\n")
	return all, nil
}

func (s *Suite) runChecks(ctx context.Context, tree *workspace.Worktree, box sandbox.Box, commands []string) (failures []Failure, err error) {
	for _, command := range commands {
		failed, err := s.runCommand(ctx, tree, box, Checks, command)
		if err != nil {
			return nil, err
		}
		if failed != nil {
			failures = append(failures, *failed)
		}
	}
	return failures, nil
}

// rehearseChecks gives the failure of a check that the operator chose, and leaves out the detected ones that fail.
func (s *Suite) rehearseChecks(ctx context.Context, tree *workspace.Worktree, box sandbox.Box) (*Failure, error) {
	commands := s.cfg.CheckCmds()
	failures, err := s.runChecks(ctx, tree, box, commands)
	switch {
	case err != nil || len(commands) == 0:
		return nil, err
	case s.cfg.ChosenCheckCmd() != "" && len(failures) > 0:
		return &failures[0], nil
	}
	return nil, leftOutFile(s.repo).Update(func(l *leftOut) error {
		*l = leftOut{Settings(s.cfg), failures, time.Now()}
		return nil
	})
}
