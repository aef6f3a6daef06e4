package stages

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
)

var specFiles = []string{"spec.md", "plan.md", "tasks.md"}

func spec(ctx context.Context, j *Job) (ticket.Record, error) {
	record, err := draft(ctx, j, "spec", "", specFiles,
		recordSection("Research", j.Ticket.LastFinished(ticket.Research)), earlierSplit(j.Ticket), splitIsOff(j.Ticket),
		baseDocument(ctx, j, "The repository's constitution", ".specify/memory/constitution.md"), lessons(ctx, j))
	if isSplit := record.As[ticket.Split]().Parts > 0; err != nil || isSplit || record.Outcome != ticket.Finished {
		return record, err
	}
	tasks, err := readTasks(ctx, j)
	if err == nil && len(tasks) == 0 {
		err = fault.NoBranch.Errorf("the agent reported success, but %s/tasks.md lists no task", j.Change.SpecDir)
	}
	record.Title = "Spec Artifacts — " + j.Ticket.Key
	record.Summary += "\n\nTasks:"
	for _, t := range tasks {
		record.Summary += "\n- " + t.text
	}
	return record, err
}

func reviewSpec(ctx context.Context, j *Job) (ticket.Record, error) {
	if err := needTasks(ctx, j); err != nil {
		return ticket.Record{}, err
	}
	earlier := j.Ticket.OpenObjection(ticket.ReviewSpec)
	return draft(ctx, j, "spec review", ticket.Triage, specFiles, recordSection("What you found last time", earlier))
}

func design(ctx context.Context, j *Job) (ticket.Record, error) {
	if err := needTasks(ctx, j); err != nil {
		return ticket.Record{}, err
	}
	return draft(ctx, j, "design", ticket.Triage, []string{"design.md"})
}

func writeCopy(ctx context.Context, j *Job) (ticket.Record, error) {
	if err := needTasks(ctx, j); err != nil {
		return ticket.Record{}, err
	}
	return draft(ctx, j, "copy", "", []string{"copy.md"}, baseDocument(ctx, j, "The voice guide", j.Settings.CopyVoiceFile))
}

// draft is a stage whose product is files in the spec directory.
func draft(ctx context.Context, j *Job, what string, back ticket.State, products []string, more ...string) (ticket.Record, error) {
	var t Task
	err := checkout(ctx, j)
	if err == nil {
		t.Message, err = message(ctx, j, more...)
	}
	if err != nil {
		return ticket.Record{}, err
	}
	report, err := askAndSave(ctx, j, t, what)
	if j.Stage == ticket.ReviewSpec && slices.ContainsFunc(report.Findings, ticket.Finding.IsBlocker) {
		report.Outcome = ticket.Rework
	}
	if err != nil || report.Outcome != ticket.Finished {
		return notPassed(j, report, back), err
	}
	if j.Stage == ticket.Spec && report.SaysSplit() {
		return split(ctx, j, report)
	}
	record := passed(j, "Finished the "+what, report)
	var plans []string
	for _, name := range products {
		content, err := readSpecFile(ctx, j, name)
		if err != nil {
			return record, err
		}
		if wroteNoSpec := j.Stage == ticket.Spec && name == products[0] && content == ""; wroteNoSpec && mayFindNothing(j) {
			return nothingToChange(report), nil
		}
		if strings.TrimSpace(content) == "" {
			return record, fault.NoBranch.Errorf("the agent reported success, but %s/%s is missing, empty or hidden by .gitignore", j.Change.SpecDir, name)
		}
		if name == "plan.md" || name == "tasks.md" {
			plans = append(plans, content)
		}
	}
	record.Detail = ticket.Scope{
		Files: plannedFiles(strings.Join(plans, "\n# \n"), j.Change.SpecDir), NeedsCopy: report.NeedsCopy,
		Small: j.Stage == ticket.Spec && report.SaysSmall(),
	}
	return record, nil
}

func readTasks(ctx context.Context, j *Job) ([]todo, error) {
	content, err := readSpecFile(ctx, j, "tasks.md")
	return parseTasks(content), err
}

func needTasks(ctx context.Context, j *Job) error {
	// With a private spec, the first build makes the branch.
	if err := needBranch(j); err != nil && j.Tree.PrivateSpec() == "" {
		return err
	}
	tasks, err := readTasks(ctx, j)
	if err == nil && len(tasks) == 0 {
		return missing(fault.NoBranch, ticket.Triage, fmt.Sprintf("task list in %s", j.Change.SpecDir))
	}
	return err
}
