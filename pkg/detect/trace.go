package detect

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A trace is what some commands would run, followed through Makefiles and package.json.
type trace struct {
	project *Project
	entered map[definition]bool
	called  map[string]bool // nil, unless the trace also reads the scripts that are run; see Project.Called

	uses          []use
	calls         []call
	unparsed      bool     // some shell could not be read, so calls is not whole
	programs      []string // every one, by its base name
	files         []string // whose recipes and scripts were followed
	ownTests      []string // the project's own test scripts and targets that CI's steps call
	callsMakeTest bool
	runsScript    bool // one that cannot be followed
	needsMore     bool // than setup provides: it may download, or use a tool that only CI has
}

// A use is one call of a toolchain.
type use struct {
	suite
	args       []string // with the program
	cwd        string   // which its paths start from
	runsTests  bool
	script     string // of package.json, if the call runs one
	inScript   bool   // called by such a script, which then stands for it
	afterBuild bool   // CI runs the build script first
}

// A place is where a command stands.
type place struct {
	dir                 string
	inScript, inSideJob bool
	inStep              bool   // directly in a step of CI
	scriptDir           string // of the shell script that is being read, if any
}

type definition struct {
	place
	file, name string
}

// unknown stands for a part of a word that only running the command would tell.
const unknown = "_unknown_"

func (p *Project) trace(dir, command string) *trace {
	t := &trace{project: p}
	t.shell(place{dir: dir}, command)
	return t
}

func (t *trace) usesTool(tool *toolchain) bool {
	return slices.ContainsFunc(t.uses, func(u use) bool { return u.tool == tool })
}

// enter reports whether a target or script is met for the first time, since they may call each other.
func (t *trace) enter(at place, file, name string) bool {
	if t.entered == nil {
		t.entered = map[definition]bool{}
	}
	if t.entered[definition{at, file, name}] {
		return false
	}
	t.entered[definition{at, file, name}] = true
	t.files = append(t.files, file)
	return true
}

func (t *trace) shell(at place, script string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.runsScript, t.needsMore, t.unparsed = true, true, true
		return
	}
	t.walk(at, file)
}

func (t *trace) walk(at place, root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell:
			if node != root { // its cd ends with it
				t.walk(at, node)
				return false
			}
		case *syntax.BinaryCmd:
			if t.called != nil && pipesIntoCheck(node) {
				return false
			}
		case *syntax.CallExpr:
			var args []string
			for _, word := range node.Args {
				args = append(args, literal(word.Parts))
			}
			if len(args) == 2 && args[0] == "cd" {
				at.dir = path.Join(at.dir, args[1])
			} else {
				t.call(at, args)
			}
			return false
		}
		return true
	})
}

func literal(parts []syntax.WordPart) (word string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word += part.Value
		case *syntax.SglQuoted:
			word += part.Value
		case *syntax.DblQuoted:
			word += literal(part.Parts)
		default:
			word += unknown
		}
	}
	return word
}

// call sorts one command by its program.
func (t *trace) call(at place, args []string) {
	if len(args) == 0 {
		return
	}
	program, rest := path.Base(args[0]), args[1:]
	t.programs, t.calls = append(t.programs, program), append(t.calls, call{at.dir, args})
	if t.called != nil {
		t.followFiles(at, args)
	}
	verb := firstOf(operands(rest, "-C --manifest-path"))
	switch {
	case oneOf(program, "env cross-env time corepack"):
		t.call(at, fromProgram(rest))
	case oneOf(program, "sudo xvfb-run"):
		t.needsMore = true
		t.call(at, fromProgram(rest))
	case oneOf(program, "echo printf mkdir rm touch cat grep tee set test [ true exit :"):
	case program == "make":
		t.make(at, rest)
	case oneOf(program, "npm pnpm yarn bun"):
		t.packageManager(at, args)
	case oneOf(program, scriptRunners) && at.inScript:
		t.enterScripts(at, operands(rest, ""))
	case oneOf(program, "npx bunx node") || oneOf(program, nodeRunners):
		t.nodeProgram(at, args)
	case oneOf(program, "go richgo gotestsum gotest ginkgo"):
		at.dir = path.Join(at.dir, flagValue(rest, "-C"))
		callsRunner := mentions(strings.Join(args, " "), "gotestsum gotest ginkgo") && !oneOf(verb, "install get")
		runsTests := verb == "test" || callsRunner
		t.needsMore = t.needsMore || program != "go" || !oneOf(verb, "test vet build")
		t.add(at, golang, args, runsTests && !isSideJob(flagValue(rest, "-tags", "--tags")))
	case program == "cargo":
		at.dir = path.Join(at.dir, path.Dir(flagValue(rest, "--manifest-path")))
		t.needsMore = t.needsMore || !oneOf(verb, "test build check")
		t.add(at, rust, args, verb != "install" && hasAny(rest, "test nextest llvm-cov tarpaulin"))
	case oneOf(program, "uv poetry pdm pipenv hatch tox nox pytest coverage") || strings.HasPrefix(program, "python"):
		t.pythonProgram(at, args)
	case oneOf(program, "mvn mvnw"):
		t.add(at, maven, args, hasAny(rest, "test verify package install") && !hasAny(rest, "-DskipTests"))
	case oneOf(program, "gradle gradlew"):
		t.add(at, gradle, args, hasAny(rest, "test check build"))
	case oneOf(program, "bundle rake rspec rails"):
		isDefaultTask := path.Base(args[len(args)-1]) == "rake"
		t.add(at, ruby, args, isDefaultTask || hasAny(args, "rspec test spec"))
	default:
		t.needsMore = true
		// A program that package.json calls is one of its packages.
		isPackage := at.inScript && !oneOf(program, "sh bash") && !strings.Contains(args[0], "/")
		t.runsScript = t.runsScript || !isPackage
		script := args[0]
		if oneOf(program, "sh bash") {
			script = firstOf(operands(rest, ""))
		}
		if t.project.has(at.dir, script) {
			t.addOwnTest(at, script, args)
		}
	}
}

// addOwnTest keeps a step's call of a script or target whose name says that it runs the tests, and nothing else.
func (t *trace) addOwnTest(at place, name string, args []string) {
	saysMore := slices.ContainsFunc(words(path.Base(name)), func(word string) bool {
		return !oneOf(word, "test tests runtests check unit run all ci sh bash py")
	})
	if !at.inStep || saysMore || !mentions(name, "test tests runtests check") || isSideDir(at.dir) || isSideJob(strings.Join(args, " ")) {
		return
	}
	command := inDir(at.dir, quoteAll(args))
	if !strings.Contains(command, unknown) && !slices.Contains(t.ownTests, command) {
		t.ownTests = append(t.ownTests, command)
	}
}

func (t *trace) add(at place, tool *toolchain, args []string, runsTests bool) *use {
	t.uses = append(t.uses, use{
		suite: suite{tool, t.project.projectDir(tool, at.dir)},
		args:  args, cwd: at.dir, runsTests: runsTests && !at.inSideJob, inScript: at.inScript,
	})
	return &t.uses[len(t.uses)-1]
}

// projectDir goes up to the manifest, as the tools do.
func (p *Project) projectDir(tool *toolchain, dir string) string {
	if isSideDir(dir) || !p.isDir(dir) { // such as another repository that CI checks out
		return dir
	}
	for dir != "." && !p.holds(suite{tool, dir}) {
		dir = path.Dir(dir)
	}
	return dir
}
