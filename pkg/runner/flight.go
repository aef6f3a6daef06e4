package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/flight"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// A flight's steps take the place of spec and build. Each leaves a build record
// that names it, from which flight.Progress works out what is left.

const maxItems = 20

func (r *run) progressSoFar() flight.Progress { return flight.ReadProgress(r.s.Round) }

// inFlight reports whether the steps still stand in for the builder. Once they
// have handed over a pull request, rework is an ordinary build.
func (r *run) inFlight() bool {
	handedOver := r.s.Round.Last(func(rec ticket.Record) bool { return ticket.By(ticket.Build, ticket.Finished)(rec) && rec.Step == "" })
	if r.s.RouteKind != ticket.StepRoute || handedOver.Outcome != "" {
		return false
	}
	return len(r.progressSoFar().Ready(r.flight())) > 0 || !r.flight().WantsPR()
}

// flown is the report of the whole flight.
func (r *run) flown() *ticket.Report {
	report, done := &ticket.Report{Outcome: ticket.Finished}, r.progressSoFar()
	for _, step := range r.flight().AllSteps() {
		for _, j := range done.Jobs(step) {
			if !j.Responds() {
				report.Summary += done[j.ID].Summary + "\n\n"
			}
		}
	}
	return report
}

// fly takes the flight one move further: all the steps that only respond, else
// a gate, else one step that changes the branch.
func (r *run) fly(ctx context.Context) (ticket.Record, error) {
	f := r.Repo.Flight(r.s.Flight)
	if f == nil {
		return ticket.Park(ticket.Missing, "This ticket's flight, "+r.s.Flight+", no longer exists", "Restore its file, or delegate the ticket again."), nil
	}
	ready, gates := r.progressSoFar().Next(f)
	responders := slices.DeleteFunc(slices.Clone(ready), func(j flight.Job) bool { return !j.Responds() })
	switch {
	case len(responders) > 0:
		return r.runJobs(ctx, responders[:min(len(responders), r.Repo.Config.Agents.MaxParallel)])
	case len(gates) > 0:
		return r.tryGate(ctx, gates[0])
	case len(ready) > 0:
		return r.runJobs(ctx, ready[:1])
	case len(r.s.FollowUps()) > 0: // they go to the last step that can act on them
		steps := slices.DeleteFunc(slices.Clone(f.AllSteps()), func(s flight.Step) bool { return s.Responds() && !f.Responds() })
		last := steps[len(steps)-1]
		last.Continues = ""
		return r.runJobs(ctx, []flight.Job{{Step: last, ID: last.Name}})
	}
	return ticket.Record{
		Outcome: ticket.Awaiting, Cause: ticket.FlightOver, Title: "The flight is over, and asks for no pull request",
		Remedy: "Read its results above. Reply to the agent for more, or close the ticket.",
	}, nil
}

// unhear keeps the follow-ups open, for a run that could not act on them.
func (r *run) unhear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heard = 0
}

// runJobs posts each job's record as it ends, and leaves the last to the frame.
func (r *run) runJobs(ctx context.Context, batch []flight.Job) (last ticket.Record, err error) {
	changes := !batch[0].Responds()
	if _, err := r.checkout(ctx, ""); err != nil {
		return last, err
	}
	if changes {
		if failed, err := r.install(ctx); err != nil {
			return last, err
		} else if failed != nil {
			return last, setupFailed(failed)
		}
	}
	brief, err := r.brief(ctx)
	if err != nil {
		return last, err
	}
	var wg sync.WaitGroup
	var mu sync.Mutex
	running := len(batch)
	for _, j := range batch {
		wg.Go(func() {
			record, jobErr := r.runJob(ctx, j, brief, len(batch))
			mu.Lock()
			defer mu.Unlock()
			if running--; !changes && !r.flight().Responds() {
				r.unhear()
			}
			switch {
			case jobErr != nil:
			case record.Outcome == ticket.Finished && (running > 0 || err != nil || last.Outcome != ""):
				jobErr = r.checkpoint(ctx, j.ID, record)
			case last.Outcome != ticket.Parked:
				last = record
			}
			err = cmp.Or(err, jobErr)
		})
	}
	wg.Wait()
	if err == nil && changes {
		_, err = r.save(ctx, text.Line(batch[0].Name, 60))
	}
	return last, err
}

func (r *run) runJob(ctx context.Context, j flight.Job, brief string, batch int) (ticket.Record, error) {
	t := task{role: "step", persona: j.Persona, model: j.Model, readOnly: j.Responds(), conversation: "step " + j.ID}
	assignment := r.assignment(j)
	// A step that runs again, after a stop or a failed gate, goes on in its own conversation.
	t.message, t.resume = brief+r.inputs(j)+assignment, followUps(r.s.FollowUps())+assignment
	if j.Continues != "" {
		t.parent = "step " + j.Continues
	}
	if batch > 1 {
		t.peers = batch
	}
	report, err := r.ask(ctx, t)
	if err != nil {
		return ticket.Record{}, err
	}
	record := ticket.Record{Outcome: ticket.Finished, Title: "Step " + strings.TrimSpace(j.ID+" "+text.Line(j.Item, 80)), Summary: report.Summary}
	switch {
	case report.Outcome != ticket.Finished:
		record = r.recordOf(report, "")
	case j.Lists() && len(report.Items) > maxItems:
		record = ticket.Park(ticket.Question, fmt.Sprintf("Step %s found %d items, and at most %d may run", j.Name, len(report.Items), maxItems), "Narrow the ticket in a comment.")
	case j.Lists():
		for _, item := range report.Items {
			// With no file, an item that begins with a bracket would be read back as one.
			record.Findings = append(record.Findings, ticket.Finding{Severity: "item", File: fmt.Sprint(len(record.Findings) + 1), Text: text.Line(item, 400)})
		}
	}
	record.Step = j.ID
	return record, nil
}

// inputs is the results of the steps that the job waited for.
func (r *run) inputs(j flight.Job) (all string) {
	done := r.progressSoFar()
	for _, step := range r.flight().AllSteps() {
		if slices.Contains(j.After(), step.Name) {
			for _, earlier := range done.Jobs(step) {
				all += section("The result of "+strings.TrimSpace(step.Name+" "+text.Line(earlier.Item, 80)), done[earlier.ID].Summary)
			}
		}
	}
	return all
}

// assignment is the job's prompt, after whatever went wrong with it before.
func (r *run) assignment(j flight.Job) string {
	open := r.s.Open(ticket.Build).Where(func(rec ticket.Record) bool { return rec.Step == j.ID })
	open = append(open, r.s.Round.Last(func(rec ticket.Record) bool {
		return rec.Outcome == ticket.Rework && strings.HasPrefix(rec.Step, j.Name+"@")
	}))
	kind := "It may change code."
	if j.Responds() {
		kind = "It is to respond."
	}
	return account("Open work", open...) + section("Your step: "+j.Name+". "+kind, strings.ReplaceAll(j.Prompt, "{}", cmp.Or(j.Item, "{}")))
}
