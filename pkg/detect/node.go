package detect

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v4"
)

const (
	nodeRunners   = "jest vitest mocha ava tap uvu jasmine"
	scriptRunners = "npm-run-all run-s run-p"
	// These need a network, a daemon or a browser.
	outsideTools = "docker docker-compose playwright cypress codecov coveralls curl"
)

type packageJSON struct {
	PackageManager                string
	Scripts                       map[string]string
	Dependencies, DevDependencies map[string]string
	OptionalDependencies          map[string]string
	PeerDependencies              map[string]string
	Workspaces                    json.RawMessage // a list, or an object that holds one
}

func (p *Project) packageJSON(dir string) (manifest packageJSON) {
	_ = json.Unmarshal([]byte(p.read(dir, "package.json")), &manifest) // a field of the wrong type leaves the others
	return manifest
}

// members lists the directories of a workspace's packages.
func (p *Project) members(dir string) (dirs []string) {
	var workspace struct{ Packages []string }
	declared := p.packageJSON(dir).Workspaces
	_ = json.Unmarshal(declared, &workspace)
	_ = json.Unmarshal(declared, &workspace.Packages)
	_ = yaml.Unmarshal([]byte(p.read(dir, "pnpm-workspace.yaml")), &workspace)
	for _, pattern := range workspace.Packages {
		// Two levels stand for any depth, which would lead through node_modules.
		pattern = strings.ReplaceAll(path.Join(dir, pattern, "package.json"), "**", "{*,*/*}")
		files, _ := doublestar.Glob(p.fsys, pattern)
		for _, file := range files {
			if member := path.Dir(file); member != dir && !strings.Contains(member, "node_modules") {
				dirs = append(dirs, member)
			}
		}
	}
	return dirs
}

// installDir is the root for a member of its workspace.
func (p *Project) installDir(dir string) string {
	if dir != "." && slices.Contains(p.members("."), dir) {
		return "."
	}
	return dir
}

// manager names the package manager. The manifest's word beats a stray lock file.
func (p *Project) manager(dir string) string {
	declared, _, _ := strings.Cut(p.packageJSON(dir).PackageManager, "@")
	switch {
	case oneOf(declared, "npm pnpm yarn bun"):
		return declared
	case p.has(dir, "pnpm-lock.yaml", "pnpm-workspace.yaml"):
		return "pnpm"
	case p.has(dir, "yarn.lock"):
		return "yarn"
	case p.has(dir, "bun.lock", "bun.lockb"):
		return "bun"
	}
	return "npm"
}

// isModernYarn tells Yarn 2 and later from Yarn 1, whose flags differ.
func (p *Project) isModernYarn(dir string) bool {
	if version, ok := strings.CutPrefix(p.packageJSON(dir).PackageManager, "yarn@"); ok {
		return !strings.HasPrefix(version, "1.")
	}
	return strings.Contains("\n"+p.read(dir, "yarn.lock"), "\n__metadata:")
}

func (p *Project) nodeSetup(dir string) string {
	manager := p.manager(dir)
	locks, locked, unlocked := []string{"package-lock.json", "npm-shrinkwrap.json"}, "ci", "install --no-package-lock"
	switch {
	case manager == "pnpm":
		locks, locked, unlocked = []string{"pnpm-lock.yaml"}, "install --frozen-lockfile", "install --no-lockfile"
	case manager == "yarn" && p.isModernYarn(dir):
		locks, locked, unlocked = []string{"yarn.lock"}, "install --immutable", "install --no-immutable"
	case manager == "yarn":
		locks, locked, unlocked = []string{"yarn.lock"}, "install --frozen-lockfile", "install --no-lockfile"
	case manager == "bun":
		locks, locked, unlocked = []string{"bun.lock", "bun.lockb"}, "install --frozen-lockfile", "install --no-save"
	}
	m := p.packageJSON(dir)
	// Corepack downloads a declared manager at its first use, which must not be in the tests.
	needsInstall := m.PackageManager != "" || len(p.members(dir)) > 0 ||
		len(m.Dependencies)+len(m.DevDependencies)+len(m.OptionalDependencies)+len(m.PeerDependencies) > 0
	switch {
	case p.has(dir, locks...):
		return manager + " " + locked
	case needsInstall:
		return manager + " " + unlocked
	}
	return ""
}

