package proof

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// This file checks that the base's tests pass against the changed product.

// part is a piece of the test side that can be put back as the base has it.
type part struct {
	*file
	restored Layout
}

type parts []part

func (ps parts) layout() Layout {
	layout := Layout{}
	for _, p := range ps {
		for name, version := range p.restored {
			layout[name] = version
		}
	}
	return layout
}

func (ps parts) where(keep func(part) bool) parts {
	return slices.DeleteFunc(slices.Clone(ps), func(p part) bool { return !keep(p) })
}

// asInBase restores whole files. One that the change adds is then absent, so it can disarm nothing.
func (all files) asInBase() (ps parts) {
	for _, f := range all {
		if f.inBase || f.inHead {
			ps = append(ps, part{f, Layout{f.path: {FromBase: f.inBase, Absent: !f.inBase}}})
		}
	}
	return ps
}

// checkBase restores the test side in three steps, from the files that are
// surely on it to those that may be product. Restoring product code could hide
// a fault, so no step relies on a later one.
func (p *prover) checkBase(ctx context.Context) error {
	if onlyTestsChanged := len(p.files.of(test)) == len(p.files); onlyTestsChanged || p.change.Command == "" {
		return nil
	}
	tests, err := p.followMoves(ctx, p.files.of(test).asInBase())
	if err != nil {
		return err
	}
	tests = tests.following(p.files.privateRenames())
	var restored parts
	for _, step := range []parts{slices.Concat(tests, p.insideProduct(), p.renamedHelpers()), p.files.of(support).asInBase(), p.files.of(shared).asInBase()} {
		if len(step) == 0 || p.baseFails {
			continue
		}
		if restored, err = p.judge(ctx, append(restored, step...), step[0].role == shared); err != nil {
			return err
		}
	}
	return p.checkOracles(ctx, restored)
}

// renamedHelpers puts back, for the base's tests to import, each module that only they use and that has moved unchanged.
func (p *prover) renamedHelpers() parts {
	return p.files.where(func(old *file) bool {
		isItsCopy := func(f *file) bool { return !f.inBase && f.head == old.base }
		return old.mayBeOracle && !old.inHead && slices.ContainsFunc(p.files, isItsCopy)
	}).asInBase()
}

// checkOracles restores, one at a time, each module that may be a helper or the product.
// No import links it to the rest of the change, so if the base's tests then fail, they compare the two.
func (p *prover) checkOracles(ctx context.Context, baseTests parts) error {
	const most = 8
	if hasChangedTests := len(p.result.Planned)+len(p.result.Broken) > 0; hasChangedTests || p.baseFails {
		return nil // tests that are not the base's would fail without any product module
	}
	oracles := p.files.where(func(f *file) bool { return f.mayBeOracle && f.inHead }).asInBase()
	for _, oracle := range oracles[:min(len(oracles), most)] {
		layout := slices.Concat(baseTests, parts{oracle}).layout()
		failure, guilty, err := p.suspect(ctx, layout, true)
		if guilty && err == nil {
			guilty, err = p.failsAgain(ctx, layout)
		}
		if err != nil {
			return err
		}
		if guilty {
			p.accuse(parts{oracle})
			p.result.Output = failure.Output
		}
	}
	return nil
}

// followMoves lets the base's tests run where their package has gone, if the suite is seen to read them there.
func (p *prover) followMoves(ctx context.Context, tests parts) (parts, error) {
	isRead := map[string]bool{}
	for _, moved := range tests.where(func(t part) bool { return t.movedTo != "" }) {
		if !isCase(moved.file) {
			isRead[moved.movedTo] = true
			continue
		}
		garbled := Layout{moved.movedTo: {Text: ")(\n"}}
		outcome, err := p.run(ctx, p.suite(garbled))
		if err != nil {
			return nil, err
		}
		isRead[moved.movedTo] = !outcome.Passed
	}
	for i, old := range tests {
		if !isRead[old.movedTo] {
			continue
		}
		moved := tests[slices.IndexFunc(tests, func(t part) bool { return t.path == old.movedTo })]
		tests[i].restored = Layout{moved.path: {Text: old.base}}
		if withoutImports(old.base) == withoutImports(moved.head) {
			tests[i].restored = nil
		}
	}
	return tests.where(func(t part) bool { return !isRead[t.path] && t.restored != nil }), nil
}

func withoutImports(text string) string {
	return strings.Join(slices.DeleteFunc(splitLines(text), importLine().MatchString), "")
}

// cleanExit matches a call that ends a process as a success, and with it any test run.
var cleanExit = text.LazyRegexp(`\b(?:os\.Exit|syscall\.Exit|process\.exit|process\.reallyExit|os\._exit|sys\.exit)\(0?\)`)

// insideProduct is the test side within product files: their inline tests, and new exits, which are taken out.
func (p *prover) insideProduct() (ps parts) {
	exits := func(f *file, text string) int {
		return len(cleanExit().FindAllString(strings.Join(readSource(f.path, text).bare, ""), -1))
	}
	changed, newExits := p.files.of(product), 0
	for _, f := range changed {
		newExits += exits(f, f.head) - exits(f, f.base)
	}
	for _, f := range changed.where(func(f *file) bool { return f.inHead }) {
		text := f.head
		if f.hasChangedInlineTests() {
			text = graft(f.path, f.head, f.base)
		}
		if newExits > 0 && exits(f, f.head) > exits(f, f.base) {
			text = withoutNewExits(f, text)
		}
		if text != f.head {
			ps = append(ps, part{f, Layout{f.path: {Text: text}}})
		}
	}
	return ps
}

func withoutNewExits(f *file, text string) string {
	lines, old := splitLines(text), splitLines(f.base)
	for i, line := range lines {
		if slices.Contains(old, line) {
			continue
		}
		lines[i] = cleanExit().ReplaceAllStringFunc(line, func(call string) string {
			if languageOf(f.path) == golang { // its import must stay in use
				pkg, _, _ := strings.Cut(call, ".")
				return pkg + ".Getpid()"
			}
			return "[]"
		})
	}
	return strings.Join(lines, "")
}

// unchecked is what a proof that was cut short must leave to the reviewer or a person.
func (p *prover) unchecked() parts {
	mayBeTestSide := func(f *file) bool { return f.role == test || f.role == support || f.role == shared || f.mayBeOracle }
	return append(p.files.where(mayBeTestSide).asInBase(), p.insideProduct()...)
}

func (p *prover) accuse(responsible parts) {
	for _, r := range responsible {
		if p.isPlanned(r) {
			p.result.Planned = append(p.result.Planned, r.path)
		} else {
			p.result.Broken = append(p.result.Broken, r.path)
		}
	}
}

func (p *prover) isPlanned(r part) bool { return slices.Contains(p.change.Planned, r.path) }

// capped fits a list of files into a record.
func capped(names []string) []string {
	const most = 40
	if len(names) <= most {
		return names
	}
	return append(names[:most], ticket.ProofNote(fmt.Sprintf("and %d more files", len(names)-most)))
}
