package detect

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
)

func (p *Project) chooseTest() string {
	ci := p.traceWorkflows()
	makeTest := p.trace(".", "make test")
	suites := p.testedBy(ci)
	if len(suites) == 0 {
		suites = p.testedBy(makeTest)
	}
	if len(suites) == 0 {
		if guessed := p.guess(); len(guessed) > 0 {
			return p.join(guessed)
		}
		return p.lastResort(ci)
	}
	// CI may test the root in a way that cannot be followed, and a part in one that can.
	atRoot := func(s suite) bool { return s.dir == "." }
	if !slices.ContainsFunc(sorted(suites), atRoot) {
		if main, ok := p.mostTested("."); ok && p.testsOutside(main, suites) {
			suites[main] = nil
		}
	}
	// The Makefile knows the flags and variables that the tests need.
	coversAll := slices.Equal(sorted(p.testedBy(makeTest)), sorted(suites))
	leavesSandbox := slices.ContainsFunc(makeTest.uses, func(u use) bool { return p.leavesSandbox(u.suite, []use{u}) })
	if ci.callsMakeTest && coversAll && !makeTest.needsMore && !leavesSandbox {
		return "make test"
	}
	return p.join(suites)
}

// evidence holds suites, each with the commands that were seen to run it.
type evidence map[suite][]use

func sorted(suites evidence) []suite { return slices.SortedFunc(maps.Keys(suites), compareSuites) }

func (p *Project) join(suites evidence) string {
	var commands []string
	for _, s := range sorted(suites) {
		commands = append(commands, inDir(s.dir, p.command(s, suites[s])))
	}
	return strings.Join(commands, " && ")
}

// testedBy gives the suites that a trace runs, and that have a command here.
func (p *Project) testedBy(t *trace) evidence {
	suites := evidence{}
	for _, use := range t.uses {
		if use.runsTests && !use.inScript && !isSideDir(use.dir) && !p.scriptOnlyLints(use.dir, use.script) {
			suites[use.suite] = append(suites[use.suite], use)
		}
	}
	maps.DeleteFunc(suites, func(s suite, uses []use) bool {
		onlyLints := s.tool == python && p.countTests(s) == 0 // tox runs linters too
		return onlyLints || p.command(s, uses) == "" || p.leavesSandbox(s, uses)
	})
	all := maps.Clone(suites)
	maps.DeleteFunc(suites, func(s suite, _ []use) bool {
		_, rootRuns := all[suite{s.tool, "."}]
		_, pythonRuns := all[suite{python, s.dir}]
		isPartOfRoot := rootRuns && s.dir != "." && s.tool != golang // a nested Go module is apart from its parent
		return isPartOfRoot || (pythonRuns && p.isPythonExtension(s))
	})
	return suites
}

// isPythonExtension reports whether a crate is tested from Python, without which it may not even link.
func (p *Project) isPythonExtension(s suite) bool {
	return s.tool == rust && strings.Contains(p.read(s.dir, "Cargo.toml"), "pyo3")
}

// guess goes by test files: the root's, or else those of the projects just below it.
func (p *Project) guess() evidence {
	if main, ok := p.mostTested("."); ok {
		return evidence{main: nil}
	}
	if p.command(suite{node, "."}, nil) != "" || p.makefile(".").has("test") {
		return nil
	}
	suites := evidence{}
	entries, _ := fs.ReadDir(p.fsys, ".")
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if part, ok := p.mostTested(entry.Name()); ok {
			suites[part] = nil
		}
	}
	return suites
}

func (p *Project) mostTested(dir string) (best suite, ok bool) {
	most := 0
	for _, tool := range toolchains {
		s := suite{tool, dir}
		if p.command(s, nil) == "" || p.leavesSandbox(s, nil) {
			continue
		}
		testedFromPython := p.isPythonExtension(s) && p.countTests(suite{python, dir}) > 0
		if count := p.countTests(s); count > most && !testedFromPython {
			best, most = s, count
		}
	}
	return best, most > 0
}

// testsOutside reports whether s has a test file that none of the suites runs.
func (p *Project) testsOutside(s suite, suites evidence) bool {
	others := sorted(suites)
	return slices.ContainsFunc(p.testFiles()[s.tool], func(file string) bool {
		return !slices.ContainsFunc(others, func(other suite) bool { return other.tool == s.tool && isUnder(file, other.dir) })
	})
}

// lastResort is for a project in which no test file was recognised. What its
// authors wrote comes before what a manifest suggests.
func (p *Project) lastResort(ci *trace) string {
	if own := slices.DeleteFunc(ci.ownTests, func(command string) bool { return p.onlyLints(".", command) }); len(own) > 0 {
		return strings.Join(own, " && ")
	}
	if p.makefile(".").has("test") && !p.onlyLints(".", "make test") {
		return "make test"
	}
	for _, tool := range []*toolchain{node, rust, golang, maven, gradle, ruby} {
		if command := p.command(suite{tool, "."}, nil); command != "" {
			return command
		}
	}
	// Python's files often only configure a linter.
	if p.has(".", "pytest.ini", "uv.lock", "poetry.lock") || mentions(p.read(".", "pyproject.toml")+" "+p.read(".", "setup.cfg"), "pytest project poetry metadata") {
		return p.command(suite{python, "."}, nil)
	}
	return ""
}

const linters = "eslint prettier markdownlint markdownlint-cli2 remark stylelint cspell commitlint textlint biome standard xo oxlint " +
	"tslint jshint ruff flake8 black shellcheck yamllint clang-format golangci-lint"

// onlyLints goes by the programs that a command leads to, since a test's name may mention a linter too.
func (p *Project) onlyLints(dir, command string) bool {
	programs := p.trace(dir, command).programs
	return hasAny(programs, linters) && !slices.ContainsFunc(programs, func(program string) bool {
		return !oneOf(program, linters+" "+scriptRunners+" make npm pnpm yarn npx env cross-env echo tsc")
	})
}
