package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"bureau/pkg/flight"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// A flight's steps take the place of spec and build. Each leaves a build record
// that names it, from which flight.Progress works out what is left.

const maxItems = 20

func flightProgress(j *Job) flight.Progress { return flight.ReadProgress(j.Ticket.Round) }

// inFlight reports whether the steps still stand in for the builder. Once they
// have handed over a pull request, rework is an ordinary build.
func inFlight(j *Job) bool {
	if j.Ticket.RouteKind != ticket.StepRoute || j.Ticket.FlightHandedOver() {
		return false
	}
	return len(flightProgress(j).Ready(j.Flight)) > 0 || !j.Flight.WantsPR() || lostItsSteps(j)
}

// flightReport is the report of the whole flight.
func flightReport(j *Job) ticket.Report {
	report, done := ticket.Report{Outcome: ticket.Finished, Proposal: j.Ticket.ProposedBySteps()}, flightProgress(j)
	for _, step := range j.Flight.AllSteps() {
		for _, job := range done.Jobs(step) {
			if !job.Responds() {
				report.Summary += done[job.ID].Summary + "\n\n"
			}
		}
	}
	return report
}

// runFlight takes the flight one move further: all the steps that only respond, else
// a gate, else one step that changes the branch.
func runFlight(ctx context.Context, j *Job) (ticket.Record, error) {
	f := j.Flight
	if f.Name == "" {
		return lostFlight(j), nil
	}
	if lostItsSteps(j) {
		return ticket.Park(ticket.Missing, "The flight "+f.Name+" no longer has a step that changes code for this sub-issue", "Restore the step under its name, or cancel this sub-issue."), nil
	}
	ready, gates := flightProgress(j).Next(f)
	responders := slices.DeleteFunc(slices.Clone(ready), func(job flight.Job) bool { return !job.Responds() })
	switch {
	case len(responders) > 0:
		return runSteps(ctx, j, responders[:min(len(responders), j.Settings.Agents.MaxParallel)])
	case len(gates) > 0:
		return tryGate(ctx, j, gates[0])
	case len(ready) > 0:
		return runSteps(ctx, j, ready[:1])
	case len(j.Ticket.FollowUps()) > 0: // they go to the last step that can act on them
		steps := slices.DeleteFunc(slices.Clone(f.AllSteps()), func(s flight.Step) bool { return s.Responds() && !f.Responds() })
		last := steps[len(steps)-1]
		last.Continues = ""
		return runSteps(ctx, j, []flight.Job{{Step: last, ID: last.Name}})
	}
	return ticket.Record{
		Outcome: ticket.Awaiting, Cause: ticket.FlightOver, Title: "The flight is over, and asks for no pull request",
		Remedy: "Read its results above. Reply to the agent for more, or close the ticket.",
	}, nil
}

func lostFlight(j *Job) ticket.Record {
	return ticket.Park(ticket.Missing, "This ticket's flight, "+j.Ticket.Flight+", no longer exists", "Restore its file, or delegate the ticket again.")
}

func lostItsSteps(j *Job) bool {
	return j.Ticket.IsSubIssue() && (len(j.Flight.Steps) == 0 || !j.Flight.WantsPR())
}

// runSteps posts each job's record as it ends, and leaves the last to the frame.
func runSteps(ctx context.Context, j *Job, batch []flight.Job) (last ticket.Record, err error) {
	changes := !batch[0].Responds()
	if err := checkout(ctx, j); err != nil {
		return last, err
	}
	if changes {
		if failed, err := j.Tests.Install(ctx); err != nil {
			return last, err
		} else if failed != nil {
			return last, SetupError(failed)
		}
	}
	opening, err := brief(ctx, j)
	if err != nil {
		return last, err
	}
	if changes && j.Flight.WantsPR() {
		opening += conventionSections(ctx, j)
	}
	var wg sync.WaitGroup
	var mu sync.Mutex
	running := len(batch)
	for _, job := range batch {
		wg.Go(func() {
			record, jobErr := runStep(ctx, j, job, opening, len(batch))
			mu.Lock()
			defer mu.Unlock()
			running--
			if !changes && !j.Flight.Responds() {
				j.Agent.LeaveFollowUpsOpen()
			}
			endsTheRun := running == 0 && err == nil && !last.Exists()
			switch {
			case jobErr != nil:
			case record.Outcome == ticket.Finished && !endsTheRun:
				jobErr = j.Frame.Checkpoint(ctx, job.ID, record)
			case last.Outcome != ticket.Parked:
				last = record
			}
			err = cmp.Or(err, jobErr)
		})
	}
	wg.Wait()
	return last, err
}

func runStep(ctx context.Context, j *Job, job flight.Job, opening string, batch int) (ticket.Record, error) {
	t := Task{Role: "step", Persona: job.Persona, Model: job.Model, ReadOnly: job.Responds(), Conversation: "step " + job.ID}
	assignment := assignment(j, job)
	// A step that runs again, after a stop or a failed gate, goes on in its own conversation.
	t.Message, t.Resume = opening+stepInputs(j, job)+assignment, FollowUpSection(j.Ticket.FollowUps())+assignment
	if job.Continues != "" {
		t.Parent = "step " + job.Continues
	}
	if batch > 1 {
		t.Peers = batch
	}
	report, err := j.Agent.Ask(ctx, t)
	if err != nil {
		return ticket.Record{}, err
	}
	record := ticket.Record{Outcome: ticket.Finished, Title: "Step " + jobName(job.ID, job.Item), Summary: report.Summary}
	switch {
	case report.Outcome != ticket.Finished:
		record = notPassed(j, report, "")
	case job.Lists() && len(report.Items) > maxItems:
		record = ticket.Park(ticket.Question, fmt.Sprintf("Step %s found %d items, and at most %d may run", job.Name, len(report.Items), maxItems), "Narrow the ticket in a comment.")
	case job.Lists():
		var listing ticket.Listing
		for _, item := range report.Items {
			listing.Items = append(listing.Items, text.Line(item, 400))
		}
		record.Detail = listing
	}
	record.Step = job.ID
	if job.Responds() {
		return record, nil
	}
	record.Proposal = report.Proposal
	usual := j.Ticket.Key + ": " + text.Line(job.Name, 60)
	if _, err := saveWithWords(ctx, j, report, usual, j.Ticket.OpenGateFailure(job.Name)); err != nil {
		return record, err
	}
	return checkStep(ctx, j, job, t, record)
}

// assignment is the job's prompt, after whatever went wrong with it before.
func assignment(j *Job, job flight.Job) string {
	open := j.Ticket.OpenOfStep(job.ID, job.Name)
	kind := "It may change code."
	if job.Responds() {
		kind = "It is to respond."
	}
	return recordSection("Open work", open...) + section("Your step: "+job.Name+". "+kind, job.PromptFor(cmp.Or(job.Item, "{}")))
}
