package session

import (
	"slices"

	"bureau/pkg/flight"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// checklist is the ticket's whole route, with its flight's steps in place of build. The flight may be nil.
func checklist(s *ticket.Snapshot, f *flight.Flight) (steps []linear.PlanStep) {
	if s.IsSplit() && s.State.Stage() != ticket.Spec {
		return splitSteps(s)
	}
	whole, ahead := fromTriage(s).Ahead(), s.Ahead()
	for _, row := range ticket.Stages {
		stage := row.Stage
		finished, isAhead := s.LastFinished(stage).Exists(), slices.Contains(ahead, stage)
		onRoute := finished || isAhead || (slices.Contains(whole, stage) && s.Shows(stage))
		if row.State == "" || !onRoute {
			continue
		}
		if stage == ticket.Build && s.RouteKind == ticket.StepRoute && f != nil {
			if f.Leads(s) {
				return append(steps, ledSteps(s, f)...)
			}
			steps = append(steps, flightSteps(s, f.On(s))...)
			if !f.WantsPR() {
				break
			}
			continue
		}
		isCurrent := isAhead && ahead[0] == stage
		steps = append(steps, linear.PlanStep{Content: string(stage), Status: stepStatus(s, finished && !isAhead, isCurrent)})
	}
	return steps
}

// splitSteps is the spec, and then a step for each part.
func splitSteps(s *ticket.Snapshot) []linear.PlanStep {
	steps := []linear.PlanStep{{Content: string(ticket.Spec), Status: linear.StepCompleted}}
	subs := s.SubIssues()
	for _, sub := range subs {
		status := linear.StepPending
		switch {
		case sub.State == ticket.Done:
			status = linear.StepCompleted
		case sub.State.Closed(), s.State.Closed():
			status = linear.StepCanceled
		case sub.State.Reached(ticket.InSpec):
			status = linear.StepInProgress
		}
		steps = append(steps, linear.PlanStep{Content: safeLine(sub.Key + " " + sub.Title), Status: status})
	}
	if len(subs) == 0 { // they are not filed yet
		for _, part := range s.Parts() {
			steps = append(steps, linear.PlanStep{Content: safeLine(part.Title), Status: stepStatus(s, false, false)})
		}
	}
	return steps
}

// fromTriage is a copy of the snapshot, with the ticket back at the start of the route.
func fromTriage(s *ticket.Snapshot) *ticket.Snapshot {
	start := *s
	start.Ticket = new(*s.Ticket)
	start.State = ticket.Triage
	return &start
}

func flightSteps(s *ticket.Snapshot, f *flight.Flight) (steps []linear.PlanStep) {
	progress := flight.ReadProgress(s.Round)
	for _, step := range f.AllSteps() {
		ready := slices.ContainsFunc(progress.Ready(f), func(other flight.Step) bool { return other.Name == step.Name })
		steps = append(steps, linear.PlanStep{Content: safeLine(step.Name), Status: stepStatus(s, progress.Passed(step), ready)})
	}
	return steps
}

// ledSteps is flightSteps for a ticket whose sub-issues make the changes.
func ledSteps(s *ticket.Snapshot, f *flight.Flight) (steps []linear.PlanStep) {
	family := flight.ReadFamily(f, s)
	running := family.Next().Jobs
	for _, step := range f.Plan().Order {
		isFiled := len(family.IssuesOf(step.Name)) > 0
		isCurrent := isFiled || slices.ContainsFunc(running, func(job flight.Job) bool { return job.Name == step.Name })
		steps = append(steps, linear.PlanStep{Content: safeLine(step.Name), Status: stepStatus(s, family.Passed(step), isCurrent)})
	}
	return steps
}

func stepStatus(s *ticket.Snapshot, done, current bool) string {
	switch {
	case s.State == ticket.Done, done:
		return linear.StepCompleted
	case s.State.Closed():
		return linear.StepCanceled
	case current:
		return linear.StepInProgress
	}
	return linear.StepPending
}
