package ticket

import (
	"slices"
	"strings"
	"time"
)

// DeployWindow is how long after Done a deploy can be asked for, and findings are filed.
const DeployWindow = 7 * 24 * time.Hour

// Next is the one place that decides what happens to a ticket. It tries the
// rules in order, and the first that gives a step wins.
func Next(s *Snapshot, now time.Time) Step {
	d := decider{s, now}
	for _, rule := range []func() Step{
		d.unread,       // nothing is decided on a part of a ticket
		d.notOurs,      // another team's or repository's ticket is left alone
		d.claimed,      // a live claim is waited for, and a dead one is recovered
		d.question,     // a person's question is answered, even on a closed or parked ticket
		d.closed,       // a closed ticket is ignored, unless it is to be reopened or deployed, or has findings to file
		d.notAdmitted,  // a ticket that nobody gave to bureau, or started, is ignored
		d.merged,       // a ticket whose pull request has merged goes to Done
		d.dropped,      // a sub-issue that its parent no longer wants is cancelled
		d.answered,     // a reply to a question or a plan lifts bureau's own park
		d.heldByPerson, // a park, a holding label or a stop, its own or its parent's, is waited out
		d.cutOffMove,   // a move that a killed run did not make is made
		d.offRoute,     // a ticket in a state that no stage reads is reported, once
		d.noOrigin,     // a ticket that bureau filed parks, once, if no record says why
		d.closedPR,     // a pull request that was closed without a merge parks its ticket
		d.crashed,      // a ticket that a crash sent to Triage goes back to where it was
		d.blocked,      // open blockers and sub-issues are waited for
		d.family,       // a parent files its parts, waits for them, and is done when they are
		d.flight,       // a ticket on which no work has begun takes the flight that matches it
		d.followUp,     // a follow-up that came after the build sends the ticket back to Build
		d.atGate,       // an approved ticket goes to the merge stage, or waits for a person
	} {
		if step := rule(); step.Do != "" {
			return d.leaveQueueFirst(step)
		}
	}
	return d.leaveQueueFirst(d.work()) // otherwise the stage of its state runs
}

// decider has Next's rules as its methods. One that does not apply gives the zero Step.
type decider struct {
	*Snapshot
	now time.Time
}

func (d decider) unread() Step {
	switch {
	case d.Unreadable == "":
		return Step{}
	case d.State.Closed(), d.State == Unstarted:
		return d.step(Ignore, "it is in %s", d.StateName)
	}
	return d.wait(ForRouting, "it cannot be read: %s", d.Unreadable)
}

// notOurs keeps a ticket with the repository that first worked on it.
func (d decider) notOurs() Step {
	rules := d.Rules
	switch {
	case !d.InTeam() && d.Claim.Dead && !d.HasUnreadableRecord():
		return d.step(Recover, "its last run was cut off, and it has left the team since")
	case !d.InTeam():
		return d.step(Ignore, "it is in team %s, and this repository serves %s", d.Team, rules.served())
	case d.HasUnreadableRecord():
		return d.wait(ForRouting, "it has a record that this version cannot read: upgrade bureau, or delete that comment")
	case rules.TeamTrouble != "" && !d.State.Closed():
		return d.wait(ForRouting, "%s", rules.TeamTrouble)
	case strings.EqualFold(d.Repo, rules.Repo):
		return Step{}
	case d.Repo != "":
		return d.step(Ignore, "it is being worked on in %s", d.Repo)
	}
	owners := Owners(d.Ticket, append([]Inbox{rules.Inbox}, rules.Rivals...))
	active := d.State != Unstarted && !d.State.Closed()
	switch {
	case len(owners) == 0:
		return d.step(Ignore, "its project is not in linear.projects")
	case !slices.Contains(owners, rules.Repo):
		return d.step(Ignore, "it is routed to %s", strings.Join(owners, " or "))
	case len(owners) > 1 && active:
		return d.wait(ForRouting, "it fits %s equally: give it a project or a routing label", strings.Join(owners, " and "))
	}
	return Step{}
}

// flight records the choice, so that a label which changes later cannot take a gate away.
func (d decider) flight() Step {
	// Steps with no flight mean that a person has deleted the record which named it.
	lostItsFlight := d.inFlightSteps()
	hasBegun := (d.Latest().Exists() && !lostItsFlight) || d.State.Reached(InQA)
	if d.Flight != "" || hasBegun || d.IsSubIssue() || d.Rules.MatchFlight == nil {
		return Step{}
	}
	admission := d.Rules.MatchFlight(d.Ticket)
	if admission.Flight == "" && lostItsFlight && !d.parkedForLostFlight() {
		return d.write(Park(Missing, "The record that named this ticket's flight is gone, and no flight matches it", "Restore the flight's label, unless the ticket is to go on with no flight and none of its gates."))
	}
	if admission.Flight == "" {
		return Step{}
	}
	step := d.step(Write, "it takes the flight %s", admission.Flight)
	step.Record = Record{Outcome: Admitted, Detail: admission, Title: "Taken up with the flight " + admission.Flight, Summary: d.Admission().Summary}
	return step
}

