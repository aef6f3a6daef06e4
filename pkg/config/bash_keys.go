package config

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cast"

	"bureau/pkg/ticket"
)

// bashKey is a key that only bash Bureau has. One with nothing but a path is ignored.
type bashKey struct {
	path string // STAGE stands for each stage's key, and * for any item of a list

	ours    string                    // its counterpart: a key, or a variable
	runner  string                    // STAGE in ours stands for each stage that this runner runs
	convert func(any, *bashFile) any  // to the counterpart's value, or nil for none; without it, the value is the same
	isLimit bool                      // so if the counterpart is set too, the stricter counts
	forbids func(any, *bashFile) bool // it restricts merging or spending in a way that bureau cannot follow
	builtIn bool                      // bureau always does what it asks for
	remedy  string                    // for one that forbids: what to use in its place
}

// bashKeys is every such key, up to bash Bureau 3.13.
var bashKeys = slices.Concat([]bashKey{
	{path: mergeMode, ours: "agents.merge.enabled", convert: offUnlessAuto, isLimit: true},
	{path: "agents.max_review_rounds", ours: "agents.max_review_cycles", convert: roundsToCycles, isLimit: true},
	{path: "agents.parallel_lanes", ours: "agents.max_parallel", isLimit: true},
	{path: "agents.ticket_progress", ours: "agents.max_build_passes", convert: turnsWithoutProgress, isLimit: true},
	{path: "agents.conflict_resolver", ours: "agents.fix_conflicts", convert: switchedOn},
	{path: "agents.merge_ci_start_grace_seconds", ours: "agents.ci_wait_seconds"},
	{path: "agents.merge_ci_queued_grace_seconds", ours: "agents.ci_wait_seconds"},
	{path: "agents.providers.claude.model", ours: "agents.model"},
	{path: "agents.providers.codex.model", ours: "BUREAU_CODEX_MODEL_DEFAULT"},
	{path: "agents.providers.claude.config_dir", ours: claudeHome, convert: absolutePath},
	{path: "agents.providers.claude.reasoning_effort", ours: "agents.STAGE.reasoning_effort", runner: "claude"},
	{path: "agents.providers.codex.reasoning_effort", ours: "agents.STAGE.reasoning_effort", runner: "codex"},
	{path: "agents.providers.claude.timeout_seconds", ours: "agents.STAGE.timeout_seconds", runner: "claude", convert: runDeadline},
	{path: "agents.providers.codex.timeout_seconds", ours: "agents.STAGE.timeout_seconds", runner: "codex", convert: runDeadline},
	{path: "agents.providers.claude.silence_timeout_seconds", ours: "agents.silence_seconds", convert: ifLongestSilence},
	{path: "agents.providers.codex.silence_timeout_seconds", ours: "agents.silence_seconds", convert: ifLongestSilence},
	{path: "agents.STAGE.silence_timeout_seconds", ours: "agents.silence_seconds", convert: ifLongestSilence},
	{path: "agents.model_compatibility", ours: "BUREAU_CODEX_MODEL_DEFAULT", convert: modelOfCodex},
	{path: "version", ours: "BUREAU_CODEX_MODEL_DEFAULT", convert: modelOfCodex},
	{path: "repo.test_command", ours: "repo.test_cmd", convert: unlessFalse, isLimit: true},
	{path: "repo.worktree_links", ours: "repo.copy_files", convert: linkedFiles},
	{path: "linear.retry", ours: "BUREAU_RETRY_SECONDS", convert: totalWait},

	{path: "agents.merge_approvers", forbids: unlessOff, remedy: "require reviews on GitHub, or set linear.approvers and turn agents.merge off"},
	{path: "agents.merge_charter", forbids: unlessOff, remedy: "set repo.protected_paths"},
	{path: "agents.ticket_budget", forbids: hasCap, remedy: "set agents.max_ticket_usd"},
	{path: "agents.ticket_active_states", forbids: leavesOutAStage, remedy: "hold tickets with a label"},
	{path: "agents.review_min_severity", forbids: unless("bug"), remedy: "say what blocks in .bureau/prompts/code-review.md"},
	{path: "agents.review_grounding", forbids: unlessOff, remedy: "say what blocks in .bureau/prompts/code-review.md"},
	{path: "repo.post_implement_command", forbids: unlessOff, remedy: "check the generated files in repo.check_cmd"},
	{path: "review.semgrep", forbids: scanBlocks, remedy: "run the scan in CI, and name it in agents.required_checks"},
	{path: "qa.trivy", forbids: scanBlocks, remedy: "run the scan in CI, and name it in agents.required_checks"},

	// No verdict on GitHub is ever read, so only bureau's own review counts.
	{path: "agents.merge_publishers", builtIn: true},
	{path: "agents.file_overlap_gate", builtIn: true},
	{path: "agents.providers.codex.gate_outside_sandbox", builtIn: true},
	{path: "agents.providers.claude.silence_child_timeout_seconds", builtIn: true},
	{path: "agents.providers.codex.silence_child_timeout_seconds", builtIn: true},
	{path: "agents.STAGE.silence_child_timeout_seconds", builtIn: true},
	{path: "repo.untrusted_env", builtIn: true},
	{path: "repo.changed_test_command", builtIn: true},
	{path: "repo.test_integrity_check", builtIn: true},
	{path: "repo.task_completion_check", builtIn: true},
}, ignored(`
	agents.max_concurrent_include_merge agents.merge_gate_recheck_seconds agents.risk_tier agents.finding_verifier
	agents.review_adr_context agents.review_adr_budget_bytes agents.lessons_budget_bytes
	agents.rebase agents.upstream_port agents.upstream_summary agents.workbench_panes agents.workbench_runner
	agents.implement.push_each_iteration agents.STAGE.advisor_enabled agents.STAGE.sandbox
	agents.providers.claude.sandbox agents.providers.codex.sandbox
	repo.commit_prefix repo.path_prefix_strip repo.upstream repo.upstream_port repo.adr_dir repo.conflict_resolution repo.boundary_history
	repo.untrusted_git_credentials repo.remote_git_runs_hooks repo.test_wrapper repo.test_wrapper_start_timeout_seconds
	linear.request linear.teams.*.states.cancelled linear.teams.*.states.canceled linear.teams.*.states.duplicate
	design.impeccable session.pause_on_stale_data session.cost_tracking supervisor`))

