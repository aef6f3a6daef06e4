package detect

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// This file keeps CI's choice of tests, since the others often need a service.
// In doubt it keeps none, and the whole suite runs.

// runnerArgs gives what follows the runner's name, for the runners that take paths.
func runnerArgs(u use) []string {
	i := slices.IndexFunc(u.args, func(arg string) bool { return oneOf(path.Base(arg), "go richgo gotest gotestsum pytest rspec") })
	if i < 0 {
		return nil
	}
	return u.args[i+1:]
}

// testPaths gives the paths that the uses name, or nil if they leave out no test.
func (p *Project) testPaths(s suite, uses []use) (paths []string) {
	if len(uses) >= maxVariants { // the matrix may have been cut
		return nil
	}
	for _, u := range uses {
		named := p.pathsOf(u)
		if len(named) == 0 {
			return nil
		}
		paths = append(paths, named...)
	}
	if len(paths) == 0 || !p.leavesOutTests(s, paths) {
		return nil
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	for i, file := range paths {
		if s.tool == golang && file != "." {
			paths[i] = "./" + file
		}
	}
	return paths
}

// pathsOf gives them from the suite's directory.
func (p *Project) pathsOf(u use) (paths []string) {
	args := runnerArgs(u)
	if flagValue(args, "-run", "-bench", "-fuzz", "-k") != "" { // a special run, beside a usual one that may be out of sight
		return nil
	}
	const valued = "-C -coverpkg -outputdir -c -m -p -I --cov --ignore --deselect --rootdir --confcutdir --basetemp --require"
	for _, arg := range operands(args, valued) {
		file := path.Join(u.cwd, arg)
		switch _, err := fs.Stat(p.fsys, path.Clean(strings.TrimSuffix(file, "..."))); {
		case strings.Contains(arg, unknown), strings.ContainsAny(arg, "*:"):
			return nil
		case err != nil, u.tool == golang && !strings.HasPrefix(arg, "."): // a flag's value, or the verb
		case file == u.dir:
			paths = append(paths, ".")
		case !isUnder(file, u.dir):
			return nil
		case u.tool == golang || p.isDir(file) || u.tool.isTest(file):
			paths = append(paths, strings.TrimPrefix(file, u.dir+"/"))
		}
	}
	return paths
}

// leavesOutTests looks in e2e and the like too, where the plain command would find tests.
func (p *Project) leavesOutTests(s suite, paths []string) (found bool) {
	covers := func(file string) bool {
		return slices.ContainsFunc(paths, func(named string) bool {
			named = path.Join(s.dir, named)
			if s.tool != golang {
				return file == named || isUnder(file, named)
			}
			return path.Dir(file) == named || (path.Base(named) == "..." && isUnder(file, path.Dir(named)))
		})
	}
	_ = fs.WalkDir(p.fsys, s.dir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, file == s.dir:
		case entry.IsDir():
			otherModule := p.has(file, "go.mod") && p.has(s.dir, "go.mod")
			goSkips := s.tool == golang && (entry.Name()[0] == '_' || entry.Name() == "testdata" || otherModule)
			if goSkips || isForeignDir(entry.Name()) {
				return fs.SkipDir
			}
		case s.tool.isTest(file) && !covers(file):
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// pytestFilters gives the markers and exclusions on which all uses agree.
func pytestFilters(uses []use) []string {
	var agreed []string
	for i, u := range uses {
		var filters []string
		args := runnerArgs(u)
		for at, arg := range args {
			if flag, _, _ := strings.Cut(arg, "="); oneOf(flag, "-m --ignore --ignore-glob --deselect") {
				filters = append(filters, flag, flagValue(args[at:], flag))
			}
		}
		if u.cwd != u.dir || strings.Contains(strings.Join(filters, " "), unknown) || (i > 0 && !slices.Equal(filters, agreed)) {
			return nil
		}
		agreed = filters
	}
	return agreed
}
