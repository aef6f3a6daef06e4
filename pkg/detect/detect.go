// Package detect works out how a repository is tested, checked and set up. It reads
// files and runs nothing.
//
// A suite is one toolchain's tests in one directory. The CI workflows say which
// suites are real; failing that the Makefile does, and then the test files. Each
// suite gets its toolchain's plain command, with CI's choice of tests, rather
// than CI's line, which often needs a network or a tool that only CI installs.
// Setup follows from the test command, so it also fits one that the operator wrote.
package detect

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// Project is a checkout. It reads nothing until asked, and each file only once.
type Project struct {
	fsys      fs.FS
	contents  sync.Map // by path
	test      func() string
	testFiles func() map[*toolchain][]string
}

// New describes the checkout at the root of fsys.
func New(fsys fs.FS) *Project {
	p := &Project{fsys: fsys}
	p.test, p.testFiles = sync.OnceValue(p.chooseTest), sync.OnceValue(p.findTestFiles)
	return p
}

// Test is the command that runs the project's tests, or "" if there is none.
func (p *Project) Test() string { return p.test() }

// Setup is the command that installs what the test command needs, or "" if it needs nothing.
func (p *Project) Setup(test string) string {
	t := p.trace(".", test)
	var suites []suite
	for _, use := range t.uses {
		suites = append(suites, use.suite)
	}
	for _, tool := range toolchains {
		// A script that cannot be followed may use any toolchain. Go's download
		// also fetches the Go that go.mod asks for, which the agent needs too.
		if len(t.uses) == 0 || t.runsScript || tool == golang {
			suites = append(suites, suite{tool, "."})
		}
	}
	slices.SortStableFunc(suites, compareSuites)
	var commands []string
	for _, s := range suites {
		if !p.holds(s) {
			continue
		}
		if command := p.setup(s, t); command != "" && !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return strings.Join(commands, " && ")
}

// Definitions lists the Makefiles and manifests whose recipes and scripts a command runs.
func (p *Project) Definitions(command string) []string { return p.trace(".", command).files }

// Has reports whether the project has the file.
func (p *Project) Has(file string) bool { return p.has(".", file) }

// inDir gives a command that runs in dir and leaves the shell where it was.
func inDir(dir, command string) string {
	if dir == "." || command == "" {
		return command
	}
	return "(cd " + quote(dir) + " && " + command + ")"
}

func quote(word string) string {
	quoted, _ := syntax.Quote(word, syntax.LangBash) // fails only for NUL
	return quoted
}

func quoteAll(args []string) string {
	var quoted []string
	for _, arg := range args {
		quoted = append(quoted, quote(arg))
	}
	return strings.Join(quoted, " ")
}

func (p *Project) has(dir string, names ...string) bool { return p.first(dir, names...) != "" }

func (p *Project) isDir(dir string) bool {
	info, err := fs.Stat(p.fsys, dir)
	return err == nil && info.IsDir()
}

// first gives the first of names that is a file in dir, or "".
func (p *Project) first(dir string, names ...string) string {
	for _, name := range names {
		if info, err := fs.Stat(p.fsys, path.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			return name
		}
	}
	return ""
}

// maxRead is enough for any manifest, and for the header of a lock file.
const maxRead = 1 << 20

// read gives nothing for an unreadable file, which then is no evidence.
func (p *Project) read(dir, name string) string {
	file := path.Join(dir, name)
	if content, ok := p.contents.Load(file); ok {
		return content.(string)
	}
	var data []byte
	if p.has(dir, name) {
		if opened, err := p.fsys.Open(file); err == nil {
			data, _ = io.ReadAll(io.LimitReader(opened, maxRead))
			opened.Close()
		}
	}
	content := strings.ReplaceAll(string(bytes.TrimPrefix(data, []byte("\ufeff"))), "\r\n", "\n")
	p.contents.Store(file, content)
	return content
}
