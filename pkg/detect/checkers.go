package detect

import (
	"path"
	"slices"
	"strings"
)

// A detected check may run only the programs in this file, in a form that rewrites nothing.
const (
	// These change a file only when a flag tells them to.
	readingTools = "eslint oxlint stylelint xo standard tslint jshint markdownlint markdownlint-cli2 cspell knip publint " +
		"svelte-check flake8 pylint mypy pyright codespell shellcheck yamllint actionlint staticcheck revive golangci-lint biome"
	// These rewrite files, or check nothing, unless a flag tells them to check.
	formatters = "prettier oxfmt black isort rustfmt"
	// These write beside the sources, unless a flag or their configuration says not to.
	compilers = "tsc vue-tsc tsgo"
	// These check a project under one of their subcommands.
	multiTools = "go cargo ruff dprint"
	// These only pass on to what the trace follows, or print.
	glue = "make npm pnpm yarn bun npm-run-all run-s run-p echo printf test [ true exit set :"

	checkFlags   = "--check -c --check-only --list-different -l"
	writingFlags = "--fix --write -w --write-changes --apply --apply-unsafe --unsafe-fixes --watch --add-noqa --suppress-all"
)

// A call is one command that a trace has met.
type call struct {
	dir  string
	args []string
}

// A checker is a call of a tool that checks.
type checker struct{ dir, tool, args string }

// checkers lists the trace's checks, and reports whether all that it runs is known to rewrite nothing.
func (t *trace) checkers() (found []checker, readsOnly bool) {
	readsOnly = !t.unparsed
	for _, c := range t.calls {
		args := withoutLauncher(c.args)
		if len(args) == 0 {
			continue
		}
		program := path.Base(args[0])
		tool, checks := t.project.checkingTool(c.dir, program, args[1:])
		switch {
		case hasWritingFlag(program, args[1:]), installs(program, args[1:]):
			readsOnly = false
		case checks:
			found = append(found, checker{c.dir, tool, strings.Join(args[1:], " ")})
		case program == "turbo":
			for _, task := range operands(args[1:], "--filter -F") {
				members := &trace{project: t.project}
				members.enterMembers(place{dir: c.dir}, task)
				more, ok := members.checkersOfMembers()
				found, readsOnly = append(found, more...), readsOnly && ok
			}
		case !oneOf(program, glue):
			readsOnly = false
		}
	}
	return found, readsOnly
}

// checkersOfMembers is checkers for the scripts that Turborepo starts, which may not start it again.
func (t *trace) checkersOfMembers() ([]checker, bool) {
	if slices.ContainsFunc(t.calls, func(c call) bool { return slices.ContainsFunc(c.args, isTurbo) }) {
		return nil, false
	}
	return t.checkers()
}

func isTurbo(word string) bool { return path.Base(word) == "turbo" }

// checkingTool names the tool, and reports whether this call of it is a check.
func (p *Project) checkingTool(dir, program string, args []string) (tool string, checks bool) {
	verb := firstOf(operands(args, "-C --manifest-path"))
	switch {
	case oneOf(program, readingTools):
		return program, !oneOf(verb, "fmt migrate init")
	case oneOf(program, formatters):
		return program, hasAny(args, checkFlags)
	case oneOf(program, compilers):
		return program, hasAny(args, "--noEmit") || strings.Contains(p.read(dir, "tsconfig.json"), `"noEmit": true`)
	case oneOf(program, multiTools):
		formats := oneOf(verb, "fmt format")
		return program + " " + verb, oneOf(verb, "vet clippy check") || (formats && hasAny(args, "--check"))
	}
	return "", false
}

func hasWritingFlag(program string, args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		meansWorkspace := flag == "-w" && oneOf(program, "npm pnpm")
		return (oneOf(flag, writingFlags) || strings.HasPrefix(flag, "--fix-")) && !meansWorkspace
	})
}

func installs(program string, args []string) bool {
	return oneOf(program, "npm pnpm yarn bun") && oneOf(firstOf(operands(args, "")), "install i ci add dlx")
}

// withoutLauncher gives the command that npx, uv run and their like start.
func withoutLauncher(args []string) []string {
	for len(args) > 1 {
		program := path.Base(args[0])
		runsModule := strings.HasPrefix(program, "python") && args[1] == "-m"
		switch {
		case oneOf(program, "env cross-env time npx bunx"):
			args = fromProgram(args[1:])
		case runsModule, oneOf(program, "uv poetry pdm") && args[1] == "run":
			args = fromProgram(args[2:])
		default:
			return args
		}
	}
	return args
}

// addPackageCall notes the program that a package manager starts in place of a script, with its flags.
func (t *trace) addPackageCall(at place, args []string, program string) {
	if i := slices.Index(args, program); i > 0 {
		t.calls = append(t.calls, call{at.dir, args[i:]})
	}
}
