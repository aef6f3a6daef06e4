// Package toolchain finds what a sandbox needs of the operator's languages and
// package managers: where they are installed, what they have downloaded for
// their own use, and which registries they are set to use.
//
// Everything is found by naming what is wanted, never by naming what is secret.
// A settings file is not shown: its harmless settings are copied into a new one.
//
// To support another tool, add a row in managers.go for where it lives, in
// env.go for its variables and cache, and in settings.go or toml.go for its registries.
package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Tools are the operator's toolchains, without their credentials.
type Tools struct {
	Paths      []string // to be shown read-only
	Private    []string // inside Paths, and not to be shown
	Env        []string // NAME=value
	Registries []string // host:port

	// These go into each cache, by their path within it.
	Files map[string][]byte // settings
	Links map[string]string // to what the operator's tools have downloaded

	home     string
	checkout string
	given    []string        // repo.env
	seen     map[string]bool // directories of programs that were looked through
	real     realNames
}

// Find looks at this process's environment and home, and at the operator's
// checkout. given is the variables that the operator passes on purpose, and
// subprojects the other directories of the checkout in which setup runs.
func Find(checkout string, given []string, subprojects ...string) Tools {
	t := &Tools{
		Files: map[string][]byte{}, Links: map[string]string{},
		home: os.Getenv("HOME"), checkout: checkout, given: given, seen: map[string]bool{}, real: realNames{},
	}
	t.findVariables()
	t.findPrograms()
	t.findManagers()
	t.findDownloads()
	t.findSettings()
	for _, dir := range subprojects {
		t.findRegistriesOf(dir)
	}
	slices.Sort(t.Registries)
	t.Registries = slices.Compact(t.Registries)
	return *t
}

// firstPath expands the first usable choice. Each begins with /, ~ or
// a $VARIABLE, and one whose variable is unset is passed over.
func (t *Tools) firstPath(choices ...string) string {
	for _, choice := range choices {
		root, rest, _ := strings.Cut(choice, "/")
		switch root {
		case "":
			return choice
		case "~":
			root = t.home
		default:
			root = os.Getenv(root[1:])
		}
		if filepath.IsAbs(root) {
			return filepath.Join(root, rest)
		}
	}
	return ""
}

// show adds the entries of dir that match the patterns.
func (t *Tools) show(dir string, patterns ...string) {
	for _, name := range matches(dir, patterns...) {
		t.Paths = append(t.Paths, filepath.Join(dir, name))
	}
}

// matches gives names within dir, whose own name may hold any character.
func matches(dir string, patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(dir), pattern)
		names = append(names, found...)
	}
	return names
}
