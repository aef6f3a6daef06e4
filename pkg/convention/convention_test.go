package convention

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func tree(namesAndContents ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for file := range slices.Chunk(namesAndContents, 2) {
		files[file[0]] = &fstest.MapFile{Data: []byte(file[1])}
	}
	return files
}

func TestCommitsFollowTheRepository(t *testing.T) {
	const given, typed, signOff = "EXP-1: Sort the cart.", "chore: sort the cart (EXP-1)", "\n\nSigned-off-by: A <a@b>"
	for name, c := range map[string]struct {
		files  fstest.MapFS
		recent []string
		want   string
	}{
		"no rules":       {tree("CONTRIBUTING.md", "We do not use conventional commits.\nNo DCO is needed."), []string{"fix: a", "B", "C"}, given},
		"commitlint":     {tree("commitlint.config.mjs", ""), nil, typed},
		"package.json":   {tree("package.json", `{"commitlint": {"rules": {"type-enum": [2, "always", ["task", "bug"]]}}}`), nil, "task: sort the cart (EXP-1)"},
		"a scope":        {tree(".commitlintrc.yml", "rules:\n  scope-empty: [2, never]\n  scope-enum:\n    - 2\n    - always\n    - - web\n      - api\n"), nil, "chore(web): sort the cart (EXP-1)"},
		"a short header": {tree(".commitlintrc.js", "'header-max-length': [RuleConfigSeverity.Error, 'always', 20]"), nil, "chore: sort the car…"},
		"a guide":        {tree("docs/Contributing.md", "Use Conventional Commits.\nSign off with `git commit -s`."), nil, typed + signOff},
		"the DCO app":    {tree(".github/dco.yml", ""), nil, given + signOff},
		"history":        {tree(), []string{"fix: a" + signOff, "feat(b)!: c" + signOff, "docs: d" + signOff, "Start"}, typed + signOff},
	} {
		rules := ReadCommits(c.files, c.recent)
		if got := rules.Conform(given, "A <a@b>"); got != c.want || rules.Conform(got, "A <a@b>") != got {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestTemplatesAreFoundWhereGitHubLooks(t *testing.T) {
	for _, name := range []string{"PULL_REQUEST_TEMPLATE", "Docs/pull_request_template.TXT", ".github/Pull_Request_Template.md", ".github/PULL_REQUEST_TEMPLATE/bug.md"} {
		templates := Templates(tree(name, "\uFEFF## Why\r\n<!-- say -->\r\n## Checks\r\n- [ ] Tests\r\n"))
		if got := strings.Join(strings.Fields(Fill(templates, "Because.")), " "); got != "## Why Because. ## Checks - [ ] Tests" {
			t.Errorf("%s: %q", name, got)
		}
		if own := "# why\nBecause."; Fill(templates, own) != own {
			t.Errorf("%s: a description that follows it is changed", name)
		}
	}
}

func TestOwners(t *testing.T) {
	files := tree(".github/CODEOWNERS", "* @all\n*.js @js # scripts\n/docs/* a@b.example\napps/ @org/apps\n/apps/free\n", "CODEOWNERS", "* @unread")
	for file, want := range map[string]string{"a.go": "@all", "x/a.js": "@js", "docs/a": "a@b.example", "docs/x/a": "@all", "x/apps/a.js": "@org/apps", "apps/free/a": ""} {
		if got := strings.Join(Owners(files, []string{file}), " "); got != want {
			t.Errorf("%s: %q, want %q", file, got, want)
		}
	}
}
