package ticket

import "fmt"

// This file has the questions about a ticket's size. Small is only a claim, by a
// label, a flight or the spec, until code has checked it against a build.

// The most that a small change may hold, its spec and its tests aside.
const (
	MaxSmallLines = 150
	MaxSmallFiles = 5
)

// size is what is known of a ticket's size.
type size struct {
	claimed bool // someone calls it small
	refuted bool // its last build did not pass the check
}

func (s *Snapshot) size() size {
	beingSpecified := s.State.Stage() == Spec // the new spec gives the size anew
	bySpec := !beingSpecified && s.LastFinished(Spec).As[Scope]().Small
	built := s.Round.Last(func(r Record) bool { return By(Build, Finished)(r) && r.Step == "" })
	return size{
		claimed: s.calledSmall() || bySpec,
		refuted: built.Exists() && !built.As[Scope]().Small,
	}
}

// SizeInWords gives the ticket's size and who says so, or "" while nobody has.
func (s *Snapshot) SizeInWords() string {
	switch size := s.size(); {
	case s.IsSplit() && s.State.Stage() != Spec:
		return fmt.Sprintf("Split into %d parts", s.LastFinished(Spec).As[Split]().Parts)
	case s.ClaimsSmall() && size.refuted:
		return "Normal size, though it was called small"
	case s.Has(Small):
		return "Small, by its label"
	case s.RouteKind == ShortRoute:
		return "Small, by its flight"
	case size.claimed:
		return "Small, by its spec"
	case s.State.Stage() != Spec && s.LastFinished(Spec).Exists():
		return "Normal size"
	}
	return ""
}

// calledSmall reports whether a person's label, or the ticket's flight, says so.
func (s *Snapshot) calledSmall() bool { return s.Has(Small) || s.RouteKind == ShortRoute }

// ClaimsSmall reports whether the next build has to be checked for its size, since it may skip QA.
func (s *Snapshot) ClaimsSmall() bool { return s.size().claimed && !s.Rules.Off[QA] }

// SkipsSpec reports whether the small label spares the ticket a spec. A spec
// that exists is kept to. Once a build has begun without one, removing the label does not call for one.
func (s *Snapshot) SkipsSpec() bool {
	if s.LastFinished(Spec).Exists() || s.NeedsPlanApproval() {
		return false
	}
	begunWithout := s.State.Reached(InBuild) && s.Round.Last(func(r Record) bool { return r.NoSpec }).Exists()
	return begunWithout || (s.Has(Small) && !s.asksForPlanning())
}

// asksForPlanning reports whether a person has asked for design, copy or research. Each needs a spec to work from, or for.
func (s *Snapshot) asksForPlanning() bool {
	for _, row := range Stages {
		asked := s.Has(row.Label) || s.LastFinished(row.Stage).Exists() // research removes its label
		if row.Planning && row.Label != "" && !s.Rules.Off[row.Stage] && asked {
			return true
		}
	}
	return false
}

// runsWhateverTheSize reports whether a stage that small tickets skip is due anyway: it
// has sent the work back and not seen the answer, or a person has brought the ticket to it.
func (s *Snapshot) runsWhateverTheSize(stage Stage) bool {
	objects := s.OpenObjection(stage).Exists()
	lastMove := s.Round.Last(func(r Record) bool { return r.To != "" && r.Outcome != Crashed })
	broughtHere := s.State.Stage() == stage && lastMove.Exists() && lastMove.To != s.State
	return objects || broughtHere
}

// owesQA reports whether the ticket has just skipped QA, and has lost its small label since.
func (s *Snapshot) owesQA() bool {
	built := s.Latest()
	skipped := By(Build, Finished)(built) && built.As[Scope]().Small && built.Visit == s.LastVisit
	return skipped && s.State == BuildReview && s.On(QA) && !s.LastFinished(QA).Exists()
}
