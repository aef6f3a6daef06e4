package detect

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// venv is where setup installs a project that has no lock file.
const venv = ".venv/bin/"

type pyproject struct {
	BuildSystem struct{ Requires []string } `toml:"build-system"`
	Groups      map[string][]any            `toml:"dependency-groups"` // names, or tables that include another group
	Project     struct {
		Dependencies []string
		Extras       map[string][]any `toml:"optional-dependencies"`
	}
}

func (p *Project) pyproject(dir string) (manifest pyproject) {
	_ = toml.Unmarshal([]byte(p.read(dir, "pyproject.toml")), &manifest) // what cannot be read is no evidence
	return manifest
}

// withPytest names the group or extra that holds pytest, or "".
func withPytest(groups map[string][]any) string {
	for _, name := range append([]string{"dev", "test", "tests", "testing"}, slices.Sorted(maps.Keys(groups))...) {
		if mentions(fmt.Sprint(groups[name]), "pytest") {
			return name
		}
	}
	return ""
}

// IsRequirements reports whether the file is one of pip's lists.
func IsRequirements(file string) bool {
	dir, name := path.Split(file)
	isList := path.Ext(name) == ".txt" || path.Ext(name) == ".in"
	return isList && (path.Base(dir) == "requirements" || mentions(name, "requirements constraints"))
}

// requirements lists the files that the code and its tests need.
func (p *Project) requirements(dir string) (files []string) {
	sub, err := fs.Sub(p.fsys, dir)
	if err != nil {
		return nil
	}
	for _, pattern := range []string{"*requirements*.txt", "requirements/*.txt", "test*/requirements.txt"} {
		found, _ := fs.Glob(sub, pattern)
		for _, file := range found {
			if file == "requirements.txt" || mentions(file, "base dev test tests testing") {
				files = append(files, file)
			}
		}
	}
	return files
}

// pipArguments says what pip should install, or nothing if the project declares no dependency.
func (p *Project) pipArguments(dir string) (args []string) {
	manifest := p.pyproject(dir)
	for _, file := range p.requirements(dir) {
		args = append(args, "-r", quote(file))
	}
	extra := withPytest(manifest.Project.Extras)
	if group := withPytest(manifest.Groups); group != "" {
		args, extra = append(args, "--group", quote(group)), ""
	}
	declares := len(manifest.Project.Dependencies) > 0 || strings.Contains(p.read(dir, "setup.py")+p.read(dir, "setup.cfg"), "install_requires")
	isPackage := len(manifest.BuildSystem.Requires) > 0 || p.has(dir, "setup.py")
	switch {
	case extra != "":
		return append(args, "-e", quote(".["+extra+"]"))
	case declares, isPackage && len(args) > 0:
		return append(args, "-e", ".")
	}
	return args
}

func (p *Project) pythonTest(dir string, uses []use) string {
	runner := "pytest -q"
	declaresPytest := p.has(dir, "pytest.ini", "conftest.py") || mentions(p.read(dir, "pyproject.toml"), "pytest")
	switch {
	case anyArg(uses, "pytest"):
		runner = strings.TrimSpace(runner + " " + quoteAll(append(p.testPaths(suite{python, dir}, uses), pytestFilters(uses)...)))
	case p.has(dir, "manage.py") && !declaresPytest:
		runner = "python manage.py test"
	case anyArg(uses, "unittest") && !declaresPytest:
		runner = "python -m unittest discover"
		if p.isDir(path.Join(dir, "tests")) && !p.has(dir, "tests/__init__.py") { // discovery enters only packages
			runner += " -s tests"
		}
	}
	switch {
	case p.has(dir, "uv.lock"):
		return "uv run --frozen " + runner
	case p.has(dir, "poetry.lock"):
		return "poetry run " + runner
	case len(p.pipArguments(dir)) == 0:
		if rest, ok := strings.CutPrefix(runner, "python "); ok {
			return "python3 " + rest
		}
		return runner
	case strings.HasPrefix(runner, "pytest"): // as a module, it finds code that is not installed
		return venv + "python -m " + runner
	}
	return venv + runner
}

func (p *Project) pythonSetup(dir string, test *trace) string {
	manifest := p.pyproject(dir)
	group, extra := withPytest(manifest.Groups), withPytest(manifest.Project.Extras)
	usesVenv := slices.ContainsFunc(test.uses, func(u use) bool { return u.dir == dir && strings.HasPrefix(u.args[0], venv) })
	switch {
	case p.has(dir, "uv.lock") && group != "" && group != "dev":
		return "uv sync --frozen --group " + quote(group)
	case p.has(dir, "uv.lock") && group == "" && extra != "":
		return "uv sync --frozen --extra " + quote(extra)
	case p.has(dir, "uv.lock"):
		return "uv sync --frozen"
	case p.has(dir, "poetry.lock") && extra != "":
		return "poetry install --no-interaction --extras " + quote(extra)
	case p.has(dir, "poetry.lock"):
		return "poetry install --no-interaction"
	case !usesVenv:
		return ""
	}
	command := "python3 -m venv .venv && "
	if group != "" {
		command += venv + "pip install -q 'pip>=25.1' && " // the first with --group
	}
	return command + venv + "pip install -q " + strings.Join(append(p.pipArguments(dir), "pytest"), " ")
}

func (t *trace) pythonProgram(at place, args []string) {
	at.dir = path.Join(at.dir, flagValue(args, "--directory", "--project"))
	isDjango := hasAny(args, "manage.py") && hasAny(args, "test")
	isRunner := hasAny(args[1:], "pytest unittest tox nox") || oneOf(path.Base(args[0]), "pytest tox nox") || (args[0] == "hatch" && hasAny(args, "test"))
	installs := hasAny(args, "install add sync")
	session := flagValue(args, "-e", "--session")
	isLocked := oneOf(args[0], "uv poetry") && hasAny(args, "pytest") && t.project.has(at.dir, args[0]+".lock")
	t.needsMore = t.needsMore || !isLocked
	t.add(at, python, args, (isRunner || isDjango) && !installs && !isSideJob(session))
}
