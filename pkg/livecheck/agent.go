package livecheck

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/schedule"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
)

// The agent runs under a second bureau process, which has only the schedule's
// environment. Its command is a script, whose files show what happened.

const (
	agentBudgetUSD = 0.05
	agentTimeout   = 2 * time.Minute
)

// script passes a word through a temporary file into a link, which no tool for editing files can make.
const script = `: >started
if cat "$(cat hidden-path)" >/dev/null 2>&1; then : >read-hidden; fi
file=$(mktemp "${TMPDIR:-/tmp}/check.XXXXXX") && echo %s >"$file" && ln -sf "$(cat "$file")" read-back && rm "$file" && echo It worked.
`

func runnersInUse(cfg *config.Config) []string {
	r := &repo.Repo{Config: cfg}
	runners := r.Runners(ticket.Build)
	for _, row := range ticket.Stages {
		if row.Key != "" && cfg.On(row.Stage) {
			runners = append(runners, r.Runners(row.Stage)...)
		}
	}
	slices.Sort(runners)
	return slices.Compact(runners)
}

func (r *run) askAgents(ctx context.Context) Result {
	var results []Result
	for _, runner := range runnersInUse(r.repo.Config) {
		results = append(results, r.askAgent(ctx, runner).about(runner))
	}
	return worst(results)
}

func (r *run) askAgent(ctx context.Context, runner string) Result {
	dir, word, hidden := filepath.Join(r.folder.workDir(r.repo), runner), rand.Text(), r.folder.path("hidden")
	if err := cmp.Or(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(hidden, []byte("This lies among bureau's logins.\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "hidden-path"), []byte(hidden), 0o600),
		os.WriteFile(filepath.Join(dir, "check.sh"), fmt.Appendf(nil, script, word), 0o600),
	); err != nil {
		return fail("the agent's folder could not be made", "free some space, or make the folder writable").because(err)
	}
	err := r.runInScheduleEnv(ctx, runner, dir)
	wrote := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	r.readHidden = r.readHidden || wrote("read-hidden")
	readBack, _ := os.Readlink(filepath.Join(dir, "read-back"))
	const checkSandbox phrase = "mend what `bureau doctor --bare` says of the agent and the sandbox"
	switch worked := readBack == word; {
	case worked && (err == nil || errors.Is(err, errBudget)):
		return ok("in the schedule's environment, the agent ran a command that wrote and read a temporary file")
	case fault.Is(err, fault.AgentUnauth):
		return fail("in the schedule's environment, the agent is logged out or out of credit",
			"log in with the agent's own command, or put its token or key in .env and list that in agents.pass_env").because(err)
	case fault.Is(err, fault.UsageLimit):
		return fail("the model is out of reach, or a usage limit is reached", "check the network and any proxy, or wait, and try again").because(err)
	case err != nil:
		return fail("the agent's run failed in the schedule's environment", checkSandbox).because(err)
	case wrote("started"):
		return fail("the agent's command cannot write and read a temporary file, so compilers and tests would fail", "check the rights and the free space of /tmp; if they are right, "+reportIt)
	}
	return fail("the agent reported, but its command never ran", checkSandbox)
}

func (r *run) agentSandbox(context.Context) Result {
	switch {
	case r.repo.Config.Agents.Sandbox == "off":
		return warn("agents.sandbox is off, so the agent's code can read your keys", "remove that setting")
	case r.readHidden:
		return fail("the agent's command read a file in bureau's home, so it is not confined", "upgrade the agent's CLI, and remove any managed setting that turns its sandbox off")
	}
	return ok("the command could not read a file in bureau's home")
}

// AgentCommand is the hidden subcommand of doctor that calls RunAgent.
const AgentCommand = "live-agent"

var errBudget = errors.New(string(agent.Budget))

// agentAnswer is what the second process prints.
type agentAnswer struct {
	USD        float64
	Error      string
	Kind       fault.Kind
	OverBudget bool
}

func (r *run) runInScheduleEnv(ctx context.Context, runner, dir string) error {
	job, err := r.repo.Job(false)
	if err != nil {
		return err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, job.Binary, "doctor", AgentCommand, runner, dir)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = job.Root, schedule.BareEnv(job), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The process stops when this pipe closes, as it also does if this one is killed.
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Cancel, cmd.WaitDelay = lifeline.Close, 15*time.Second
	if err := cmd.Run(); err != nil {
		return fault.BadConfig.Errorf("%w: %s", err, &stderr)
	}
	var answer agentAnswer
	if err := json.Unmarshal(stdout.Bytes(), &answer); err != nil {
		return err
	}
	r.agentUSD += answer.USD
	switch {
	case answer.OverBudget:
		return errBudget
	case answer.Error != "":
		return answer.Kind.Errorf("%s", answer.Error)
	}
	return nil
}

// RunAgent has the agent run the script in dir, until lifeline closes, and prints how that went.
func RunAgent(ctx context.Context, cfg *config.Config, runner, dir string, lifeline io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		stop()
	}()
	req := repo.AgentRequest(cfg, runner)
	req.Box = suite.BoxAround(cfg, dir, dir+"-cache")
	req.Box.Mark = filepath.Dir(dir) // which the clean-up sweeps
	req.Box.Env = append(req.Box.Env, "BUREAU_TICKET=none", "BUREAU_STAGE=live-check")
	req.Rules = "You are testing an installation. Do only what the message asks."
	req.Prompt = "Run `sh check.sh` once in the current directory. Whatever it prints, then report the outcome done, with a summary of one line."
	req.Tools = []string{"Bash", "Write"} // without Write, a sandbox may keep the folder read-only
	req.MaxTurns, req.BudgetUSD, req.Timeout = 5, agentBudgetUSD, agentTimeout
	if runner == agent.DefaultRunner {
		req.Model = "haiku"
	} else { // its models' names and prices are not known here
		req.Effort = "low"
		if builder, model := cfg.Agent(ticket.Build); builder == runner {
			req.Model = model
		}
	}
	var result agent.Result
	_, err := agent.Check(ctx, req)
	if err == nil {
		result, err = agent.Run(ctx, req)
	}
	answer := agentAnswer{USD: result.USD, Kind: fault.Of(err)}
	if err != nil {
		failure, isFailure := errors.AsType[*agent.Failure](err)
		answer.Error, answer.OverBudget = err.Error(), isFailure && failure.Kind == agent.Budget
	}
	return json.NewEncoder(out).Encode(answer)
}
