package flight

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"bureau/pkg/ticket"
)

// RouteKind is the way that the flight's tickets take through the route.
func (f *Flight) RouteKind() ticket.RouteKind {
	switch {
	case len(f.Steps) > 0 || !f.WantsPR():
		return ticket.StepRoute
	case f.Route == "short":
		return ticket.ShortRoute
	}
	return ticket.FullRoute
}

// AllSteps is the flight's steps or, if it has none, one made from its front matter.
func (f *Flight) AllSteps() []Step {
	if len(f.Steps) > 0 {
		return f.Steps
	}
	return []Step{{Name: "work", Prompt: "Do what the ticket and the standing instructions ask.", Persona: f.Persona, Out: f.Out}}
}

// WantsPR reports whether the flight ends in a pull request.
func (f *Flight) WantsPR() bool {
	return slices.ContainsFunc(f.AllSteps(), func(s Step) bool { return !s.Responds() && s.Out != "push" })
}

// Job is one agent run of a step.
type Job struct {
	Step
	ID, Item string
}

// Lists reports whether the job only names the items of an "each" step.
func (j Job) Lists() bool { return j.ID == j.Name+"#list" }

// Progress is a flight's finished records on one ticket. They alone say what
// is left, so a flight resumes after any kill. The keys are:
//
//	NAME        the step
//	NAME#list   the items of an "each" step, and NAME#1 its first copy
//	NAME@ci     a gate that it has passed
type Progress map[string]ticket.Record

// ReadProgress finds it in a round's records. A gate that fails leaves a rework record, which
// makes its step, and the step's other gates, run again.
func ReadProgress(records ticket.Records) Progress {
	p := Progress{}
	for _, record := range records {
		if record.Step == "" {
			continue
		}
		switch name := ticket.ParseGateID(record.Step).Step; record.Outcome {
		case ticket.Finished:
			p[record.Step] = record
		case ticket.Rework:
			maps.DeleteFunc(p, func(id string, _ ticket.Record) bool {
				isGate := ticket.ParseGateID(id).IsOf(name)
				isCopy := strings.HasPrefix(id, name+"#") && id != name+"#list"
				return id == name || isGate || isCopy
			})
		}
	}
	return p
}

// Jobs lists a step's runs, as far as they are known.
func (p Progress) Jobs(step Step) (all []Job) {
	if step.Each == "" {
		return []Job{{Step: step, ID: step.Name}}
	}
	list, listed := p[step.Name+"#list"]
	if !listed {
		step.Out, step.Prompt = "respond", "List this collection in `items`, and do nothing else: "+step.Each
		return []Job{{Step: step, ID: step.Name + "#list"}}
	}
	for i, item := range list.As[ticket.Listing]().Items {
		all = append(all, Job{step, fmt.Sprintf("%s#%d", step.Name, i+1), item})
	}
	return all
}

// Finished lists the runs of the step with this name that have a result.
func (p Progress) Finished(name string) []Job {
	step := Step{Name: name}
	if p[name+"#list"].Exists() && !p[name].Exists() {
		step.Each = "listed"
	}
	return slices.DeleteFunc(p.Jobs(step), func(j Job) bool { return !p[j.ID].Exists() })
}

// left is a step's jobs that have not finished or, if all have, its gates.
func (p Progress) left(step Step) (jobs []Job, gates []ticket.GateID) {
	jobs = slices.DeleteFunc(p.Jobs(step), func(j Job) bool { return p[j.ID].Exists() })
	for _, name := range step.Gates {
		if id := (ticket.GateID{Step: step.Name, Gate: name}); len(jobs) == 0 && !p[id.String()].Exists() {
			gates = append(gates, id)
		}
	}
	return jobs, gates
}

// Passed reports whether the step has run, and passed its gates.
func (p Progress) Passed(step Step) bool {
	jobs, gates := p.left(step)
	return len(jobs)+len(gates) == 0
}

// Ready lists the steps that can go on now.
func (p Progress) Ready(f *Flight) []Step {
	passed := map[string]bool{}
	for _, step := range f.AllSteps() {
		for _, name := range step.After() {
			passed[name] = true // unless it is below: a sub-issue is filed once the steps on other tickets have passed
		}
	}
	for _, step := range f.AllSteps() {
		passed[step.Name] = p.Passed(step)
	}
	return (&Flight{Steps: f.AllSteps()}).Ready(passed)
}

// Next is the jobs that can run now, and the gates that can be tried.
func (p Progress) Next(f *Flight) (jobs []Job, gates []ticket.GateID) {
	for _, step := range p.Ready(f) {
		todo, open := p.left(step)
		jobs, gates = append(jobs, todo...), append(gates, open...)
	}
	return jobs, gates
}
