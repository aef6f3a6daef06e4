package flight

import (
	"slices"
	"strings"

	"bureau/pkg/ticket"
)

// This file plans a flight with several pull requests. A ticket has one, so every
// step that changes code goes to a sub-issue, and the ticket itself keeps only
// steps that respond. Whatever waits for a step on another ticket waits for that
// ticket's merge. So each branch starts from the base, and none is stacked.

// SubIssue is the steps that share a ticket, a branch and a pull request, in an order in which they can run.
type SubIssue struct{ Steps []Step }

// Splits reports whether the flight's changes go to sub-issues.
func (f *Flight) Splits() bool { return slices.ContainsFunc(f.Steps, Step.asksForOwnPR) }

func (s Step) asksForOwnPR() bool { return s.Branch != "" || s.hasMergeGate() }

func (s Step) hasMergeGate() bool { return slices.Contains(s.Gates, ticket.MergeGate) }

// Names lists the steps' names.
func (sub *SubIssue) Names() (names []string) {
	for _, step := range sub.Steps {
		names = append(names, step.Name)
	}
	return names
}

// After lists the steps on other tickets that must be done before it is filed.
func (sub *SubIssue) After() (after []string) {
	own := sub.Names()
	for _, step := range sub.Steps {
		for _, name := range step.After() {
			if !slices.Contains(own, name) && !slices.Contains(after, name) {
				after = append(after, name)
			}
		}
	}
	return after
}

// Plan says which ticket runs each step.
type Plan struct {
	Order     []Step // all of them, each after those that it waits for
	SubIssues []*SubIssue

	steps   map[string]Step
	home    map[string]*SubIssue // by step
	perItem map[*SubIssue]bool
	first   *SubIssue // takes the changes that ask for no pull request of their own, and wait for none
}

// SubIssueOf is nil for a step that the ticket itself runs.
func (p *Plan) SubIssueOf(step string) *SubIssue { return p.home[step] }

// PerItem reports whether the sub-issue is filed once for each item of its only step.
func (p *Plan) PerItem(sub *SubIssue) bool { return p.perItem[sub] }

// Plan places the steps as a flight that splits runs them.
func (f *Flight) Plan() *Plan {
	p := &Plan{steps: map[string]Step{}, home: map[string]*SubIssue{}, perItem: map[*SubIssue]bool{}}
	done := map[string]bool{}
	for ready := f.Ready(done); len(ready) > 0; ready = f.Ready(done) {
		for _, step := range ready {
			p.place(step)
			done[step.Name] = true
		}
	}
	return p
}

func (p *Plan) place(step Step) {
	followsChange := len(p.awaited(step.After())) > 0
	sub := p.toJoin(step)
	switch {
	case sub != nil, step.Responds():
	case step.asksForOwnPR(), followsChange:
		sub = p.add()
		p.perItem[sub] = step.Each != ""
	default:
		if p.first == nil {
			p.first = p.add()
		}
		sub = p.first
	}
	if sub != nil {
		sub.Steps, p.home[step.Name] = append(sub.Steps, step), sub
	}
	p.Order, p.steps[step.Name] = append(p.Order, step), step
}

func (p *Plan) add() *SubIssue {
	sub := &SubIssue{}
	p.SubIssues = append(p.SubIssues, sub)
	return sub
}

// toJoin is the sub-issue on whose branch the step goes on, if there is one: the
// only one that it names, provided that nothing makes the step wait for its merge.
func (p *Plan) toJoin(step Step) (sub *SubIssue) {
	var onParent []string
	for _, name := range step.After() {
		home := p.home[name]
		isSecond := sub != nil && sub != home
		switch {
		case home == nil:
			onParent = append(onParent, name)
		case isSecond, p.perItem[home], p.steps[name].hasMergeGate():
			return nil
		default:
			sub = home
		}
	}
	if sub == nil || p.awaited(onParent)[sub] {
		return nil
	}
	namesOtherBranch := step.Branch != "" && step.Branch != sub.Steps[0].Branch
	needsCopies := step.Each != "" && step.asksForOwnPR() && !step.Responds()
	if namesOtherBranch || needsCopies {
		return nil
	}
	return sub
}

// awaited is the sub-issues that merge before a step on another ticket, which needs these, can start.
func (p *Plan) awaited(needs []string) map[*SubIssue]bool {
	found, seen := map[*SubIssue]bool{}, map[string]bool{}
	for queue := slices.Clone(needs); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		queue = append(queue, p.steps[name].After()...)
		if sub := p.home[name]; sub != nil && !found[sub] {
			found[sub] = true
			queue = append(queue, sub.Names()...)
		}
	}
	return found
}

// checkPlan refuses what a flight with several pull requests could not do as it is written.
func (p parser) checkPlan(f *Flight) {
	if p.err != nil || !f.Splits() {
		return
	}
	plan := f.Plan()
	for _, step := range plan.Order {
		sub := plan.SubIssueOf(step.Name)
		switch {
		case step.Continues != "" && plan.SubIssueOf(step.Continues) != sub:
			p.fail(step.Line, "step %q continues %q, which runs on another ticket, and neither a branch nor a conversation can leave its ticket; use needs", step.Name, step.Continues)
		case sub == nil && step.hasMergeGate():
			p.fail(step.Line, "step %q has gate: merge, but it only responds and has no pull request; move the gate to a step that changes code", step.Name)
		case sub != nil && !(&Flight{Steps: sub.Steps}).WantsPR():
			p.fail(step.Line, "step %q has out: push, but in a flight with branch or gate: merge every change must merge; use out: pr", step.Name)
		}
	}
	if len(plan.SubIssues) > MaxSubIssues {
		p.fail(plan.SubIssues[MaxSubIssues].Steps[0].Line, "more than %d sub-issues; split the flight", MaxSubIssues)
	}
}

// checkBranch refuses a name of which nothing would be left. It is only ever the end of a name that bureau chooses.
func (p parser) checkBranch(s Step) {
	isLetter := func(r rune) bool { return 'a' <= r && r <= 'z' }
	hasItem := strings.Contains(s.Branch, "{}")
	switch {
	case s.Branch == "":
	case s.Responds():
		p.fail(s.Line, "step %q only responds, so it has no branch; remove branch, or use out: pr", s.Name)
	case hasItem && s.Each == "":
		p.fail(s.Line, "step %q has {} in its branch, and no each to fill it; remove the {}", s.Name)
	case !hasItem && !strings.ContainsFunc(s.Branch, isLetter):
		p.fail(s.Line, "the branch of step %q has no letter from a to z; rename it", s.Name)
	}
}
