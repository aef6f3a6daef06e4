package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/gate"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// A flight's steps take the place of spec and build. Each leaves a build record
// that names it, so the records alone say what is left:
//
//	NAME        the step
//	NAME#list   the items of an "each" step, and NAME#1 its first copy
//	NAME@ci     a gate that it has passed
//
// A gate that fails leaves a rework record, and its step runs again.

const maxItems = 20

// job is one agent run of a step.
type job struct {
	flight.Step
	id, item string
}

// steps gives a flight with none of its own the one step that its front matter describes.
func (r *run) steps() []flight.Step {
	f := r.flight()
	if len(f.Steps) > 0 {
		return f.Steps
	}
	return []flight.Step{{Name: "work", Prompt: "Do what the ticket and the standing instructions ask.", Persona: f.Persona, Out: f.Out}}
}

// results is the finished records so far, by job or gate.
func (r *run) results() map[string]ticket.Record {
	results := map[string]ticket.Record{}
	for _, record := range r.s.Round.Where(func(rec ticket.Record) bool { return rec.Step != "" }) {
		switch name, _, _ := strings.Cut(record.Step, "@"); record.Outcome {
		case ticket.Finished:
			results[record.Step] = record
		case ticket.Rework:
			for id := range results {
				if id == name || strings.HasPrefix(id, name+"@") || strings.HasPrefix(id, name+"#") && id != name+"#list" {
					delete(results, id)
				}
			}
		}
	}
	return results
}

// jobs lists a step's runs, as far as they are known.
func jobs(step flight.Step, results map[string]ticket.Record) (all []job) {
	if step.Each == "" {
		return []job{{Step: step, id: step.Name}}
	}
	list, listed := results[step.Name+"#list"]
	if !listed {
		step.Out, step.Prompt = "respond", "List this collection in `items`, and do nothing else: "+step.Each
		return []job{{Step: step, id: step.Name + "#list"}}
	}
	for _, item := range list.Findings {
		all = append(all, job{step, fmt.Sprintf("%s#%d", step.Name, len(all)+1), item.Text})
	}
	return all
}

// remaining is the jobs that can run now, and the gates that can be tried.
func (r *run) remaining() (ready []job, gates []string) {
	results, passed := r.results(), map[string]bool{}
	left := func(step flight.Step) (todo []job, gates []string) {
		todo = slices.DeleteFunc(jobs(step, results), func(j job) bool { return results[j.id].Outcome != "" })
		for _, name := range step.Gates {
			if id := step.Name + "@" + name; len(todo) == 0 && results[id].Outcome == "" {
				gates = append(gates, id)
			}
		}
		return todo, gates
	}
	for _, step := range r.steps() {
		todo, gates := left(step)
		passed[step.Name] = len(todo)+len(gates) == 0
	}
	for _, step := range (&flight.Flight{Steps: r.steps()}).Ready(passed) {
		todo, open := left(step)
		ready, gates = append(ready, todo...), append(gates, open...)
	}
	return ready, gates
}

// inFlight reports whether the steps still stand in for the builder. Once they
// have handed over a pull request, rework is an ordinary build.
func (r *run) inFlight() bool {
	if r.s.Course != ticket.StepCourse {
		return false
	}
	ready, gates := r.remaining()
	wantsPR := slices.ContainsFunc(r.steps(), func(s flight.Step) bool { return !s.Responds() && s.Out != "push" })
	handedOver := r.s.Round.Last(func(rec ticket.Record) bool {
		return rec.Stage == ticket.Build && rec.Step == "" && rec.PR != 0 && rec.To != ""
	})
	return handedOver.Outcome == "" && (len(ready)+len(gates) > 0 || !wantsPR)
}

// flown is the report of the whole flight.
func (r *run) flown() *ticket.Report {
	report, results := &ticket.Report{Outcome: ticket.Finished}, r.results()
	for _, step := range r.steps() {
		for _, j := range jobs(step, results) {
			if !j.Responds() {
				report.Summary += results[j.id].Summary + "\n\n"
			}
		}
	}
	return report
}

