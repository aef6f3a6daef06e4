// Package trial runs one ticket through the real pipeline, with the operator's
// agent and settings, on a copy of their current commit.
//
// Linear and GitHub are stand-ins on loopback, and the child `bureau shepherd`
// is given nothing that leads to the real ones. There is no CI, since it would
// run the agent's code unconfined, so a trial ends at the approved pull request.
// All that reaches the operator's repository is one new branch.
//
// A trial has a folder under trials/, beside the worktrees:
//
//	remote.git   stands in for GitHub's repository
//	checkout/    stands in for the operator's, and receives the logs
//	home/        the child's $BUREAU_HOME
//	bureau.json  the operator's configuration, detached from their accounts
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/config"
	"bureau/pkg/exit"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// team is not the operator's, so that no commit message names a real ticket.
const team = "TRY"

// Trial is a trial that has passed its checks, and is ready to run.
type Trial struct {
	Ticket
	Commit string // where it starts
	Payer  string

	MendsBase bool // it runs even if setup or the tests fail where it starts

	cfg *config.Config
	dir string
}

// Result is what a trial left.
type Result struct {
	Approved bool             `json:"approved"`
	Start    string           `json:"start"`            // the commit that was copied
	Branch   string           `json:"branch,omitempty"` // in the operator's repository; none if nothing was committed
	Verdict  string           `json:"verdict"`
	Review   string           `json:"review"` // or, if it stopped short, the reason
	Findings []ticket.Finding `json:"findings,omitempty"`
	Proof    string           `json:"proof,omitempty"` // what the tests show about the change
	USD      float64          `json:"cost_usd"`
	Kept     string           `json:"kept,omitempty"` // the trial's folder, if it stopped short
}

// Prepare checks that a trial could run. It writes nothing and spends no tokens.
func Prepare(ctx context.Context, cfg *config.Config, t Ticket) (*Trial, error) {
	if !cfg.Missing && !cfg.On(ticket.Build) {
		return nil, fault.BadConfig.Errorf("agents.implement is off in %s, so nothing would be built; turn it on", cfg.Path)
	}
	commit, err := workspace.Git(ctx, cfg.Root, "rev-parse", "--verify", "HEAD^{commit}")
	if err != nil {
		return nil, fault.BadConfig.Errorf("there is no commit to start from (%w); commit something first", err)
	}
	if shallow, _ := workspace.Git(ctx, cfg.Root, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return nil, fault.BadConfig.Errorf("this is a shallow clone, and bureau needs the history; run `git fetch --unshallow`")
	}
	runner, _ := cfg.Agent(ticket.Build)
	login, err := agent.Check(ctx, repo.AgentRequest(cfg, runner))
	if err == nil && cfg.Agents.Sandbox != "off" {
		err = sandbox.Probe(ctx)
	}
	return &Trial{Ticket: t, Commit: commit, Payer: login.Payer, cfg: cfg}, err
}

// Run gives a result once the pipeline has started, whatever the error.
func (t *Trial) Run(ctx context.Context, progress io.Writer) (*Result, error) {
	env, err := t.createFolder(ctx)
	if err != nil {
		return nil, errors.Join(err, workspace.RemoveAll(t.dir))
	}
	world := standin.Around(t.path("remote.git"))
	defer world.Close()
	world.Linear.AddTeam(team)
	for _, state := range ticket.Route {
		world.Linear.AddState(linearsim.State{Name: state.Name(), Team: team})
	}
	key := world.Linear.AddIssue(linearsim.Issue{Title: t.Title, Description: t.Description, Team: team, State: ticket.Triage.Name()})

	runErr := t.shepherd(ctx, key, append(env, world.Env...), progress)
	if rehearsalFailed := fault.Is(runErr, fault.BuildFailed) && summarize(world.Linear.Issue(key).Comments).Verdict == ""; rehearsalFailed {
		runErr = fmt.Errorf("%w; if the ticket is meant to mend that, add --mends-base", runErr)
		if t.MendsBase {
			world.Linear.Say(key, linearsim.Operator, "This ticket is meant to mend the failure of setup or the tests.")
			runErr = t.shepherd(ctx, key, append(env, world.Env...), progress)
		}
	}
	result := summarize(world.Linear.Issue(key).Comments)
	result.Start = t.Commit
	// After a Ctrl-C the work is still imported.
	result.Branch, err = t.importBranch(context.WithoutCancel(ctx))
	if err = cmp.Or(err, runErr); err != nil {
		result.Kept = t.dir
		return result, err
	}
	return result, workspace.RemoveAll(t.dir)
}

func (t *Trial) path(parts ...string) string { return filepath.Join(t.dir, filepath.Join(parts...)) }

func (t *Trial) shepherd(ctx context.Context, key string, env []string, progress io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, "shepherd", key, "--no-merge")
	cmd.Dir, cmd.Env, cmd.Stderr = t.path("checkout"), env, progress
	// With its own process group, it gets a Ctrl-C only as our SIGTERM, and has time to save the work.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 2*time.Minute
	err = cmd.Run()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		code := max(exit.Code(failed.ExitCode()), exit.Crash)
		return code.Kind().Errorf("the trial stopped short: %s", code.Class())
	}
	return err
}

// summarize reads the ticket's records as bureau does.
func summarize(comments []ticket.Comment) *Result {
	s := ticket.Read(&ticket.Ticket{Comments: comments}, &ticket.Rules{Self: linearsim.Operator})
	last := s.LastConclusion()
	return &Result{
		Approved: ticket.By(ticket.CodeReview, ticket.Finished)(last), USD: s.Records.USD(), Proof: s.Proof().String(),
		Verdict: last.Title, Review: strings.TrimSpace(last.Summary + "\n\n" + last.Evidence), Findings: last.Findings,
	}
}

// importBranch makes the ticket's branch a new branch of the operator's repository.
func (t *Trial) importBranch(ctx context.Context) (string, error) {
	remote := t.path("remote.git")
	found, err := workspace.Git(ctx, remote, "for-each-ref", "--count=1", "--no-merged", t.Commit, "--format=%(objectname) %(refname)", "refs/heads")
	commit, ref, ok := strings.Cut(found, " ")
	if !ok {
		return "", err
	}
	if _, err := workspace.Git(ctx, t.cfg.Root, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", remote, ref); err != nil {
		return "", err
	}
	stem := "try-" + strings.TrimPrefix(path.Base(ref), "1-")
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprintf("%s-%d", stem, n) {
		// Without --force, git refuses a name that is taken.
		if _, err := workspace.Git(ctx, t.cfg.Root, "branch", name, commit); err == nil {
			return name, nil
		} else if !strings.Contains(err.Error(), "exists") {
			return "", err
		}
	}
}
