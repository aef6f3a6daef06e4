package stages

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"bureau/pkg/agent"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
)

func build(ctx context.Context, j *Job) (ticket.Record, error) {
	if j.Flight.Leads(j.Ticket) {
		return leadFlight(ctx, j)
	}
	if inFlight(j) {
		record, err := runFlight(ctx, j)
		return concludeIfTriggered(j, record), err
	}
	record, err := makeChange(ctx, j)
	if err != nil {
		return record, err
	}
	return checkSize(ctx, j, record)
}

const resumeBuild = "The ticket is back with you. Your earlier work is on the branch, and others may have added to it. " +
	"What follows is new, or has changed. Deal with it, and end with the report.\n\n"

func makeChange(ctx context.Context, j *Job) (ticket.Record, error) {
	if j.Ticket.On(ticket.Spec) {
		if err := needTasks(ctx, j); err != nil {
			return ticket.Record{}, err
		}
	}
	conflicts, err := catchUp(ctx, j)
	if err != nil {
		return ticket.Record{}, err
	}
	broken, err := installForBuilder(ctx, j, len(conflicts) > 0)
	if err != nil {
		return ticket.Record{}, err
	}
	if report, isBuilt := alreadyBuilt(j); isBuilt && len(conflicts) == 0 && broken == "" {
		return verify(ctx, j, report)
	}

	// These are said even if the builder has heard the same before, since they are back.
	obstacles := section("The merge of the base has conflicts in", strings.Join(conflicts, "\n")) +
		section("Setup fails on this branch, so mend that first", broken)
	t := Task{Persona: j.Flight.Persona}
	t.Message, err = message(ctx, j, recordSection("What spec review noted", j.Ticket.SpecReviewNotes()), conventionSections(ctx, j), obstacles)
	if err != nil {
		return ticket.Record{}, err
	}
	if j.Ticket.BuilderHasRun() {
		t.Resume = resumeBuild + sentBack(j) + obstacles
	}
	return runBuilder(ctx, j, t)
}

// alreadyBuilt gives the report of work that is done and only has to be
// verified: a flight's steps, or a build whose tests failed on the base too.
func alreadyBuilt(j *Job) (_ ticket.Report, isBuilt bool) {
	s, latest := j.Ticket, j.Ticket.Latest()
	metRedBase := latest.Cause == ticket.RedBase && latest.Visit == s.Visit
	switch {
	case len(s.FollowUps()) > 0:
		return ticket.Report{}, false
	case metRedBase && !s.CommentedSince(latest.At):
		return ticket.Report{Outcome: ticket.Finished, Summary: latest.Summary}, true
	}
	return flightReport(j), latest.Step != ""
}

// runBuilder runs the agent once or, with the goal loop or where a push starts CI, until its work passes.
func runBuilder(ctx context.Context, j *Job, t Task) (ticket.Record, error) {
	opening := t.Message
	var passes ticket.Records
	var proposed ticket.Proposal
	for {
		ticked, err := tickedTasks(ctx, j)
		if err != nil {
			return ticket.Record{}, err
		}
		report, err := j.Agent.Ask(ctx, t)
		if err != nil {
			return ticket.Record{}, err
		}
		report.Proposal = report.Or(proposed)
		proposed = report.Proposal
		record, err := verify(ctx, j, report)
		if err == nil {
			record, err = notePass(ctx, j, record, ticked)
		}
		hasGoal := j.Settings.Agents.UseGoalLoop
		if err != nil || (!hasGoal && !pushStartsCI(j)) {
			return record, err
		}
		passes = append(passes, record)
		counted, advances := passes.SinceAdvance()
		last := !advances && len(counted) >= j.Settings.Agents.MaxBuildPasses
		if hasGoal && record.Outcome == ticket.Finished && !last {
			if record, err = judgeGoal(ctx, j, record); err != nil {
				return record, err
			}
		}
		if record.Outcome != ticket.Partial {
			return record, nil
		}
		if last {
			record.Title += fmt.Sprintf(" (%d passes)", len(counted))
			return record.Parked("Fix the cause above, or say in a comment how to go on."), nil
		}
		short := recordSection("The goal is not met yet", record)
		t.Resume, t.Message = short+"Carry on, and end with the report.", opening+short
	}
}

// catchUp checks out the branch with the base merged in, so that what is built
// and tested is what would land.
func catchUp(ctx context.Context, j *Job) (conflicts []string, err error) {
	conflicts, err = j.Tree.Checkout(ctx, newest(j), j.Tips.BaseTip)
	mayResolve := j.Settings.Agents.FixConflicts && !j.Ticket.Restricted(ticket.NoConflictFix)
	if len(conflicts) > 0 && !mayResolve {
		return nil, checkout(ctx, j)
	}
	return conflicts, err
}

// installForBuilder runs setup, and gives the output of a failure that the builder is to mend.
func installForBuilder(ctx context.Context, j *Job, conflicted bool) (broken string, err error) {
	if conflicted { // markers in a manifest can break setup, and the message names those files
		return "", j.Tests.TryInstall(ctx)
	}
	failed, err := j.Tests.Install(ctx)
	if base, ok := errors.AsType[suite.BaseFailure](err); ok && base.Excuses(j.Ticket) {
		err = nil
	}
	if failed == nil {
		return "", err
	}
	return failed.Command + "\n" + failed.Evidence(), err
}

// judgeGoal asks a small model whether the build does what the ticket asks. It
// can only ask for more work, so a judge that fails is passed over.
func judgeGoal(ctx context.Context, j *Job, record ticket.Record) (ticket.Record, error) {
	diff, err := diffSince(ctx, j, j.Tips.BaseTip, maxDiff)
	if err != nil {
		return record, err
	}
	opening, err := brief(ctx, j)
	if err != nil {
		return record, err
	}
	t := Task{Role: "judge", Conversation: "judge", NoTools: true, Message: opening + section("The builder's summary", record.Summary) + section("The diff", diff)}
	t.Runner, t.Model = j.Settings.Runner, j.Settings.Model
	if t.Runner == agent.DefaultRunner {
		t.Model = j.Settings.Agents.GoalModel
	}
	report, err := j.Agent.Ask(ctx, t)
	if _, failed := errors.AsType[*agent.Failure](err); failed {
		j.Frame.Warn(err)
		return record, nil
	}
	if err == nil && report.Outcome == ticket.Partial {
		record = fellShort("The goal is not met", record, report.Findings)
		record.Summary = report.Summary
	}
	return record, err
}