// fly takes the flight one move further: all the steps that only respond, else
// a gate, else one step that changes the branch.
func (r *run) fly(ctx context.Context) (ticket.Record, error) {
	if r.Flight(r.s.Flight) == nil {
		return ticket.Park(ticket.Missing, "This ticket's flight, "+r.s.Flight+", no longer exists", "Restore its file, or delegate the ticket again."), nil
	}
	ready, gates := r.remaining()
	responders := slices.DeleteFunc(slices.Clone(ready), func(j job) bool { return !j.Responds() })
	switch steps := r.steps(); {
	case len(responders) > 0:
		return r.runJobs(ctx, responders[:min(len(responders), r.Agents.MaxParallel)])
	case len(gates) > 0:
		return r.tryGate(ctx, gates[0])
	case len(ready) > 0:
		return r.runJobs(ctx, ready[:1])
	case len(r.s.FollowUps()) > 0:
		last := steps[len(steps)-1]
		last.Continues = last.Name
		return r.runJobs(ctx, []job{{Step: last, id: last.Name}})
	}
	return ticket.Record{
		Outcome: ticket.Awaiting, Cause: ticket.FlightOver, Title: "The flight is over, and asks for no pull request",
		Remedy: "Read its results above. Reply to the agent for more, or close the ticket.",
	}, nil
}

// runJobs posts each job's record as it ends, and leaves the last to the frame.
func (r *run) runJobs(ctx context.Context, batch []job) (last ticket.Record, err error) {
	if _, err := r.checkout(ctx, ""); err != nil {
		return last, err
	}
	if !batch[0].Responds() {
		if err := r.setUp(ctx, r.tree, r.box); err != nil {
			return last, err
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
			running--
			if jobErr == nil && record.Outcome == ticket.Finished && (running > 0 || err != nil || last.Outcome != "") {
				jobErr = r.checkpoint(ctx, j.id, record)
			} else if jobErr == nil {
				last = record
			}
			err = cmp.Or(err, jobErr)
		})
	}
	wg.Wait()
	if err == nil && !batch[0].Responds() {
		_, err = r.save(ctx, text.Line(batch[0].Name, 60))
	}
	return last, err
}

func (r *run) runJob(ctx context.Context, j job, brief string, batch int) (ticket.Record, error) {
	results, before := r.results(), ""
	for _, step := range r.steps() {
		for _, earlier := range jobs(step, results) {
			if slices.Contains(j.After(), step.Name) {
				before += section("The result of "+strings.TrimSpace(step.Name+" "+text.Line(earlier.item, 80)), results[earlier.id].Summary)
			}
		}
	}
	open := r.s.Open(ticket.Build).Where(func(rec ticket.Record) bool { return rec.Step == j.id })
	open = append(open, r.s.Round.Last(func(rec ticket.Record) bool {
		return rec.Outcome == ticket.Rework && strings.HasPrefix(rec.Step, j.Name+"@")
	}))
	kind := "It may change code."
	if j.Responds() {
		kind = "It is to respond."
	}
	assignment := account("Open work", open...) + section("Your step: "+j.Name+". "+kind, strings.ReplaceAll(j.Prompt, "{}", cmp.Or(j.item, "{}")))
	t := task{role: "step", message: brief + before + assignment, persona: j.Persona, model: j.Model, readOnly: j.Responds(), conversation: "step " + j.id}
	if batch > 1 {
		t.peers = batch
	}
	if j.Continues != "" {
		t.resume, t.parent = followUps(r.s.FollowUps())+assignment, "step "+j.Continues
	}
	report, err := r.ask(ctx, t)
	if err != nil {
		return ticket.Record{}, err
	}
	record := ticket.Record{Outcome: ticket.Finished, Title: "Step " + strings.TrimSpace(j.id+" "+text.Line(j.item, 80)), Summary: report.Summary}
	switch listing := strings.HasSuffix(j.id, "#list"); {
	case report.Outcome != ticket.Finished:
		record, err = r.recordOf(report, "")
	case listing && len(report.Items) > maxItems:
		record = ticket.Park(ticket.Question, fmt.Sprintf("Step %s found %d items, and at most %d may run", j.Name, len(report.Items), maxItems), "Narrow the ticket in a comment.")
	case listing:
		for _, item := range report.Items {
			record.Findings = append(record.Findings, ticket.Finding{Severity: "item", Text: text.Line(item, 400)})
		}
	}
	record.Step = j.id
	return record, err
}

