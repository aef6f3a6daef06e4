// Package doctor checks everything that a run needs, and gives the fix for
// whatever is wrong. It spends no tokens, and only the rehearsal writes.
//
// A check is a row of the table and a method of exam. All run at once, and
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

// A check of files can run offline. One of git alone needs no configuration either.
type reach int

const (
	gitAlone reach = iota
	files
	world
	branchCode // runs the base's setup and tests, so it must be asked for
)

type check struct {
	name  string
	reach reach
	run   func(*exam) Result
}

func table() []check {
	return []check{
		{"config", gitAlone, (*exam).config},
		{"stages", files, (*exam).stages},
		{"commands", files, (*exam).commands},
		{"flights", files, (*exam).flights},
		{"env-file", gitAlone, (*exam).envFile},
		{"keys", files, (*exam).keys},
		{"git", gitAlone, (*exam).git},
		{"linear", world, (*exam).linear},
		{"team", world, (*exam).team},
		{"states", world, onTeam((*exam).states)},
		{"labels", world, onTeam((*exam).labels)},
		{"automations", world, onTeam((*exam).automations)},
		{"approvers", world, onTeam((*exam).approvers)},
		{"github", world, (*exam).github},
		{"push", world, onGitHub((*exam).push)},
		{"ci", world, onGitHub((*exam).ci)},
		{"protection", world, onGitHub((*exam).protection)},
		{"agent", world, (*exam).agent},
		{"model-key", files, (*exam).modelKey},
		{"sandbox", world, (*exam).sandbox},
		{"programs", world, (*exam).programs},
		{Rehearsal, branchCode, (*exam).rehearsal},
		{"disk", world, (*exam).disk},
		{"pauses", files, (*exam).pauses},
		{"schedule", world, (*exam).schedule},
		{"last-tick", world, (*exam).lastTick},
		{"telegram", world, (*exam).telegram},
	}
}

// Rehearsal is the one check that writes: to bureau's clone and shared cache.
const Rehearsal = "rehearsal"

// Checks names the checks that write nothing, in order: all, or those that read files alone.
func Checks(offline bool) (names []string) {
	for _, c := range table() {
		if c.reach < world || (c.reach == world && !offline) {
			names = append(names, c.name)
		}
	}
	return names
}

// exam is one run of the checks.
type exam struct {
	ctx      context.Context
	cfg      *config.Config
	loadErr  error
	dryRun   bool // as the operator asked; cfg always is
	progress io.Writer

	checkout  func() (workspace.Checkout, error)
	workspace func() (*linear.Workspace, error)
	hub       func() (*hub, error)
}

// patience is short, since somebody is waiting.
const patience = 3 // seconds

// Run runs the named checks on what config.LoadOrDefaults gave for the current directory.
func Run(ctx context.Context, cfg *config.Config, loadErr error, progress io.Writer, names ...string) []Result {
	e := &exam{ctx: ctx, loadErr: loadErr, progress: progress}
	if loadErr == nil {
		own := *cfg
		own.DryRun, own.RetrySeconds = true, min(cfg.RetrySeconds, patience)
		e.cfg, e.dryRun = &own, cfg.DryRun
	}
	e.checkout = sync.OnceValues(func() (workspace.Checkout, error) { return workspace.Inspect(ctx, e.root()) })
	e.workspace, e.hub = sync.OnceValues(e.readWorkspace), sync.OnceValues(e.readHub)

	checks := slices.DeleteFunc(table(), func(c check) bool { return !slices.Contains(names, c.name) })
	results := make([]Result, len(checks))
	var running sync.WaitGroup
	for i, c := range checks {
		running.Go(func() {
			r := skip("config")
			if loadErr == nil || c.reach == gitAlone {
				r = c.run(e)
			}
			results[i] = Result{c.name, r.Status, text.Line(text.Redact(r.Detail), 2000), text.Line(text.Redact(r.Fix), 1000)}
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
	for _, joint := range []string{"; ", ". "} {
		if cause, remedy, found := strings.Cut(err.Error(), joint); found {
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