// claudeHome chooses Claude Code's login, and so who pays.
const claudeHome = "CLAUDE_CONFIG_DIR"

const mergeMode = "agents.merge_mode"

func ignored(paths string) (keys []bashKey) {
	for path := range strings.FieldsSeq(paths) {
		keys = append(keys, bashKey{path: path})
	}
	return keys
}

func word(value any) string { return strings.ToLower(strings.TrimSpace(cast.ToString(value))) }

// field is a member of an object, or nil.
func field(object any, name string) any {
	for key, value := range cast.ToStringMap(object) {
		if word(key) == name {
			return value
		}
	}
	return nil
}

// isOff reports whether a value plainly asks for nothing. Whatever is in doubt is on.
func isOff(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		onlyDisabled := len(value) == 1 && word(field(value, "enabled")) == "false"
		return len(value) == 0 || onlyDisabled
	}
	return slices.Contains([]string{"", "null", "false", "0", "no", "off"}, word(value))
}

func unlessOff(value any, _ *bashFile) bool { return !isOff(value) }

func unless(harmless string) func(any, *bashFile) bool {
	return func(value any, _ *bashFile) bool { return !isOff(value) && word(value) != harmless }
}

func hasCap(budget any, _ *bashFile) bool {
	caps, isObject := budget.(map[string]any)
	for name, limit := range caps {
		if word(name) != "allow_unknown_usage" && !isOff(limit) {
			return true
		}
	}
	return !isObject && !isOff(budget)
}

func scanBlocks(scan any, _ *bashFile) bool {
	mode := word(field(scan, "mode"))
	return !isOff(field(scan, "enabled")) && mode != "" && mode != "advisory"
}

func leavesOutAStage(states any, f *bashFile) bool {
	active := cast.ToStringSlice(states)
	return slices.ContainsFunc(ticket.Stages, func(row ticket.StageInfo) bool {
		isOn := row.State != "" && f.ours.GetBool("agents."+row.Key+".enabled")
		return isOn && !slices.ContainsFunc(active, func(state string) bool { return word(state) == string(row.State) })
	})
}

