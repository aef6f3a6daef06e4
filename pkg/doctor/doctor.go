// Package doctor checks everything that a run needs, and gives the fix for
// whatever is wrong. It spends no tokens, and only the rehearsal writes.
//
// A check is a row of the table and a method of checker. All run at once, and
// share what they read. One that needs what another has found broken is
// skipped, so that each fault is reported once and hides no other.
package doctor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/config"
	"bureau/pkg/linear"
	"bureau/pkg/text"
	"bureau/pkg/workspace"
)

// Status is how a check came out.
type Status string

// Only Fail stops tickets from shipping.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
	Skip Status = "skip"
)

// Result is one check's finding.
type Result struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// scope is what a check needs.
type scope int

const (
	gitAlone   scope = iota // the checkout, even if the configuration does not load
	files                   // the configuration and other local files
	online                  // services or other programs, so --offline skips it
	branchCode              // runs the base's setup and tests, so it must be asked for
)

type check struct {
	name  string
	scope scope
	run   func(*checker) Result
}

func table() []check {
	return []check{
		{"config", gitAlone, (*checker).config},
		{"shared-config", files, (*checker).sharedConfig},
		{"stages", files, (*checker).stages},
		{"from-bash", files, (*checker).fromBash},
		{"commands", files, (*checker).commands},
		{"flights", files, (*checker).flights},
		{"env-file", gitAlone, (*checker).envFile},
		{"keys", files, (*checker).keys},
		{"git", gitAlone, (*checker).git},
		{"linear", online, (*checker).linear},
		{"team", online, (*checker).team},
		{"states", online, onTeams((*checker).states)},
		{"labels", online, onTeams((*checker).labels)},
		{"automations", online, onTeams((*checker).automations)},
		{"approvers", online, onTeams((*checker).approvers)},
		{"github", online, (*checker).github},
		{"github-app", online, (*checker).gitHubApp},
		{"push", online, onGitHub((*checker).push)},
		{"ci", online, onGitHub((*checker).ci)},
		{"protection", online, onGitHub((*checker).protection)},
		{"reviews", online, onGitHub((*checker).reviews)},
		{"triggers", online, onGitHub((*checker).triggers)},
		{"agent", online, (*checker).agent},
		{"model-key", files, (*checker).modelKey},
		{"sandbox", online, (*checker).sandbox},
		{"programs", online, (*checker).programs},
		{Rehearsal, branchCode, (*checker).rehearsal},
		{"checks", files, (*checker).checkCommands},
		{"disk", online, (*checker).disk},
		{"leftovers", files, (*checker).leftovers},
		{"pauses", files, (*checker).pauses},
		{"schedule", online, (*checker).schedule},
		{"last-tick", online, (*checker).lastTick},
		{"telegram", online, (*checker).telegram},
		{"slack", online, (*checker).slack},
	}
}

// Rehearsal is the one check that writes: to bureau's clone and shared cache.
const Rehearsal = "rehearsal"

// Checks names the checks that write nothing, in order: all, or those that read files alone.
func Checks(offline bool) (names []string) {
	for _, c := range table() {
		skipped := offline && c.scope == online
		if c.scope != branchCode && !skipped {
			names = append(names, c.name)
		}
	}
	return names
}

// checker is one run of the checks.
type checker struct {
	ctx      context.Context
	cfg      *config.Config
	loadErr  error
	dryRun   bool // as the operator asked; cfg.DryRun is always set, so that no check writes
	progress io.Writer

	checkout  func() (workspace.Checkout, error)
	workspace func() (*linear.Workspace, error)
	gitHub    func() (*gitHubRepo, error)
}

// maxRetrySeconds is short, since somebody is waiting.
const maxRetrySeconds = 3

// Run runs the named checks on what config.LoadOrDefaults gave for the current directory.
func Run(ctx context.Context, cfg *config.Config, loadErr error, progress io.Writer, names ...string) []Result {
	c := &checker{ctx: ctx, loadErr: loadErr, progress: progress}
	if loadErr == nil {
		own := *cfg
		own.DryRun, own.RetrySeconds = true, min(cfg.RetrySeconds, maxRetrySeconds)
		c.cfg, c.dryRun = &own, cfg.DryRun
	}
	c.checkout = sync.OnceValues(func() (workspace.Checkout, error) { return workspace.Inspect(ctx, c.root()) })
	c.workspace, c.gitHub = sync.OnceValues(c.readWorkspace), sync.OnceValues(c.readGitHub)

	checks := slices.DeleteFunc(table(), func(c check) bool { return !slices.Contains(names, c.name) })
	results := make([]Result, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() {
			r := skip("config")
			if loadErr == nil || check.scope == gitAlone {
				r = check.run(c)
			}
			results[i] = Result{check.name, r.Status, text.Line(text.Redact(r.Detail), 4000), text.Line(text.Redact(r.Fix), 1000)}
		})
	}
	running.Wait()
	return results
}

func ok(format string, args ...any) Result {
	return Result{Status: OK, Detail: fmt.Sprintf(format, args...)}
}

func warn(detail, fix string) Result { return Result{Status: Warn, Detail: detail, Fix: fix} }
func fail(detail, fix string) Result { return Result{Status: Fail, Detail: detail, Fix: fix} }
func skip(needs string) Result       { return Result{Status: Skip, Detail: "needs " + needs} }

// failed splits one of bureau's errors into its cause and its remedy. fix is for one that names none.
func failed(err error, fix string) Result {
	for _, separator := range []string{"; ", ". "} {
		if cause, remedy, found := strings.Cut(err.Error(), separator); found {
			return fail(cause, remedy)
		}
	}
	return fail(err.Error(), fix)
}

func list[T ~string](items []T) string {
	var words []string
	for _, item := range items {
		words = append(words, string(item))
	}
	return strings.Join(words, ", ")
}
