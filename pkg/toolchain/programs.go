package toolchain

import (
	"bufio"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file follows PATH. A directory on it may belong to an install, all of
// whose parts are needed, or hold someone's scripts among their other files.

var (
	// installParts are what a program looks for beside itself, or beside its bin.
	// The rest of a prefix may be settings or data, as in ~/.cargo and ~/go.
	installParts = strings.Fields("lib lib64 libexec include share pyvenv.cfg boot conf/logging")
	// specialParts are further parts for one kind of install. The key is a path that identifies that kind.
	specialParts = map[string][]string{
		"pkg/tool": {"."}, "lib/jvm.cfg": {"."}, "jre/lib": {"."}, "host/fxr": {"."}, // Go, Java, .NET
		"conda-meta": {"conda-meta", "ssl", "*-conda-*"},
		"Cellar":     {"Cellar", "opt", "Frameworks", "etc/ca-certificates", "etc/openssl@3"},
		"shims":      {"bin", "versions", "version", "plugins"}, // a version manager that has no row of its own
		"pnpm":       {"global", ".tools", "nodejs"},
	}
	projectMarks = []string{".git", ".env", ".envrc", ".bureau.json"}
)

func (t *Tools) findPrograms() {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// The checkout's own scripts would test the checkout's code, and not the branch's.
		isInstalled := strings.Contains(dir, "/node_modules/") || len(matches(filepath.Dir(dir), "pyvenv.cfg")) > 0
		if _, inCheckout := t.belowCheckout(dir); filepath.IsAbs(dir) && (!inCheckout || isInstalled) {
			t.addPrograms(dir)
		}
	}
}

// Path is the operator's PATH, with each directory of the checkout preceded by the worktree's.
func (t *Tools) Path(worktree string) string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if below, inCheckout := t.belowCheckout(dir); inCheckout {
			dirs = append(dirs, filepath.Join(worktree, below))
		}
		dirs = append(dirs, dir)
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}

func (t *Tools) belowCheckout(dir string) (below string, ok bool) {
	below, err := filepath.Rel(t.checkout, dir)
	return below, t.checkout != "" && err == nil && filepath.IsLocal(below)
}

// addPrograms shows a directory of programs, with what they are installed in
// and what their links lead to.
func (t *Tools) addPrograms(dir string) {
	real := t.real.dir(dir)
	if real == "" || t.holdsPersonalData(real) {
		return
	}
	t.Paths = append(t.Paths, dir)
	if t.seen[real] {
		return
	}
	t.seen[real] = true
	parts := t.addInstall(real)
	// ~/.local/bin has a lib beside it, yet holds the operator's own files too.
	isInstallsBin := isBin(real) && len(parts) > 0 && filepath.Dir(real) != t.resolved("~/.local")
	inInstall := isSystemPath(real) || isInstallsBin

	entries, _ := os.ReadDir(real)
	for _, entry := range entries {
		path := filepath.Join(real, entry.Name())
		isPart := slices.ContainsFunc(parts, func(part string) bool { return contains(part, path) })
		isPlain := !strings.HasPrefix(entry.Name(), ".") && entry.Type() != fs.ModeSocket
		switch {
		case entry.Type() == fs.ModeSymlink:
			t.addLinkedProgram(path)
		case isPart, inInstall && isPlain:
		case isProgram(path):
			t.addInterpreter(path)
		default:
			t.Private = append(t.Private, path)
		}
	}
}

func (t *Tools) addLinkedProgram(link string) {
	if target, _ := os.Readlink(link); !strings.Contains(target, "/") {
		return // another name for a program in the same directory
	}
	program := t.real.file(link)
	if isSystemPath(program) || !isProgram(program) {
		return
	}
	t.Paths = append(t.Paths, link)
	switch dir := filepath.Dir(program); {
	case isBin(dir):
		t.addPrograms(dir)
	case strings.HasPrefix(dir, "/opt/") && !isProject(dir): // such as a browser
		t.Paths = append(t.Paths, dir)
	default:
		t.addInstall(dir)
	}
}

// addInterpreter shows the virtual environment that a script's first line names.
func (t *Tools) addInterpreter(script string) {
	file, err := os.Open(script)
	if err != nil {
		return
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n')
	command, isScript := strings.CutPrefix(string(line), "#!")
	if words := strings.Fields(command); isScript && len(words) > 0 && filepath.IsAbs(words[0]) && isBin(filepath.Dir(words[0])) {
		t.addPrograms(filepath.Dir(words[0]))
	}
}

// addInstall shows the rest of what the programs in dir were installed with, and gives those parts.
func (t *Tools) addInstall(dir string) (parts []string) {
	prefix := dir
	if isBin(dir) {
		prefix = filepath.Dir(dir)
	}
	var patterns []string
	for mark, special := range specialParts {
		if len(matches(prefix, mark)) > 0 {
			patterns = append(patterns, special...)
		}
	}
	project, _, inPackage := strings.Cut(dir+"/", "/node_modules/")
	isClonedManager := len(matches(prefix, "Cellar", "shims")) > 0 // Homebrew and the like are git repositories too
	switch {
	case inPackage:
		prefix, patterns = project, []string{"node_modules"}
	case isSystemPath(dir), t.holdsHome(prefix), isProject(prefix) && !isClonedManager:
		return nil
	default:
		patterns = append(patterns, installParts...)
	}
	for _, name := range matches(prefix, patterns...) {
		if part := filepath.Join(prefix, name); !t.holdsPersonalData(part) {
			parts = append(parts, part)
		}
	}
	t.Paths = append(t.Paths, parts...)
	return parts
}

func (t *Tools) resolved(choices ...string) string { return t.real.dir(t.firstPath(choices...)) }

func (t *Tools) holdsHome(dir string) bool { return contains(dir, t.resolved("~")) }

// holdsPersonalData reports whether dir is, or is above, a place where every program keeps its data.
func (t *Tools) holdsPersonalData(dir string) bool {
	dir = t.real.dir(dir)
	return slices.ContainsFunc(strings.Fields("~ ~/.local/share ~/.config ~/.cache $XDG_DATA_HOME $XDG_CONFIG_HOME $XDG_CACHE_HOME"), func(place string) bool {
		return contains(dir, t.resolved(place))
	})
}

func contains(dir, path string) bool { return dir == "/" || strings.HasPrefix(path+"/", dir+"/") }

func isProject(dir string) bool { return len(matches(dir, projectMarks...)) > 0 }

func isBin(dir string) bool {
	return slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(dir))
}

// isSystemPath reports whether a sandbox shows path in any case.
func isSystemPath(path string) bool { return strings.HasPrefix(path, "/usr/") }

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
