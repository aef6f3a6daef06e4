package ticket

import "slices"

// RouteKind says which stages a ticket takes. None skips code review or the gate.
type RouteKind string

// A flight chooses the kind.
const (
	FullRoute  RouteKind = ""
	ShortRoute RouteKind = "short" // no planning, and small by its flight's word
	StepRoute  RouteKind = "steps" // the flight's steps in place of spec and build
)

// On reports whether the stage runs for this ticket.
func (s *Snapshot) On(stage Stage) bool { return s.takes(stage, s.size()) }

func (s *Snapshot) takes(stage Stage, size size) bool {
	row := stage.Info()
	switch {
	case s.Rules.Off[stage]:
		return false
	case stage == Spec && s.needsSpecToApprove():
		return true
	case row.Planning && (s.RouteKind != FullRoute || s.SkipsSpec()):
		return false
	case row.SkipIfSmall:
		isSmall := size.claimed && (row.Planning || !size.refuted)
		return !isSmall || s.runsWhateverTheSize(stage)
	}
	return true
}

// Shows reports whether the stage belongs in a picture of the ticket's route. One
// that a small ticket skipped does not, whatever has become of its label since.
func (s *Snapshot) Shows(stage Stage) bool {
	row := stage.Info()
	isPast := s.State.Reached(row.State) && s.State != row.State
	if row.SkipIfSmall && isPast {
		return s.LastFinished(stage).Exists() || slices.Contains(s.Ahead(), stage)
	}
	return s.On(stage)
}

// whyOff says why a stage does not run for this ticket.
func (s *Snapshot) whyOff(stage Stage) string {
	if !s.Rules.Off[stage] && s.RouteKind == FullRoute {
		return "it is small, and skips " + string(stage)
	}
	return string(stage) + " is off"
}

// After is where the ticket goes when the stage passes it on, or is off.
func (s *Snapshot) After(stage Stage, report Report) State {
	size := s.size()
	if stage == Spec {
		size.claimed = s.calledSmall() || report.SaysSmall()
	}
	return s.after(stage, report, size)
}

// AfterBuild is After for a build that has been checked for its size.
func (s *Snapshot) AfterBuild(isSmall bool) State {
	return s.after(Build, Report{}, size{claimed: s.size().claimed, refuted: !isSmall})
}

func (s *Snapshot) after(stage Stage, report Report, size size) State {
	if stage == Spec && !s.On(Spec) {
		return InBuild // the other planning stages would have nothing to work on
	}
	for _, row := range Stages[slices.Index(Stages, stage.Info())+1:] {
		wanted := row.Label == "" || s.Has(row.Label) || s.agentAsksFor(row.Stage, stage, report)
		// The build runs the tests on a resolved conflict, and code review reads it.
		skippedAsSmall := size.claimed && !s.LastFinished(QA).Exists()
		passedBefore := row.Stage == QA && s.onlyMendsConflict() && !skippedAsSmall
		runs := row.State != "" && row.Stage != Merge && s.takes(row.Stage, size) && wanted && !passedBefore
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
	buildsNothing := s.isParent() && s.State.Stage() != Spec
	if s.State.Closed() || s.State == Elsewhere || buildsNothing {
		return nil
	}
	stage, size := s.State.Stage(), s.size()
	if s.owesQA() {
		stage = QA
	}
	for stage != Merge && !s.AtGate() {
		if s.takes(stage, size) {
			stages = append(stages, stage)
		}
		next := s.after(stage, Report{}, size).Stage()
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