func offUnlessAuto(mode any, _ *bashFile) any {
	if word(mode) == "auto" {
		return nil
	}
	return false
}

// roundsToCycles takes off the first review, which no request for changes has caused.
func roundsToCycles(rounds any, f *bashFile) any {
	n, err := cast.ToIntE(word(rounds))
	switch {
	case err != nil:
		return rounds // which the counterpart refuses, with the reason
	case n-1 > f.inForce("agents.max_review_cycles"):
		return nil
	}
	return max(n-1, 0)
}

func turnsWithoutProgress(progress any, f *bashFile) any {
	turns := field(progress, "max_non_improving_turns")
	switch {
	case isOff(field(progress, "enabled")), cast.ToInt(turns) > f.inForce("agents.max_build_passes"):
		return nil
	case turns == nil:
		return 2
	}
	return turns
}

func switchedOn(stage any, _ *bashFile) any {
	if _, isObject := stage.(map[string]any); isObject {
		return field(stage, "enabled")
	}
	return stage
}

func unlessFalse(value any, _ *bashFile) any {
	if value == false {
		return nil
	}
	return value
}

// runDeadline gives way to a shorter agents.run_timeout_seconds, which a stage's own deadline would replace.
func runDeadline(value any, f *bashFile) any {
	const general = "agents.run_timeout_seconds"
	seconds := wholeSeconds(value)
	if f.ours.InConfig(general) && f.inForce(general) < cast.ToInt(seconds) {
		return nil
	}
	return seconds
}

// ifLongestSilence keeps only the longest wait, and none below bureau's own, since one wait serves every stage.
func ifLongestSilence(value any, f *bashFile) any {
	longest := f.inForce("agents.silence_seconds")
	for path, other := range f.values {
		if strings.HasSuffix(path, ".silence_timeout_seconds") {
			longest = max(longest, cast.ToInt(wholeSeconds(other)))
		}
	}
	if cast.ToInt(wholeSeconds(value)) < longest {
		return nil
	}
	return longest
}

// wholeSeconds gives nil for 0, with which bash Bureau turns a deadline off.
func wholeSeconds(value any) any {
	seconds, err := cast.ToFloat64E(word(value))
	switch {
	case err != nil:
		return value
	case seconds == 0:
		return nil
	}
	return int64(math.Ceil(seconds))
}

// modelsReachCodex reports whether the file's models are Codex's too. model_compatibility follows version unless it is set.
func (c *Config) modelsReachCodex() bool {
	version := cmp.Or(word(c.bashValues["agents.model_compatibility"]), word(c.bashValues["version"]))
	return strings.TrimPrefix(version, "v") == "2"
}

// takeModel removes agents.model from the file wherever bash Bureau would not give it to Claude, and returns it if it is Codex's.
func (c *Config) takeModel(file map[string]any) (ofCodex any) {
	agents, _ := file["agents"].(map[string]any)
	if c.modelsReachCodex() && agents["runner"] == "codex" {
		ofCodex = agents["model"]
	}
	if ofCodex != nil || c.bashValues["agents.providers.claude.model"] != nil {
		delete(agents, "model")
	}
	return ofCodex
}

func modelOfCodex(_ any, f *bashFile) any { return f.codexModel }

func absolutePath(path any, f *bashFile) any {
	absolute, _ := f.config.absolute(strings.TrimSpace(cast.ToString(path)))
	return absolute
}

// linkedFiles leaves out directories, which setup fills, and the file with bureau's keys.
func linkedFiles(links any, f *bashFile) any {
	var files []any
	for _, link := range cast.ToStringSlice(links) {
		path := filepath.Join(f.config.Root, link)
		if filepath.IsLocal(link) && isFile(path) && !f.config.mayHoldKeys(path) {
			files = append(files, filepath.Clean(link))
		}
	}
	if files == nil {
		return nil
	}
	return files
}

func totalWait(retry any, _ *bashFile) any {
	number := func(name string, otherwise int) int {
		if value := field(retry, name); value != nil {
			return cast.ToInt(value)
		}
		return otherwise
	}
	waits, retries, total := []int{number("wait_1", 10), number("wait_2", 30), number("wait_3", 60)}, number("retries", 3), 0
	for _, wait := range waits[:max(min(retries, len(waits)), 0)] {
		total += wait
	}
	return total
}
