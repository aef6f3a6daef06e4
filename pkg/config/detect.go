package config

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/detect"
)

// TestCmd is the command that runs the tests, or "" if there is none. It is
// detected from what git tracks in the operator's checkout, which no ticket's
// branch can change.
func (c *Config) TestCmd() string {
	if command, chosen := c.chosen("repo.test_cmd", c.Repo.TestCmd); chosen {
		return command
	}
	if c.inherited != nil {
		return c.inherited.Test
	}
	if c.project.Has("scripts/bureau-test.sh") {
		return "bash scripts/bureau-test.sh"
	}
	return c.project.Test()
}

// SetupCmd is the command that installs dependencies, or "" if there is none.
func (c *Config) SetupCmd() string {
	if command, chosen := c.chosen("repo.setup_cmd", c.Repo.SetupCmd); chosen {
		return command
	}
	if c.inherited != nil && c.inherited.Test == c.TestCmd() {
		return c.inherited.Setup
	}
	return c.project.Setup(strings.TrimSpace(c.TestCmd() + "\n" + c.ChosenCheckCmd()))
}

// ChosenCheckCmd is the check command that the operator wrote, or "".
func (c *Config) ChosenCheckCmd() string {
	command, _ := c.chosen("repo.check_cmd", c.Repo.CheckCmd)
	return command
}

// CheckCmds lists the checks of lint, format and types: the operator's one command, or those that are detected.
func (c *Config) CheckCmds() []string {
	switch command, chosen := c.chosen("repo.check_cmd", c.Repo.CheckCmd); {
	case command != "":
		return []string{command}
	case chosen:
		return nil
	case c.inherited != nil && c.inherited.Test == c.TestCmd():
		return c.inherited.Checks
	}
	return c.project.Checks(c.TestCmd())
}

// Detected is the commands as a dispatcher found them. Its children need not look again.
type Detected struct {
	Setup, Test string
	Checks      []string
}

// Detected gives the commands, to pass to Inherit in another process.
func (c *Config) Detected() *Detected { return &Detected{c.SetupCmd(), c.TestCmd(), c.CheckCmds()} }

// Inherit takes the place of detection. Commands that the configuration names still win.
func (c *Config) Inherit(commands *Detected) { c.inherited = commands }

// IsDependencyFile reports whether a file, at any depth, is a manifest, a lock
// file or a toolchain's pin: one whose change can change what setup installs.
func IsDependencyFile(path string) bool { return detect.IsDependencyFile(path) }

// definedIn lists the files that say what a task runner does.
var definedIn = map[string][]string{
	"make": {"GNUmakefile", "Makefile", "makefile"}, "just": {"justfile", "Justfile"}, "task": {"Taskfile.yml"},
	"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
	"rake": {"Rakefile"}, "tox": {"tox.ini"},
}

// Commands lists the commands whose result decides whether a change passes.
func (c *Config) Commands() []string {
	return append([]string{c.SetupCmd(), c.TestCmd()}, c.CheckCmds()...)
}

// TestScripts lists the files that the Commands name or are
// defined in, among those in the checkout and those that a branch adds.
// Whoever changes one decides what "the tests pass" means.
func (c *Config) TestScripts(added ...string) (files []string) {
	commands := c.Commands()
	for _, command := range commands {
		files = append(files, c.project.Definitions(command)...)
	}
	dirs := []string{"."}
	for _, word := range strings.FieldsFunc(strings.Join(commands, " "), func(r rune) bool {
		return strings.ContainsRune(" \t\n;&|()<>='\"", r)
	}) {
		if detect.IsRequirements(word) { // a ticket may add a dependency
			continue
		}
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
