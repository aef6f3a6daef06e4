package flight

import (
	"slices"
	"strings"

	"bureau/pkg/ticket"
)

// This file follows a plan on its tickets. The file may change meanwhile, so the
// records say which steps are filed, and the plan places only those that are left.

// Leads reports whether the ticket files sub-issues for the flight's changes, and makes none itself.
func (f *Flight) Leads(s *ticket.Snapshot) bool {
	runsSteps := s.RouteKind == ticket.StepRoute && !s.IsSubIssue() && !s.FlightHandedOver()
	return runsSteps && (f.Splits() || len(s.StepIssues()) > 0)
}

// On gives the flight as the ticket runs it. A sub-issue has only its own steps, and they end in a pull request.
func (f *Flight) On(s *ticket.Snapshot) *Flight {
	if s.RouteKind != ticket.StepRoute || !s.IsSubIssue() {
		return f
	}
	own, origin := *f, s.Filing().As[ticket.Origin]()
	own.Steps, own.Out = nil, "pr"
	for _, step := range f.Steps {
		if !origin.Steps.Has(step.Name) {
			continue
		}
		if origin.IsCopy {
			step.Each, step.Prompt = "", step.PromptFor(origin.Item)
		}
		if step.Out == "push" {
			step.Out = "pr"
		}
		own.Steps = append(own.Steps, step.withoutMergeGate())
	}
	return &own
}

// PromptFor is the prompt of the copy for this item.
func (s Step) PromptFor(item string) string { return strings.ReplaceAll(s.Prompt, "{}", item) }

// withoutMergeGate leaves the gates that the step's own ticket keeps. The merge is for the parent to see.
func (s Step) withoutMergeGate() Step {
	s.Gates = slices.DeleteFunc(slices.Clone(s.Gates), func(gate string) bool { return gate == ticket.MergeGate })
	return s
}

// Family is a flight's progress on a ticket that it leads.
type Family struct {
	flight *Flight
	own    Progress
	issues []ticket.StepIssue
}

// ReadFamily finds that progress in the parent's records.
func ReadFamily(f *Flight, parent *ticket.Snapshot) Family {
	return Family{f, ReadProgress(parent.Round), parent.StepIssues()}
}

// IssuesOf lists the sub-issues that were filed for the step.
func (fam Family) IssuesOf(step string) []ticket.StepIssue {
	return slices.DeleteFunc(slices.Clone(fam.issues), func(i ticket.StepIssue) bool { return !i.Steps.Has(step) })
}

// Passed reports whether the step's dependants may start.
func (fam Family) Passed(step Step) bool {
	if issues := fam.IssuesOf(step.Name); len(issues) > 0 {
		return !slices.ContainsFunc(issues, func(i ticket.StepIssue) bool { return !i.Settled() })
	}
	if step.Responds() {
		return fam.own.Passed(step.withoutMergeGate())
	}
	step.Gates = nil // an empty collection has no pull request to hold
	return fam.own.Passed(step)
}

// Batch is one filing: a sub-issue, or one for each of the items.
type Batch struct {
	SubIssue
	Items []string
}

// Moves is what a parent can do now.
type Moves struct {
	Jobs    []Job // they all respond
	Gates   []ticket.GateID
	Batches []Batch
}

// Exist reports whether there is any.
func (m Moves) Exist() bool { return len(m.Jobs)+len(m.Gates)+len(m.Batches) > 0 }

// Next gives the parent's moves.
func (fam Family) Next() (m Moves) {
	plan, passed := fam.flight.Plan(), map[string]bool{}
	for _, step := range plan.Order {
		passed[step.Name] = fam.Passed(step)
	}
	allPassed := func(names []string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !passed[name] })
	}
	isTaken := func(step Step) bool { return passed[step.Name] || len(fam.IssuesOf(step.Name)) > 0 }

	placed := map[string]bool{}
	for _, sub := range plan.SubIssues {
		left := SubIssue{slices.DeleteFunc(slices.Clone(sub.Steps), isTaken)}
		if !slices.ContainsFunc(left.Steps, func(s Step) bool { return !s.Responds() }) {
			continue // a step that was added too late for its sub-issue responds on the parent
		}
		for _, name := range left.Names() {
			placed[name] = true
		}
		switch jobs := fam.own.Jobs(left.Steps[0]); {
		case !allPassed(left.After()):
		case !plan.PerItem(sub):
			m.Batches = append(m.Batches, Batch{SubIssue: left})
		case jobs[0].Lists():
			m.Jobs = append(m.Jobs, jobs[0])
		default:
			m.Batches = append(m.Batches, Batch{left, itemsOf(jobs)})
		}
	}
	for _, step := range plan.Order {
		if !placed[step.Name] && !isTaken(step) && allPassed(step.After()) {
			jobs, gates := fam.own.left(step.withoutMergeGate())
			m.Jobs, m.Gates = append(m.Jobs, jobs...), append(m.Gates, gates...)
		}
	}
	return m
}

func itemsOf(jobs []Job) (items []string) {
	for _, job := range jobs {
		items = append(items, job.Item)
	}
	return items
}
