// Package suite runs a repository's setup, check and test commands in the sandbox.
//
// Before any agent is paid, it rehearses them on the base branch (base.go). That
// also fills the shared cache from which every ticket starts. A failure that the
// base shares is no ticket's fault: it is kept (outage.go), holds the tickets
// back, and is tried again once a tick.
package suite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/agent"
	"bureau/pkg/config"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/toolchain"
	"bureau/pkg/workspace"
)

// Step is one kind of command.
type Step string

// The steps.
const (
	Setup  Step = "setup"
	Checks Step = "check"
	Tests  Step = "test"
)

// Suite is the commands of one repository, which must be connected.
type Suite struct {
	repo   *repo.Repo
	cfg    *config.Config
	shared workspace.SharedCache
	tools  func() toolchain.Tools
	watch  Watcher
}

// Watcher is told of each command as it starts, and gives the place for its output.
type Watcher func(command string) io.Writer

// New runs nothing.
func New(r *repo.Repo, watch Watcher) *Suite {
	return &Suite{
		repo: r, cfg: r.Config, shared: workspace.SharedCacheIn(r.WorkDir), watch: watch,
		tools: sync.OnceValue(func() toolchain.Tools { return findTools(r.Config) }),
	}
}

var changeOfDirectory = regexp.MustCompile(`\bcd +['"]?([\w./-]+)`)

func findTools(cfg *config.Config) toolchain.Tools {
	var subprojects []string
	for _, cd := range changeOfDirectory.FindAllStringSubmatch(cfg.SetupCmd(), -1) {
		subprojects = append(subprojects, cd[1])
	}
	return toolchain.Find(cfg.Root, cfg.RepoEnv(), subprojects...)
}

// Failure is a command that did not pass.
type Failure struct {
	Step    Step     `json:"step"`
	Command string   `json:"command"`
	Output  string   `json:"output"` // its end, redacted
	Denied  []string `json:"denied"` // what the sandbox kept from it, each with the key that allows it
	Hung    string   `json:"hung"`   // why it was stopped, if it was
}

// Evidence is the output, followed by what bureau knows of the cause.
func (f *Failure) Evidence() string {
	lines := []string{strings.TrimSpace(f.Output)}
	if f.Hung != "" {
		lines = append(lines, fmt.Sprintf("The %s command hung: %s.", f.Step, f.Hung))
	}
	for _, denied := range f.Denied {
		lines = append(lines, "The sandbox denied "+denied+".")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// Box gives a worktree's sandbox, with a cache that starts as the shared one.
func (s *Suite) Box(ctx context.Context, tree *workspace.Worktree) (sandbox.Box, error) {
	return s.ColdBox(tree), tree.Seed(ctx, s.shared)
}

// ColdBox is Box with the cache left as it is.
func (s *Suite) ColdBox(tree *workspace.Worktree) sandbox.Box {
	box := confine(s.cfg, s.tools(), tree.Dir, tree.Cache())
	box.Readable = append(box.Readable, s.repo.Git.Objects())
	box.FilledAt = s.shared.Edition().Places
	// Go keeps nothing in the worktree, and compiles anew whatever has moved.
	box.Movable = s.cfg.SetupCmd() == "go mod download"
	return box
}

// BoxAround is the sandbox for a folder that is no worktree.
func BoxAround(cfg *config.Config, dir, cache string) sandbox.Box {
	return confine(cfg, findTools(cfg), dir, cache)
}

func confine(cfg *config.Config, tools toolchain.Tools, dir, cache string) sandbox.Box {
	box := sandbox.Box{
		Off: cfg.Agents.Sandbox == "off", Dir: dir, Mark: dir, Cache: cache, Tools: tools,
		Readable: cfg.ReadablePaths(), Domains: cfg.Sandbox.Domains, Env: cfg.RepoEnv(),
		Hidden: []string{cfg.Home, cfg.WorkHome(), cfg.Root, cfg.Path, cfg.EnvPath(), cfg.Getenv(agent.About("claude").Home)},
	}
	// Other repositories served here have keys too. Each .env is named, since it may be a link.
	registered, _ := repo.Registry(cfg.Home).Read()
	for _, other := range registered {
		box.Hidden = append(box.Hidden, other.Root, filepath.Join(other.Root, ".env"), config.EnvPathOf(other.Root))
	}
	return box
}

// Settings is a digest of all that the operator has chosen about the commands.
// A stored result counts only while this digest is unchanged.
func Settings(cfg *config.Config) string {
	chosen := fmt.Sprintf("%q", []any{cfg.Commands(), cfg.ChosenCheckCmd(), cfg.RepoEnv(), cfg.Repo.CopyFiles,
		fmt.Sprint(cfg.Repo.TestNetwork), cfg.Agents.Sandbox, cfg.Sandbox.Domains, cfg.ReadablePaths()})
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(chosen)))
}

