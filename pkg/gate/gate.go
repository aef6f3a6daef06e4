// Package gate decides whether a pull request may merge. It is pure: callers
// read the Facts, and Decide answers merge, wait or refuse, with reasons.
//
// GitHub's own summary calls a pull request clean when no CI has started, when
// a later skip hides a failure, and when the base has moved on. So the gate
// judges every result and the live tips itself. The summary may veto a merge
// but never approves one, and a fact that is unknown never passes.
package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Facts is what is known about a pull request at one moment.
type Facts struct {
	PR         *PR
	CI         CI // of PR.Head
	Protection Protection
	BaseBranch string        // where the pull request must be aimed
	HeadTip    string        // the live tip of the head branch
	Current    bool          // the live tip of the base is an ancestor of the head
	Empty      bool          // there is nothing to merge
	Approved   bool          // bureau's own verdict covers the head
	SkipsCI    bool          // see SkipsCI
	HeadAge    time.Duration // since the head was pushed, or the pull request opened or marked ready
	Unread     []string      // what could not be read, and why
}

// Policy is the operator's part of the decision.
type Policy struct {
	RequireGreen   bool // false leaves CI to GitHub's own rules
	RequireCurrent bool
	MinChecks      int      // real successes needed; with 0, red or pending CI still blocks
	Required       []string // checks that must report, beside those the base requires
	Settle         time.Duration
}

// ApprovedByBureau names the one condition that GitHub cannot answer.
const ApprovedByBureau = "approved by bureau"

// Decide is the gate.
func Decide(f Facts, p Policy) Verdict {
	v := Verdict{Decision: Merge, Reasons: []Reason{}}
	v.judge("open and ready", f.ready())
	if f.PR.State != StateOpen {
		return v
	}
	v.judge("head is known", f.known())
	v.judge("no objections", f.objections())
	if f.HeadTip != "" && f.HeadTip != f.PR.Head {
		return v // the rest would judge a commit that has been replaced
	}

	var approval reasons
	approval.refuseIf(!f.Approved, Unapproved, "bureau's review has not approved "+short(f.PR.Head))
	v.judge(ApprovedByBureau, approval)

	res := f.CI.results()
	ci := f.green(res, p)
	v.judge("no conflicts", f.conflicts())
	if p.RequireGreen {
		v.Failed = res.failed
		v.judge("CI is green", append(ci, f.settled(p)...))
	}
	v.judge("up to date", f.current(p))
	// Unfinished or red CI already explains BLOCKED and UNSTABLE.
	explained := p.RequireGreen && len(ci) > 0 && (f.PR.MergeState == "BLOCKED" || f.PR.MergeState == "UNSTABLE")
	if !explained {
		v.judge("GitHub allows it", f.allowed(p, len(ci) == 0))
	}
	return v
}

func (f Facts) ready() (rs reasons) {
	pr := f.PR
	if pr.State != StateOpen {
		rs.refuseIf(pr.State == StateMerged, Merged, "the pull request is already merged")
		rs.refuseIf(pr.State != StateMerged, Closed, "the pull request is closed")
		return rs
	}
	rs.refuseIf(pr.Draft, Draft, "the pull request is a draft")
	rs.refuseIf(pr.Fork, Fork, "the pull request comes from a fork")
	rs.refuseIf(pr.Base != f.BaseBranch, WrongBase, fmt.Sprintf("the pull request is aimed at %s, not %s", pr.Base, f.BaseBranch))
	for _, label := range pr.Labels {
		holds := slices.Contains([]string{"needs-human", "blocked", "wip"}, strings.ToLower(strings.TrimSpace(label)))
		rs.refuseIf(holds, Label, "the pull request is labelled "+label)
	}
	return rs
}

func (f Facts) known() (rs reasons) {
	for _, what := range f.Unread {
		rs.waitIf(true, Unread, "could not read "+what)
	}
	rs.waitIf(f.HeadTip == "" && len(f.Unread) == 0, Unread, "could not read the tip of "+f.PR.Branch)
	rs.waitIf(f.HeadTip != "" && f.HeadTip != f.PR.Head, HeadMoved,
		fmt.Sprintf("%s is at %s, but the pull request still shows %s", f.PR.Branch, short(f.HeadTip), short(f.PR.Head)))
	return rs
}