func (d decider) claimed() Step {
	switch {
	case d.Claim.Dead:
		return d.step(Recover, "its last run was cut off")
	case d.Claim.Owner != "":
		return d.wait(ForClaim, "%s is working on it", d.Claim.Owner)
	}
	return Step{}
}

func (d decider) question() Step {
	if len(d.Questions()) > 0 && !d.Silenced() {
		return run(Answer)
	}
	return Step{}
}

func (d decider) closed() Step {
	if !d.State.Closed() {
		return Step{}
	}
	reopening, deploy := d.Reopening(), d.LastDeploy()
	switch {
	case reopening.Visit == d.Visit && reopening.To != "":
		return d.move(reopening.To, "it was reopened")
	case deploy.Outcome == Started && deploy.WentLive():
		return d.write(FailedLiveCheck(deploy.Commit, "was cut off"))
	case deploy.Outcome == Started:
		return d.write(Record{
			Stage: Deploy, Outcome: Crashed, Commit: deploy.Commit, Title: "The deploy was cut off, and its result is unknown",
			Remedy: "Check what is live. Reply `deploy` to run it again.",
		})
	case d.canDeploy() && d.deployRequested():
		return run(Deploy)
	}
	if step := d.fileLater(); step.Do != "" {
		return step
	}
	return d.step(Ignore, "it is %s", d.StateName)
}

func (d decider) recentlyDone() bool { return d.State == Done && d.now.Sub(d.Since) < DeployWindow }

func (d decider) canDeploy() bool {
	hasWork := d.Branch != ""
	if len(d.members()) > 0 {
		hasWork = d.SubIssuesMerged()
	}
	return d.recentlyDone() && d.Rules.Deploys && hasWork
}

// deployRequested reports whether a request is newer than the last deploy and
// the last reopening. One in the description counts for the first deploy only.
func (d decider) deployRequested() bool {
	last, requested := d.LastDeploy(), d.Requested(DeployIt)
	if !last.Exists() && d.Described() == DeployIt {
		requested = d.now
	}
	return requested.After(last.At) && requested.After(d.Reopening().At)
}

func (d decider) notAdmitted() Step {
	neverStarted := d.State == Unstarted && d.pendingMove() == "" && !d.Latest().Exists()
	switch {
	case !d.IsAdmitted():
		return d.step(Ignore, "it is not admitted: add the lane label, delegate it, or run `bureau shepherd %s`", d.Key)
	case neverStarted:
		return d.step(Ignore, "it is in %s: move it to Triage to start it", d.StateName)
	}
	return Step{}
}

// merged keeps a merged ticket from being built again by accident. The first
// time that someone moves it out of Done, it is moved back. The second time it
// parks, and resuming it starts a new round.
func (d decider) merged() Step {
	last := d.LastMerge()
	switch {
	case !last.Exists() && d.PRState == PRMerged:
		return d.write(Record{Stage: Merge, Outcome: Merged, To: Done, Title: "The pull request was merged"})
	case !last.Exists():
		return Step{}
	case last.Visit == d.Visit && d.parkedForRefusal():
		return Step{} // Linear has refused the move below
	case last.Visit == d.Visit:
		return d.move(Done, "its pull request is merged")
	case d.mergeRecords() == 1:
		return d.write(Record{
			Stage: Merge, Outcome: Merged, Commit: last.Commit, To: Done, Title: "The pull request is already merged",
			Remedy: "To have more work done on this ticket, move it back once more.",
		})
	case d.Has(NeedsHuman):
		return Step{}
	case d.Accepted(MergedPR):
		return d.write(Record{Outcome: Reopened, To: Triage, Title: "Reopened: the work starts again on a new branch", Summary: "The latest comments say what is still to do."})
	}
	return d.write(Park(MergedPR, "This ticket was moved back after its pull request merged", "Say in a comment what is still to do."))
}

func (d decider) heldByPerson() Step {
	latest := d.Latest()
	parked := d.Has(NeedsHuman) && latest.Outcome == Parked
	switch {
	case parked && d.Rules.Alerts && !latest.Alerted:
		return d.step(Notify, "parked, and its alert is yet to be delivered: %s", latest.Title)
	case d.bashHold() != "":
		return d.wait(ForPerson, "bash Bureau holds it: %s", d.bashHold())
	case parked:
		return d.wait(ForPerson, "parked: %s", latest.Title)
	case d.holdingLabel() != "":
		return d.wait(ForPerson, "it has the %s label", d.holdingLabel())
	case d.Stopped():
		return d.wait(ForPerson, "it was stopped, and goes on at the next reply")
	}
	return d.heldByParent()
}

func (d decider) cutOffMove() Step {
	switch to := d.pendingMove(); {
	case to == "":
		return Step{}
	case d.Filing().Visit == d.Visit:
		return d.move(to, "bureau has filed it")
	default:
		return d.move(to, "its last run was cut off before the move")
	}
}

