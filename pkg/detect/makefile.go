package detect

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// makefile is as much of a Makefile as shows what a target runs. Asking make
// itself would run the file's $(shell ...) outside the sandbox.
type makefile struct {
	file      string
	included  []string
	first     string // the default target
	rules     map[string]*rule
	variables map[string]string
}

type rule struct{ prerequisites, recipe []string }

var (
	makeAssignment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*(?:export\s+|override\s+)?([\w.-]+)\s*([:?+!]*)=\s*([^#]*)`)
	})
	// It matches the innermost of nested references.
	makeReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$[({]([^(){}]*)[)}]`) })
)

func (p *Project) makefile(dir string) makefile {
	return p.readMakefile(dir, p.first(dir, "GNUmakefile", "Makefile", "makefile"))
}

func (p *Project) readMakefile(dir, name string) makefile {
	m := makefile{file: path.Join(dir, name), rules: map[string]*rule{}, variables: map[string]string{"MAKE": "make", "CURDIR": "."}}
	var current []*rule
	for lines := p.makeLines(dir, name); len(lines) > 0; {
		line := lines[0]
		lines = lines[1:]
		if included := m.include(dir, line); included != nil {
			for _, name := range included {
				lines = append(p.makeLines(dir, name), lines...)
			}
		} else if recipe, ok := strings.CutPrefix(line, "\t"); ok {
			for _, r := range current {
				r.recipe = append(r.recipe, recipe)
			}
		} else if match := makeAssignment().FindStringSubmatch(line); match != nil {
			m.assign(match[1], match[2], strings.TrimSpace(match[3]))
		} else if rules := m.addRules(line); rules != nil {
			current = rules
		}
	}
	return m
}

func (p *Project) makeLines(dir, name string) []string {
	return strings.Split(strings.ReplaceAll(p.read(dir, name), "\\\n", " "), "\n")
}

// include gives the files that the line includes for the first time.
func (m *makefile) include(dir, line string) (names []string) {
	if !oneOf(firstOf(strings.Fields(line)), "include -include sinclude") {
		return nil
	}
	for _, name := range strings.Fields(m.expand(line))[1:] {
		if file := path.Join(dir, name); !slices.Contains(m.included, file) {
			m.included, names = append(m.included, file), append(names, name)
		}
	}
	return names
}

func (m *makefile) assign(name, operator, value string) {
	if operator == "+" {
		value = m.variables[name] + " " + value
	}
	m.variables[name] = value
}

func (m *makefile) addRules(line string) (rules []*rule) {
	line, _, _ = strings.Cut(line, "#")
	targets, rest, ok := strings.Cut(line, ":")
	if !ok {
		return nil
	}
	prerequisites, recipe, _ := strings.Cut(strings.TrimPrefix(rest, ":"), ";")
	for target := range strings.FieldsSeq(targets) {
		if m.rules[target] == nil {
			m.rules[target] = &rule{}
		}
		if m.first == "" && !strings.HasPrefix(target, ".") {
			m.first = target
		}
		r := m.rules[target]
		r.prerequisites, r.recipe = append(r.prerequisites, prerequisites), append(r.recipe, recipe)
		rules = append(rules, r)
	}
	return rules
}

func (m makefile) has(target string) bool { return m.rules[target] != nil }

// expand fills in plain variables, for a few rounds since they may refer to themselves.
func (m makefile) expand(line string) string {
	for round := 0; round < 6 && len(line) < 16<<10; round++ {
		line = makeReference().ReplaceAllStringFunc(line, func(reference string) string {
			name := reference[2 : len(reference)-1]
			if value, ok := m.variables[name]; ok {
				return value
			}
			if strings.HasPrefix(name, "info ") {
				return ""
			}
			return unknown
		})
	}
	return strings.ReplaceAll(line, "$$", "$")
}

func (t *trace) make(at place, args []string) {
	at.dir = path.Join(at.dir, flagValue(args, "-C", "--directory"))
	m := t.project.makefile(at.dir)
	if name := flagValue(args, "-f", "--file"); name != "" {
		m = t.project.readMakefile(at.dir, name)
	}
	if t.called != nil {
		t.note(m.included...)
	}
	var targets []string
	for _, arg := range operands(args, "-C --directory -f") {
		if !strings.Contains(arg, "=") {
			targets = append(targets, arg)
		}
	}
	if len(targets) == 0 {
		targets = []string{m.first}
	}
	for _, target := range targets {
		t.needsMore = t.needsMore || !m.has(target)
		t.target(at, m, target)
	}
}

func (t *trace) target(at place, m makefile, target string) {
	if !m.has(target) {
		return
	}
	t.callsMakeTest = t.callsMakeTest || (target == "test" && at.dir == ".")
	t.addOwnTest(at, target, []string{"make", target})
	at.inStep = false
	if !t.enter(at, m.file, target) {
		return
	}
	at.inSideJob = at.inSideJob || isSideJob(target)
	for prerequisite := range strings.FieldsSeq(m.expand(strings.Join(m.rules[target].prerequisites, " "))) {
		t.target(at, m, prerequisite)
	}
	for _, line := range m.rules[target].recipe {
		t.shell(at, strings.TrimLeft(m.expand(line), "@-+ \t"))
	}
}
