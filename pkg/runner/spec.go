package runner

import (
	"context"
	"fmt"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
)

var specFiles = []string{"spec.md", "plan.md", "tasks.md"}

func (r *run) spec(ctx context.Context) (ticket.Record, error) {
	record, err := r.draft(ctx, "spec", "", specFiles,
		account("Research", r.s.Round.Last(ticket.By(ticket.Research, ticket.Finished))),
		r.document(ctx, "The repository's constitution", ".specify/memory/constitution.md"), r.lessons(ctx))
	if err != nil || record.Outcome != ticket.Finished {
		return record, err
	}
	tasks, err := r.tasks(ctx)
	if err == nil && len(tasks) == 0 {
		err = fault.NoBranch.Errorf("the agent reported success, but %s/tasks.md lists no task", r.specDir())
	}
	record.Branch, record.Title = r.branch(), "Spec Artifacts — "+r.s.Key
	record.Summary += "\n\nTasks:"
	for _, t := range tasks {
		record.Summary += "\n- " + t.text
	}
	return record, err
}

func (r *run) reviewSpec(ctx context.Context) (ticket.Record, error) {
	if err := r.needTasks(ctx); err != nil {
		return ticket.Record{}, err
	}
	earlier := r.s.Round.Last(ticket.By(ticket.ReviewSpec, ticket.Rework))
	return r.draft(ctx, "spec review", ticket.Triage, specFiles, account("What you found last time", earlier))
}

func (r *run) design(ctx context.Context) (ticket.Record, error) {
	if err := r.needTasks(ctx); err != nil {
		return ticket.Record{}, err
	}
	return r.draft(ctx, "design", ticket.Triage, []string{"design.md"})
}

func (r *run) copy(ctx context.Context) (ticket.Record, error) {
	if err := r.needTasks(ctx); err != nil {
		return ticket.Record{}, err
	}
	return r.draft(ctx, "copy", "", []string{"copy.md"}, r.document(ctx, "The voice guide", r.Repo.Config.Repo.CopyVoiceFile))
}

// draft is a stage whose product is files in the spec directory.
func (r *run) draft(ctx context.Context, what string, back ticket.State, products []string, more ...string) (ticket.Record, error) {
	var t task
	_, err := r.checkout(ctx, "")
	if err == nil {
		t.message, err = r.message(ctx, more...)
	}
	if err != nil {
		return ticket.Record{}, err
	}
	report, err := r.askAndSave(ctx, t, what)
	if err != nil || report.Outcome != ticket.Finished {
		return r.recordOf(report, back), err
	}
	record := r.passed("Finished the "+what, report)
	var plans []string
	for _, name := range products {
		content, err := r.read(ctx, r.specDir()+"/"+name)
		if err != nil {
			return record, err
		}
		if strings.TrimSpace(content) == "" {
			return record, fault.NoBranch.Errorf("the agent reported success, but %s/%s is missing, empty or hidden by .gitignore", r.specDir(), name)
		}
		if name == "plan.md" || name == "tasks.md" {
			plans = append(plans, content)
		}
	}
	record.Detail = ticket.Scope{Files: plannedFiles(strings.Join(plans, "\n# \n"), r.specDir()), NeedsCopy: report.NeedsCopy}
	return record, nil
}

// consult runs the agent on a fresh checkout, with the usual message and more.
func (r *run) consult(ctx context.Context, t task, more ...string) (report ticket.Report, err error) {
	if _, err = r.checkout(ctx, ""); err != nil {
		return report, err
	}
	if t.message, err = r.message(ctx, more...); err != nil {
		return report, err
	}
	return r.ask(ctx, t)
}

func (r *run) tasks(ctx context.Context) ([]todo, error) {
	content, err := r.read(ctx, r.specDir()+"/tasks.md")
	return parseTasks(content), err
}

func (r *run) needTasks(ctx context.Context) error {
	if err := r.needBranch(); err != nil {
		return err
	}
	tasks, err := r.tasks(ctx)
	if err == nil && len(tasks) == 0 {
		return missing(fault.NoBranch, ticket.Triage, fmt.Sprintf("task list in %s", r.specDir()))
	}
	return err
}
