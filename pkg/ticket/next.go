package ticket

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Action is what a step does.
type Action string

// Every action but Ignore and Wait is taken by a stage's process, under the claim.
const (
	Ignore  Action = "ignore"  // not bureau's, or finished
	Wait    Action = "wait"    // for the stated reason
	Run     Action = "run"     // the stage's work
	Write   Action = "write"   // a record, a move or both, with no agent
	Recover Action = "recover" // from a claim whose owner died
	Notify  Action = "notify"  // of a park whose alert was not delivered
)

// Hold is the kind of thing that a ticket waits for.
type Hold string

// The kinds of wait.
const (
	ForPerson  Hold = "person"
	ForPR      Hold = "pull-request" // for a person to review or merge it
	ForBlocker Hold = "blocker"
	ForClaim   Hold = "claim"
	ForTurn    Hold = "turn"
	ForLater   Hold = "later" // a pause, an outage or the next tick
	ForRouting Hold = "routing"
)

// Step says what happens next to a ticket, and why.
type Step struct {
	Do     Action
	Stage  Stage
	Why    string
	Hold   Hold   // for Wait
	Record Record // for Write: a move if it has To, a comment if it has an Outcome
}

// Acts reports whether the step changes anything.
func (s Step) Acts() bool { return s.Do != Ignore && s.Do != Wait }

// DeployWindow is how long after Done a deploy can be asked for.
const DeployWindow = 7 * 24 * time.Hour

// Next is the one place that decides what happens to a ticket.
func Next(s *Snapshot, now time.Time) Step {
	for _, rule := range []func() Step{s.ownership, s.claimed, s.questions, func() Step { return s.closed(now) }, s.admission, s.merged, s.held, s.unfinished, s.blocked} {
		if step := rule(); step.Do != "" {
			return step
		}
	}
	return s.work()
}

func (s *Snapshot) step(do Action, format string, args ...any) Step {
	return Step{Do: do, Stage: s.State.Stage(), Why: fmt.Sprintf(format, args...)}
}

func (s *Snapshot) wait(hold Hold, format string, args ...any) Step {
	step := s.step(Wait, format, args...)
	step.Hold = hold
	return step
}

func (s *Snapshot) move(to State, why string) Step {
	step := s.step(Write, "%s: moves to %s", why, to.Name())
	step.Record.To = to
	return step
}

func (s *Snapshot) write(r Record) Step {
	step := s.step(Write, "%s", r.Title)
	if r.Stage == "" {
		r.Stage = step.Stage
	}
	step.Record = r
	return step
}

func run(stage Stage) Step { return Step{Do: Run, Stage: stage, Why: "ready for " + string(stage)} }

// ownership keeps a ticket with the repository that first worked on it.
func (s *Snapshot) ownership() Step {
	rules := s.Rules
	switch {
	case !strings.EqualFold(s.Team, rules.Team):
		return s.step(Ignore, "it is in team %s, and this repository serves %s", s.Team, rules.Team)
	case s.Records.Last(Is(unreadable)).Outcome != "":
		return s.wait(ForRouting, "it has a record that this version cannot read: upgrade bureau, or delete that comment")
	case strings.EqualFold(s.Repo, rules.Repo):
		return Step{}
	case s.Repo != "":
		return s.step(Ignore, "it is being worked on in %s", s.Repo)
	}
	owners := Owners(s.Ticket, append([]Inbox{rules.Inbox}, rules.Rivals...))
	switch {
	case len(owners) == 0:
		return s.step(Ignore, "its project is not in linear.projects")
	case !slices.Contains(owners, rules.Repo):
		return s.step(Ignore, "it is routed to %s", strings.Join(owners, " or "))
	case len(owners) > 1 && s.State != Unstarted && !s.State.Closed():
		return s.wait(ForRouting, "it fits %s equally: give it a project or a routing label", strings.Join(owners, " and "))
	}
	return Step{}
}

func (s *Snapshot) claimed() Step {
	switch {
	case s.Claim.Dead:
		return s.step(Recover, "its last run was cut off")
	case s.Claim.Owner != "":
		return s.wait(ForClaim, "%s is working on it", s.Claim.Owner)
	}
	return Step{}
}

func (s *Snapshot) questions() Step {
	if len(s.Questions()) > 0 && !s.Silenced() {
		return run(Answer)
	}
	return Step{}
}

func (s *Snapshot) closed(now time.Time) Step {
	if !s.State.Closed() {
		return Step{}
	}
	if reopened := s.Round.Last(Is(Reopened)); reopened.Visit == s.Visit && reopened.To != "" {
		return s.move(reopened.To, "it was reopened")
	}
	last := s.Round.Last(func(r Record) bool { return r.Stage == Deploy })
	asked := s.Requested(DeployIt)
	if last.Outcome == "" && s.Described() == DeployIt {
		asked = now
	}
	switch {
	case last.Outcome == Started:
		return s.write(Record{
			Stage: Deploy, Outcome: Crashed, Commit: last.Commit, Title: "The deploy was cut off, and its result is unknown",
			Remedy: "Check what is live. Reply `deploy` to run it again.",
		})
	case s.State == Done && s.Rules.Deploys && s.Branch != "" && now.Sub(s.Since) < DeployWindow &&
		asked.After(last.At) && asked.After(s.Round.Last(Is(Reopened)).At):
		return run(Deploy)
	}
	return s.step(Ignore, "it is %s", s.StateName)
}