func (p *Project) nodeTest(dir string, uses []use) string {
	manager := p.manager(p.installDir(dir))
	members := p.members(dir)
	command := ""
	script := p.testScript(dir, uses)
	if script != "" {
		command = runScript(manager, script)
	} else {
		command = cmp.Or(p.testMembers(dir, manager, members), p.testWithoutScript(dir, manager, uses))
	}
	// A workspace's packages import what the others have built. In one package, CI
	// shows that a test script needs the build only by running it afterwards.
	builtFirst := len(uses) > 0 && !slices.ContainsFunc(uses, func(u use) bool { return !u.afterBuild })
	needsBuild := len(members) > 0 || script == "" || slices.ContainsFunc(uses, func(u use) bool { return u.script != "" })
	if command != "" && builtFirst && needsBuild && p.packageJSON(dir).Scripts["build"] != "" {
		return runScript(manager, "build") + " && " + command
	}
	return command
}

func runScript(manager, script string) string {
	switch {
	case manager != "npm":
		return manager + " run " + quote(script)
	case script == "test":
		return "npm test --silent"
	}
	return "npm run " + quote(script) + " --silent"
}

// testScript prefers the usual names to CI's, which tends to add coverage.
func (p *Project) testScript(dir string, uses []use) string {
	scripts := p.packageJSON(dir).Scripts
	names := []string{"test:ci", "test"}
	for _, use := range uses {
		names = append(names, use.script)
	}
	names = slices.DeleteFunc(append(names, "test:unit", "test:run"), func(name string) bool {
		return scripts[name] == "" || strings.Contains(scripts[name], "no test specified") || p.scriptOnlyLints(dir, name)
	})
	for _, name := range names {
		watches := hasAny(strings.Fields(scripts[name]), "--watch --watchAll watch")
		if !watches && !p.scriptLeavesSandbox(dir, name) {
			return name
		}
	}
	return firstOf(names)
}

func (p *Project) scriptOnlyLints(dir, name string) bool {
	return name != "" && p.onlyLints(dir, "npm run "+quote(name))
}

func (p *Project) scriptLeavesSandbox(dir, name string) bool {
	return hasAny(p.trace(dir, "npm run "+quote(name)).programs, outsideTools)
}

// leavesSandbox reports whether a suite is known to need what the sandbox lacks.
func (p *Project) leavesSandbox(s suite, uses []use) bool {
	if s.tool != node {
		return false
	}
	drivesBrowser := s.dir != "." && p.packageJSON(s.dir).DevDependencies["puppeteer"] != ""
	return drivesBrowser || p.scriptLeavesSandbox(s.dir, p.testScript(s.dir, uses))
}

// testMembers is for a workspace whose root has no test script.
func (p *Project) testMembers(dir, manager string, members []string) string {
	tested := slices.DeleteFunc(slices.Clone(members), func(member string) bool {
		script := p.packageJSON(member).Scripts["test"]
		return script == "" || strings.Contains(script, "no test specified")
	})
	hasStub := slices.ContainsFunc(members, func(member string) bool {
		return strings.Contains(p.packageJSON(member).Scripts["test"], "no test specified")
	})
	switch {
	case !slices.ContainsFunc(tested, func(member string) bool { return !p.scriptOnlyLints(member, "test") }):
		return ""
	case hasStub: // it fails, so each package is named below
	case manager == "npm":
		return "npm test --workspaces --if-present"
	case manager == "pnpm":
		return "pnpm --recursive run test"
	case manager == "bun":
		return "bun run --filter '*' test"
	case p.isModernYarn(dir):
		return "yarn workspaces foreach --all run test"
	}
	// Yarn 1 stops at a package without the script.
	var commands []string
	for _, member := range tested {
		commands = append(commands, inDir(strings.TrimPrefix(member, dir+"/"), runScript(manager, "test")))
	}
	return strings.Join(commands, " && ")
}

// testWithoutScript is for a project whose CI calls the runner itself.
func (p *Project) testWithoutScript(dir, manager string, uses []use) string {
	installed := p.packageJSON(dir).DevDependencies
	for runner := range strings.FieldsSeq(nodeRunners) {
		if anyArg(uses, runner) && installed[runner] != "" {
			return map[string]string{"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bun run"}[manager] + " " + runner
		}
	}
	switch {
	case anyArg(uses, "--test"):
		return "node --test"
	case manager == "bun" && p.countTests(suite{node, dir}) > 0:
		return "bun test"
	}
	return ""
}
