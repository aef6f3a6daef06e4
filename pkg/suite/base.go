package suite

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bureau/pkg/config"
	"bureau/pkg/home"
	"bureau/pkg/sandbox"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// pass says that the commands have passed on the base, on this machine.
type pass struct {
	Settings string                 `json:"settings"`
	Took     map[Step]time.Duration `json:"took"`  // the longest that each needed
	Bytes    uint64                 `json:"bytes"` // of the worktree and its cache
}

func (s *Suite) passFile() home.File[pass] {
	return home.File[pass](filepath.Join(string(s.shared), "rehearsal.json"))
}

// lastPass is zero unless the commands passed under the current settings.
func (s *Suite) lastPass() pass {
	if p, _ := s.passFile().Read(); p.Settings == Settings(s.cfg) {
		return p
	}
	return pass{}
}

// Footprint is the disk space that any ticket needs, as far as the rehearsal has shown.
func (s *Suite) Footprint() uint64 { return s.lastPass().Bytes }

// HasCommands reports whether there is a setup, check or test command.
func (s *Suite) HasCommands() bool { return strings.Join(s.cfg.Commands(), "") != "" }

// Ready is nil if it is worth paying an agent for this stage. It rehearses unless
// the commands are known to work, or have been found to fail after since.
func (s *Suite) Ready(ctx context.Context, stage ticket.Stage, since time.Time) error {
	proven := func() bool {
		return s.lastPass().Settings != "" && !Outage(s.repo).Stops(stage) && !readLeftOut(s.repo).isStale()
	}
	if !s.HasCommands() || stage.Info().OnRequest || proven() {
		return nil
	}
	return s.withBothLocks(ctx, func() error {
		known := Outage(s.repo)
		switch {
		case proven():
			return nil
		case known.FoundAfter(since):
			return known
		}
		return s.rehearseTip(ctx, known.Cold)
	})
}

// Rehearse runs the commands on the base, whatever is known of them.
func (s *Suite) Rehearse(ctx context.Context) error {
	return s.withBothLocks(ctx, func() error { return s.rehearseTip(ctx, false) })
}

// withBothLocks takes the tests' lock and then the rehearsal's. A stage takes them in the same order, so none can deadlock.
func (s *Suite) withBothLocks(ctx context.Context, act func() error) error {
	release, err := s.TakeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	return s.withRehearsalLock(ctx, act)
}

// withRehearsalLock keeps other processes from rehearsing meanwhile.
func (s *Suite) withRehearsalLock(ctx context.Context, act func() error) error {
	release, err := lock(ctx, filepath.Join(string(s.shared), "rehearsal.lock"))
	if err != nil {
		return err
	}
	defer release()
	return act()
}

func (s *Suite) rehearseTip(ctx context.Context, cold bool) error {
	tips, err := s.repo.Git.Fetch(ctx, "")
	if err != nil {
		return err
	}
	return s.rehearse(ctx, rehearsal{tips: tips, cold: cold, checks: true, tests: true})
}

// Warm refreshes the shared cache if the base's dependency files have changed.
func (s *Suite) Warm(ctx context.Context, tips workspace.Tips, since time.Time) error {
	if !s.HasCommands() || s.shared.Edition().Commit == tips.BaseTip {
		return nil
	}
	inputs, err := s.repo.Git.Fingerprint(ctx, tips.BaseTip, config.IsDependencyFile)
	if err != nil {
		return err
	}
	if s.shared.Edition().Inputs == inputs {
		return s.shared.Confirm(inputs, tips.BaseTip)
	}
	return s.withRehearsalLock(ctx, func() error {
		if known := Outage(s.repo); known.FoundAfter(since) {
			return known
		}
		if s.shared.Edition().Inputs == inputs {
			return nil
		}
		return s.rehearse(ctx, rehearsal{tips: tips, checks: s.compiles(), tests: s.compiles()})
	})
}

// compiles reports whether the project is compiled, so that the tests must run to fill the cache.
func (s *Suite) compiles() bool {
	for _, manifest := range []string{"go.mod", "Cargo.toml"} {
		if _, err := os.Stat(filepath.Join(s.cfg.Root, manifest)); err == nil {
			return true
		}
	}
	return false
}

// Blame runs on the base what has failed on a branch, and gives a BaseFailure
// if it fails there too. Pass cold for a branch with new dependencies: only a
// setup from an empty cache shows whether the registries are working.
func (s *Suite) Blame(ctx context.Context, tips workspace.Tips, failed *Failure, cold bool, since time.Time) error {
	return s.withRehearsalLock(ctx, func() error {
		known := Outage(s.repo)
		explainsIt := known.Step == Setup || known.Step == failed.Step
		if known.FoundAfter(since) && explainsIt {
			return known
		}
		return s.rehearse(ctx, rehearsal{tips: tips, cold: cold, checks: failed.Step == Checks, tests: failed.Step == Tests})
	})
}

// rehearsal is one run of the commands on the base.
type rehearsal struct {
	tips   workspace.Tips
	cold   bool // from an empty cache
	checks bool // after setup
	tests  bool // after those
}

func (r rehearsal) runs(step Step) bool {
	return map[Step]bool{Setup: true, Checks: r.checks, Tests: r.tests}[step]
}

// cacheLife keeps versions that nobody uses any more from piling up.
const cacheLife = 30 * 24 * time.Hour

// rehearse runs the commands on the base, stores the outcome, and shares the cache if setup passed.
func (s *Suite) rehearse(ctx context.Context, r rehearsal) (err error) {
	tree := s.repo.Git.Worktree(rehearsalTree)
	discard := func() error {
		ctx := context.WithoutCancel(ctx)
		return errors.Join(tree.Finish(ctx), tree.Remove(ctx))
	}
	sandbox.Sweep(tree.Dir)
	_ = discard() // whatever a killed rehearsal left is worthless
	defer func() { _ = discard() }()
	start := workspace.Start{Branch: "bureau-rehearsal", Commit: r.tips.BaseTip, Tips: r.tips, CopyFrom: s.cfg.Root, CopyFiles: s.cfg.Repo.CopyFiles}
	if _, err := tree.Prepare(ctx, start); err != nil {
		return err
	}
	edition := workspace.Edition{Commit: r.tips.BaseTip, Started: s.shared.Edition().Started}
	if r.cold || time.Since(edition.Started) > cacheLife {
		edition.Started = time.Now()
	} else if err := tree.Seed(ctx, s.shared); err != nil {
		return err
	}
	box := s.ColdBox(tree)
	box.Env = append(box.Env, "BUREAU_STAGE=rehearsal")

	took := map[Step]time.Duration{}
	failed, err := s.runSteps(ctx, tree, box, r, took)
	if err != nil {
		return err
	}
	if noRoom := s.repo.CheckDisk(); noRoom != nil { // every ticket would meet the same
		return s.noteOutage(r, &Failure{Step: Setup, Command: s.cfg.SetupCmd(), Output: noRoom.Error()}, true)
	}
	footprint := tree.WrittenSince(time.Time{})
	if failed != nil {
		failed.Denied = append(failed.Denied, s.deniedBySandbox(box, failed)...)
	}
	if failed == nil || failed.Step != Setup {
		edition.Inputs, err = s.repo.Git.Fingerprint(ctx, r.tips.BaseTip, config.IsDependencyFile)
		if err != nil {
			return err
		}
		// Setup alone would replace what the tests have compiled.
		if r.tests || edition.Inputs != s.shared.Edition().Inputs {
			box.Unprepare()
			if err := s.shared.Publish(ctx, tree, edition); err != nil {
				return err
			}
		}
	}
	if failed != nil {
		return s.noteOutage(r, failed, false)
	}
	return s.notePass(r, pass{Settings(s.cfg), took, footprint})
}

func (s *Suite) runSteps(ctx context.Context, tree *workspace.Worktree, box sandbox.Box, r rehearsal, took map[Step]time.Duration) (*Failure, error) {
	began := time.Now()
	failed, err := s.Install(ctx, tree, box)
	took[Setup] = time.Since(began)
	if failed == nil && err == nil && r.checks {
		began = time.Now()
		failed, err = s.rehearseChecks(ctx, tree, box)
		took[Checks] = time.Since(began)
	}
	if failed != nil || err != nil || !r.tests {
		return failed, err
	}
	began = time.Now()
	defer func() { took[Tests] = time.Since(began) }()
	if Outage(s.repo).Step == Tests { // they already failed twice, so a flake is ruled out
		return s.run(ctx, tree, box, Tests)
	}
	result, err := s.Test(ctx, tree, box)
	return result.Failed, err
}

func (s *Suite) notePass(r rehearsal, passed pass) error {
	skippedChecks := !r.checks && len(s.cfg.CheckCmds()) > 0
	if !r.tests || skippedChecks {
		if r.runs(Outage(s.repo).Step) {
			return s.endOutage()
		}
		return nil
	}
	for step, before := range s.lastPass().Took {
		passed.Took[step] = max(passed.Took[step], before)
	}
	return errors.Join(s.passFile().Update(func(p *pass) error { *p = passed; return nil }), s.endOutage())
}

// rehearsalTree names the worktree in which commands run on the base.
const rehearsalTree = "base"
