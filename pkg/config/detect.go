package config

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A rule offers a command to a checkout that has a file, holding some text.
type rule struct{ file, holding, command string }

// The first match wins. The order begins as bash Bureau's, where a script in
// package.json comes second.
var testRules = []rule{
	{"Cargo.toml", "", "cargo test --quiet"},
	{"uv.lock", "", "uv run --frozen pytest -q"},
	{"poetry.lock", "", "poetry run pytest -q"},
	{"pyproject.toml", "", "pytest -q"},
	{"pytest.ini", "", "pytest -q"},
	{"setup.cfg", "", "pytest -q"},
	{"go.mod", "", "go test ./..."},
	{"mvnw", "", "./mvnw -B -q test"},
	{"pom.xml", "", "mvn -B -q test"},
	{"gradlew", "", "./gradlew test"},
	{"build.gradle", "", "gradle test"},
	{"build.gradle.kts", "", "gradle test"},
	{".rspec", "", "bundle exec rspec"},
	{"Makefile", "\ntest:", "make test"},
}

// Within a toolchain the first match wins. None may change a tracked file.
var (
	nodeRules = []rule{
		{"pnpm-lock.yaml", "", "pnpm install --frozen-lockfile"},
		{"yarn.lock", "\n__metadata:", "yarn install --immutable"},
		{"yarn.lock", "", "yarn install --frozen-lockfile"},
		{"bun.lock", "", "bun install --frozen-lockfile"},
		{"bun.lockb", "", "bun install --frozen-lockfile"},
		{"package-lock.json", "", "npm ci"},
		{"npm-shrinkwrap.json", "", "npm ci"},
		{"package.json", `ependencies"`, "npm install --no-package-lock"},
	}
	setupRules = [][]rule{
		nodeRules,
		{{"Cargo.lock", "", "cargo fetch --locked"}},
		{{"uv.lock", "", "uv sync --frozen"}, {"poetry.lock", "", "poetry install --no-interaction"}},
		{{"go.sum", "", "go mod download"}},
		{{"Gemfile.lock", "", "BUNDLE_FROZEN=true bundle install"}},
	}
)

// TestCmd is the command that runs the tests, or "" if there is none. It is
// detected in the operator's checkout, which no ticket's branch can change.
func (c *Config) TestCmd() string {
	if command, chosen := c.chosen("repo.test_cmd", c.Repo.TestCmd); chosen {
		return command
	}
	if c.has("scripts/bureau-test.sh") {
		return "bash scripts/bureau-test.sh"
	}
	if scripts := c.nodeScripts(); scripts["test"] != "" && !strings.Contains(scripts["test"], "no test specified") {
		manager, _, _ := strings.Cut(c.firstMatch(nodeRules), " ")
		switch other := manager != "" && manager != "npm"; {
		case other && scripts["test:ci"] != "":
			return manager + " run test:ci"
		case other:
			return manager + " run test"
		case scripts["test:ci"] != "":
			return "npm run test:ci --silent"
		}
		return "npm test --silent"
	}
	return c.firstMatch(testRules)
}

// SetupCmd is the command that installs dependencies, or "" if there is none.
func (c *Config) SetupCmd() string {
	if command, chosen := c.chosen("repo.setup_cmd", c.Repo.SetupCmd); chosen {
		return command
	}
	var commands []string
	for _, toolchain := range setupRules {
		if command := c.firstMatch(toolchain); command != "" {
			commands = append(commands, command)
		}
	}
	return strings.Join(commands, " && ")
}

// definedIn lists the files that say what a task runner does.
var definedIn = map[string][]string{
	"make": {"GNUmakefile", "Makefile", "makefile"}, "just": {"justfile", "Justfile"}, "task": {"Taskfile.yml"},
	"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
	"rake": {"Rakefile"}, "tox": {"tox.ini"},
}

// TestScripts lists the files that the test and setup commands name or are
// defined in, among those in the checkout and those that a branch adds.
// Whoever changes one decides what "the tests pass" means.
func (c *Config) TestScripts(added ...string) (files []string) {
	dirs := []string{"."}
	for _, word := range strings.FieldsFunc(c.SetupCmd()+" "+c.TestCmd(), func(r rune) bool {
		return strings.ContainsRune(" \t\n;&|()<>='\"", r)
	}) {
		for _, dir := range dirs {
			for _, name := range append([]string{word}, definedIn[word]...) {
				if file := path.Join(dir, name); c.has(file) || slices.Contains(added, file) {
					files = append(files, file)
				}
			}
		}
		// What follows "cd web" is looked for in web too.
		if info, err := os.Stat(filepath.Join(c.Root, word)); err == nil && info.IsDir() {
			dirs = append(dirs, word)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func (c *Config) chosen(key, command string) (string, bool) {
	if strings.EqualFold(command, "none") {
		return "", true
	}
	return command, command != "" || c.sources[key] != ""
}

func (c *Config) has(file string) bool {
	info, err := os.Stat(filepath.Join(c.Root, file))
	return err == nil && info.Mode().IsRegular() && filepath.IsLocal(file)
}

func (c *Config) firstMatch(rules []rule) string {
	for _, r := range rules {
		if c.has(r.file) && (r.holding == "" || strings.Contains("\n"+string(c.read(r.file)), r.holding)) {
			return r.command
		}
	}
	return ""
}

// read gives nothing for an unreadable file, which then suggests no command.
func (c *Config) read(file string) []byte {
	data, _ := os.ReadFile(filepath.Join(c.Root, file))
	return data
}

func (c *Config) nodeScripts() map[string]string {
	var manifest struct{ Scripts map[string]string }
	data, _ := ReadText(filepath.Join(c.Root, "package.json"))
	_ = json.Unmarshal(data, &manifest)
	return manifest.Scripts
}
