package detect

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestWhatRedefinesTheChecks(t *testing.T) {
	base := map[string]string{
		"package.json":                `{"workspaces": ["packages/*"], "scripts": {"test": "npm test -ws", "start": "node server.js", "release": "sh scripts/release.sh"}, "devDependencies": {"jest": "1"}}`,
		"packages/cart/package.json":  `{"name": "cart", "version": "1", "scripts": {"test": "node ../../run.js && jest -c unit.json", "postinstall": "./patch"}}`,
		"packages/cart/unit.json":     `{"setupFiles": ["<rootDir>/test/setup.js"]}`,
		"packages/cart/test/setup.js": "", "packages/cart/test/cart.test.js": "", "packages/cart/patch": "", "packages/cart/index.js": "",
		"run.js":         `require("./tools/spawn"); require("./server.js")`,
		"tools/spawn.js": "", "server.js": "", "scripts/release.sh": "", "greet.sh": "", "lint.py": "", "deep/last.sh": "",
		"tsconfig.json":     "{ // checks\n" + `"compilerOptions": {"strict": true}, "references": [{"path": "a"}]}`,
		"Makefile":          "include rules\ntest: unit\n",
		"rules":             "unit:\n\tbash -eu qa/all.sh\n",
		"qa/all.sh":         `. "$(dirname "$0")/lib.sh"; [ "$(sh greet.sh)" = hi ]; sh greet.sh | grep -q hi; sh qa/a_test.sh; [ -f local.sh ] && . ./local.sh; sh qa/all.sh`,
		"qa/lib.sh":         `cd "$(dirname "$0")/.."; exec sh deep/last.sh`,
		"qa/a_test.sh":      "",
		"py/pyproject.toml": "[project]\ndependencies = ['a==1']\n[tool.pytest.ini_options]\naddopts = '-q'\n",
		"py/setup.cfg":      "[options]\ninstall_requires =\n  a\n[flake8]\nignore = E1\n",
		"rs/Cargo.toml":     "[package]\nname = 'a'\n[dependencies]\nb = '1'\n[workspace]\nmembers = ['x']\n",
		"go.mod":            "module a\n\ngo 1.26\n\nrequire b.io/c v1.0.0\n",
		"j/pom.xml":         "<project><dependencies><dependency><version>1</version></dependency></dependencies></project>",
		"j/build.gradle":    "dependencies {\n implementation 'a:b:1'\n}\ntest {\n useJUnit()\n}\n",

		".github/workflows/ci.yml": "on: pull_request\njobs:\n  lint:\n    steps:\n      - run: uv run python lint.py\n",
	}
	// An edit is a file, some text of it and its replacement. With no text, the replacement is added.
	type edit [3]string
	guarded := []edit{
		{"packages/cart/package.json", "node ../../run.js && ", ""}, {"package.json", `"devDep`, `"jest": {"testMatch": []}, "devDep`},
		{"package.json", `"packages/*"`, `"none"`}, {"package.json", `"packages/*"`, `"packages/*", "!packages/cart"`}, {"package.json", "{", "{{"},
		{"packages/cart/unit.json"}, {"packages/cart/test/setup.js"}, {"packages/cart/patch"}, {"run.js"}, {"tools/spawn.js"}, {"lint.py"},
		{"Makefile"}, {"rules"}, {"qa/all.sh"}, {"qa/lib.sh"}, {"deep/last.sh"}, {"local.sh"},
		{"tsconfig.json", "true", "false"}, {"tsconfig.json", `{"path": "a"}`, ""},
		{"packages/cart/jest.config.js"}, {"packages/cart/vitest.unit.config.mts"}, {"packages/cart/.ESLintrc.json"}, {"packages/cart/.npmrc"}, {".mocharc.yml"},
		{"py/conftest.py"}, {"py/pytest.ini"}, {".golangci.yml"}, {"rs/.cargo/config.toml"}, {".husky/pre-commit"}, {"qa/action.yml"}, {"qa/GNUmakefile"},
		{"py/pyproject.toml", "-q", "-k none"}, {"py/setup.cfg", "E1", "E"}, {"rs/Cargo.toml", "name", "autotests = false\nname"}, {"rs/Cargo.toml", "'x'", ""},
		{"go.mod", "", "ignore ./qa\n"}, {"qa/go.mod", "", "module b\n"},
		{"j/pom.xml", "</project>", "<properties><skipTests>true</skipTests></properties></project>"}, {"j/build.gradle", "useJUnit()", "enabled = false"},
		{"packages/new/package.json", "", `{"scripts": {"postinstall": "x"}}`},
	}
	ordinary := []edit{
		{"package.json", `"jest": "1"`, `"jest": "2", "left-pad": "1"`}, {"package.json", `"packages/*"`, `"apps/*", "packages/*"`},
		{"packages/cart/package.json", `"1"`, `"2", "dependencies": {"a": "1"}`}, {"package-lock.json"}, {"py/requirements.txt"},
		{"packages/cart/index.js"}, {"packages/cart/test/cart.test.js"}, {"server.js"}, {"scripts/release.sh"}, {"greet.sh"}, {"qa/a_test.sh"},
		{"tsconfig.json", `"a"}`, `"a"}, {"path": "b"}`}, {"vendor/a/Makefile"}, {"qa/testdata/tox.ini"}, {"README.md"}, {"src/config.js"},
		{"py/pyproject.toml", "'a==1'", "'a==2', 'b'"}, {"py/setup.cfg", "  a\n", "  a\n  b\n"},
		{"rs/Cargo.toml", "b = '1'", "b = '2'\nc = {version = '1'}"}, {"rs/Cargo.toml", "'x'", "'x', 'y'"},
		{"go.mod", "require b.io/c v1.0.0", "require (\n\tb.io/c v1.1.0\n\td.io/e v0.1.0 // indirect\n)"},
		{"j/pom.xml", "</dependencies>", "<dependency><groupId>a</groupId></dependency></dependencies>"},
		{"j/build.gradle", "'a:b:1'", "'a:b:2'\n testImplementation 'c:d:1'"},
	}
	tree := func(files map[string]string) fstest.MapFS {
		fsys := fstest.MapFS{}
		for name, content := range files {
			fsys[name] = &fstest.MapFile{Data: []byte(content)}
		}
		return fsys
	}
	called := New(tree(base)).Called("make test")
	redefined := func(edits ...edit) []string {
		after, changed := maps.Clone(base), []string{}
		for _, e := range edits {
			file, old, replacement := e[0], e[1], e[2]
			if changed = append(changed, file); old == "" {
				after[file] += replacement + "\n"
			} else if after[file] = strings.Replace(base[file], old, replacement, 1); after[file] == base[file] {
				t.Errorf("%q changes nothing", e)
			}
		}
		return Redefined(tree(base), tree(after), changed, called)
	}
	for _, e := range guarded {
		if !slices.Equal(redefined(e), e[:1]) {
			t.Errorf("%q needs nobody", e)
		}
	}
	for _, e := range ordinary {
		if redefined(e) != nil {
			t.Errorf("%q needs a person", e)
		}
	}
	newPackage := []edit{
		{"packages/tax/package.json", "", `{"scripts": {"test": "jest"}}`}, {"packages/tax/jest.config.js"}, {"packages/tax/tsconfig.json", "", "{}"},
	}
	if got := redefined(newPackage...); got != nil {
		t.Errorf("a new package needs a person for %q", got)
	}
}

func BenchmarkCalled(b *testing.B) {
	root := b.TempDir()
	for i := range 20_000 {
		file := filepath.Join(root, fmt.Sprintf("p%d/file%d.ts", i%200, i))
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, nil, 0o644)); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		New(os.DirFS(root)).Called("npm test")
	}
}
