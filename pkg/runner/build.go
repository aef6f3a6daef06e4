package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/agent"
	"bureau/pkg/fault"
	"bureau/pkg/suite"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

func (r *run) build(ctx context.Context) (ticket.Record, error) {
	var built *ticket.Report // work that is done, and only has to be verified
	switch latest := r.s.Latest(); {
	case r.inFlight():
		return r.fly(ctx)
	case len(r.s.FollowUps()) > 0:
	case latest.Cause == ticket.RedBase && latest.Visit == r.s.Visit && !slices.ContainsFunc(r.s.Feedback, func(c ticket.Comment) bool { return c.At.After(latest.At) }):
		built = &ticket.Report{Outcome: ticket.Finished, Summary: latest.Summary}
	case latest.Step != "":
		built = r.flown()
	}
	if r.s.On(ticket.Spec) {
		if err := r.needTasks(ctx); err != nil {
			return ticket.Record{}, err
		}
	}
	conflicts, err := r.catchUp(ctx)
	if err != nil {
		return ticket.Record{}, err
	}
	broken, err := r.installForBuilder(ctx, len(conflicts) > 0)
	if err != nil {
		return ticket.Record{}, err
	}
	if built != nil && len(conflicts) == 0 && broken == "" {
		return r.verify(ctx, *built)
	}

	t := task{persona: r.flight().Persona}
	t.message, err = r.message(ctx, section("The merge of the base has conflicts in", strings.Join(conflicts, "\n")),
		account("What spec review noted", r.s.Round.After(ticket.By(ticket.Build, ticket.Finished)).Last(func(rec ticket.Record) bool {
			return rec.Stage == ticket.ReviewSpec && rec.Outcome == ticket.Finished && len(rec.Findings) > 0
		})),
		section("Setup fails on this branch, so mend that first", broken))
	if err != nil {
		return ticket.Record{}, err
	}
	if len(r.s.FollowUps()) > 0 {
		t.resume = "There is a follow-up. This is how things stand now.\n\n" + t.message
	}
	for pass := 1; ; pass++ {
		report, err := r.ask(ctx, t)
		if err != nil {
			return ticket.Record{}, err
		}
		record, err := r.verify(ctx, report)
		if err != nil || !r.Repo.Config.Agents.UseGoalLoop {
			return record, err
		}
		last := pass >= r.Repo.Config.Agents.MaxBuildPasses
		if record.Outcome == ticket.Finished && !last {
			if record, err = r.judge(ctx, record); err != nil {
				return record, err
			}
		}
		if record.Outcome != ticket.Partial {
			return record, nil
		}
		if last {
			record.Title += fmt.Sprintf(" (%d passes)", pass)
			return record.Parked("Fix the cause above, or say in a comment how to go on."), nil
		}
		short := account("The goal is not met yet", record)
		t.resume, t.message = short+"Carry on, and end with the report.", t.message+short
	}
}

// catchUp checks out the branch with the base merged in, so that what is built
// and tested is what would land.
func (r *run) catchUp(ctx context.Context) (conflicts []string, err error) {
	conflicts, err = r.checkout(ctx, r.tips.BaseTip)
	if len(conflicts) > 0 && !fixes(r.Repo.Config.Agents.FixConflicts, r.s, ticket.NoConflictFix) {
		return r.checkout(ctx, "")
	}
	return conflicts, err
}

// verify saves the build, and checks in code whatever the agent says of it.
func (r *run) verify(ctx context.Context, report ticket.Report) (ticket.Record, error) {
	saved, err := r.save(ctx, "build")
	if err != nil {
		return ticket.Record{}, err
	}
	if report.Outcome != ticket.Finished {
		return r.recordOf(report, ""), nil
	}
	record := r.passed("Built", report)
	changed, err := r.Repo.Git.Changed(ctx, r.tips.BaseTip, saved.Commit)
	if err != nil {
		return record, err
	}
	record.Detail = ticket.Scope{Files: slices.DeleteFunc(changed, func(file string) bool { return inSpecDir(r, file) })}

	if done, err := r.unchanged(ctx, &record); done || err != nil {
		return record, err
	}
	gaps, forPerson, err := r.gaps(ctx, record)
	if err != nil {
		return record, err
	}
	if len(gaps) > 0 {
		return fellShort("The build is not complete", record, gaps), nil
	}
	if len(forPerson) > 0 {
		record.Title, record.Cause, record.Findings = "The build is done, but for tasks that need a person", ticket.Question, forPerson
		return record.Parked("Do these tasks, or settle them in a comment."), nil
	}
	return r.tested(ctx, record)
}

// installForBuilder runs setup, and gives the output of a failure that the builder is to mend.
func (r *run) installForBuilder(ctx context.Context, conflicted bool) (broken string, err error) {
	if conflicted { // markers in a manifest can break setup, and the message names those files
		_, err = r.suite.Install(ctx, r.tree, r.box)
		return "", err
	}
	failed, err := r.install(ctx)
	if base, ok := errors.AsType[suite.BaseFailure](err); ok && base.Excuses(r.s) {
		err = nil
	}
	if failed == nil {
		return "", err
	}
	return failed.Command + "\n" + failed.Evidence(), err
}

func fellShort(title string, record ticket.Record, gaps []ticket.Finding) ticket.Record {
	record.Outcome, record.To, record.Fault = ticket.Partial, "", fault.BuildFailed
	record.Title, record.Findings = title, gaps
	return record
}

