package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// This file has the steps that put a plan to a person, and that follow a person's reply.

// requestPlanApproval parks the ticket with its plan, below a copy of the whole spec.
func (r *run) requestPlanApproval(ctx context.Context, request ticket.Record) error {
	if r.ticket.IsSplit() {
		parts := r.ticket.Parts()
		request.Summary = fmt.Sprintf("Approving files these %d parts, which ask for no approval of their own. The comments above have each in full.\n\n%s", len(parts), ticket.Outline(parts, 600))
		return r.conclude(ctx, request)
	}
	if !r.ticket.On(ticket.Spec) {
		request.Summary = r.planWithoutSpec()
		return r.conclude(ctx, request)
	}
	files, err := r.readSpec(ctx)
	if err != nil {
		return err
	}
	dir := r.claim.note.Change.SpecDir
	request.Summary = strings.TrimSpace(fmt.Sprintf("%s\n\n%s", files[dir+"/plan.md"], files[dir+"/tasks.md"]))
	if request.Summary == "" {
		return r.conclude(ctx, ticket.Record{
			Stage: ticket.Build, Outcome: ticket.Rework, Cause: ticket.Missing, To: ticket.Triage, Fault: fault.NoBranch, Title: "This ticket has no plan to approve",
		})
	}
	if err := r.showSpec(ctx, dir, files); err != nil {
		return r.parkIfRefused(ctx, err)
	}
	return r.conclude(ctx, request)
}

// readSpec gives the spec's files as the remote has them, on the branch or off it.
func (r *run) readSpec(ctx context.Context) (map[string][]byte, error) {
	change := r.claim.note.Change
	if change.Branch == "" {
		return nil, nil
	}
	tips, err := r.repo.Git.Fetch(ctx, change.Branch)
	if err != nil {
		return nil, err
	}
	spec, err := r.findSpec(ctx, change, tips)
	if err != nil {
		return nil, err
	}
	if spec.Dir == "" {
		spec = workspace.Spec{Dir: change.SpecDir, Commit: tips.Head}
	}
	return r.repo.Git.SpecFiles(ctx, spec)
}

// planWithoutSpec says what the builder will work from, where no spec is written.
func (r *run) planWithoutSpec() string {
	plan := "No spec is written for this ticket. It is built as it reads."
	if r.ticket.RouteKind == ticket.StepRoute {
		plan = "The flight " + r.ticket.Flight + " takes these steps:\n"
		for _, step := range flightOf(r.repo, r.ticket).AllSteps() {
			firstLine, _, _ := strings.Cut(strings.TrimSpace(step.Prompt), "\n")
			plan += fmt.Sprintf("\n- %s: %s", step.Name, firstLine)
		}
	}
	return plan + "\n\n" + r.ticket.Description
}

// resume removes the label before it posts the record, since a label that outlasts that record is a person's.
func (r *run) resume(ctx context.Context, record ticket.Record) error {
	if _, err := r.repo.Tickets.Update(ctx, r.ticket.ID, linear.Change{Remove: []ticket.Label{ticket.NeedsHuman}}); err != nil {
		return err
	}
	r.ticket.Labels = slices.DeleteFunc(slices.Clone(r.ticket.Labels), func(label ticket.Label) bool {
		return strings.EqualFold(string(label), string(ticket.NeedsHuman))
	})
	return r.conclude(ctx, record)
}
