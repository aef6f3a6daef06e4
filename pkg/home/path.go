package home

import (
	"path/filepath"
	"slices"
	"strings"
)

// AbsolutePath drops the relative entries of a PATH, for a program that runs
// in a directory whose files it must not execute.
func AbsolutePath(path string) string {
	return strings.Join(slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) }), ":")
}
