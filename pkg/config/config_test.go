package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"bureau/pkg/fault"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// checkout makes a repository from pairs of name and content, and hides the
// variables of whoever runs the tests.
func checkout(t testing.TB, files ...string) string {
	t.Helper()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "BUREAU_") || slices.Contains((&Config{}).credentials(), name) {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", "/home/operator")
	root := t.TempDir()
	for pair := range slices.Chunk(append(files, ".git/HEAD", ""), 2) {
		path := filepath.Join(root, pair[0])
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func sample(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func load(t testing.TB, root string) *Config {
	t.Helper()
	c, err := LoadOrDefaults(root)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !fault.Is(err, fault.BadConfig) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a bad config with %q", err, want)
	}
}

func agentOf(c *Config, stage ticket.Stage) string {
	runner, model := c.Agent(stage)
	return runner + " " + model
}

func TestBashSamples(t *testing.T) {
	root := checkout(t, ".bureau.json", sample(t, "testdata/full.bureau.json"), ".env", sample(t, "testdata/dotenv.sample"), "a/b", "")
	c, err := Load(filepath.Join(root, "a"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []string{c.Root, c.Home, c.Team().Key}, []string{root, "/home/operator/.bureau", "EXP"})
	equal(t, c.Team().States[ticket.InQA], "f2247d39-03e8-4267-b8b1-155406d50c90")
	equal(t, c.LabelRefs()[ticket.Lane], Ref{"ff869e71-89f6-413a-b0ce-87300aa81919", "lane-2"})
	equal(t, []string{agentOf(c, ticket.CodeReview), agentOf(c, ticket.Build), agentOf(c, ticket.QA)}, []string{"codex ", "claude opus", "claude sonnet"})
	equal(t, []int{c.Agents.MaxBuildPasses, c.Agents.RunTimeoutSeconds, c.Agents.PollIntervalMinutes, c.Agents.MaxParallel}, []int{4, 1200, 10, 3})
	equal(t, c.LinearAPIKey.Reveal(), "lin_api_PLACEHOLDER_current")
	equal(t, c.TelegramAlertChatID.Reveal(), "-1000000000000")
	equal(t, os.Getenv("LINEAR_API_KEY"), "")

	c = load(t, checkout(t, ".bureau.json", sample(t, "testdata/minimal.bureau.json")))
	equal(t, on(c), "spec spec-review build code-review screen answer deploy")
}

func on(c *Config) string {
	var stages []string
	for _, row := range ticket.Stages {
		if c.On(row.Stage) {
			stages = append(stages, string(row.Stage))
		}
	}
	return strings.Join(stages, " ")
}

func TestExample(t *testing.T) {
	c, err := Load(checkout(t, ".bureau.json", sample(t, "../../.bureau.example.json")))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, on(c), "spec spec-review build qa code-review merge screen answer deploy")
	equal(t, c.Team().States[ticket.BuildReview], "Build Review")
}

func TestForms(t *testing.T) {
	c := load(t, checkout(t, ".env", "from_file=1\r\nBUREAU_MODEL_RESEARCH = opus\r\n", ".bureau.json", "\ufeff"+`{"$schema": "x",
		"linear": {"teams": [{"key": " exp "}], "labels": {"lane2": "For\u00a0robots", "wip": "FF869E71-89F6-413A-B0CE-87300AA81919"}},
		" Agents ": {"spec": {}, "spec_review": "false", "ux": {"enabled": false}, "copy": true, "COPY": null, "qa": "v2",
			"merge_require_green_ci": false, "merge_require_up_to_date": "false", "merge_strategy": " Rebase", "max_parallel": "5",
			"merge_min_required_checks": 0, "review_panel": {"security": {"runner": "codex"}, "performance": {"model": "haiku"}}},
		"repo": {"env": {"Mixed_Case": " a=b ", "PORT": 80, "EMPTY": ""}, "protected_paths": ["/db/"], "specs_dir": "./docs/specs/"},
		"telegram": {"senders": [7123456789, "12"], "digest_at": "8:05"}, "sandbox": {"domains": []},
		"service_profiles": {"Bot": {"git_name": "Bot", "github_token_env": "FROM_FILE"}}}`))
	equal(t, on(c), "spec qa screen answer deploy")
	equal(t, c.Team().Key, "EXP")
	equal(t, c.LabelRefs(), map[ticket.Label]Ref{ticket.Lane: {Name: "For robots"}, ticket.WIP: {ID: "ff869e71-89f6-413a-b0ce-87300aa81919"}})
	a := c.Agents
	equal(t, []any{a.MergeRequireGreenCI, a.MergeRequireUpToDate, a.FixCI, a.MergeStrategy, a.MaxParallel, a.MergeMinRequiredChecks, a.MaxDayUSD},
		[]any{false, true, true, "rebase", 5, 0, 100.0})
	equal(t, c.Panel(), []Reviewer{{"correctness", "claude", "sonnet"}, {"security", "codex", ""}, {"performance", "claude", "haiku"}})
	equal(t, c.RepoEnv(), []string{"Mixed_Case= a=b ", "PORT=80", "EMPTY="})
	equal(t, append(c.Repo.ProtectedPaths, c.Repo.SpecsDir), []string{"db/**", "docs/specs"})
	equal(t, c.Telegram, Telegram{Senders: []int64{7123456789, 12}, DigestAt: "08:05"})
	equal(t, len(c.Sandbox.Domains), 0)
	profile, token, _ := c.Profile("BOT")
	equal(t, profile.GitName+token.Reveal(), "Bot1")
}

func TestPrecedence(t *testing.T) {
	root := checkout(t, "other.json", `{"agents": {"max_parallel": 4, "max_build_passes": 4, "max_review_cycles": 4, "model": "file",
		"qa": {"model": "stage"}, "ux": {"model": "stage"}, "copy": {"runner": "codex", "model": "stage"}}, "repo": {"env": ["A", "UNSET_NAME"]}}`,
		".env", `BUREAU_CONFIG=other.json BUREAU_HOME=state BUREAU_MAX_CONCURRENT=5 BUREAU_IMPL_MAX_ITER=5 BUREAU_DRY_RUN=0 A=b GH_TOKEN=file
		BUREAU_MODEL_DEFAULT=fallback BUREAU_MODEL_UX=variable BUREAU_CODEX_MODEL_DEFAULT=gpt BUREAU_RUNNER_SPEC=codex BUREAU_CODEX_MODEL_SPEC=mini
		BUREAU_FORCE_ALL_AGENTS=1 BUREAU_DISABLE_THROTTLE=1`)
	t.Setenv("BUREAU_MAX_CONCURRENT", "6")
	t.Setenv("BUREAU_IMPL_MAX_ITER", "")
	t.Setenv("BUREAU_DRY_RUN", "1")
	t.Setenv("GITHUB_TOKEN", "process")
	c := load(t, root)
	for _, want := range []Setting{
		{Key: "agents.max_parallel", Value: "6", Source: "env"},
		{Key: "agents.max_build_passes", Value: "5", Source: ".env"},
		{Key: "agents.max_review_cycles", Value: "4", Source: "file"},
		{Key: "agents.max_fix_cycles", Value: "3", Source: "default"},
		{Key: "agents.merge", Value: "false", Source: "default"},
		{Key: "session.usage_threshold_pct", Value: "0", Source: ".env"},
		{Key: "GH_TOKEN", Value: "set", Source: "env"},
		{Key: "LINEAR_API_KEY", Value: "unset", Source: "default"},
		{Key: "BUREAU_CODEX_MODEL_SPEC", Value: "mini", Source: ".env"},
		{Key: "BUREAU_FORCE_ALL_AGENTS", Value: "true", Source: ".env", Ignored: true},
	} {
		if !slices.Contains(c.Settings(), want) {
			t.Errorf("no setting %v", want)
		}
	}
	equal(t, []string{agentOf(c, ticket.UX), agentOf(c, ticket.QA), agentOf(c, ticket.Answer), agentOf(c, ticket.Copy), agentOf(c, ticket.Spec)},
		[]string{"claude variable", "claude stage", "claude file", "codex gpt", "codex mini"})
	equal(t, []any{c.DryRun, c.Home, c.GitHubToken.Reveal(), len(c.Warnings), c.On(ticket.Spec)}, []any{true, filepath.Join(root, "state"), "process", 1, false})
	equal(t, c.RepoEnv(), []string{"A=b"})
	equal(t, agentOf(load(t, checkout(t, ".env", "BUREAU_MODEL_DEFAULT=fallback")), ticket.QA), "claude fallback")
}

func TestBadFiles(t *testing.T) {
	for file, want := range map[string]string{
		"{\n\"agents\": {\"qa\": true,}}":           ".bureau.json:2:23: invalid character",
		"{\n\n\"agents\": {\"max_parallel\": 1.5}}": ".bureau.json:3:30: agents.max_parallel must be a whole number",
		``:                              ".bureau.json:1:1",
		`[]`:                            "must hold an object",
		`{}`:                            "names no team",
		`{"agents": {"max_pallel": 1}}`: `"agents.max_pallel"; did you mean "agents.max_parallel"`,
		`{"agents": {"test_cmd": "x"}}`: `did you mean "repo.test_cmd"`,
		`{"linear": {"teams": [{"states": {"biuld": "x"}}]}}`: `did you mean "linear.teams[].states.build"`,
		`{"linear": {"teams": [{"key": "EXP."}]}}`:            "letters and digits",
		`{"linear": {"steerers": [""]}}`:                      "empty item",
		`{"linear": {"approvers": "a"}}`:                      "must be a list",
		`{"agents": true}`:                                    "must be an object",
		`{"agents": {"qa": "flase"}}`:                         "agents.qa must be true or false",
		`{"agents": {"qa": []}}`:                              "agents.qa must be true or false",
		`{"agents": {"model": 4}}`:                            "must be a string",
		`{"agents": {"max_ticket_usd": -1}}`:                  "a number from 0",
		`{"agents": {"max_day_usd": "NaN"}}`:                  "a number from 0",
		`{"agents": {"max_parallel": 0}}`:                     "from 1",
		`{"agents": {"merge_strategy": "ff"}}`:                "one of squash, merge, rebase",
		`{"agents": {"qa": {"runner": "x"}}}`:                 "one of claude, codex",
		`{"agents": {"merge": true}}`:                         "without agents.code_review",
		`{"agents": {"schedule": "TZ=UTC"}}`:                  "cron",
		`{"agents": {"schedule": "0 0 30 2 *"}}`:              "cron",
		`{"repo": {"specs_dir": "a/../../b"}}`:                "inside the repository",
		`{"repo": {"protected_paths": ["[a"]}}`:               "a glob",
		`{"repo": {"base_branch": "--force"}}`:                "for a branch",
		`{"repo": {"base_branch": "refs/heads/main"}}`:        "for a branch",
		`{"repo": {"branch_prefix": "bots.lock"}}`:            "for a branch",
		`{"repo": {"branch_prefix": "refs"}}`:                 "for a branch",
		`{"repo": {"github": "shop"}}`:                        "owner/name",
		`{"heartbeat_url": "example.invalid"}`:                "URL",
		`{"telegram": {"digest_at": "25:00"}}`:                "08:30",
		`{"service_profiles": {"a.b": {}}}`:                   "has a dot",
		`{"repo": {"env": {"A": {}}}}`:                        "must be a string",
		`{"repo": {"env": ["GITHUB_TOKEN"]}}`:                 "bureau's own GITHUB_TOKEN",
		`{"repo": {"env": ["ALIAS"]}}`:                        "bureau's own LINEAR_API_KEY",
		`{"agents": {"pass_env": ["BOT"]}, "service_profiles": {"b": {"github_token_env": "BOT"}}}`: "bureau's own BOT",
		`{"repo": {"copy_files": ["./.env"]}}`:                                                      "holds LINEAR_API_KEY",
		`{"repo": {"copy_files": [".env*"]}}`:                                                       "holds LINEAR_API_KEY",
		strings.Repeat(" ", maxFileSize) + "{}":                                                     "larger than 1 MiB",
	} {
		_, err := Load(checkout(t, ".bureau.json", file, ".env", "LINEAR_API_KEY=not-a-real-key\nALIAS=$LINEAR_API_KEY"))
		refused(t, err, want)
	}
	_, err := Load(checkout(t))
	refused(t, err, "bureau init")
	_, err = LoadOrDefaults("/")
	refused(t, err, "not in a git repository")
	_, err = LoadOrDefaults(checkout(t, ".env", "BUREAU_DRY_RUN=maybe"))
	refused(t, err, "BUREAU_DRY_RUN (from .env) must be true or false")
}

func TestDotenvGivesWhatBashGives(t *testing.T) {
	c := load(t, checkout(t, ".env", sample(t, "testdata/dotenv.sample")+`
ESCAPED=a\ b\$c\\d
DEFAULTED=${NOT_SET_ANYWHERE:-x}
SPACED = 'one
two = 2'
export SPACED`))
	for name, want := range map[string]string{
		"BUREAU_COST_DIR": "/home/operator/bureau costs", "BUREAU_USAGE_FILE": "/home/operator/.bureau/session-usage.json",
		"DATABASE_URL": "postgres://app:placeholder@db.example.invalid/app?sslmode=disable&x=1",
		"APP_COLOUR":   "blue#not-a-comment", "APP_LITERAL": "costs $5 # still the value", "APP_QUOTED": `say "hello"`,
		"APP_MULTILINE": "first line\nsecond line", "BUREAU_MODEL_QA": "", "BUREAU_RUNNER_CODE_REVIEW": "",
		"ESCAPED": `a b$c\d`, "DEFAULTED": "x", "SPACED": "one\ntwo = 2",
	} {
		equal(t, c.Getenv(name), want)
	}
}

func TestSecretsAreHidden(t *testing.T) {
	t.Setenv("SOME_PASSWORD", "from-the-process")
	c := load(t, checkout(t, ".env", "STRIPE_KEY=from-the-file\nDB=postgres://u:in%2Fthe-url@h/d\nLOCAL=postgres://postgres:postgres@h\nCOLOUR=ultramarine",
		".bureau.json", `{"repo": {"env": {"X": "literal-value"}}, "heartbeat_url": "https://example.invalid/ping"}`))
	equal(t, text.Redact("from-the-process from-the-file in%2Fthe-url in/the-url ultramarine postgres"), strings.Repeat("[redacted] ", 4)+"ultramarine postgres")
	if shown := fmt.Sprint(c.Settings()); strings.Contains(shown, "literal-value") || strings.Contains(shown, "/ping") {
		t.Errorf("a secret shows in %s", shown)
	}
}

func TestCommands(t *testing.T) {
	const npm = `{"scripts": {"test": "jest"}}`
	for _, c := range []struct {
		files                []string
		test, setup, scripts string
	}{
		{nil, "", "", ""},
		{[]string{"scripts/bureau-test.sh", "", "package.json", npm}, "bash scripts/bureau-test.sh", "", "scripts/bureau-test.sh"},
		{[]string{"package.json", npm, "package-lock.json", "", "go.mod", "", "go.sum", ""}, "npm test --silent", "npm ci && go mod download", "package.json"},
		{[]string{"package.json", `{"scripts": {"test": "a", "test:ci": "b"}}`, "pnpm-lock.yaml", ""}, "pnpm run test:ci", "pnpm install --frozen-lockfile", "package.json"},
		{[]string{"package.json", `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`, "go.mod", ""}, "go test ./...", "go mod download", ""},
		{[]string{"Cargo.toml", "", "Cargo.lock", ""}, "cargo test --quiet", "cargo fetch --locked", ""},
		{[]string{"pyproject.toml", "", "uv.lock", ""}, "uv run --frozen pytest -q", "uv sync --frozen", ""},
		{[]string{"Makefile", "test:\n"}, "make test", "", "Makefile"},
		{[]string{"requirements.txt", "flask", "test_a.py", ""}, ".venv/bin/python -m pytest -q", "python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt pytest", ""},
		{
			[]string{"package.json", `{"workspaces": ["p/*"], "scripts": {"test": "npm test --workspaces"}}`, "p/a/package.json", npm},
			"npm test --silent", "npm install --no-package-lock", "p/a/package.json package.json",
		},
		{[]string{"Makefile", "pretest:\n"}, "", "", ""},
		{[]string{"go.mod", "", "go.sum", "", ".bureau.json", `{"repo": {"test_cmd": "", "setup_cmd": "None"}}`}, "", "", ""},
		{[]string{"web/package.json", npm, "ci.sh", "", ".bureau.json", `{"repo": {"test_cmd": "./ci.sh&&cd web;npm test"}}`}, "./ci.sh&&cd web;npm test", "", "ci.sh web/package.json"},
	} {
		cfg := load(t, checkout(t, c.files...))
		equal(t, []string{cfg.TestCmd(), cfg.SetupCmd(), strings.Join(cfg.TestScripts(), " ")}, []string{c.test, c.setup, c.scripts})
	}
}

func TestSchema(t *testing.T) {
	var root jsonschema.Schema
	if err := json.Unmarshal(Schema(), &root); err != nil {
		t.Fatal(err)
	}
	agents := root.Properties["agents"]
	equal(t, string(agents.Properties["max_parallel"].Default), "3")
	equal(t, agents.Properties["workbench_panes"].Deprecated, true)

	resolved, err := root.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	for file, valid := range map[string]bool{
		sample(t, "../../.bureau.example.json"):                               true,
		`{"agents": {"qa": true, "ux": {"runner": "codex"}}}`:                 true,
		`{"repo": {"env": {"A": "b"}}, "linear": {"labels": {"wip": "Wip"}}}`: true,
		`{"agents": {"max_pallel": 1}}`:                                       false,
		`{"agents": {"max_parallel": 0}}`:                                     false,
		`{"agents": {"qa": {"runner": "x"}}}`:                                 false,
		`{"linear": {"teams": [{"states": {"biuld": "x"}}]}}`:                 false,
	} {
		var instance any
		if err := json.Unmarshal([]byte(file), &instance); err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(instance); (err == nil) != valid {
			t.Errorf("%s: want valid to be %v, got %v", file, valid, err)
		}
	}
}

func TestAStagesRowGivesItsSettings(t *testing.T) {
	stages := ticket.Stages
	t.Cleanup(func() { ticket.Stages = stages })
	ticket.Stages = append(slices.Clone(stages), ticket.StageInfo{Stage: "audit", Key: "audit", Label: "needs-audit", Agent: true})

	c := load(t, checkout(t, ".env", "BUREAU_MODEL_AUDIT=opus", ".bureau.json", `{"agents": {"audit": true}, "linear": {"labels": {"needs_audit": "Audit"}}}`))
	equal(t, []any{c.On("audit"), agentOf(c, "audit"), c.LabelRefs()["needs-audit"].Name}, []any{true, "claude opus", "Audit"})

	// A row's key must not be that of another setting under agents.
	for _, row := range ticket.Stages {
		if row.Key != "" {
			c := load(t, checkout(t, ".bureau.json", `{"agents": {"code_review": true, "`+row.Key+`": {"model": "haiku"}}}`))
			equal(t, []any{row.Key, c.On(row.Stage), agentOf(c, row.Stage)}, []any{row.Key, true, "claude haiku"})
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	root := checkout(b, ".bureau.json", sample(b, "testdata/full.bureau.json"), ".env", sample(b, "testdata/dotenv.sample"))
	for b.Loop() {
		if _, err := Load(root); err != nil {
			b.Fatal(err)
		}
	}
}

func TestARunMayTakeAnHour(t *testing.T) {
	agents := load(t, checkout(t, ".bureau.json", `{}`)).Agents
	equal(t, []int{agents.RunTimeoutSeconds, agents.StageTimeoutSeconds}, []int{3600, 3 * 3600})
}