func (d decider) offRoute() Step {
	if d.State != Unstarted && d.State != Elsewhere {
		return Step{}
	}
	latest := d.Latest()
	reported := latest.Cause == OffRoute && latest.Visit == d.Visit
	switch {
	case d.State == Unstarted, !latest.Exists():
		return d.step(Ignore, "it is in %s, which is not on the route: move it to Triage", d.StateName)
	case reported:
		return d.wait(ForPerson, "it is in %s, which is not on the route", d.StateName)
	}
	return d.write(Record{
		Outcome: Awaiting, Cause: OffRoute, Title: "This ticket is in a state that no stage reads", Summary: d.StateName,
		Remedy: "Move it back to a state on the route. If a Linear automation moved it, `bureau doctor` names it.",
	})
}

func (d decider) closedPR() Step {
	if d.PRState == PRClosed && !d.parkedForClosedPR() && !d.IsSplit() {
		return d.write(Park(ClosedPR, "The pull request was closed without a merge", "Cancel the ticket, or have a new pull request opened."))
	}
	return Step{}
}

func (d decider) crashed() Step {
	latest := d.Latest()
	sentHereByCrash := d.State == Triage && latest.Outcome == Crashed && latest.Visit == d.LastVisit
	resumeIn := latest.Stage.Info().State
	if resumeIn == InMerge {
		resumeIn = d.GateState()
	}
	if !sentHereByCrash || resumeIn == "" || resumeIn == Triage {
		return Step{}
	}
	return d.move(resumeIn, "it resumes where it crashed")
}

func (d decider) blocked() Step {
	var cancelled, blockers, children []string
	for _, blocker := range d.Blockers {
		switch {
		case !blocker.State.Closed():
			blockers = append(blockers, blocker.Key)
		case blocker.State == Done:
		case d.parentDecidesOn(blocker):
			if !d.Parent.goesOnWithout(blocker.Key) {
				blockers = append(blockers, blocker.Key+", which was cancelled")
			}
		case !d.parkedForBlocker(blocker.Key):
			cancelled = append(cancelled, blocker.Key)
		}
	}
	for _, child := range d.Children {
		if child.Admitted && !child.State.Closed() && !isSubIssue(child.ID) { // the next rule has those that bureau filed
			children = append(children, child.Key)
		}
	}
	switch {
	case len(cancelled) > 0:
		park := Park(DeadBlocker, "A ticket that blocks this one was cancelled, so its work was never done", "Decide whether this ticket can do without it.")
		park.Detail, park.Summary = DeadBlockers{cancelled}, strings.Join(cancelled, ", ")
		return d.write(park)
	case len(blockers) > 0:
		return d.wait(ForBlocker, "blocked by %s", strings.Join(blockers, ", "))
	case len(children) > 0:
		return d.wait(ForBlocker, "waits for its sub-issues %s", strings.Join(children, ", "))
	}
	return Step{}
}

func (d decider) followUp() Step {
	if d.Outdated() {
		return d.move(InBuild, "it has a follow-up")
	}
	return Step{}
}

func (d decider) atGate() Step {
	if !d.AtGate() {
		return Step{}
	}
	latest := d.Latest()
	mergeNowAllowed := latest.Cause == MergeOff && d.MayMerge() && d.On(CodeReview)
	step := run(Merge)
	switch {
	case d.On(CodeReview) && !d.Approval().Exists():
		step = d.write(Record{Outcome: Rework, Cause: Unreviewed, To: BuildReview, Title: "No review names this commit, so it is reviewed first"})
	case d.InQueue():
		step = d.wait(ForPR, "it is in the merge queue")
	case d.Told() && !mergeNowAllowed:
		step = d.wait(ForPR, "%s", latest.Title)
	}
	step.Stage = Merge // also where the gate's state is Build Review
	return step
}

func (d decider) work() Step {
	stage, latest := d.State.Stage(), d.Latest()
	flightEnded := latest.Cause == FlightOver && latest.Visit == d.Visit
	overBudget := d.Rules.MaxUSD > 0 && d.Counted().USD() >= d.Rules.MaxUSD
	switch {
	case stage == Build && !d.On(Build):
		return d.wait(ForPerson, "agents.implement is off")
	case !d.On(stage):
		return d.move(d.After(stage, Report{}), d.whyOff(stage))
	case d.owesQA():
		return d.move(InQA, "it is no longer called small")
	case stage == Build && flightEnded && len(d.FollowUps()) == 0:
		return d.wait(ForPerson, "%s", latest.Title)
	case stage == Build && d.awaitsPlanApproval():
		return d.awaitPlanApproval()
	case overBudget:
		return d.write(d.OverBudget(0))
	}
	for _, row := range Stages {
		wantedFirst := row.Before == stage && d.On(row.Stage) && d.Has(row.Label)
		if wantedFirst && !d.finishedSince(row.Stage, stage) {
			return run(row.Stage)
		}
	}
	return run(stage)
}
