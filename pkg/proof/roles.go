package proof

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"bureau/pkg/detect"
	"bureau/pkg/text"
)

// role is the side that a changed file is on.
type role int

const (
	product role = iota
	prose
	setting // of dependencies and tools, which only a control takes from the base
	test    // by its path
	support // a fixture or helper elsewhere, which only tests use
	shared  // a test helper that the product may use too
)

// file is a path that the change touches.
type file struct {
	path           string
	role           role
	base, head     string
	inBase, inHead bool
	movedTo        string // a test's new path, if its whole package has moved
	mayBeOracle    bool   // it is taken for product, but only tests use it
}

type files []*file

func (all files) where(keep func(*file) bool) files {
	return slices.DeleteFunc(slices.Clone(all), func(f *file) bool { return !keep(f) })
}

func (all files) of(roles ...role) files {
	return all.where(func(f *file) bool { return slices.Contains(roles, f.role) })
}

// withNewBehaviour keeps the product files that changed in more than comments, spacing and inline tests.
func (all files) withNewBehaviour() files {
	changed := all.of(product).where(func(f *file) bool {
		return f.inBase != f.inHead || !sameMeaning(f.path, withoutTests(f.path, f.base), withoutTests(f.path, f.head))
	})
	return append(changed, all.of(setting).where(func(f *file) bool { return detect.IsDependencyFile(f.path) })...)
}

// withNewTests keeps the files in which a test, or what it expects, is new.
func (all files) withNewTests() files {
	return all.where(func(f *file) bool {
		if f.role == test || f.role == support {
			return f.inHead && !sameMeaning(f.path, f.base, f.head)
		}
		return f.inHead && f.hasChangedInlineTests()
	})
}

func classify(change Change) (all files, err error) {
	for _, name := range slices.Sorted(slices.Values(change.Files)) {
		f := &file{path: name, role: roleByPath(name)}
		if f.base, f.inBase, err = readText(change.Base, name); err != nil {
			return nil, err
		}
		if f.head, f.inHead, err = readText(change.Head, name); err != nil {
			return nil, err
		}
		if splitsOffModule(change.Base, f) {
			f.role = test
		}
		all = append(all, f)
	}
	if hasTwoSides := len(all) > 1; hasTwoSides {
		uses := &uses{base: change.Base, changed: all.of(product)}
		for _, f := range all {
			f.role = uses.roleOf(f)
			f.mayBeOracle = f.role == product && len(uses.changed) > 1 && uses.mayBeOracle(f)
		}
		if uses.err != nil {
			return nil, uses.err
		}
	}
	// Something must be the product. The likeliest is whatever is not named like a fixture.
	for _, likely := range []func(*file) bool{func(f *file) bool { return !fixtureName().MatchString(f.path) }, func(*file) bool { return true }} {
		if len(all.of(product)) == 0 {
			for _, f := range all.of(support, shared).where(likely) {
				f.role = product
			}
		}
	}
	all.findMovedPackages(change.Head)
	return all, nil
}

// splitsOffModule reports whether the file takes an existing directory, with its tests, out of Go's sight.
func splitsOffModule(base fs.FS, f *file) bool {
	if f.inBase || !strings.HasSuffix(f.path, "/go.mod") {
		return false
	}
	_, err := fs.Stat(base, path.Dir(f.path))
	return err == nil
}

// readText takes a submodule or a directory for no file.
func readText(from fs.FS, name string) (text string, exists bool, err error) {
	data, err := fs.ReadFile(from, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.ENOTDIR) {
		return "", false, nil
	}
	return string(data), err == nil, err
}

var (
	proseName = text.LazyRegexp(`(?i)\.(md|mdx|markdown|rst|adoc)$|(^|/)(readme|licen[cs]e|copying|notice|authors|contributors|change(s|log)|history|news)(\.txt)?$` +
		`|^docs?/.*\.(txt|png|jpe?g|gif|svg)$`)
	fixtureName = text.LazyRegexp(`(?i)expect|golden|\bwant|fixture|snapshot|baseline|approved|assert|mock|fake|stub|test`)

	// With `python -m`, a file of the runner's name runs in its place.
	runnerName = text.LazyRegexp(`(^|/)(pytest|unittest|doctest)(\.py$|/__(init|main)__\.py$)`)
)

func roleByPath(name string) role {
	switch {
	case detect.Configures(name):
		return setting
	case detect.IsTest(name), runnerName().MatchString(name):
		return test
	case proseName().MatchString(name):
		return prose
	}
	return product
}

// findMovedPackages pairs each test of a package that is gone with its namesake in the package's new place.
func (all files) findMovedPackages(head fs.FS) {
	newHomes := func(old *file) files {
		return all.where(func(f *file) bool { return !f.inBase && path.Base(f.path) == path.Base(old.path) })
	}
	moves := map[string]string{}
	for _, f := range all.of(product).where(func(f *file) bool { return !f.inHead }) {
		if homes := newHomes(f); len(homes) == 1 {
			if _, err := fs.Stat(head, path.Dir(f.path)); err != nil {
				moves[path.Dir(f.path)] = path.Dir(homes[0].path)
			}
		}
	}
	for _, f := range all.of(test) {
		for dir := path.Dir(f.path); dir != "." && f.movedTo == ""; dir = path.Dir(dir) {
			to := path.Join(moves[dir], strings.TrimPrefix(f.path, dir))
			if moves[dir] != "" && slices.ContainsFunc(newHomes(f), func(home *file) bool { return home.path == to }) {
				f.movedTo = to
			}
		}
	}
}
