// Package livecheck settles what only a real account can show, before a real
// ticket is at stake. It is `bureau doctor --live`.
//
// It works with bureau's own clients on a scratch ticket in each team, a claim,
// a branch of empty commits and a draft pull request, and has the agent run one
// command. A check is a row of a table and a method of run. One that needs
// another that has not passed is skipped.
//
// Whatever it is about to create goes in a note first (note.go). The run
// removes those things when it ends. If it is killed, its watcher does, and
// failing that the next run (cleanup.go).
package livecheck

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/config"
	"bureau/pkg/gate"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

type check struct {
	name, needs phrase
	try         func(*run, context.Context) Result
}

// onServices lists the checks of Linear and GitHub, which run in this order.
func onServices() []check {
	return []check{
		{"ticket", "", (*run).fileTickets},
		{"leave-triage", "ticket", eachTicket((*run).leaveTriage)},
		{"visits", "ticket", (*run).visits},
		{"record", "ticket", (*run).record},
		{"repeated-id", "record", (*run).repeatedID},
		{"deleted-id", "record", (*run).deletedID},
		{"assignable", "ticket", (*run).assignable},
		{"sessions", "ticket", (*run).sessions},
		{"claim", "", (*run).claim},
		{"claim-fetch", "claim", (*run).fetchClaim},
		{"branch", "claim", (*run).pushBranch},
		{"pull-request", "branch", (*run).openDraft},
		{"skip-at-open", "pull-request", (*run).skipAtOpen},
		{"visits-stable", "visits", (*run).visitsStable},
		{"triage-rules", "ticket", (*run).triageRules},
		{"claim-ci", "claim", (*run).claimCI},
		{"claim-delete", "claim", (*run).releaseClaim},
	}
}

// onAgent lists the checks of the agent, which run beside the others.
func onAgent() []check {
	return []check{
		{"agent", "", (*run).askAgents},
		{"agent-sandbox", "agent", (*run).agentSandbox},
	}
}

const cleanupCheck phrase = "cleanup"

// Checks names the checks that a program can try.
func Checks() (names []string) {
	for _, c := range slices.Concat(onServices(), onAgent()) {
		names = append(names, string(c.name))
	}
	return append(names, string(cleanupCheck))
}

// checkTimeout bounds one check. The longest may have to download the repository.
const checkTimeout = 5 * time.Minute

// run is one live check, and what its checks leave for later ones.
type run struct {
	ctx    context.Context // outlasts any one check
	repo   *repo.Repo
	folder folder

	workspace *linear.Workspace
	tickets   []*scratchTicket // all but the first serve only the checks of Triage
	lease     *workspace.Lease
	claims    []string // the commits that the claim has had
	base      string
	pr        *gate.PR

	stateAtOpen ticket.State // the first ticket's, just before its pull request opened

	agentUSD   float64
	readHidden bool // the agent's command read a file that the sandbox should hide
}

// settleTime is how long a service gets to react to a write: 10 s by default.
func settleTime(cfg *config.Config) time.Duration {
	return min(time.Duration(cfg.RetrySeconds*float64(time.Second))/3, 20*time.Second)
}

// Plan says what Run would create and spend. It sends no request.
func Plan(r *repo.Repo) string {
	var teams []string
	for _, team := range r.Config.Teams() {
		teams = append(teams, strings.ToUpper(team.Key))
	}
	plan := fmt.Sprintf(`The live check takes about a minute. It will:
  - file a scratch ticket in Linear's team %s, move it and comment on it, and delete it
  - push a claim and a branch %s of two empty commits to %s, and delete both
  - open a draft pull request and close it; GitHub keeps it in the list of closed ones
  - have %s run one command, with a budget of $%.2f for each agent
`, strings.Join(teams, " and one in "), branchName(r.Config, "ID"), r.Name, strings.Join(runnersInUse(r.Config), " and "), agentBudgetUSD)
	if left := Leftovers(r.Dir); len(left) > 0 {
		plan += "  - first remove what an earlier one may have left: " + strings.Join(left, ", ") + "\n"
	}
	return plan + "It merges nothing. People who follow the team or the repository may be notified.\n"
}

// Run tries every check, and cleans up even if ctx ends.
func Run(ctx context.Context, r *repo.Repo, version string, progress io.Writer) (Report, error) {
	began := time.Now()
	earlier := sweep(ctx, r)
	own, unlock, err := newFolder(r)
	if err != nil {
		return Report{}, err
	}
	defer unlock()
	if err := startWatcher(own); err != nil {
		return Report{}, fmt.Errorf("cannot start the process that would clean up after a kill: %w", err)
	}

	run := &run{ctx: ctx, repo: r, folder: own}
	var ofAgent []Result
	var beside sync.WaitGroup
	beside.Go(func() { ofAgent = run.try(onAgent(), progress) })
	ofServices := run.try(onServices(), progress)
	beside.Wait()

	fmt.Fprintln(progress, "cleaning up")
	cleaned := worst(append(earlier, run.cleanUp()))
	cleaned.Check = cleanupCheck
	return Report{
		Version: version, System: runtime.GOOS + "/" + runtime.GOARCH,
		LinearApp: r.Tickets.IsApp(), GitHubApp: r.Config.HasGitHubApp(), Teams: len(r.Config.Teams()),
		USD: run.agentUSD, Seconds: time.Since(began).Round(100 * time.Millisecond).Seconds(),
		Checks: slices.Concat(ofServices, ofAgent, []Result{cleaned}, forPeople()),
	}, nil
}

func (r *run) try(checks []check, progress io.Writer) (results []Result) {
	passed := map[phrase]bool{"": true}
	for _, c := range checks {
		result := skip(c.needs)
		if passed[c.needs] && r.ctx.Err() == nil {
			fmt.Fprintln(progress, "trying", c.name)
			ctx, cancel := context.WithTimeout(r.ctx, checkTimeout)
			result = c.try(r, ctx)
			cancel()
		}
		result.Check, passed[c.name] = c.name, result.Status == OK || result.Status == Warn
		results = append(results, result)
	}
	return results
}

// forPeople lists what no program can try.
func forPeople() []Result {
	byHand := func(name, what, how phrase) Result {
		return Result{Check: name, Status: NotTried, Detail: what, Fix: how}
	}
	return []Result{
		byHand("skip-at-merge", "whether `skip` holds for a pull request that is ready for review, and at its merge",
			"watch your first ticket's activity in Linear: no move there should come from GitHub"),
		byHand("triage-conditions", "Triage rules that depend on a label, a project or a ticket's words",
			"read the rules in the team's Triage settings: none should match a ticket with bureau's label"),
		byHand("dead-webhook", "whether an app's sessions go on after Linear disables a dead webhook",
			"if you use an app and Linear says that its webhook is disabled, run this check again, and delegate a ticket"),
		byHand("silent-ci", "whether a claim wakes CI that reports nothing to GitHub",
			"look in that CI for builds of refs/bureau/claims/ from the last minutes"),
		byHand("scheduler", "an agent that the scheduler itself starts, where a Keychain may be locked",
			"run `bureau schedule install`, give one small ticket the label, and read logs/schedule.log after the next tick"),
	}
}
