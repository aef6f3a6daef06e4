package detect

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// testPath knows where the common toolchains keep tests, their fixtures and their set-up.
var testPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|/)(?i:(\w+[._-])?(tests?|specs?|e2e|testdata|fixtures?|mocks?|snapshots?|cypress)|__(tests|fixtures|mocks|snapshots)__)/|^features/|[a-z]Tests?/` +
		`|(^|[/._-])(?i:(conf)?tests?)[._-][^/]*$|[._-](?i:spec|cy)\.[^/]*$|\w(Tests?|Spec)\.\w+$|[a-z]IT\.\w+$|\.(bats|feature|snap|golden|t)$` +
		`|(^|/)(jest|vitest)[.-]setup\.\w+$`)
})

// IsTest reports whether the path is that of a test, or of a fixture or helper of tests.
func IsTest(file string) bool { return testPath().MatchString(file) }

// IsTestCase is IsTest for the files in which a runner looks for tests.
func IsTestCase(file string) bool {
	name := path.Base(file)
	if !IsTest(file) || isCheckConfig(file) || mentions(name, "helper helpers util utils common setup support") {
		return false
	}
	return IsTest(name) || slices.ContainsFunc(toolchains, func(t *toolchain) bool { return t.isTest(file) })
}

// Configures reports whether the file names dependencies or sets up a tool, and so is neither product nor test.
func Configures(file string) bool {
	switch {
	case inDirNamed(file, inertDirs):
		return false
	case IsDependencyFile(file), strings.HasPrefix(file, "."):
		return true
	}
	return !IsTest(path.Base(file)) && (isCheckConfig(file) || isHook(file))
}
