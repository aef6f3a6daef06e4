package detect

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// checkWords name the scripts and targets that may be checks. What they run decides.
const checkWords = "lint format fmt prettier eslint stylelint biome typecheck types type tsc check vet clippy mypy"

// Checks lists the commands that check lint, format and types, beyond what the
// test command checks already. Each stands alone, and none rewrites a file.
func (p *Project) Checks(test string) (commands []string) {
	tests := p.trace(".", test)
	covered, _ := tests.checkers()
	add := func(dir, command string) {
		checkers, readsOnly := p.trace(dir, command).checkers()
		isNew := slices.ContainsFunc(checkers, func(c checker) bool { return !slices.Contains(covered, c) })
		if readsOnly && isNew {
			commands, covered = append(commands, inDir(dir, command)), append(covered, checkers...)
		}
	}
	dirs := []string{"."}
	for _, use := range tests.uses {
		if !use.inScript && !slices.Contains(dirs, use.dir) {
			dirs = append(dirs, use.dir)
		}
	}
	for _, dir := range dirs {
		for _, command := range p.ownChecks(dir) {
			add(dir, command)
		}
		// The project's own way to call a tool has the flags and paths that it needs.
		for _, usual := range p.usualChecks(dir) {
			if !slices.ContainsFunc(covered, func(c checker) bool { return c.tool == usual.tool && c.dir == dir }) {
				commands = append(commands, inDir(dir, usual.command))
			}
		}
	}
	return commands
}

// ownChecks lists the scripts and targets that are named like checks. Those
// that run the fewest tools come first, so that one which only joins others adds nothing.
func (p *Project) ownChecks(dir string) (commands []string) {
	isCheck := func(name string) bool { return mentions(name, checkWords) && !mentions(name, "fix write watch staged") }
	manager, scripts := p.manager(p.installDir(dir)), p.packageJSON(dir).Scripts
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		if isCheck(name) {
			commands = append(commands, runScript(manager, name))
		}
	}
	inMembers := map[string]string{"pnpm": "pnpm --recursive run ", "npm": "npm run --workspaces --if-present "}[manager]
	for name := range strings.FieldsSeq("lint typecheck type-check check-types") {
		if inMembers != "" && scripts[name] == "" && len(p.members(dir)) > 0 {
			commands = append(commands, inMembers+name)
		}
	}
	for _, target := range slices.Sorted(maps.Keys(p.makefile(dir).rules)) {
		if isCheck(target) && !strings.ContainsAny(target, "$%/") {
			commands = append(commands, "make "+quote(target))
		}
	}
	tools := map[string]int{}
	for _, command := range commands {
		checkers, _ := p.trace(dir, command).checkers()
		tools[command] = len(checkers)
	}
	slices.SortStableFunc(commands, func(a, b string) int { return cmp.Compare(tools[a], tools[b]) })
	return commands
}

type usualCheck struct{ tool, command string }

// usualChecks gives the plain command of each tool that the project shows it uses.
func (p *Project) usualChecks(dir string) (checks []usualCheck) {
	add := func(isUsed bool, tool, command string) {
		if isUsed {
			checks = append(checks, usualCheck{tool, command})
		}
	}
	automation := p.automation()
	runs := func(words string) bool { return strings.Contains(automation, words) }

	if p.packageJSON(dir).DevDependencies["prettier"] != "" {
		exec := map[string]string{"npm": "npx --no", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bun run"}[p.manager(p.installDir(dir))]
		add(runs("prettier --check") || runs("prettier . --check") || p.hasLike(dir, ".prettierrc*", "prettier.config.*"), "prettier", exec+" prettier . --check")
	}
	if p.has(dir, "go.mod") {
		// gofmt exits with 0 whatever it finds, and would look into vendor and testdata.
		add(true, "gofmt", `! go list -f '{{.Dir}}' ./... | while read -r d; do gofmt -l "$d"/*.go; done | grep .`)
		add(true, "go vet", "go vet ./...")
		add(p.hasLike(dir, ".golangci.*"), "golangci-lint", "golangci-lint run --fix=false")
	}
	if p.has(dir, "Cargo.toml") {
		add(runs("cargo fmt") || runs("rustfmt") || p.hasLike(dir, "*rustfmt.toml"), "cargo fmt", "cargo fmt --all --check")
		add(runs("clippy"), "cargo clippy", "cargo clippy --quiet --workspace -- -D warnings")
	}
	// Only with a lock file does setup install the project's own version of these.
	if lock := p.first(dir, "uv.lock", "poetry.lock"); lock != "" {
		run := map[string]string{"uv.lock": "uv run --frozen ", "poetry.lock": "poetry run "}[lock]
		manifest := p.read(dir, "pyproject.toml")
		has := func(tool string) bool { return mentions(manifest, tool) }
		add(has("ruff"), "ruff check", run+"ruff check --no-fix")
		add(has("ruff") && (runs("ruff format") || runs("ruff-format")), "ruff format", run+"ruff format --check")
		add(has("black") && runs("black"), "black", run+"black --check .")
		add(has("flake8") && runs("flake8") && !has("ruff"), "flake8", run+"flake8 --extend-exclude .venv")
		_, mypy, hasMypy := strings.Cut(manifest, "[tool.mypy]")
		mypy, _, _ = strings.Cut(mypy, "\n[")
		if strings.Contains(mypy, "\nfiles") || strings.Contains(mypy, "\npackages") {
			add(true, "mypy", run+"mypy")
		} else {
			add(hasMypy, "mypy", run+"mypy .")
		}
	}
	return checks
}

// automation is the text of the files that say what runs on each change.
func (p *Project) automation() string {
	files, _ := fs.Glob(p.fsys, ".github/workflows/*.y*ml")
	var all strings.Builder
	for _, file := range append(files, ".pre-commit-config.yaml", "Makefile", "justfile", "tox.ini") {
		all.WriteString(p.read(".", file))
	}
	return all.String()
}

func (p *Project) hasLike(dir string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		found, _ := fs.Glob(p.fsys, path.Join(dir, pattern))
		return len(found) > 0
	})
}