// Install runs the setup command. The failure is nil if it passed, or if there is none.
func (s *Suite) Install(ctx context.Context, tree *workspace.Worktree, box sandbox.Box) (*Failure, error) {
	return s.run(ctx, tree, box, Setup)
}

// Clean removes from a worktree whatever an agent left there and did not commit.
func (s *Suite) Clean(ctx context.Context, tree *workspace.Worktree, sameDependencies bool) error {
	return tree.Clean(ctx, s.shared, sameDependencies)
}

// Result is what the tests said. With neither failure, they passed at once.
type Result struct {
	Failed *Failure
	Flake  *Failure // they failed like this, and then passed
}

// FailsChecks reports whether the checks failed, so that the tests were not run.
func (r Result) FailsChecks() bool { return r.Failed != nil && r.Failed.Step == Checks }

// Test runs only the tests, and no check. It gives a failure a second run, which is what tells a flake from a fault. A hang gets none.
func (s *Suite) Test(ctx context.Context, tree *workspace.Worktree, box sandbox.Box) (Result, error) {
	first, err := s.run(ctx, tree, box, Tests)
	if first == nil || first.Hung != "" || err != nil {
		return Result{Failed: first}, err
	}
	second, err := s.run(ctx, tree, box, Tests)
	if second == nil {
		return Result{Flake: first}, err
	}
	return Result{Failed: second}, err
}

func (s *Suite) command(step Step) (string, sandbox.Network) {
	switch {
	case step == Setup:
		return s.cfg.SetupCmd(), sandbox.Registries
	case s.cfg.Repo.TestNetwork:
		return s.cfg.TestCmd(), sandbox.Host
	}
	return s.cfg.TestCmd(), sandbox.Offline
}

func (s *Suite) run(ctx context.Context, tree *workspace.Worktree, box sandbox.Box, step Step) (*Failure, error) {
	if command, _ := s.command(step); command != "" {
		return s.runCommand(ctx, tree, box, step, command)
	}
	return nil, nil
}

// runCommand runs a command with the step's network and limits.
func (s *Suite) runCommand(ctx context.Context, tree *workspace.Worktree, box sandbox.Box, step Step, command string) (*Failure, error) {
	_, network := s.command(step)
	var tail text.End
	var ended sandbox.Exit
	shell := func() (err error) {
		limited, heartbeat, stop := s.limits(step).enforce(ctx)
		defer stop()
		ended, err = box.Shell(limited, command, network, io.MultiWriter(&tail, heartbeat, s.watch(command)))
		return err
	}
	var err error
	if tree.Name == rehearsalTree { // nothing in it is ever saved
		err = shell()
	} else {
		err = tree.Aside(ctx, shell)
	}
	hung, isHang := errors.AsType[hang](err)
	if !isHang && (err != nil || ended.Code == 0) {
		return nil, err
	}
	const roomForCauses = 1500
	output := text.Tail(text.Redact(text.Plain(string(tail))), ticket.MaxEvidence-roomForCauses)
	failed := &Failure{Step: step, Command: command, Output: output, Hung: string(hung)}
	if step == Setup {
		failed.Denied = box.DeniedHosts(text.Redact(command), output, network, ended)
	}
	return failed, nil
}

// TakeTurn waits until no other stage may run tests, if repo.test_exclusive asks for that.
func (s *Suite) TakeTurn(ctx context.Context) (release func(), err error) {
	if !s.cfg.Repo.TestExclusive {
		return func() {}, nil
	}
	return lock(ctx, filepath.Join(s.repo.Dir, "tests.lock"))
}

func lock(ctx context.Context, path string) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(path)
	if _, err := file.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return func() { _ = file.Close() }, nil
}