// unchanged deals with a build that added nothing to the commit that was sent back.
func (r *run) unchanged(ctx context.Context, record *ticket.Record) (done bool, err error) {
	same := func(commit string) (same bool) {
		if commit != "" && err == nil {
			same, err = r.Repo.Git.CarriesOver(ctx, commit, record.Commit, r.tips.BaseTip)
		}
		return same
	}
	sent := r.s.Open(ticket.Build).Last(func(rec ticket.Record) bool {
		return rec.Outcome == ticket.Rework && rec.Cause != ticket.Remarks && rec.Cause != ticket.Missing && rec.Cause != ticket.Conflict && rec.Step == ""
	})
	if sent.Outcome != "" && !r.s.Accepted(ticket.NoChange) && same(cmp.Or(sent.Commit, r.tips.Head)) {
		record.Title, record.Cause = "Changes were asked for, and the builder made none", ticket.NoChange
		record.Findings, record.Evidence = sent.Findings, sent.Evidence
		*record = record.Parked("Say in a comment whether the findings stand.")
		return true, nil
	}
	if r.s.Rules.MergeState && same(r.s.Approval().Commit) {
		record.Title, record.To = "Answered with no change, so the approval stands", ticket.InMerge
		return true, nil
	}
	return false, err
}

// gaps lists what the build still lacks, and what only a person can do.
func (r *run) gaps(ctx context.Context, record ticket.Record) (gaps, forPerson []ticket.Finding, err error) {
	gap := func(file string, line int, what string) ticket.Finding {
		return ticket.Finding{Severity: "major", File: file, Line: line, Text: what}
	}
	tasks, err := r.tasks(ctx)
	if err != nil {
		return nil, nil, err
	}
	list := r.specDir() + "/tasks.md"
	if len(tasks) == 0 && r.s.On(ticket.Spec) {
		gaps = append(gaps, gap(list, 0, "the task list is gone: restore it"))
	}
	for _, t := range tasks {
		switch {
		case t.done:
		case !t.human:
			gaps = append(gaps, gap(list, t.line, "not ticked: "+t.text))
		case !r.waived(t):
			forPerson = append(forPerson, gap(list, t.line, t.text))
		}
	}
	if len(record.As[ticket.Scope]().Files) == 0 && len(forPerson) == 0 {
		gaps = append(gaps, gap("", 0, "nothing changed outside "+r.specDir()))
	}
	marked, err := r.Repo.Git.ConflictMarkers(ctx, r.tips.BaseTip, record.Commit)
	for _, file := range marked {
		gaps = append(gaps, gap(file, 0, "it still has conflict markers"))
	}
	return gaps, forPerson, err
}

// waived reports whether a person resumed the ticket after it parked for this task.
func (r *run) waived(t todo) bool {
	start := strings.TrimSuffix(text.Line(t.text, 60), "…") // a record may have cut the rest
	return slices.ContainsFunc(r.s.Round.Where(ticket.By(ticket.Build, ticket.Parked)), func(park ticket.Record) bool {
		return slices.ContainsFunc(park.Findings, func(f ticket.Finding) bool { return strings.HasPrefix(f.Text, start) })
	})
}

func (r *run) tested(ctx context.Context, record ticket.Record) (ticket.Record, error) {
	if !r.suite.HasCommands() {
		return record, nil
	}
	result, err := r.test(ctx)
	failed := result.Failed
	base, baseFails := errors.AsType[suite.BaseFailure](err)
	switch {
	case baseFails && (r.asked || r.s.Latest().Cause != ticket.RedBase):
		// The record keeps the agent's work from being paid for again, until a person has more to say.
		r.warn(ReportOutage(ctx, r.Repo, err))
		record.Outcome, record.Cause, record.To, record.Fault = ticket.Interrupted, ticket.RedBase, "", fault.BuildFailed
		record.Title, record.Evidence, record.Remedy = "Built, but "+base.Title()+" too", failed.Evidence(), outageOf(err).remedy
		return record, nil
	case err != nil:
		return record, err
	case failed == nil:
		return record, r.tree.Keep(suite.Settings(r.Repo.Config))
	case failed.Step == suite.Setup:
		record = fellShort("The setup command fails", record, nil)
	default:
		record = fellShort("The tests fail", record, nil)
		record.Cause = ticket.RedTests
	}
	record.Evidence = failed.Evidence()
	return record, nil
}

// judge asks a small model whether the build does what the ticket asks. It
// can only ask for more work, so a judge that fails is passed over.
func (r *run) judge(ctx context.Context, record ticket.Record) (ticket.Record, error) {
	diff, err := r.diff(ctx, r.tips.BaseTip, maxDiff)
	if err != nil {
		return record, err
	}
	brief, err := r.brief(ctx)
	if err != nil {
		return record, err
	}
	t := task{role: "judge", conversation: "judge", noTools: true, message: brief + section("The builder's summary", record.Summary) + section("The diff", diff)}
	if t.runner, t.model = r.Repo.Config.Agent(r.stage); t.runner == agent.DefaultRunner {
		t.model = r.Repo.Config.Agents.GoalModel
	}
	report, err := r.ask(ctx, t)
	if _, failed := errors.AsType[*agent.Failure](err); failed {
		r.warn(err)
		return record, nil
	}
	if err == nil && report.Outcome == ticket.Partial {
		record = fellShort("The goal is not met", record, report.Findings)
		record.Summary = report.Summary
	}
	return record, err
}

// fixes reports whether a loop is on for the repository and for this ticket.
func fixes(configured bool, s *ticket.Snapshot, off ticket.Label) bool {
	return configured && !s.Has(off)
}
