package detect

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Redefined keeps those of the changed files whose change alters how tests,
// checks or setup run. before and after are the project on each side of the
// change, and called lists the files that its commands run.
//
// Letter case is ignored, since on macOS either spelling is the same file.
func Redefined(before, after fs.FS, changed, called []string) (files []string) {
	c := change{New(before), New(after), changed}
	for _, file := range changed {
		isCalled := slices.ContainsFunc(called, func(script string) bool { return strings.EqualFold(script, file) })
		if c.redefines(file, isCalled) {
			files = append(files, file)
		}
	}
	return files
}

type change struct {
	before, after *Project
	files         []string
}

func (c change) redefines(file string, isCalled bool) bool {
	manifest, isManifest := manifestOf(file)
	switch {
	case !isCalled && inDirNamed(file, inertDirs):
		return false
	case isManifest && c.inNewPackage(file) && !isCalled:
		return c.hasInstallHook(file)
	case isManifest:
		return !manifest.sameRules(c.before.read(".", file), c.after.read(".", file))
	case isHook(file):
		return true
	case isCheckConfig(file):
		return isCalled || !c.inNewPackage(file)
	}
	return isCalled && !IsDependencyFile(file)
}

// inNewPackage reports whether the file lies in a directory that the change
// creates, with a manifest of its own. What it configures there had no rules before.
func (c change) inNewPackage(file string) bool {
	for dir := path.Dir(file); !c.before.isDir(dir) && dir != "."; dir = path.Dir(dir) {
		makesPackage := func(added string) bool {
			manifest, ok := manifestOf(added)
			return ok && manifest.isPackage && path.Dir(added) == dir
		}
		if slices.ContainsFunc(c.files, makesPackage) {
			return true
		}
	}
	return false
}

// hasInstallHook reports whether a new package would run a script of its own during the whole project's setup.
func (c change) hasInstallHook(file string) bool {
	if path.Base(file) != "package.json" {
		return false
	}
	for script := range c.after.packageJSON(path.Dir(file)).Scripts {
		if oneOf(script, installHooks) {
			return true
		}
	}
	return false
}
