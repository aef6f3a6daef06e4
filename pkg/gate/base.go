package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// BaseHealth is how CI stands on the tip of the base branch.
type BaseHealth struct {
	State     State
	Failed    []Check
	LastMerge LastMerge

	Repeatable bool // all that failed can be run again, and has not been
	InDoubt    bool // something has failed, in a run that is still going or is being repeated
}

// HealthOf judges the tip of a base. GitHub counts a run's attempts, so every machine knows of a rerun.
func HealthOf(ci CI) (h BaseHealth) {
	h.State, h.Failed = Health(ci)
	runs := map[int64]WorkflowRun{}
	for _, run := range ci.WorkflowRuns {
		runs[run.ID] = run
	}
	secondChance := func(c Check) bool { return c.RunID != 0 && runs[c.RunID].Attempt <= 1 }
	h.Repeatable = h.State == Red && !slices.ContainsFunc(h.Failed, func(c Check) bool { return !secondChance(c) })

	// GitHub repeats a run only once it has finished.
	unfinished := slices.ContainsFunc(h.Failed, func(c Check) bool { return runs[c.RunID].Status != "completed" })
	if h.Repeatable && unfinished {
		return BaseHealth{State: Pending, InDoubt: true}
	}
	h.InDoubt = h.State == Pending && slices.ContainsFunc(ci.WorkflowRuns, func(run WorkflowRun) bool {
		return run.Attempt > 1 && run.Status != "completed"
	})
	return h
}

// LastMerge is bureau's last merge into the base. It is stored from just before
// that merge until the base's own CI has a result.
type LastMerge struct {
	Since    time.Time `json:"since"`
	HasCI    bool      `json:"has_ci"`   // the base had results before, so silence means "not yet"
	Unproven bool      `json:"unproven"` // the base may hold a tree that was never tested

	// Where the merge put the tested tree; empty unless that was proven.
	Base   string `json:"base,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// AwaitsCI reports whether a result for the last merge can still be expected.
func (h BaseHealth) AwaitsCI(now time.Time) bool {
	age := now.Sub(h.LastMerge.Since)
	running := h.State == Pending && age < CIDeadline
	aboutToStart := h.State == None && h.LastMerge.HasCI && age < lateToStart
	return running || aboutToStart || h.InDoubt
}

// HasCI reports whether CI is known to run on the base.
func (h BaseHealth) HasCI() bool { return h.State != None || h.LastMerge.HasCI }

// DescribeRed says what failed on a red base with this name and tip.
func (h BaseHealth) DescribeRed(name, tip string) string {
	var checks []string
	for _, check := range h.Failed {
		checks = append(checks, check.Name+" "+check.URL)
	}
	return fmt.Sprintf("%s is red at %.7s, so merges are held: %s", name, tip, strings.Join(checks, ", "))
}

// judgeBase checks the base's CI. Reading that costs requests, so until it has
// been read it counts only against a pull request that is otherwise ready.
func (v *Verdict) judgeBase(f Facts, p Policy) {
	if matters := f.Base != nil || v.Decision == Merge; matters && p.RequireGreen {
		v.judge("the base is not red", f.baseHealthy())
	}
}

// baseHealthy lets a base whose CI is still running pass, unless part of it has failed, or its tree is one that no CI has seen.
func (f Facts) baseHealthy() (rs reasons) {
	if f.Base == nil {
		rs.waitIf(true, BaseUnread, "it is ready, unless CI is red on "+f.BaseBranch)
		return rs
	}
	rs.waitIf(f.Base.State == Red, BaseRed, f.Base.DescribeRed(f.BaseBranch, f.BaseTip))
	rs.waitIf(f.Base.InDoubt, BaseUnproven, "CI failed on "+f.BaseBranch+", and its second run has not finished")
	rs.waitIf(f.Base.LastMerge.Unproven && f.Base.AwaitsCI(f.Now), BaseUnproven,
		f.BaseBranch+" may hold a tree that was not tested, and its CI has not finished")
	return rs
}
