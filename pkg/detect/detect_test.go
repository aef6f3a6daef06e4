package detect

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

type files map[string]string

// project takes several names, separated by spaces, for one content.
func project(contents files) *Project {
	fsys := fstest.MapFS{}
	for names, content := range contents {
		for name := range strings.FieldsSeq(names) {
			fsys[name] = &fstest.MapFile{Data: []byte(content)}
		}
	}
	return New(fsys)
}

const (
	ci       = ".github/workflows/ci.yml"
	jest     = `{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}`
	lints    = `{"scripts": {"test": "markdownlint ."}}`
	builds   = `{"scripts": {"build": "tsc", "test": "node --test dist"}}`
	goParts  = "go.mod pkg/a/a_test.go cmd/a_test.go e2e/a_test.go"
	pyParts  = "pytest.ini tests/unit/test_a.py tests/live/test_a.py"
	goModule = "go.mod a_test.go"
	goTest   = "go test ./..."
	goSetup  = "go mod download"
)

func runs(steps ...string) string {
	return "on: [push]\njobs:\n  test:\n    steps:\n      - run: " + strings.Join(steps, "\n      - run: ") + "\n"
}

func TestCommands(t *testing.T) {
	for name, c := range map[string]struct {
		files       files
		test, setup string
	}{
		"Go with linters' files": {files{
			goModule + " pyproject.toml setup.cfg package-lock.json": "", "package.json": `{"scripts": {"test": "markdownlint ."}}`,
		}, goTest, goSetup},
		"Go whose CI lints with npm test": {files{
			goModule: "", "package.json": `{"scripts": {"test": "prettier --check ."}}`, ci: runs("npm test", "gotestsum -- -tags=fts5 -short ./..."),
		}, "go test -short -tags fts5 ./...", goSetup},
		"Go without tests yet": {files{"go.mod pyproject.toml": ""}, goTest, goSetup},
		"a Go workspace":       {files{"go.work a/go.mod a/a_test.go": ""}, "go test $(go list -m -f '{{.Dir}}/...')", goSetup},
		"Go and Node": {files{
			goModule + " web/pnpm-lock.yaml": "", "web/package.json": jest,
			ci: runs("go test -race ./...") + "  web:\n    defaults: {run: {working-directory: ./web}}\n    steps: [{run: pnpm test}]\n",
		}, goTest + " && (cd web && pnpm run test)", goSetup + " && (cd web && pnpm install --frozen-lockfile)"},
		"a matrix of directories": {files{
			"a/go.mod b/go.mod": "",
			ci: `{on: pull_request, jobs: {test: {strategy: {matrix: {dir: [a], include: [{dir: b}]}},
  steps: [{run: "go test ${{ matrix.flags }} ./...", working-directory: "${{ matrix.dir }}"}]}}}`,
		}, "(cd a && go test ./...) && (cd b && go test ./...)", "(cd a && go mod download) && (cd b && go mod download)"},
		"other jobs are no evidence": {files{
			goModule: "", "package.json docs/package.json": jest, ".github/workflows/tag.yml": "{on: release, jobs: {a: {steps: [{run: npm test}]}}}",
			ci: "name: Continuous Integration\n" + runs("go test -short", "cd docs && npm test") + "  e2e-test: {steps: [{run: npm test}]}\n  publish: {steps: [{run: npm test}]}",
		}, "go test -short ./...", goSetup},
		"CI tests the root in an unknown way": {files{
			goModule + " ui/yarn.lock": "", "ui/package.json": jest, ci: runs("task test", "yarn --cwd ui test"),
		}, goTest + " && (cd ui && yarn run test)", goSetup + " && (cd ui && yarn install --frozen-lockfile)"},
		"a browser suite beside Go": {files{
			goModule: "", "package.json": `{"scripts": {"test": "playwright test"}}`, ci: runs("npm test", goTest),
		}, goTest, goSetup},
		"a broken workflow": {files{goModule: "", ci: "{jobs: ["}, goTest, goSetup},

		"make test that CI calls": {files{
			goModule: "", "Makefile": "GO ?= go\nall: test\ntest: unit ## Run\nunit:\n\t@TZ=UTC $(GO) test \\\n\t\t$(shell go list ./...)\n", ci: runs("make"),
		}, "make test", goSetup},
		"make test with CI's tools": {files{goModule: "", "Makefile": "test: lint\n\tgo test ./...\nlint:\n\tgolangci-lint run\n", ci: runs("make test")}, goTest, goSetup},
		"make test that downloads":  {files{goModule: "", "Makefile": "test:\n\tgo run gotest.tools/gotestsum@latest\n", ci: runs("make test")}, goTest, goSetup},
		"make test of a script":     {files{"setup.cfg": "", "package.json": jest, "Makefile": "test:\n\t./run.sh\n", ci: runs("make test")}, "make test", "npm install --no-package-lock"},
		"the Makefile alone":        {files{"go.mod Cargo.toml lib.rs": "", "Makefile": "A = $(A)$(A)\ntest: test\n\tgo test $(A)\n"}, goTest, goSetup},

		"C with make test":            {files{"Makefile": "test:\n\t./run-tests\n", "package.json": lints}, "make test", ""},
		"C with make check":           {files{"Makefile": "check:\n\t./run-tests\ncheck-headers:\n\t./h\n", "package.json": lints, ci: runs("make check-headers check", "npm test")}, "make check", ""},
		"make test before a manifest": {files{"Makefile": "test:\n\t./run-tests\n", "package.json": `{"scripts": {"test": "node links.js"}}`}, "make test", ""},
		"make check that lints":       {files{"go.mod": "", "Makefile": "check:\n\tgolangci-lint run\n", ci: runs("make check")}, goTest, goSetup},
		"PHP with eslint":             {files{"composer.json": "{}", "package.json": `{"scripts": {"test": "eslint ."}}`, ci: runs("vendor/bin/phpunit")}, "", ""},
		"CI's own script": {files{
			"scripts/test.sh scripts/install-test-deps.sh": "", "pyproject.toml": "[tool.ruff]", ci: runs("scripts/install-test-deps.sh", "./scripts/test.sh"),
		}, "./scripts/test.sh", ""},
		"CI's own script through bash": {files{"test/run.sh": "", ci: runs("bash test/run.sh --fast", "bash test/run.sh e2e")}, "bash test/run.sh --fast", ""},
		"only a linter's settings":     {files{"pyproject.toml": "[tool.ruff]"}, "", ""},
		"scripts that lead to linters": {
			files{"package.json": `{"scripts": {"test": "run-s lint:*", "lint:js": "npx eslint .", "test:unit": "jest"}}`}, "npm run test:unit --silent", "",
		},
		"a script that lints and tests":       {files{"package.json": `{"scripts": {"test": "run-s lint unit", "lint": "eslint .", "unit": "jest"}}`}, "npm test --silent", ""},
		"a test that is named after a linter": {files{"package.json": `{"scripts": {"test": "eslint .; node test/eslint.js"}}`}, "npm test --silent", ""},

		"one package that CI builds": {files{"package.json": builds, ci: runs("npm run build && npm test")}, "npm run build --silent && npm test --silent", ""},
		"a build after the tests":    {files{"package.json": builds, ci: runs("npm test", "npm run build")}, "npm test --silent", ""},
		"a build of something else":  {files{"package.json site/package.json": builds, ci: runs("cd site && npm run build", "npm test")}, "npm test --silent", ""},

		"some Go packages":           {files{goParts: "", ci: runs("go test -coverpkg ./... ./pkg/...", "cd cmd && go test -timeout 5m .")}, "go test ./cmd ./pkg/...", goSetup},
		"every Go package by name":   {files{goParts + " _old/a_test.go": "", ci: runs("go test ./pkg/... ./cmd ./e2e")}, goTest, goSetup},
		"some Go packages, and all":  {files{goParts: "", ci: runs("go test -race ./pkg/...", goTest)}, goTest, goSetup},
		"unknown Go packages":        {files{goParts: "", ci: runs("go test ./cmd $MORE")}, goTest, goSetup},
		"one Go test":                {files{goParts: "", ci: runs("task test", "go test -run Golden ./cmd")}, goTest, goSetup},
		"some Python tests":          {files{pyParts: "", ci: runs("python -m pytest -v tests/unit/ -m 'not network'")}, "pytest -q tests/unit -m 'not network'", ""},
		"all but some Python tests":  {files{pyParts: "", ci: runs("pytest --ignore tests/live")}, "pytest -q --ignore tests/live", ""},
		"all Python tests, in parts": {files{pyParts: "", ci: runs("pytest tests -m slow", "pytest tests -m 'not slow'")}, "pytest -q", ""},
		"some specs":                 {files{"Gemfile spec/unit/a_spec.rb spec/system/a_spec.rb": "", ci: runs("bundle exec rspec spec/unit")}, "bundle exec rspec spec/unit", "bundle install"},

		"Python with a Rust extension": {files{
			"uv.lock src/lib.rs tests/test_a.py": "", "Cargo.toml": "pyo3", "pyproject.toml": "[dependency-groups]\ntesting = ['pytest>=8']", ci: runs("cargo test", "uv run pytest"),
		}, "uv run --frozen pytest -q", "uv sync --frozen --group testing"},
		"Rust shipped as a wheel": {files{"pyproject.toml Cargo.toml src/main.rs": "", ci: runs("tox", "cargo +nightly nextest run --workspace")}, "cargo test --quiet --workspace", "cargo fetch"},
		"Python without a lock": {
			files{"tests/test_a.py": "", "pyproject.toml": "[project.optional-dependencies]\ntest = ['pytest']"},
			".venv/bin/python -m pytest -q", "python3 -m venv .venv && .venv/bin/pip install -q -e '.[test]' pytest",
		},
		"Python without dependencies": {files{"pytest.ini test_a.py": ""}, "pytest -q", ""},
		"unittest":                    {files{"setup.py tests/test_a.py": "", ci: runs("python -m unittest discover tests")}, "python3 -m unittest discover -s tests", ""},
		"Django":                      {files{"manage.py poetry.lock pyproject.toml shop/tests.py": ""}, "poetry run python manage.py test", "poetry install --no-interaction"},
		"Ruby":                        {files{"Gemfile Rakefile test/a_test.rb": ""}, "bundle exec rake test", "bundle install"},
		"Gradle":                      {files{"gradlew build.gradle ATest.java": "", "package.json": jest}, "./gradlew test", ""},

		"packageManager without a lock": {
			files{"package.json": "\ufeff" + `{"packageManager": "pnpm@9.1.0", "scripts": {"test": "jest"}}`, "package-lock.json": ""},
			"pnpm run test", "pnpm install --no-lockfile",
		},
		"a script that uploads": {files{"package.json": `{"scripts": {"test": "jest", "test:ci": "npm test && codecov"}}`}, "npm test --silent", ""},
		"a script that CI names": {
			files{"package.json": `{"scripts": {"test": "docker compose run t", "check": "vitest run"}}`, ci: runs("npm run check")}, "npm run check --silent", "",
		},
		"a script that calls Go": {files{goModule: "", "package.json": `{"scripts": {"test": "go test ./..."}}`, ci: runs("npm test")}, "npm test --silent", goSetup},
		"a pnpm workspace that CI builds": {files{
			"package.json": `{"scripts": {"build": "tsc -b"}}`, "pnpm-workspace.yaml": "packages: [p/**]", "pnpm-lock.yaml": "", "p/a/package.json": jest,
			ci: runs("pnpm build", "pnpm -r test"),
		}, "pnpm run build && pnpm --recursive run test", "pnpm install --frozen-lockfile"},
		"a Yarn 4 workspace": {
			files{"package.json": `{"workspaces": ["p/*"]}`, "yarn.lock": "__metadata:", "p/a/package.json": jest},
			"yarn workspaces foreach --all run test", "yarn install --immutable",
		},
		"a Yarn 1 workspace": {
			files{"package.json": `{"workspaces": {"packages": ["p/*"]}}`, "yarn.lock": "", "p/a/package.json": jest, "p/b/package.json": "{}"},
			"(cd p/a && yarn run test)", "yarn install --frozen-lockfile",
		},
		"Bun's own runner": {files{"package.json": "{}", "bun.lock a.test.ts": ""}, "bun test", "bun install --frozen-lockfile"},
		"projects below the root": {
			files{"api/go.mod api/a_test.go web/a.test.js docs/a.test.js": "", "web/package.json docs/package.json": jest},
			"(cd api && go test ./...) && (cd web && npm test --silent)", "(cd api && go mod download) && (cd web && npm install --no-package-lock)",
		},
	} {
		p := project(c.files)
		if test, setup := p.Test(), p.Setup(p.Test()); test != c.test || setup != c.setup {
			t.Errorf("%s:\n got %q after %q\nwant %q after %q", name, test, setup, c.test, c.setup)
		}
	}
}

func TestSetupFitsTheOperatorsCommand(t *testing.T) {
	p := project(files{"Cargo.toml Cargo.lock package-lock.json": "", "package.json": jest})
	for test, want := range map[string]string{
		"cargo test --all": "cargo fetch --locked", "npx jest": "npm ci", "cargo test && sh more.sh": "npm ci && cargo fetch --locked",
	} {
		if got := p.Setup(test); got != want {
			t.Errorf("%s: got %q, want %q", test, got, want)
		}
	}
}

func TestDefinitionsFollowTheCommand(t *testing.T) {
	p := project(files{"Makefile": "test:\n\t$(MAKE) -C web\n", "web/Makefile": "check:\n\tnpm test\n", "web/package.json other/package.json": jest})
	if got, want := p.Definitions("make test"), []string{"Makefile", "web/Makefile", "web/package.json"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIsDependencyFile(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "go.sum a/b/package.json pnpm-lock.yaml .nvmrc .tool-versions rust-toolchain.toml requirements/ci.txt dev-requirements.txt shop.gemspec",
		false: "main.go manage.py docs/requirements.md notes.txt package.json/x",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsDependencyFile(name) != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}
