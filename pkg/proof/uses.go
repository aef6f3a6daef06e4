package proof

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"bureau/pkg/detect"
	"bureau/pkg/text"
)

// uses corrects what a path says of a file by who uses the file. It asks the
// base, so that a change cannot argue an existing file onto the other side.
type uses struct {
	base    fs.FS
	changed files // by their paths, product

	isRead         bool
	product, tests []*file // the base's source files
	err            error
}

// maxSources bounds the reading of a very large repository.
const maxSources = 20_000

var (
	neverImported = text.LazyRegexp(`_test\.\w+$|\.(test|spec)\.\w+$|(^|/)(test_\w+|conftest)\.py$|(^|/)testdata/`)
	helperPath    = text.LazyRegexp(`(?i)test|mock|fixture`)
	helperName    = text.LazyRegexp(`(?i)helper|support|harness|factor(y|ies)|matcher`)
	testLibrary   = text.LazyRegexp(`(?m)^\s*(import )?"testing"|testify/|['"](node:)?assert(/strict)?['"]|['"](node:test|chai|vitest|@jest/globals)['"]|^\s*(import|from) (pytest|unittest)\b|^\s*assert `)
)

func (u *uses) roleOf(f *file) role {
	isSource := languageOf(f.path) != nil
	switch {
	case f.role == test && isSource && !neverImported().MatchString(f.path):
		return u.roleOfHelper(f)
	case !f.inBase, f.role == test, detect.IsDependencyFile(f.path):
		return f.role
	case f.role == setting && !isInHiddenDir(f.path):
		return setting
	case isSource && looksLikeHelper(f) && u.onlyTestsImport(f):
		return support
	case !isSource && u.onlyTestsRead(f):
		return support
	}
	return f.role
}

func isInHiddenDir(name string) bool {
	return strings.HasPrefix(name, ".") && strings.Contains(name, "/")
}

// mayBeOracle reports whether a module could be what the tests compare the product
// with, whatever its name: tests import it, none is named after it, and no import links it to the product.
func (u *uses) mayBeOracle(f *file) bool {
	u.read()
	name := moduleName(f.path)
	isItsTest := func(t *file) bool {
		inItsPackage := languageOf(f.path) == golang && path.Dir(t.path) == path.Dir(f.path)
		return inItsPackage || strings.Contains(strings.ToLower(stem(t.path)), strings.ToLower(name))
	}
	isLinked := func(other *file) bool {
		isItself := moduleName(other.path) == name
		return !isItself && (imports(other.base+other.head, name) || imports(f.base+f.head, moduleName(other.path)))
	}
	return slices.ContainsFunc(u.tests, func(t *file) bool { return imports(t.base, name) }) &&
		!slices.ContainsFunc(u.tests, isItsTest) && !slices.ContainsFunc(u.changed, isLinked) && !slices.ContainsFunc(u.product, isLinked)
}

func looksLikeHelper(f *file) bool {
	return helperName().MatchString(f.path) || fixtureName().MatchString(f.path) || testLibrary().MatchString(f.base)
}

// roleOfHelper is for source code on a test's path.
func (u *uses) roleOfHelper(f *file) role {
	// Go compiles all but _test.go into the product, with no import.
	mayBeProduct := languageOf(f.path) == golang
	if !mayBeProduct {
		u.read()
		words := []string{moduleName(f.path), testSegment(f.path)}
		mayBeProduct = slices.ContainsFunc(u.product, func(user *file) bool { return imports(user.base, words...) }) ||
			slices.ContainsFunc(u.changed, func(user *file) bool { return !f.inBase && imports(user.head, words...) })
	}
	switch {
	case !mayBeProduct:
		return test
	case helperPath().MatchString(f.path), strings.Contains(f.path, "e2e"):
		return shared
	}
	return product // in a package that is called spec or snapshot
}

func (u *uses) onlyTestsImport(f *file) bool {
	u.read()
	importsIt := func(user *file) bool { return user.path != f.path && imports(user.base, moduleName(f.path)) }
	if languageOf(f.path) == golang && strings.Contains(f.base, "*testing.") {
		return true
	}
	return slices.ContainsFunc(u.tests, importsIt) && !slices.ContainsFunc(u.product, func(user *file) bool {
		return importsIt(user) && !fixtureName().MatchString(user.path)
	})
}

// onlyTestsRead looks for the file's name and then, since tests often read all of a directory, for that.
func (u *uses) onlyTestsRead(f *file) bool {
	u.read()
	names := []string{`\b` + regexp.QuoteMeta(path.Base(f.path))}
	for dir := path.Dir(f.path); dir != "."; dir = path.Dir(dir) {
		names = append(names, `["'/ ]`+regexp.QuoteMeta(path.Base(dir))+`/|["'/]`+regexp.QuoteMeta(path.Base(dir))+`["']`)
	}
	for _, name := range names {
		pattern, err := regexp.Compile(name)
		if err != nil { // the path is not UTF-8
			return false
		}
		mentions := func(user *file) bool { return pattern.MatchString(user.base) }
		switch {
		case slices.ContainsFunc(u.product, func(user *file) bool { return !looksLikeHelper(user) && mentions(user) }):
			return false
		case slices.ContainsFunc(u.tests, mentions), slices.ContainsFunc(u.product, mentions):
			return true
		}
	}
	return false
}

// read loads the base's source files, once.
func (u *uses) read() {
	if u.isRead {
		return
	}
	u.isRead = true
	u.err = fs.WalkDir(u.base, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "vendor", ".venv"}, entry.Name()):
			return fs.SkipDir
		case len(u.product)+len(u.tests) >= maxSources:
			return fs.SkipAll
		case entry.IsDir(), languageOf(name) == nil:
			return nil
		}
		text, _, err := readText(u.base, name)
		if detect.IsTest(name) {
			u.tests = append(u.tests, &file{path: name, base: text})
		} else {
			u.product = append(u.product, &file{path: name, base: text})
		}
		return err
	})
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

// moduleName is the word by which other files import this one.
func moduleName(name string) string {
	if languageOf(name) == golang || slices.Contains([]string{"index", "__init__", "mod"}, stem(name)) {
		return path.Base(path.Dir(name))
	}
	return stem(name)
}

// testSegment is the part of the path that makes it a test's.
func testSegment(name string) (segment string) {
	for dir := range strings.SplitSeq(path.Dir(name), "/") {
		if detect.IsTest(dir + "/") {
			segment = dir
		}
	}
	return cmp.Or(segment, stem(name))
}

// imports reports whether one of the text's imports has all the words.
func imports(text string, words ...string) bool {
	if !strings.Contains(text, words[0]) {
		return false
	}
	for line := range strings.Lines(text) {
		lacks := func(word string) bool { return !hasWord(line, word) }
		if !slices.ContainsFunc(words, lacks) && importLine().MatchString(line) {
			return true
		}
	}
	return false
}

func hasWord(line, word string) bool {
	if !strings.Contains(line, word) {
		return false
	}
	found, _ := regexp.MatchString(`(^|[^\w-])`+regexp.QuoteMeta(word)+`($|[^\w-])`, line)
	return found
}
