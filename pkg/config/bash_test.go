package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bureau/pkg/ticket"
)

func TestKeysOfBashBureau3(t *testing.T) {
	c := load(t, checkout(t, ".bureau.json", sample(t, "testdata/v3.bureau.json"), ".env", "LINEAR_API_KEY=lin_api_secret", ".env.test", "", "node_modules/a", ""))
	a := c.Agents
	equal(t, on(c), "spec build code-review merge screen answer deploy")
	equal(t, []int{a.MaxParallel, a.MaxReviewCycles, a.MaxBuildPasses, a.Stages["implement"].TimeoutSeconds, a.SilenceSeconds, a.CIWaitSeconds}, []int{2, 2, 2, 2400, 900, 1800})
	equal(t, []string{agentOf(c, ticket.Build), agentOf(c, ticket.CodeReview), c.Getenv("BUREAU_CODEX_MODEL_DEFAULT")}, []string{"claude opus", "codex gpt-review", "gpt-default"})
	equal(t, []any{c.TestCmd(), c.Repo.CopyFiles, c.RetrySeconds}, []any{"make check", []string{".env.test"}, 20.0})
	equal(t, append(a.PassEnv, c.Getenv(claudeHome)), []string{claudeHome, "/home/operator/.claude-bureau"})
	equal(t, c.FromBash.NoMerge, nil)
	equal(t, slices.Contains(c.FromBash.Ignored, "design.impeccable"), true)
	equal(t, slices.Contains(c.Settings(), Setting{Key: "repo.adr_dir", Value: "docs/adr", Source: "file", Ignored: true}), true)
}

func TestAProvidersSettingsReachOnlyItsOwnStages(t *testing.T) {
	const providers = `"providers": {"claude": {"reasoning_effort": "Low"}, "codex": {"reasoning_effort": "minimal", "timeout_seconds": 600}}`
	c := load(t, checkout(t, ".env", "BUREAU_RUNNER_QA=codex", ".bureau.json",
		`{"agents": {"implement": true, "spec": {"reasoning_effort": "max"}, "code_review": {"runner": "codex", "timeout_seconds": 900}, `+providers+`}}`))
	for stage, want := range map[ticket.Stage]string{ticket.Spec: "max 1h0m0s", ticket.Build: "low 1h0m0s", ticket.QA: "minimal 10m0s", ticket.CodeReview: "minimal 15m0s"} {
		runner, _ := c.Agent(stage)
		deadline, _ := c.Deadlines(stage)
		equal(t, c.Effort(stage, runner)+" "+deadline.String(), want)
	}
	equal(t, c.On(ticket.QA), false)

	c = load(t, checkout(t, ".bureau.json", `{"agents": {"runner": "codex", "run_timeout_seconds": 60, `+providers+`}}`))
	deadline, _ := c.Deadlines(ticket.Build)
	equal(t, deadline.Seconds(), 60.0)
}

func TestEachRunnerGetsTheModelThatBashBureauGaveIt(t *testing.T) {
	for file, want := range map[string]string{
		`{"agents": {"model": "opus", "providers": {"claude": {"model": "haiku"}}}}`:                          "claude haiku, claude haiku",
		`{"version": 2, "agents": {"runner": "codex", "model": "gpt", "code_review": {"runner": "claude"}}}`:  "codex gpt, claude sonnet",
		`{"version": 1, "agents": {"runner": "codex", "model": "opus", "code_review": {"runner": "claude"}}}`: "codex , claude opus",
	} {
		c := load(t, checkout(t, ".bureau.json", file))
		equal(t, agentOf(c, ticket.Build)+", "+agentOf(c, ticket.CodeReview), want)
	}
}

func TestNoKeyOfBashBureauRaisesALimitOrCutsAnotherStageShort(t *testing.T) {
	for settings, want := range map[string][]int{
		`"ticket_progress": {"enabled": true, "max_non_improving_turns": 8}`:                                {3, 900},
		`"spec": {"silence_timeout_seconds": 120}`:                                                          {3, 900},
		`"providers": {"claude": {"silence_timeout_seconds": 1800, "silence_child_timeout_seconds": 3600}}`: {3, 1800},
	} {
		a := load(t, checkout(t, ".bureau.json", `{"agents": {`+settings+`}}`)).Agents
		equal(t, []int{a.MaxBuildPasses, a.SilenceSeconds}, want)
	}
}

func TestValuesThatBashBureauReadsAsOffForbidNothing(t *testing.T) {
	c := load(t, checkout(t, ".bureau.json", `{"agents": {"ticket_budget": {"tokens": 0, "provider_calls": null}, "implement": {"advisor_enabled": false}},
		"repo": {"test_command": false, "boundary_history": {"read_seconds": 120}}}`))
	equal(t, c.FromBash.NoMerge, nil)
}

