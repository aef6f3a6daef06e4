package flight

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"bureau/pkg/ticket"
)

// The limits of one flight on one ticket.
const (
	maxSteps     = 50
	MaxSubIssues = 30
)

// Parse reads the flight in a file called name. Its error gives the file and the line.
func Parse(name string, data []byte, personas map[string]Persona) (*Flight, error) {
	p := parser{open(name, data), personas}
	f := &Flight{Name: nameOf(name), Out: "pr", Route: "full", MaxPerDay: defaultMaxPerDay}
	p.mapping(p.front, fields{
		"on":              p.triggers(f),
		"max_per_day":     p.number(&f.MaxPerDay, 1),
		"priority":        p.number(&f.Priority, -1e6),
		"workspace":       p.word(&f.Workspace),
		"persona":         p.persona(&f.Persona),
		"model":           p.word(&f.Model),
		"out":             p.out(&f.Out),
		"route":           func(node *yaml.Node) { f.Route = p.choice(node.Line, "route", node.Value, "short", "full") },
		"service_profile": p.word(&f.ServiceProfile),
		"tags":            p.list(&f.Tags),
		"max_concurrent":  p.number(&f.MaxConcurrent, 0),
	})
	for i, section := range p.sections() {
		if i > 0 {
			f.Steps = append(f.Steps, p.step(f, section))
			continue
		}
		f.Instructions = section.text()
		f.Title = cmp.Or(section.title, f.Name)
	}
	p.checkOrder(f)
	p.checkPlan(f)
	if p.err != nil {
		return nil, p.err
	}
	return f, nil
}

func nameOf(file string) string { return strings.TrimSuffix(fold(filepath.Base(file)), ".md") }

type parser struct {
	*document
	personas map[string]Persona
}

func (p parser) choice(line int, kind, value string, known ...string) string {
	if value = fold(value); !slices.Contains(known, value) {
		p.unknown(line, kind, value, known)
	}
	return value
}

func (p parser) persona(into *string) func(*yaml.Node) {
	return func(node *yaml.Node) {
		*into = p.choice(node.Line, "persona", node.Value, slices.Collect(maps.Keys(p.personas))...)
	}
}

// out folds a keyword, and leaves free text as it was written.
func (p parser) out(into *string) func(*yaml.Node) {
	return func(node *yaml.Node) {
		if p.word(into)(node); !strings.Contains(*into, " ") {
			*into = cmp.Or(fold(*into), "pr")
		}
	}
}

func (p parser) options(s *Step) fields {
	return fields{
		"persona": p.persona(&s.Persona), "model": p.word(&s.Model), "out": p.out(&s.Out), "each": p.word(&s.Each),
		"continues": func(node *yaml.Node) { s.Continues = fold(node.Value) },
		"branch":    func(node *yaml.Node) { s.Branch = fold(node.Value) },
		"needs": func(node *yaml.Node) {
			node.Value = fold(node.Value)
			p.list(&s.Needs)(node)
		},
		"gate": func(node *yaml.Node) {
			for gate := range strings.FieldsSeq(strings.ReplaceAll(node.Value, ",", " ")) {
				s.Gates = append(s.Gates, p.choice(node.Line, "gate", gate, "ci", "review", "approve", ticket.MergeGate))
			}
		},
	}
}

func (p parser) step(f *Flight, section *section) Step {
	s := Step{Name: section.title, Line: section.line, Persona: f.Persona, Model: f.Model, Out: f.Out}
	s.Prompt = section.text()
	p.mapping(&yaml.Node{Kind: yaml.MappingNode, Content: section.options}, p.options(&s))
	switch {
	case s.Name == "" || len(s.Name) > 80 || strings.ContainsAny(s.Name, ",@#"):
		p.fail(s.Line, "a step needs a name of at most 80 characters, without commas, @ or #")
	case slices.ContainsFunc(f.Steps, func(other Step) bool { return other.Name == s.Name }):
		p.fail(s.Line, "there are two steps called %q; rename one", s.Name)
	case s.Continues != "" && s.Needs != nil:
		p.fail(s.Line, "step %q has both needs and continues; keep one", s.Name)
	case s.Prompt == "":
		p.fail(s.Line, "step %q has no prompt; say below its options what it should do", s.Name)
	}
	p.checkBranch(s)
	return s
}

// checkOrder proves that every step can start, by marking steps done in the order that they would run.
func (p parser) checkOrder(f *Flight) {
	steps := map[string]Step{}
	for _, step := range f.Steps {
		steps[step.Name] = step
	}
	for _, step := range f.Steps {
		for _, name := range step.After() {
			if _, ok := steps[name]; !ok {
				p.unknown(step.Line, "step", name, slices.Collect(maps.Keys(steps)))
			}
		}
	}
	done := map[string]bool{}
	for ready := f.Ready(done); len(ready) > 0; ready = f.Ready(done) {
		for _, step := range ready {
			done[step.Name] = true
		}
	}
	stuck := slices.IndexFunc(f.Steps, func(s Step) bool { return !done[s.Name] })
	if stuck < 0 || p.err != nil {
		return
	}
	// A stuck step waits for another, so following those links leads to a cycle.
	name, path := f.Steps[stuck].Name, []string{}
	for !slices.Contains(path, name) {
		after := steps[name].After()
		path, name = append(path, name), after[slices.IndexFunc(after, func(n string) bool { return !done[n] })]
	}
	p.fail(steps[name].Line, "steps wait for each other in a cycle (%s); remove one of the links", strings.Join(append(path[slices.Index(path, name):], name), " -> "))
}
