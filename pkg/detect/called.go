package detect

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/syntax"
)

const (
	shells       = "sh bash dash zsh ksh source ."
	interpreters = "node tsx ts-node zx bun deno python python3 ruby perl php pwsh"
	// These start the program that is named after them.
	launchers = "exec command nice timeout xargs npx bunx uv poetry pdm pipenv hatch bundle run"
	// Their value is a file that configures a tool, or that it loads first.
	configFlags = "--config --config-file --rcfile --project --require --import --loader --setup --settings --ignore-path -c -p -r"

	// These words mark a package's scripts, and a Makefile's targets, as checks or as setup.
	checkNames   = "test tests check checks lint typecheck types verify ci"
	installHooks = "preinstall install postinstall preprepare prepare postprepare prepublish"

	toolDirs    = "scripts script tools tooling hack ci .ci .github config configs build-aux"
	toolWords   = "setup teardown config preset runner reporter environment tsconfig eslint lint check verify"
	productDirs = "src lib app cmd dist"
)

// Called lists the files that run or are loaded as tools when these commands
// run, or the project's CI, checks and install hooks. It follows one script into
// the next. The code under test and the tests themselves are left out.
func (p *Project) Called(commands ...string) []string {
	t := &trace{project: p, called: map[string]bool{}}
	for _, command := range commands {
		t.shell(place{dir: "."}, command)
	}
	_ = fs.WalkDir(p.fsys, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && oneOf(entry.Name(), inertDirs):
			return fs.SkipDir
		case !entry.IsDir():
			t.startFrom(file)
		}
		return nil
	})
	t.note(t.files...)
	return slices.Sorted(maps.Keys(t.called))
}

// startFrom follows a file that some tool finds by itself.
func (t *trace) startFrom(file string) {
	at, name := place{dir: path.Dir(file)}, path.Base(file)
	switch {
	case at.dir == ".github/workflows" || oneOf(name, "action.yml action.yaml"):
		t.followSteps(file)
	case name == "package.json":
		for script := range t.project.packageJSON(at.dir).Scripts {
			if mentions(script, checkNames) || oneOf(script, installHooks) {
				t.enterScript(at, script)
			}
		}
	case oneOf(name, "Makefile makefile GNUmakefile"):
		m := t.project.makefile(at.dir)
		for target := range m.rules {
			if mentions(target, checkNames) {
				t.make(at, []string{target})
			}
		}
	case endsLike(file, ".gitlab-ci.yml .travis.yml jenkinsfile azure-pipelines.yml .circleci/* .buildkite/* .ci/* tsconfig*.json pyproject.toml"),
		mayConfigure(name) && (isCheckConfig(file) || isHook(file)), inDirNamed(file, ".husky .githooks"):
		t.followMentions(file)
	}
}

// mayConfigure is a quick test that spares most of a large project's files the patterns.
func mayConfigure(name string) bool {
	return !oneOf(path.Ext(name), ".go .rs .java .kt .c .h .cc .cpp .cs .md .tsx .jsx .css .html .png .svg .jpg")
}

// followSteps reads a workflow that tests changes, or an action.
func (t *trace) followSteps(file string) {
	var w struct {
		workflow `yaml:",inline"`
		Runs     job
	}
	_ = yaml.Unmarshal([]byte(t.project.read(".", file)), &w) // what cannot be read is no evidence
	jobs := []job{w.Runs}
	for i := 1; i < len(w.Jobs.Content) && w.runsOnChanges(); i += 2 {
		var j job
		_ = w.Jobs.Content[i].Decode(&j)
		jobs = append(jobs, j)
	}
	for _, j := range jobs {
		for _, step := range j.Steps {
			// One text, so that a matrix value is the same in both parts.
			for _, text := range expandMatrix(cmp.Or(step.Dir, j.Defaults.Run.Dir, w.Defaults.Run.Dir, ".")+"\n"+step.Run, &j.Strategy.Matrix) {
				dir, script, _ := strings.Cut(text, "\n")
				t.shell(place{dir: path.Clean(dir), scriptDir: path.Dir(file)}, script)
			}
		}
	}
	if w.On.IsZero() { // an action names its programs under keys of its own
		for _, word := range tokens(t.project.read(".", file)) {
			if program := path.Join(path.Dir(file), word); t.project.Has(program) && path.Dir(file) != "." {
				t.note(program)
			}
		}
	}
}

func (t *trace) note(files ...string) {
	for _, file := range files {
		t.called[file] = true
	}
}

// pipesIntoCheck reports whether a program's output is what is being tested, as in `./greet | grep -q hello`.
func pipesIntoCheck(node *syntax.BinaryCmd) bool {
	last, isCall := node.Y.Cmd.(*syntax.CallExpr)
	return node.Op == syntax.Pipe && isCall && len(last.Args) > 0 && oneOf(last.Args[0].Lit(), "grep diff cmp")
}

