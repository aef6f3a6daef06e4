package detect

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

type toolchain struct {
	manifests []string // any of them makes a directory a project
	locks     []string // and other files that say what is installed
	testFiles []string // patterns of their names

	testDirFiles []string // extensions that make a test of any file in a test directory
}

var (
	node = &toolchain{
		manifests: []string{"package.json"},
		locks: []string{
			"package-lock.json", "npm-shrinkwrap.json", ".npmrc", "pnpm-lock.yaml", "pnpm-workspace.yaml", ".pnpmfile.cjs",
			"yarn.lock", ".yarnrc", ".yarnrc.yml", "bun.lock", "bun.lockb", "bunfig.toml", ".nvmrc", ".node-version", ".bun-version",
		},
		testFiles:    []string{"*[._]test.*[jt]s", "*.spec.*[jt]s", "*.test.[jt]sx", "*.spec.[jt]sx", "test*.[jt]s"},
		testDirFiles: []string{".js", ".mjs", ".cjs", ".ts"},
	}
	rust = &toolchain{
		manifests:    []string{"Cargo.toml"},
		locks:        []string{"Cargo.lock", "rust-toolchain", "rust-toolchain.toml"},
		testFiles:    []string{"lib.rs", "main.rs", "*test*.rs"}, // tests stand beside the code
		testDirFiles: []string{".rs"},
	}
	python = &toolchain{
		manifests: []string{"pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "manage.py"},
		locks:     []string{"uv.lock", "uv.toml", "poetry.lock", "poetry.toml", "pdm.lock", "Pipfile", "Pipfile.lock", ".python-version"},
		testFiles: []string{"test*.py", "*_test.py"},
	}
	golang = &toolchain{
		manifests: []string{"go.mod", "go.work"},
		locks:     []string{"go.sum", "go.work.sum", ".go-version"},
		testFiles: []string{"*_test.go"},
	}
	maven = &toolchain{
		manifests: []string{"pom.xml", "mvnw"},
		locks:     []string{"maven-wrapper.properties", ".java-version", ".sdkmanrc"},
		testFiles: []string{"*Test.java", "*Tests.java", "*Test.kt"},
	}
	gradle = &toolchain{
		manifests: []string{"gradlew", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
		locks:     []string{"gradle.lockfile", "gradle.properties", "gradle-wrapper.properties", "libs.versions.toml"},
		testFiles: maven.testFiles,
	}
	ruby = &toolchain{
		manifests: []string{"Gemfile", ".rspec"},
		locks:     []string{"Gemfile.lock", ".ruby-version"},
		testFiles: []string{"*_spec.rb", "*_test.rb", "test_*.rb"},
	}

	// Their order settles a choice that nothing else does.
	toolchains = []*toolchain{node, rust, python, golang, maven, gradle, ruby}
)

// IsDependencyFile reports whether a change to the file can change what setup installs.
func IsDependencyFile(file string) bool {
	name := path.Base(file)
	if name == "manage.py" || name == "pytest.ini" || name == ".rspec" { // they mark a project, and name no dependency
		return false
	}
	pinsTools := slices.Contains([]string{".tool-versions", "mise.toml", ".mise.toml", "mise.lock"}, name)
	return pinsTools || IsRequirements(file) || path.Ext(name) == ".gemspec" || slices.ContainsFunc(toolchains, func(t *toolchain) bool {
		return slices.Contains(t.manifests, name) || slices.Contains(t.locks, name)
	})
}

// A suite is one toolchain's tests in one directory.
type suite struct {
	tool *toolchain
	dir  string
}

// compareSuites puts the root first.
func compareSuites(a, b suite) int {
	return cmp.Or(strings.Compare(a.dir, b.dir), slices.Index(toolchains, a.tool)-slices.Index(toolchains, b.tool))
}

func (p *Project) holds(s suite) bool { return p.has(s.dir, s.tool.manifests...) }

// command gives a suite's test command, or "". The uses are how CI runs it.
func (p *Project) command(s suite, uses []use) string {
	if !p.holds(s) {
		return ""
	}
	switch s.tool {
	case node:
		return p.nodeTest(s.dir, uses)
	case python:
		return p.pythonTest(s.dir, uses)
	case golang:
		return p.goTest(s.dir, uses)
	case rust:
		if anyArg(uses, "--workspace", "--all") {
			return "cargo test --quiet --workspace"
		}
		return "cargo test --quiet"
	case maven:
		return p.wrapperOr(s.dir, "mvnw", "mvn") + " -B -q test"
	case gradle:
		return p.wrapperOr(s.dir, "gradlew", "gradle") + " test"
	}
	return p.rubyTest(s.dir, uses)
}

// setup gives a suite's setup command, or "". None may change a tracked file.
func (p *Project) setup(s suite, test *trace) string {
	command := ""
	switch s.tool {
	case node:
		s.dir = p.installDir(s.dir)
		command = p.nodeSetup(s.dir)
	case python:
		command = p.pythonSetup(s.dir, test)
	case golang:
		command = "go mod download"
	case rust:
		command = "cargo fetch"
		if p.has(s.dir, "Cargo.lock") {
			command += " --locked"
		}
	case ruby:
		if p.has(s.dir, "Gemfile.lock") {
			command = "BUNDLE_FROZEN=true bundle install"
		} else if p.has(s.dir, "Gemfile") && test.usesTool(ruby) {
			command = "bundle install"
		}
	}
	return inDir(s.dir, command)
}

func (p *Project) wrapperOr(dir, wrapper, program string) string {
	if p.has(dir, wrapper) {
		return "./" + wrapper
	}
	return program
}

// goTest keeps those of CI's flags that decide which tests can pass.
func (p *Project) goTest(dir string, uses []use) string {
	command := "go test"
	if len(uses) > 0 {
		args := uses[0].args
		if slices.Contains(args, "-short") {
			command += " -short"
		}
		if flagValue(args, "-p") == "1" {
			command += " -p 1"
		}
		if tags := flagValue(args, "-tags", "--tags"); tags != "" && !strings.Contains(tags, unknown) {
			command += " -tags " + quote(tags)
		}
	}
	if paths := p.testPaths(suite{golang, dir}, uses); paths != nil {
		return command + " " + quoteAll(paths)
	}
	if !p.has(dir, "go.mod") { // ./... finds nothing at the root of a workspace
		return command + " $(go list -m -f '{{.Dir}}/...')"
	}
	return command + " ./..."
}

func (p *Project) rubyTest(dir string, uses []use) string {
	switch {
	case p.has(dir, ".rspec"), anyArg(uses, "rspec"):
		return strings.TrimSpace("bundle exec rspec " + quoteAll(p.testPaths(suite{ruby, dir}, uses)))
	case p.has(dir, "Rakefile") && p.countTests(suite{ruby, dir}) > 0:
		return "bundle exec rake test"
	}
	return ""
}