// IsAdmitted reports whether someone gave the ticket to bureau. A delegation
// counts once its record says that the person was allowed to.
func (s *Snapshot) IsAdmitted() bool {
	return s.Has(Lane) ||
		s.Has(Implementable) && (len(s.Records) > 0 || slices.Index(Route, s.State) >= slices.Index(Route, InBuild)) ||
		s.Delegated && s.Records.Last(Is(Admitted)).Outcome != ""
}

func (s *Snapshot) admission() Step {
	switch {
	case !s.IsAdmitted():
		return s.step(Ignore, "it is not admitted: add the lane label, delegate it, or run `bureau shepherd %s`", s.Key)
	case s.State == Unstarted && s.pendingMove() == "" && s.Latest().Outcome == "":
		return s.step(Ignore, "it is in %s: move it to Triage to start it", s.StateName)
	}
	return Step{}
}

// merged never builds a ticket again by accident, and never fights a person
// for long: the second time that it is moved back, it asks.
func (s *Snapshot) merged() Step {
	merges := s.Round.Where(Is(Merged))
	last := merges.Last(Is(Merged))
	switch {
	case len(merges) == 0 && s.PRState == PRMerged:
		return s.write(Record{Stage: Merge, Outcome: Merged, To: Done, Title: "The pull request was merged"})
	case len(merges) == 0:
		return Step{}
	case last.Visit == s.Visit:
		return s.move(Done, "its pull request is merged")
	case len(merges) == 1:
		return s.write(Record{
			Stage: Merge, Outcome: Merged, Commit: last.Commit, To: Done, Title: "The pull request is already merged",
			Remedy: "To have more work done on this ticket, move it back once more.",
		})
	case s.Has(NeedsHuman):
		return Step{}
	case s.Accepted(MergedPR):
		return s.write(Record{Outcome: Reopened, To: Triage, Title: "Reopened: the work starts again on a new branch", Summary: "The latest comments say what is still to do."})
	}
	return s.write(Park(MergedPR, "This ticket was moved back after its pull request merged", "Say in a comment what is still to do."))
}

func (s *Snapshot) held() Step {
	latest := s.Latest()
	switch {
	case s.Has(NeedsHuman) && latest.Outcome != Parked:
		return s.wait(ForPerson, "it has the %s label", NeedsHuman)
	case s.Has(NeedsHuman) && s.Rules.Alerts && !latest.Alerted:
		return s.step(Notify, "parked, and its alert is yet to be delivered: %s", latest.Title)
	case s.Has(NeedsHuman):
		return s.wait(ForPerson, "parked: %s", latest.Title)
	case s.Has(Blocked):
		return s.wait(ForPerson, "it has the %s label", Blocked)
	case s.Has(WIP):
		return s.wait(ForPerson, "it has the %s label", WIP)
	case s.Stopped():
		return s.wait(ForPerson, "it was stopped, and goes on at the next reply")
	}
	return Step{}
}

// Overruled says how a person has taken the ticket away from a run that began
// in this visit. It is empty if nobody has.
func (s *Snapshot) Overruled(visit string) string {
	switch {
	case s.Visit != visit || s.State.Closed():
		return "it was moved to " + s.StateName
	case !s.IsAdmitted():
		return "it was taken from bureau"
	}
	return s.held().Why
}

// pendingMove is the destination of a record whose visit is still open: its
// run was cut off between the record and the move.
func (s *Snapshot) pendingMove() State {
	r := s.Round.Last(func(r Record) bool { return r.To != "" })
	if r.Visit == "" || r.Visit != s.Visit || r.To == s.State {
		return ""
	}
	return r.To
}

func (s *Snapshot) unfinished() Step {
	latest := s.Latest()
	closed := s.Round.Last(func(r Record) bool { return r.Outcome == Parked && r.Cause == ClosedPR })
	switch {
	case s.pendingMove() != "":
		return s.move(s.pendingMove(), "its last run was cut off before the move")
	case s.State == Unstarted, s.State == Elsewhere && latest.Outcome == "":
		return s.step(Ignore, "it is in %s, which is not on the route: move it to Triage", s.StateName)
	case s.State == Elsewhere && latest.Cause == OffRoute && latest.Visit == s.Visit:
		return s.wait(ForPerson, "it is in %s, which is not on the route", s.StateName)
	case s.State == Elsewhere:
		return s.write(Record{
			Outcome: Awaiting, Cause: OffRoute, Title: "This ticket is in a state that no stage reads", Summary: s.StateName,
			Remedy: "Move it back to a state on the route. If a Linear automation moved it, `bureau doctor` names it.",
		})
	case s.PRState == PRClosed && (closed.Outcome == "" || closed.PR != s.PR):
		return s.write(Park(ClosedPR, "The pull request was closed without a merge", "Cancel the ticket, or have a new pull request opened."))
	case s.State == Triage && latest.Outcome == Crashed && latest.Visit == s.LastVisit && latest.Stage != Spec && latest.Stage != Research:
		to := latest.Stage.Info().State
		if to == InMerge && !s.Rules.MergeState {
			to = BuildReview
		}
		return s.move(to, "it resumes where it crashed")
	}
	return Step{}
}

