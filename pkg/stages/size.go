package stages

import (
	"context"
	"fmt"

	"bureau/pkg/ticket"
)

// checkSize holds a finished build against the claim that its ticket is small, and sends it to QA if that fails.
func checkSize(ctx context.Context, j *Job, built ticket.Record) (ticket.Record, error) {
	if built.Outcome != ticket.Finished || !j.Ticket.ClaimsSmall() {
		return built, nil
	}
	why, err := whyNotSmall(ctx, j, built)
	if err != nil {
		return built, err
	}
	scope := built.As[ticket.Scope]()
	scope.Small = why == ""
	built.Detail = scope
	// Any other destination is the gate, for a build that left an approved commit as it was.
	if built.To == j.Ticket.After(ticket.Build, ticket.Report{}) {
		built.To = j.Ticket.AfterBuild(scope.Small)
	}
	if why != "" && built.To == ticket.InQA {
		built.Title += ". QA runs after all, since " + why
	}
	return built, nil
}

// whyNotSmall is empty for a change that is small.
func whyNotSmall(ctx context.Context, j *Job, built ticket.Record) (string, error) {
	if built.Proof.Exists() && !built.Proof.Holds() {
		return "the change is unproven", nil
	}
	changed, err := j.Git.ChangedLines(ctx, j.Tips.BaseTip, built.Commit)
	if err != nil {
		return "", err
	}
	var files, lines int
	for file, count := range changed {
		if !inTests(j.Change, file) {
			files, lines = files+1, lines+count
		}
	}
	switch {
	case files > ticket.MaxSmallFiles:
		return fmt.Sprintf("the change has %d files, and a small one at most %d", files, ticket.MaxSmallFiles), nil
	case lines > ticket.MaxSmallLines:
		return fmt.Sprintf("the change has %d lines, and a small one at most %d", lines, ticket.MaxSmallLines), nil
	}
	tips := j.Tips
	tips.Head = built.Commit
	protected, err := j.Gate.Protected(ctx, tips)
	if len(protected) > 0 {
		return "the change touches a protected file", err
	}
	return "", err
}
