// Package gate is the whole merge decision. It is pure: pkg/merge reads the
// Facts, and Decide gives a Verdict, which says merge, wait or refuse, with
// reasons, and names the next Step.
//
// The conditions are in gate.go for the pull request, hold.go for the ways to
// say "not yet", permission.go for the ticket and its people, queue.go for the
// merge queue, and base.go for the base branch.
// step.go turns their reasons into a step. A new rule is a
// fact, a Kind of reason, and a case in step.go if waiting is not the answer to it.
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
)

// Decide is the gate. Its step is Land or Enqueue only if its decision is Merge.
func Decide(f Facts, p Policy) Verdict {
	v := Verdict{Decision: Merge, Reasons: []Reason{}}
	v.judgePR(f, p)
	if v.Decision == Merge {
		// These matter only to a pull request that is otherwise ready.
		v.judge("it can land", f.landable(p))
	}
	v.judgeBase(f, p)
	if f.Ticket == nil {
		v.Unjudged = append(v.Unjudged, "bureau's own review", "review comments that no build has had", "holds and replies on a ticket")
	}
	v.Step = planner{f, p, v}.mergeStep()
	return v
}

// DecideCI is the gate of a flight's step, which asks only for green CI on the
// head. It needs a ticket, and its step is Proceed in place of Land.
func DecideCI(f Facts, p Policy) Verdict {
	v := Verdict{Decision: Merge, Reasons: []Reason{}}
	v.judgeCI(f, p, f.CI.results())
	v.Step = planner{f, p, v}.ciStep()
	return v
}

func (v *Verdict) judgePR(f Facts, p Policy) {
	v.judge("open and ready", f.ready())
	if f.PR.State != StateOpen {
		return
	}
	if f.PR.Fork {
		v.Unjudged = append(v.Unjudged, "a fork's commits and their CI")
		return
	}
	v.judge("not on hold", f.holds())
	v.judge("head is known", f.known())
	v.judge("no objections", f.objections())
	if f.headMoved() {
		return // the rest would judge a commit that has been replaced
	}
	if len(f.Purged) > 0 {
		v.judge("nothing purged comes back", f.purged())
		return // the branch has to be replaced
	}
	v.judgePermission(f, p)
	v.judge("no conflicts", f.conflicts())
	res := f.CI.results()
	v.judgeCI(f, p, res)
	v.judge("up to date", f.current(p))

	green := len(f.green(res, p)) == 0
	heldByGitHub := f.PR.MergeState == "BLOCKED" || f.PR.MergeState == "UNSTABLE"
	if explainedByCI := p.RequireGreen && !green && heldByGitHub; !explainedByCI {
		v.judge("GitHub allows it", f.allowed(p, green))
	}
}

func (v *Verdict) judgeCI(f Facts, p Policy, res results) {
	if p.RequireGreen {
		v.Failed = res.failed
		v.judge("CI is green", append(f.green(res, p), f.settled(p)...))
	}
}

// headMoved reports whether GitHub's copy of the pull request lags a push.
func (f Facts) headMoved() bool { return f.HeadTip != "" && f.HeadTip != f.PR.Head }

func (f Facts) ready() (rs reasons) {
	pr := f.PR
	if pr.State != StateOpen {
		rs.refuseIf(pr.State == StateMerged, Merged, "the pull request is already merged")
		rs.refuseIf(pr.State != StateMerged, Closed, "the pull request is closed")
		return rs
	}
	rs.refuseIf(pr.Fork, Fork, "the pull request comes from a fork")
	rs.refuseIf(pr.Base != f.BaseBranch, WrongBase, fmt.Sprintf("the pull request is aimed at %s, not %s", pr.Base, f.BaseBranch))
	return append(rs, f.queueState()...)
}

func (f Facts) known() (rs reasons) {
	for _, what := range f.Unread {
		rs.waitIf(true, Unread, "could not read "+what)
	}
	rs.waitIf(f.HeadTip == "" && len(f.Unread) == 0, Unread, "could not read the tip of "+f.PR.Branch)
	rs.waitIf(f.headMoved(), HeadMoved,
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

func (f Facts) purged() (rs reasons) {
	var commits []string
	for _, commit := range f.Purged {
		commits = append(commits, short(commit))
	}
	rs.refuseIf(true, Purged, fmt.Sprintf("a force-push took %s off %s, and a merge of %s would bring that back", list(commits), f.BaseBranch, f.PR.Branch))
	return rs
}

func (f Facts) conflicts() (rs reasons) {
	rs.refuseIf(f.PR.MergeState == "DIRTY" || len(f.Conflicts) > 0, Conflict, "the branch conflicts with "+f.PR.Base)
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
	if f.usesQueue() {
		return rs
	}
	// After a failed read, false may only mean unknown, and the gate waits anyway.
	behind := p.RequireCurrent && !f.Current && len(f.Unread) == 0
	rs.refuseIf(behind || f.PR.MergeState == "BEHIND", Behind, "the branch is behind "+f.PR.Base)
	return rs
}

// allowed applies GitHub's own rules, which GitHub itself waives for an owner's token.
func (f Facts) allowed(p Policy, green bool) (rs reasons) {
	state := f.PR.MergeState
	unreviewed := f.PR.ReviewDecision == "REVIEW_REQUIRED" || len(f.PR.standing("APPROVED")) < f.Protection.Reviews
	switch {
	case unreviewed && (green || !p.RequireGreen):
		rs.waitIf(true, NeedsReview, f.PR.Base+" requires an approving review from a person")
	case f.PR.Queue.Queued: // GitHub let it in, and throws it out if a rule stops it
	case state == "BLOCKED" && green:
		rs.waitIf(true, NeedsReview, "a rule on "+f.PR.Base+" blocks the merge, such as a required review")
	case state == "UNSTABLE" && !p.RequireGreen: // a check that GitHub does not require has failed, which the operator allows
	case !slices.Contains([]string{"CLEAN", "HAS_HOOKS", "DIRTY", "BEHIND"}, state):
		rs.waitIf(true, MergeState, "GitHub reports the merge state as "+state)
	}
	return rs
}

func (f Facts) landable(p Policy) (rs reasons) {
	if _, err := f.Protection.Method(p.Method); err != nil {
		rs.refuseIf(true, NoMethod, err.Error())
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
