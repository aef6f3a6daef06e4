package detect

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
)

// maxEntries bounds the walk of a very large checkout.
const maxEntries = 50_000

// findTestFiles goes level by level, so that one huge directory cannot hide the rest.
func (p *Project) findTestFiles() map[*toolchain][]string {
	found, seen := map[*toolchain][]string{}, 0
	for queue := []string{"."}; len(queue) > 0 && seen < maxEntries; queue = queue[1:] {
		dir := queue[0]
		entries, _ := fs.ReadDir(p.fsys, dir)
		seen += len(entries)
		for _, entry := range entries {
			file := path.Join(dir, entry.Name())
			if entry.IsDir() {
				if !isForeignDir(entry.Name()) && !isSideDir(entry.Name()) && !p.has(file, "pyvenv.cfg") {
					queue = append(queue, file)
				}
				continue
			}
			for _, tool := range toolchains {
				if tool.isTest(file) {
					found[tool] = append(found[tool], file)
				}
			}
		}
	}
	return found
}

func (t *toolchain) isTest(file string) bool {
	dir, name := path.Split(file)
	if oneOf(path.Base(dir), "test tests __tests__") && slices.Contains(t.testDirFiles, path.Ext(name)) {
		return true
	}
	return slices.ContainsFunc(t.testFiles, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

func (p *Project) countTests(s suite) (count int) {
	for _, file := range p.testFiles()[s.tool] {
		if isUnder(file, s.dir) {
			count++
		}
	}
	return count
}

func isUnder(file, dir string) bool { return dir == "." || strings.HasPrefix(file, dir+"/") }

// isForeignDir names what tools download or build.
func isForeignDir(name string) bool {
	return strings.HasPrefix(name, ".") || oneOf(name, "node_modules vendor third_party target dist build __pycache__")
}

// isSideDir reports whether a path leads to something that accompanies the project.
func isSideDir(dir string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), func(name string) bool {
		return oneOf(name, "doc docs website example examples _examples samples demo e2e bench benchmarks fuzz testdata fixtures")
	})
}

// isSideJob reports whether the name of a job, script or tag says that it is not the usual test run.
func isSideJob(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "continuous", "unit") // Continuous Integration is the usual run
	isOtherSuite := mentions(name, "e2e integration acceptance smoke browser playwright cypress docker wasm emscripten pyodide "+
		"doc docs website example examples bench benchmark benchmarks fuzz nightly types typecheck dts watch")
	isChore := mentions(name, "lint format release publish deploy")
	return (isOtherSuite && !mentions(name, "unit")) || (isChore && !mentions(name, "test tests ci"))
}

// mentions reports whether any word of s is in a list that spaces separate.
func mentions(s, list string) bool {
	return hasAny(words(s), list)
}

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func oneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }
