package detect

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// packageManager follows a call of npm, pnpm, Yarn or Bun into the script that it runs.
func (t *trace) packageManager(at place, args []string) {
	at.dir = t.project.projectDir(node, path.Join(at.dir, flagValue(args, "--prefix", "--dir", "--cwd", "-C")))
	words := operands(args[1:], "--prefix --dir --cwd -C --filter -F --workspace")
	if i := slices.IndexFunc(words, func(word string) bool { return oneOf(word, "run run-script") }); i >= 0 {
		words = words[i+1:]
	}
	name, scripts := firstOf(words), t.project.packageJSON(at.dir).Scripts
	if name == "t" {
		name = "test"
	}
	installs := name == "" || (oneOf(name, "install i ci add") && !slices.Contains(args, "run"))
	if reachesMembers(args) && !installs {
		t.enterMembers(at, name)
	}
	switch {
	case installs:
		t.needsMore = true
		t.add(at, node, args, false)
	case oneOf(name, "exec dlx x"):
		t.addPackageCall(at, args, firstOf(words[1:]))
		t.nodeProgram(at, append([]string{"npx"}, words[1:]...))
	case scripts[name] == "" && !isTestName(name):
		if !reachesMembers(args) {
			t.addPackageCall(at, args, name)
		}
		t.nodeProgram(at, append([]string{"npx"}, words...))
	default:
		t.script(at, args, name)
	}
}

func isTestName(script string) bool {
	isChore := mentions(script, "lint format")
	return mentions(script, "test tests unit coverage") && !isChore && !isSideJob(script)
}

func (t *trace) script(at place, args []string, name string) {
	script := t.project.packageJSON(at.dir).Scripts[name]
	callsRunner := mentions(script, nodeRunners) && !isSideJob(name)
	t.add(at, node, args, isTestName(name) || callsRunner).script = name
	if script != "" {
		t.enterScript(at, name)
	}
}

func (t *trace) enterScript(at place, name string) {
	at.inScript, at.inStep = true, false
	if !t.enter(at, path.Join(at.dir, "package.json"), name) {
		return
	}
	scripts := t.project.packageJSON(at.dir).Scripts
	for _, hook := range []string{"pre" + name, name, "post" + name} {
		t.shell(at, scripts[hook])
	}
	if mentions(scripts[name], "turbo lerna nx") {
		t.enterMembers(at, name)
	}
}

// enterScripts follows the names and patterns that npm-run-all is given.
func (t *trace) enterScripts(at place, patterns []string) {
	for _, name := range slices.Sorted(maps.Keys(t.project.packageJSON(at.dir).Scripts)) {
		for _, pattern := range patterns {
			if matches, _ := path.Match(firstOf(strings.Fields(pattern)), name); matches {
				t.enterScript(at, name)
			}
		}
	}
}

func reachesMembers(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return oneOf(flag, "-r --recursive --filter -F -w -ws --workspace --workspaces workspace workspaces")
	})
}

// enterMembers follows a script into every package of a workspace, whatever filter the call has.
func (t *trace) enterMembers(at place, name string) {
	for _, member := range t.project.members(at.dir) {
		at.dir = member
		t.enterScript(at, name)
	}
}

func (t *trace) nodeProgram(at place, args []string) {
	if oneOf(args[0], "npx bunx") {
		t.programs = append(t.programs, firstOf(fromProgram(args[1:])))
	}
	t.needsMore = t.needsMore || !at.inScript // outside a script, it may be no package of the project
	t.add(at, node, args, hasAny(args, nodeRunners+" --test"))
}