func TestTheStricterOfTwoLimitsCounts(t *testing.T) {
	for settings, want := range map[string][]int{
		`"parallel_lanes": 5, "max_review_rounds": 9`:                                              {5, 3},
		`"parallel_lanes": 5, "max_parallel": 2, "max_review_rounds": 9, "max_review_cycles": 5`:   {2, 5},
		`"Parallel_Lanes": "1", "max_parallel": 2, "max_review_rounds": 1, "max_review_cycles": 5`: {1, 0},
	} {
		a := load(t, checkout(t, ".bureau.json", `{"agents": {`+settings+`}}`)).Agents
		equal(t, []int{a.MaxParallel, a.MaxReviewCycles}, want)
	}
	for _, mode := range []string{`"manual"`, `"atuo"`, `""`, `false`} {
		equal(t, load(t, checkout(t, ".bureau.json", `{"agents": {"code_review": true, "merge": true, "merge_mode": `+mode+`}}`)).On(ticket.Merge), false)
	}
	for file, want := range map[string]string{
		`{"agents": {"parallel_lanes": "many"}}`:   "agents.parallel_lanes stands for agents.max_parallel, which must be a whole number",
		`{"agents": {"max_review_rounds": "two"}}`: "agents.max_review_rounds stands for",
		`{"agents": {"merge_mod": "manual"}}`:      `did you mean "agents.merge_mode"`,
		`{"review": {"codeql": {}}}`:               `unknown key "review.codeql"`,
	} {
		_, err := LoadOrDefaults(checkout(t, ".bureau.json", file))
		refused(t, err, want)
	}
}

func TestARestrictionThatCannotBeFollowedForbidsMerging(t *testing.T) {
	for name, file := range map[string]string{
		"merge_approvers":        `{"agents": {"merge_approvers": ["lead"]}}`,
		"merge_charter":          `{"agents": {"merge_charter": {"enabled": false, "approved_queue": {"label": "go"}}}}`,
		"ticket_budget":          `{"agents": {"ticket_budget": {"provider_calls": 100}}}`,
		"ticket_active_states":   `{"agents": {"implement": true, "ticket_active_states": ["triage"]}}`,
		"review_min_severity":    `{"agents": {"review_min_severity": "MINOR"}}`,
		"review_grounding":       `{"agents": {"review_grounding": "required"}}`,
		"post_implement_command": `{"repo": {"post_implement_command": "make generate"}}`,
		"test_command":           `{"repo": {"test_command": "make test", "test_cmd": "none"}}`,
		"semgrep":                `{"review": {"semgrep": {"Enabled": "true", "mode": " Blocking"}}}`,
		"trivy":                  `{"qa": {"trivy": {"enabled": true, "mode": "blocking"}}}`,
	} {
		if reasons := load(t, checkout(t, ".bureau.json", file)).FromBash.NoMerge; len(reasons) != 1 || !strings.Contains(reasons[0], name) {
			t.Errorf("%s: the reasons are %q", name, reasons)
		}
	}
	for env, want := range map[string]int{"BUREAU_NO_MERGE=1": 1, "export bureau_stop_requested=yes\r\n": 1, "BUREAU_NO_MERGE=$(cat flag)": 1, "BUREAU_NO_MERGE=0": 0, "BUREAU_NO_MERGE=": 0} {
		root := checkout(t, ".env", env)
		t.Setenv("BUREAU_NO_MERGE", "0")
		equal(t, len(load(t, root).FromBash.NoMerge), want)
	}
}

func TestKeysOutsideTheCheckout(t *testing.T) {
	root := checkout(t, ".bureau.json", `{"repo": {"env_file": "~/shop.env"}}`, ".env", "LINEAR_API_KEY=lin_api_checkout")
	home := t.TempDir()
	t.Setenv("HOME", home)
	_, err := LoadOrDefaults(root)
	refused(t, err, "there is no file of keys at "+filepath.Join(home, "shop.env"))

	for _, name := range []string{"shop", "other"} {
		equal(t, os.WriteFile(filepath.Join(home, name+".env"), []byte("LINEAR_API_KEY=lin_api_"+name), 0o600), nil)
	}
	equal(t, load(t, root).SaveEnv(map[string]string{"GH_TOKEN": "ghp_saved"}), nil)
	c := load(t, root)
	equal(t, []string{c.LinearAPIKey.Reveal(), c.GitHubToken.Reveal(), sample(t, root+"/.env")}, []string{"lin_api_shop", "ghp_saved", "LINEAR_API_KEY=lin_api_checkout"})

	equal(t, Edit(c.Path, Set("repo.copy_files", []string{".env"})), nil)
	_, err = LoadOrDefaults(root)
	refused(t, err, "would give the agent .env")
	equal(t, LoadVariables(root).LinearAPIKey.Reveal(), "lin_api_shop")

	t.Setenv("BUREAU_ENV_FILE", "~/other.env")
	equal(t, LoadVariables(root).LinearAPIKey.Reveal(), "lin_api_other")
}