func (f Facts) objections() (rs reasons) {
	objectors := f.PR.standing("CHANGES_REQUESTED")
	if len(objectors) == 0 && f.PR.ReviewDecision == "CHANGES_REQUESTED" {
		objectors = []string{"a reviewer"}
	}
	rs.refuseIf(len(objectors) > 0, ChangesRequested, "changes were requested by "+list(objectors))
	var open []string
	for _, t := range f.PR.Threads {
		if !t.Resolved {
			open = append(open, t.Path)
		}
	}
	rs.refuseIf(len(open) > 0, Thread, "review threads are unresolved in "+list(open))
	return rs
}

func (f Facts) conflicts() (rs reasons) {
	rs.refuseIf(f.PR.MergeState == "DIRTY", Conflict, "the branch conflicts with "+f.PR.Base)
	return rs
}

func (f Facts) green(res results, p Policy) (rs reasons) {
	var red, broken, absent []string
	for _, c := range res.failed {
		if name := fmt.Sprintf("%s (%s)", c.Name, c.Conclusion); c.Broken() {
			broken = append(broken, name)
		} else {
			red = append(red, name)
		}
	}
	required := slices.Clone(f.Protection.Required)
	for _, name := range p.Required {
		required = append(required, Requirement{Name: name})
	}
	for _, want := range required {
		if !res.has(want) {
			absent = append(absent, want.Name)
		}
	}
	rs.refuseIf(len(red) > 0, CIRed, "CI failed: "+list(red))
	rs.refuseIf(len(broken) > 0, CIBroken, "CI gave no verdict: "+list(broken))
	rs.refuseIf(f.SkipsCI, CISkipped, "the head commit's message turns CI off: push a commit without the marker")
	rs.waitIf(len(res.pending) > 0, CIPending, "CI is still running: "+list(res.pending))
	if len(res.pending) == 0 { // until then, more results are on their way
		rs.waitIf(len(absent) > 0, CIMissing, "required checks have not reported: "+list(absent))
		rs.waitIf(len(res.failed) == 0 && res.successes < p.MinChecks, CIMissing,
			fmt.Sprintf("%d CI checks have passed on %s, and it needs at least %d", res.successes, short(f.PR.Head), p.MinChecks))
	}
	return rs
}

// settled allows for slow CI to appear, since no API lists the checks still to come.
func (f Facts) settled(p Policy) (rs reasons) {
	rs.waitIf(p.Settle > 0 && f.HeadAge < p.Settle, Settling, fmt.Sprintf("the head is less than %s old, so more checks may appear", p.Settle))
	return rs
}

func (f Facts) current(p Policy) (rs reasons) {
	rs.refuseIf(f.Empty, Empty, "there is nothing to merge")
	// After a failed read, false may only mean unknown, and the gate waits anyway.
	behind := p.RequireCurrent && !f.Current && len(f.Unread) == 0
	rs.refuseIf(behind || f.PR.MergeState == "BEHIND", Behind, "the branch is behind "+f.PR.Base)
	return rs
}

// allowed lets GitHub veto. An owner's token would merge past these rules unasked.
func (f Facts) allowed(p Policy, green bool) (rs reasons) {
	state := f.PR.MergeState
	unreviewed := f.PR.ReviewDecision == "REVIEW_REQUIRED" || len(f.PR.standing("APPROVED")) < f.Protection.Reviews
	switch {
	case unreviewed && (green || !p.RequireGreen):
		rs.waitIf(true, NeedsReview, f.PR.Base+" requires an approving review from a person")
	case state == "BLOCKED" && green:
		rs.waitIf(true, NeedsReview, "a rule on "+f.PR.Base+" blocks the merge, such as a required review")
	case state == "UNSTABLE" && !p.RequireGreen:
	case !slices.Contains([]string{"CLEAN", "HAS_HOOKS", "DIRTY", "BEHIND"}, state):
		rs.waitIf(true, MergeState, "GitHub reports the merge state as "+state)
	}
	return rs
}

func short(sha string) string { return sha[:min(len(sha), 7)] }

// list keeps a reason to one line, however many checks a commit has.
func list(names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > 5 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:5], ", "), len(names)-5)
	}
	return strings.Join(names, ", ")
}