// tryGate passes a step's gate, waits for it, or sends the step back.
func (r *run) tryGate(ctx context.Context, id string) (record ticket.Record, err error) {
	step, kind, _ := strings.Cut(id, "@")
	record = ticket.Record{Outcome: ticket.Finished}
	switch kind {
	case "approve":
		record = r.askApproval(id)
	case "review":
		var report ticket.Report
		if report, err = r.critique(ctx); err == nil && report.Outcome != ticket.Finished {
			record, err = r.recordOf(report, ticket.InBuild)
		}
		record.Summary = report.Summary
	case "ci":
		record, err = r.awaitCI(ctx)
	}
	record.Step, record.Title = id, cmp.Or(record.Title, fmt.Sprintf("Step %s passed its %s gate", step, kind))
	return record, err
}

// askApproval parks the ticket. Resuming it approves, unless a reply says something else.
func (r *run) askApproval(id string) ticket.Record {
	asked := r.s.Round.Last(func(rec ticket.Record) bool { return rec.Step == id })
	if asked.Cause != ticket.Approval || asked.Outcome != ticket.Parked {
		return ticket.Park(ticket.Approval, "The flight needs a person to approve the step above", "Reply `approve`, or say what should change.")
	}
	reply := ticket.Comment{}
	if note := r.s.Round.Last(ticket.Is(ticket.Noted)); note.Summary != "" {
		reply = ticket.Comment{Body: note.Summary, At: note.At}
	}
	if n := len(r.s.Feedback); n > 0 && r.s.Feedback[n-1].At.After(reply.At) {
		reply = r.s.Feedback[n-1]
	}
	word := strings.ToLower(strings.Trim(reply.Body, " \r\n.!"))
	if reply.At.After(asked.At) && !slices.Contains([]string{"approve", "approved", "yes", "ok", "lgtm"}, word) {
		return ticket.Record{Outcome: ticket.Rework, Cause: ticket.Approval, Title: "The step was not approved", Summary: reply.Body}
	}
	return ticket.Record{Outcome: ticket.Finished}
}

func (r *run) awaitCI(ctx context.Context) (record ticket.Record, err error) {
	if r.tips.Head == "" {
		return ticket.Record{Outcome: ticket.Finished, Summary: "There is no commit to test."}, nil
	}
	// Most CI runs only on pull requests.
	if err := r.openPR(ctx, r.flown().Summary); err != nil {
		return record, err
	}
	v := &survey{Snapshot: r.s, cfg: r.Config, now: time.Now(), tips: r.tips, pushed: later(r.s.FirstNamed(r.tips.Head), r.pr.CreatedAt)}
	v.facts = gate.Facts{PR: &gate.PR{State: gate.StateOpen, Head: r.tips.Head, MergeState: "CLEAN"}, HeadTip: r.tips.Head, Current: true, Approved: true, HeadAge: v.now.Sub(v.pushed)}
	if v.facts.CI, err = r.GitHub.CI(ctx, r.tips.Head); err != nil {
		return record, err
	}
	switch v.verdict = gate.Decide(v.facts, Policy(r.Config)); v.verdict.Decision {
	case gate.Merge:
		return ticket.Record{Outcome: ticket.Finished, Commit: r.tips.Head}, nil
	case gate.Refuse:
		return r.mendCI(ctx, v)
	}
	return v.pending(v.reasons(), true).or(r.s.Key)
}
