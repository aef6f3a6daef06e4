package detect

import (
	"strings"
	"testing"
)

func TestChecks(t *testing.T) {
	scripts := func(list string) files {
		return files{"package.json": `{"scripts": {` + list + `}}`, "pnpm-lock.yaml": ""}
	}
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"each on its own, without the one that joins them": {
			scripts(`"lint": "eslint .", "format:check": "prettier --check .", "typecheck": "tsc --noEmit", "check": "pnpm lint && pnpm run typecheck"`),
			"pnpm run format:check; pnpm run lint; pnpm run typecheck",
		},
		"scripts that write":          {scripts(`"lint": "eslint --fix .", "format": "prettier -w .", "fmt": "pnpm exec prettier .", "types": "tsc"`), ""},
		"a write in a script beneath": {scripts(`"check": "eslint . && run-s tidy", "tidy": "prettier --check --write ."`), ""},
		"a write in a hook":           {scripts(`"lint": "eslint .", "postlint": "pnpm lint --fix"`), ""},
		"a program that is not known": {scripts(`"lint": "eslint . && node tidy.js", "check": "eslint . && pnpm sort-imports"`), ""},
		"through the manager":         {scripts(`"format": "pnpm exec prettier --check ."`), "pnpm run format"},
		"what the tests run already":  {scripts(`"lint": "eslint .", "test": "pnpm lint && jest"`), ""},
		"Prettier without a script": {
			files{"package.json": `{"scripts": {"format": "prettier --write ."}, "devDependencies": {"prettier": "3"}}`, ".prettierrc": ""},
			"npx --no prettier . --check",
		},
		"a workspace's packages": {
			files{"package.json": "{}", "pnpm-workspace.yaml": "packages: [a]", "a/package.json": `{"scripts": {"lint": "eslint .", "typecheck": "tsc -b"}}`},
			"pnpm --recursive run lint",
		},
		"Turborepo": {
			files{
				"package.json":   `{"workspaces": ["a"], "scripts": {"lint": "turbo run lint", "check": "turbo run types tidy"}}`,
				"a/package.json": `{"scripts": {"lint": "eslint .", "types": "tsc --noEmit", "tidy": "eslint --fix"}}`,
			}, "npm run lint --silent",
		},
		"Make":   {files{"Makefile": "lint:\n\t@shellcheck *.sh\nformat:\n\tblack .\ncheck: lint format\n"}, "make lint"},
		"Rust":   {files{"Cargo.toml": "", ci: runs("cargo fmt --check", "cargo clippy")}, "cargo fmt --all --check; cargo clippy --quiet --workspace -- -D warnings"},
		"Python": {files{"uv.lock": "", "pyproject.toml": "[tool.ruff]\nfix = true\n[tool.mypy]\nfiles = ['src']"}, "uv run --frozen ruff check --no-fix; uv run --frozen mypy"},
	} {
		p := project(c.files)
		if got := strings.Join(p.Checks(p.Test()), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
