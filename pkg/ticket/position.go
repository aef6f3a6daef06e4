package ticket

import "strings"

// This file has the questions about where a ticket stands now, from its state, labels and history together.

// IsAdmitted reports whether someone gave the ticket to bureau. A delegation
// counts once its record says that the person was allowed to.
func (s *Snapshot) IsAdmitted() bool {
	onlyFiled := s.FiledAs() == FiledFinding && len(s.Records) == 1 && s.Filing().Exists()
	underWay := (len(s.Records) > 0 && !onlyFiled) || s.State.Reached(InBuild)
	byBuildLabel := s.Has(Implementable) && underWay
	byDelegation := s.Delegated && s.Admission().Exists()
	return s.Has(Lane) || byBuildLabel || byDelegation
}

// InTeam reports whether the ticket is in a team that this repository serves.
func (s *Snapshot) InTeam() bool { return strings.EqualFold(s.Team, s.Rules.Team) }

// holdingLabel is the label that keeps every stage away from the ticket, if it has one.
func (s *Snapshot) holdingLabel() Label {
	for _, label := range []Label{NeedsHuman, Blocked, WIP} {
		if s.Has(label) {
			return label
		}
	}
	return ""
}

// Overruled says how a person has taken the ticket away from a run that began
// in this visit. It is empty if nobody has.
func (s *Snapshot) Overruled(visit string) string {
	switch {
	case !s.InTeam():
		return "it was moved to team " + s.Team
	case s.Visit != visit || s.State.Closed():
		return "it was moved to " + s.StateName
	case !s.IsAdmitted():
		return "it was taken from bureau"
	}
	return decider{Snapshot: s}.heldByPerson().Why
}

// Outdated reports whether a follow-up came after the build.
func (s *Snapshot) Outdated() bool { return s.PastBuild() && len(s.FollowUps()) > 0 }

// PastBuild reports whether the ticket is in a later state than Build.
func (s *Snapshot) PastBuild() bool { return s.State != InBuild && s.State.Reached(InBuild) }

// MayHavePR reports whether it is worth asking GitHub about the ticket.
func (s *Snapshot) MayHavePR() bool {
	planning := s.State.OnRoute() && !s.State.Reached(InBuild)
	buildsNothing := planning || s.IsSplit()
	return s.Branch != "" && (s.PR != 0 || !buildsNothing)
}

// AtGate reports whether only the merge is left. A team with no Merge state
// keeps such tickets in Build Review.
func (s *Snapshot) AtGate() bool {
	if s.State == InMerge {
		return true
	}
	if s.State != s.GateState() {
		return false
	}
	approval := s.Approval()
	approvedInThisVisit := approval.Exists() && approval.Visit == s.Visit
	return approvedInThisVisit || !s.On(CodeReview)
}

// AwaitsAtGate reports whether step is a wait that only the pull request, or a
// reply, can end. The merge stage may look at such a ticket.
func (s *Snapshot) AwaitsAtGate(step Step) bool {
	return step.Do == Wait && s.AtGate() && step.Hold == ForPR
}

// Told reports whether a person was told that it is their turn, and has given no command since.
func (s *Snapshot) Told() bool {
	latest := s.Latest()
	return latest.AwaitsPerson() && latest.Visit == s.Visit && !s.Requested(MergeIt, DeployIt).After(latest.At)
}