func (s *Snapshot) blocked() Step {
	var open, dead []string
	for _, blocker := range s.Blockers {
		waived := s.Records.Last(func(r Record) bool { return slices.Contains(r.As[DeadBlockers]().Keys, blocker.Key) })
		if blocker.State == Canceled && waived.Outcome == "" {
			dead = append(dead, blocker.Key)
		} else if !blocker.State.Closed() {
			open = append(open, blocker.Key)
		}
	}
	if len(dead) > 0 {
		park := Park(DeadBlocker, "A ticket that blocks this one was cancelled, so its work was never done", "Decide whether this ticket can do without it.")
		park.Detail, park.Summary = DeadBlockers{dead}, strings.Join(dead, ", ")
		return s.write(park)
	}
	if len(open) > 0 {
		return s.wait(ForBlocker, "blocked by %s", strings.Join(open, ", "))
	}
	for _, child := range s.Children {
		if child.Admitted && !child.State.Closed() {
			open = append(open, child.Key)
		}
	}
	if len(open) > 0 {
		return s.wait(ForBlocker, "waits for its sub-issues %s", strings.Join(open, ", "))
	}
	return Step{}
}

// AtGate reports whether only the merge is left. A team with no Merge state
// keeps such tickets in Build Review.
func (s *Snapshot) AtGate() bool {
	return s.State == InMerge || s.State == BuildReview && !s.Rules.MergeState &&
		(!s.On(CodeReview) || s.Approval().Visit == s.Visit && s.Approval().Outcome != "")
}

// Outdated reports whether a follow-up came after the build.
func (s *Snapshot) Outdated() bool {
	return slices.Index(Route, s.State) > slices.Index(Route, InBuild) && len(s.FollowUps()) > 0
}

// AwaitsAtGate reports whether step is a wait that only the pull request, or a
// reply, can end. The merge stage may look at such a ticket.
func (s *Snapshot) AwaitsAtGate(step Step) bool {
	return step.Do == Wait && s.AtGate() && step.Hold == ForPR
}

// MayHavePR reports whether it is worth asking GitHub about the ticket.
func (s *Snapshot) MayHavePR() bool {
	return s.Branch != "" && (s.PR != 0 || !slices.Contains(Route[:slices.Index(Route, InBuild)], s.State))
}

func (s *Snapshot) work() Step {
	stage, latest := s.State.Stage(), s.Latest()
	switch {
	case s.Outdated():
		return s.move(InBuild, "it has a follow-up")
	case s.AtGate():
		return s.gate()
	case stage == Build && !s.On(Build):
		return s.wait(ForPerson, "agents.implement is off")
	case !s.On(stage):
		return s.move(s.After(stage, Report{}), string(stage)+" is off")
	case stage == Build && latest.Cause == FlightOver && latest.Visit == s.Visit && len(s.FollowUps()) == 0:
		return s.wait(ForPerson, "%s", latest.Title)
	case s.Rules.MaxUSD > 0 && s.Counted().USD() >= s.Rules.MaxUSD:
		return s.write(s.OverBudget(0))
	case stage == Spec && s.On(Research) && s.Has(NeedsResearch) && s.Round.After(By(Spec, Finished)).Last(By(Research, Finished)).Outcome == "":
		return run(Research)
	}
	return run(stage)
}

// Told reports whether a person was told that it is their turn, and has given no command since.
func (s *Snapshot) Told() bool {
	latest := s.Latest()
	return latest.Outcome == Awaiting && latest.Visit == s.Visit && !s.Requested(MergeIt, DeployIt).After(latest.At)
}

func (s *Snapshot) gate() Step {
	latest := s.Latest()
	var step Step
	switch {
	case s.Approval().Outcome == "" && s.On(CodeReview):
		step = s.write(Record{Outcome: Rework, Cause: Unreviewed, To: BuildReview, Title: "No review names this commit, so it is reviewed first"})
	case s.Told() && (latest.Cause != MergeOff || !s.MayMerge() || !s.On(CodeReview)):
		step = s.wait(ForPR, "%s", latest.Title)
	default:
		step = run(Merge)
	}
	step.Stage = Merge
	return step
}
