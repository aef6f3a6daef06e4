package stages

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"bureau/pkg/fault"
	"bureau/pkg/suite"
	"bureau/pkg/ticket"
)

// verify saves the build, and checks in code whatever the agent says of it.
func verify(ctx context.Context, j *Job, report ticket.Report) (ticket.Record, error) {
	saved, err := saveBuild(ctx, j, report)
	if err != nil {
		return ticket.Record{}, err
	}
	if report.Outcome != ticket.Finished {
		return notPassed(j, report, ""), nil
	}
	record := passed(j, "Built", report)
	record.Proposal = report.Proposal
	changed, err := j.Git.Changed(ctx, j.Tips.BaseTip, saved.Commit)
	if err != nil {
		return record, err
	}
	record.Detail = ticket.Scope{Files: slices.DeleteFunc(changed, func(file string) bool { return j.Change.InSpecDir(file) })}

	if len(record.As[ticket.Scope]().Files) == 0 && mayFindNothing(j) {
		return nothingToChange(report), nil
	}
	if done, err := judgeUnchanged(ctx, j, &record); done || err != nil {
		return record, err
	}
	gaps, forPerson, err := findGaps(ctx, j, record)
	if err != nil {
		return record, err
	}
	if len(gaps) > 0 {
		return fellShort("The build is not complete", record, gaps), nil
	}
	if len(forPerson) > 0 {
		record.Title, record.Cause, record.Findings = "The build is done, but for tasks that need a person", ticket.Question, forPerson
		var tasks ticket.HumanTasks
		for _, task := range forPerson {
			tasks.IDs = append(tasks.IDs, ticket.TaskID(task.Text))
		}
		record.Detail = tasks
		return record.Parked("Do these tasks, or settle them in a comment."), nil
	}
	record, err = testBuild(ctx, j, record)
	if err != nil || record.Outcome != ticket.Finished {
		return record, err
	}
	proven, err := prove(ctx, j)
	return withProof(record, proven), err
}

func fellShort(title string, record ticket.Record, gaps []ticket.Finding) ticket.Record {
	record.Outcome, record.To, record.Fault = ticket.Partial, "", fault.BuildFailed
	record.Title, record.Findings = title, gaps
	return record
}

// judgeUnchanged settles a build that added nothing to the commit that was sent back. It reports whether this is one.
func judgeUnchanged(ctx context.Context, j *Job, record *ticket.Record) (done bool, err error) {
	same := func(commit string) (same bool) {
		if commit != "" && err == nil {
			same, err = j.Git.CarriesOver(ctx, commit, record.Commit, j.Tips.BaseTip)
		}
		return same
	}
	sent := j.Ticket.OpenChangeRequest()
	if sent.Exists() && !j.Ticket.Accepted(ticket.NoChange) && same(cmp.Or(sent.Commit, j.Tips.Head)) {
		record.Title, record.Cause = "Changes were asked for, and the builder made none", ticket.NoChange
		record.Findings, record.Evidence = sent.Findings, outputOf(sent)
		remedy := "Say in a comment whether the findings stand."
		if sent.Cause == ticket.RedCI && keptPersonsTitle(j, record.Proposal) {
			record.Title = "CI is red, and the builder would change a title that a person wrote"
			remedy = "Change the pull request's title, or say in a comment what else is wrong."
		}
		*record = record.Parked(remedy)
		return true, nil
	}
	if j.Ticket.Rules.MergeState && same(j.Ticket.Approval().Commit) {
		record.Title, record.To = "Answered with no change, so the approval stands", ticket.InMerge
		return true, nil
	}
	return false, err
}

// findGaps lists what the build still lacks, and what only a person can do.
func findGaps(ctx context.Context, j *Job, record ticket.Record) (gaps, forPerson []ticket.Finding, err error) {
	gap := func(file string, line int, what string) ticket.Finding {
		return ticket.Finding{Severity: "major", File: file, Line: line, Text: what}
	}
	tasks, err := readTasks(ctx, j)
	if err != nil {
		return nil, nil, err
	}
	list := j.Change.SpecDir + "/tasks.md"
	if len(tasks) == 0 && j.Ticket.On(ticket.Spec) {
		gaps = append(gaps, gap(list, 0, "the task list is gone: restore it"))
	}
	for _, t := range tasks {
		switch {
		case t.done:
		case !t.human:
			gaps = append(gaps, gap(list, t.line, "not ticked: "+t.text))
		case !j.Ticket.WasPutToPerson(t.text): // resuming the ticket settled it
			forPerson = append(forPerson, gap(list, t.line, t.text))
		}
	}
	if len(record.As[ticket.Scope]().Files) == 0 && len(forPerson) == 0 {
		gaps = append(gaps, gap("", 0, "nothing changed outside "+j.Change.SpecDir))
	}
	marked, err := j.Git.ConflictMarkers(ctx, j.Tips.BaseTip, newest(j))
	for _, file := range marked {
		gaps = append(gaps, gap(file, 0, "it still has conflict markers"))
	}
	return gaps, forPerson, err
}

// testBuild runs the tests on a build that is otherwise complete.
func testBuild(ctx context.Context, j *Job, record ticket.Record) (ticket.Record, error) {
	if !j.Tests.Configured() {
		return record, nil
	}
	result, err := j.Tests.Run(ctx)
	failed := result.Failed
	base, baseFails := errors.AsType[suite.BaseFailure](err)
	alreadyRecorded := !j.Agent.HasRun() && j.Ticket.Latest().Cause == ticket.RedBase
	switch {
	case baseFails && !alreadyRecorded:
		// The record keeps the agent's work from being paid for again, until a person has more to say.
		j.Frame.ReportOutage(ctx, err)
		record.Outcome, record.Cause, record.To, record.Fault = ticket.Interrupted, ticket.RedBase, "", fault.BuildFailed
		record.Title, record.Evidence, record.Remedy = "Built, but "+base.Title()+" too", failed.Evidence(), BaseRemedy(base)
		return record, nil
	case err != nil:
		return record, err
	case failed == nil:
		return record, j.Tree.Keep()
	case failed.Step == suite.Setup:
		record = fellShort("The setup command fails", record, nil)
	case failed.Step == suite.Checks:
		record = fellShort("The checks fail", record, nil)
	default:
		record = fellShort("The tests fail", record, nil)
		record.Cause = ticket.RedTests
	}
	record.Evidence = failed.Evidence()
	return record, nil
}
