package ticket

import "slices"

// RouteKind says which stages a ticket takes. None skips code review or the gate.
type RouteKind string

// A flight chooses the kind.
const (
	FullRoute  RouteKind = ""
	ShortRoute RouteKind = "short" // build, then code review
	StepRoute  RouteKind = "steps" // the flight's steps in place of spec and build
)

// On reports whether the stage runs for this ticket.
func (s *Snapshot) On(stage Stage) bool {
	switch {
	case s.Rules.Off[stage]:
		return false
	case stage.Info().Planning:
		return s.RouteKind == FullRoute
	case stage.Info().SkipIfShort:
		return s.RouteKind != ShortRoute
	}
	return true
}

// After is where the ticket goes when the stage passes it on, or is off.
func (s *Snapshot) After(stage Stage, report Report) State {
	if stage == Spec && !s.On(Spec) {
		return InBuild // the other planning stages would have nothing to work on
	}
	for _, row := range Stages[slices.Index(Stages, stage.Info())+1:] {
		wanted := row.Label == "" || s.Has(row.Label) || s.agentAsksFor(row.Stage, stage, report)
		// The build runs the tests on a resolved conflict, and code review reads it.
		passedBefore := row.Stage == QA && s.onlyMendsConflict()
		runs := row.State != "" && row.Stage != Merge && s.On(row.Stage) && wanted && !passedBefore
		if runs || row.Stage == Build { // with the builder off, a ticket waits in Build for a person
			return row.State
		}
	}
	return s.GateState()
}

// agentAsksFor reports whether an agent asked for the optional stage: in the
// report of the stage that is ending, or earlier in spec review's.
func (h *History) agentAsksFor(optional, ending Stage, report Report) bool {
	switch optional {
	case UX:
		return report.NeedsUX
	case Copy:
		askedEarlier := ending != Spec && ending != ReviewSpec && h.LastFinished(ReviewSpec).As[Scope]().NeedsCopy
		return report.NeedsCopy || askedEarlier
	}
	return false
}

// GateState is where a ticket waits for its merge. A team with no Merge state keeps it in Build Review.
func (s *Snapshot) GateState() State {
	if s.Rules.MergeState {
		return InMerge
	}
	return BuildReview
}

// Ahead lists the stages from the ticket's state to the end, if each passes it on.
func (s *Snapshot) Ahead() (stages []Stage) {
	if s.State.Closed() || s.State == Elsewhere {
		return nil
	}
	for stage := s.State.Stage(); stage != Merge && !s.AtGate(); {
		if s.On(stage) {
			stages = append(stages, stage)
		}
		next := s.After(stage, Report{}).Stage()
		if next == stage {
			break
		}
		stage = next
	}
	if s.MayMerge() {
		stages = append(stages, Merge)
	}
	return stages
}
