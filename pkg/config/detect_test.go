package config

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestDetectionSeesWhatAWorktreeWould(t *testing.T) {
	const unlocked = "npm install --no-package-lock && cargo fetch && bundle install"
	for name, c := range map[string]struct {
		script, setup string
	}{
		"the usual index":   {"git init; git add .", unlocked},
		"after a commit":    {"git init; git add .; git commit -m a", unlocked},
		"a tracked lock":    {"git init; git add .; git add -f Cargo.lock", "npm install --no-package-lock && cargo fetch --locked && bundle install"},
		"a copied lock":     {`git init; git add .; sed -i.old 's/"none"/"package-lock.json"/' .bureau.json`, "npm ci && cargo fetch && bundle install"},
		"nothing tracked":   {"git init", "npm ci && cargo fetch --locked && uv sync --frozen && BUNDLE_FROZEN=true bundle install"},
		"a .git that links": {"git init --separate-git-dir=.elsewhere; git add package.json Cargo.toml Gemfile pyproject.toml", unlocked},
	} {
		t.Run(name, func(t *testing.T) {
			root := checkout(t, ".gitignore", "*.lock\n*-lock.json\n", "package.json", `{"devDependencies": {"jest": "1"}}`, "package-lock.json", "",
				"Cargo.toml", "", "Cargo.lock", "", "pyproject.toml", "", "uv.lock", "", "Gemfile", "", "Gemfile.lock", "",
				".bureau.json", `{"repo": {"test_cmd": "./all.sh && rspec", "copy_files": ["none"]}}`)
			run(t, root, c.script)
			equal(t, load(t, root).SetupCmd(), c.setup)
		})
	}
}

func TestUntrackedFilesChooseNoTestCommand(t *testing.T) {
	root := checkout(t, "api/go.mod", "", "api/a_test.go", "", "scripts/bureau-test.sh", "", "Makefile", "test:\n", "old/go.mod", "", "old/a_test.go", "")
	run(t, root, "git init; git add api")
	equal(t, load(t, root).TestCmd(), "(cd api && go test ./...)")
}

// run runs a script in a checkout, in place of its stand-in for .git.
func run(t *testing.T, root, script string) {
	t.Helper()
	_ = os.RemoveAll(filepath.Join(root, ".git"))
	sh := exec.Command("sh", "-ec", script)
	sh.Dir, sh.Env = root, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com"}
	if out, err := sh.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}