// followFiles follows the script that a command runs, and the files that configure it.
func (t *trace) followFiles(at place, args []string) {
	program, rest := path.Base(args[0]), args[1:]
	for flag := range strings.FieldsSeq(configFlags) {
		for _, file := range t.resolve(at, flagValue(rest, flag)) {
			if t.project.Has(file) && !oneOf(program, "cp rm mkdir grep wc cat ls") {
				t.followMentions(file)
			}
		}
	}
	operand := firstOf(slices.DeleteFunc(operands(rest, configFlags), func(word string) bool { return word == "run" || word == "pipefail" }))
	switch {
	case oneOf(program, launchers):
		next := fromProgram(rest)
		if program == "timeout" && len(next) > 0 {
			next = next[1:]
		}
		t.call(at, next)
	case oneOf(program, shells) && flagValue(rest, "-c", "-ec") != "":
		t.shell(at, flagValue(rest, "-c", "-ec"))
	case oneOf(program, shells):
		t.followScript(at, operand, true)
	case oneOf(program, interpreters) && flagValue(rest, "-m") != "":
		if module := strings.ReplaceAll(flagValue(rest, "-m"), ".", "/") + ".py"; t.project.has(at.dir, module) {
			t.followScript(at, module, false)
		}
	case oneOf(program, interpreters) && !hasAny(rest, "--test -e -c"):
		t.followScript(at, operand, false)
	case program == "go" && firstOf(rest) == "run":
		sources, _ := fs.Glob(t.project.fsys, path.Join(at.dir, operand, "*.go"))
		t.note(slices.DeleteFunc(append(sources, path.Join(at.dir, operand)), func(file string) bool { return !isTool(file) })...)
	case strings.Contains(args[0], "/"):
		t.followScript(at, args[0], false)
	}
}

// resolve gives the files that a word may name. A start such as "$ROOT/" or
// "$(dirname "$0")/" may stand for any of the directories that scripts start from.
func (t *trace) resolve(at place, word string) (files []string) {
	dirs := []string{at.dir}
	if _, tail, computed := strings.CutLast(word, unknown); computed {
		word, dirs = strings.TrimPrefix(tail, "/"), []string{at.dir, at.scriptDir, "."}
	} else if strings.Contains(at.dir, unknown) {
		_, below, _ := strings.CutLast(at.dir, unknown)
		dirs = []string{path.Join(at.scriptDir, "."+below), path.Join(".", "."+below), at.scriptDir, "."}
	}
	for _, dir := range dirs {
		if file := path.Join(dir, word); word != "" && fs.ValidPath(file) && !t.project.isDir(file) {
			files = append(files, file)
		}
	}
	return files
}

// followScript also notes a script that does not exist, since a change could add it.
func (t *trace) followScript(at place, word string, byShell bool) {
	for _, file := range t.resolve(at, word) {
		isProduct := inDirNamed(file, productDirs) && !mentions(path.Base(file), checkNames)
		if !isTool(file) && (isProduct || isTestFile(file)) {
			continue
		}
		content := t.project.read(".", file)
		firstLine, _, _ := strings.Cut(content, "\n")
		t.followMentions(file)
		inShell := byShell || path.Ext(file) == ".sh" || (strings.HasPrefix(firstLine, "#!") && mentions(firstLine, shells))
		inside := place{dir: at.dir, scriptDir: path.Dir(file)}
		if strings.Contains(at.dir, unknown) { // or a script that calls itself would be read for ever
			inside.dir = "."
		}
		if inShell && t.project.isDir(inside.dir) && t.enter(inside, file, "") {
			t.shell(inside, content)
		}
	}
}

// followMentions notes a file in a language that the trace cannot read. Of the
// paths that it holds, those that look like tools are followed in turn.
func (t *trace) followMentions(file string) {
	if !t.enter(place{}, file, "mentions") {
		return
	}
	for _, word := range tokens(t.project.read(".", file)) {
		for _, mentioned := range t.project.filesNamed(word, path.Dir(file)) {
			if isTool(mentioned) {
				t.followScript(place{dir: "."}, mentioned, false)
			}
		}
	}
}

func tokens(content string) []string {
	content = strings.NewReplacer("<rootDir>", ".", "{toxinidir}", ".").Replace(content)
	return strings.FieldsFunc(content, func(r rune) bool { return strings.ContainsRune(" \t\n\"'`()[]{},;:=|&<>", r) })
}

// filesNamed reads a word as a path, a pattern or an import, from dir and from the root.
func (p *Project) filesNamed(word, dir string) (files []string) {
	for _, from := range slices.Compact([]string{dir, "."}) {
		name := path.Join(from, word)
		if strings.Contains(word, "*") && strings.Contains(word, "/") && !strings.Contains(word, "**") {
			matches, _ := fs.Glob(p.fsys, name)
			files = append(files, matches...)
		}
		endings := []string{"", ".py"}
		if strings.HasPrefix(word, ".") {
			endings = []string{"", ".js", ".cjs", ".mjs", ".ts", ".json", "/index.js"}
		}
		for _, ending := range endings {
			files = append(files, name+ending)
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return !p.Has(file) })
}

// isTool tells from a file's place or name that it serves the tests, and is not their subject.
func isTool(file string) bool {
	isCode := oneOf(cmp.Or(path.Ext(file), ".sh"), ".sh .bash .js .cjs .mjs .ts .mts .py .rb .pl .go .json .yml .yaml .toml .ini .cfg")
	name := strings.ToLower(path.Base(file))
	namedAsTool := mentions(name, toolWords) && !isTestFile(file)
	if inDirNamed(file, productDirs) {
		namedAsTool = strings.Contains(name, "setup") && strings.Contains(strings.ToLower(file), "test")
	}
	return isCode && (inDirNamed(file, toolDirs) || namedAsTool)
}

// isTestFile goes by the name alone: a test directory may also hold the script that runs its tests.
func isTestFile(file string) bool {
	name := path.Base(file)
	return endsLike(name, "*[._-]{test,spec}.* test_*.*") && !mentions(name, "run all")
}
