package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/sandbox"
)

// codexKey names the API key in PassEnv, if there is one.
func codexKey(req Request) string {
	for _, name := range []string{"CODEX_API_KEY", "OPENAI_API_KEY"} {
		if req.passed()[name] != "" {
			return name
		}
	}
	return ""
}

func checkCodex(ctx context.Context, req Request) (Login, error) {
	byKey := Login{"API key", "the OpenAI API key's account, by the token"}
	if codexKey(req) != "" {
		return byKey, nil // `codex login status` ignores the environment
	}
	switch _, words, err := askLogin(ctx, req, "login", "status"); {
	case err != nil:
		return Login{}, err
	case strings.Contains(words, "API key"):
		return byKey, nil
	}
	return Login{"subscription", "the ChatGPT plan of the logged-in account"}, nil
}

func codexCommand(req Request, scratch string) (invocation, error) {
	schema, temp := filepath.Join(scratch, "schema.json"), filepath.Join(scratch, "tmp")
	argv := []string{"codex", "exec"}
	prompt, session := req.Prompt, parseCodexSession(req.Session)
	if session.rules != checksum(req.Rules) {
		prompt = req.Rules + "\n\n" + prompt
	}
	if session.thread != "" {
		argv = append(argv, "resume")
	}
	argv = append(argv, "--json", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check", "--output-schema", schema)
	if req.Model != "" {
		argv = append(argv, "--model", req.Model)
	}
	for _, setting := range codexSettings(req, temp) {
		argv = append(argv, "-c", setting)
	}
	if session.thread != "" {
		argv = append(argv, session.thread)
	}
	// Codex runs git outside its sandbox, where a filter that the branch's code
	// put in .git/config would run too. So only its commands see the repository.
	env := []string{"GIT_DIR=" + os.DevNull}
	err := errors.Join(os.WriteFile(schema, []byte(reportSchema), 0o600), os.Mkdir(temp, 0o700))
	return invocation{append(argv, "-"), env, prompt}, err
}

// codexSettings gives lines of TOML.
func codexSettings(req Request, temp string) []string {
	search := "disabled"
	if req.Web && req.allows("WebSearch") {
		search = "live"
	}
	settings := []string{
		`approval_policy="never"`, "analytics.enabled=false", "check_for_update_on_startup=false",
		"features.apps=false", "features.plugins=false", "features.hooks=false",
		// No stage needs sub-agents or these others, and every request would describe them.
		"agents.enabled=false", "features.goals=false", "features.sleep_tool=false", "skills.include_instructions=false",
		"include_environment_context=false", // it would send the whole list of readable paths
		// A snapshot or a login shell would bring back variables that are kept out.
		"features.shell_snapshot=false", "allow_login_shell=false",
		`shell_environment_policy.inherit="all"`, "shell_environment_policy.ignore_default_excludes=true",
		"shell_environment_policy.exclude=" + toml(append(slices.Sorted(maps.Keys(req.passed())), "GIT_DIR")),
		"shell_environment_policy.set.TMPDIR=" + toml(temp),
		"web_search=" + toml(search), "features.shell_tool=" + toml(req.allows("Bash")),
	}
	if key := codexKey(req); key != "" {
		url := cmp.Or(req.passed()["OPENAI_BASE_URL"], "https://api.openai.com/v1")
		settings = append(settings, `model_provider="bureau"`,
			fmt.Sprintf(`model_providers.bureau={name="bureau",wire_api="responses",base_url=%s,env_key=%s}`, toml(url), toml(key)))
	}
	if req.Box.Off {
		return append(settings, `sandbox_mode="danger-full-access"`)
	}

	paths := []string{`":minimal"="read"`, toml(temp) + `="write"`}
	for _, rule := range codexRules(req) {
		paths = append(paths, toml(rule.Path)+"="+toml(rule.Access))
	}
	var domains []string
	for _, domain := range slices.Compact(slices.Sorted(slices.Values(req.Box.Domains))) {
		domains = append(domains, toml(domain)+`="allow"`)
	}
	// With the proxy on, commands have their own loopback and reach only the domains.
	return append(settings, "features.network_proxy=true", `default_permissions="bureau"`,
		fmt.Sprintf(`permissions.bureau={filesystem={%s},network={enabled=true,domains={%s}}}`,
			strings.Join(paths, ","), strings.Join(domains, ",")))
}

// codexRules restates the box as an allow-list. Codex cannot make a path
// readable inside a denied directory, so such a directory is left out instead.
// So is /tmp, which holds sockets and the files of other runs.
func codexRules(req Request) (rules []sandbox.Rule) {
	readOnly := req.ReadOnly || !req.allows("Edit") && !req.allows("Write")
	worktree, _ := filepath.EvalSymlinks(req.Box.Dir)
	req.Box.Readable = append(slices.Clip(req.Box.Readable), codexInstallation())
	all, omit := req.Box.Rules(), []string{"/dev", "/proc", "/tmp"}
	for _, rule := range all {
		if readOnly && rule.Path == worktree {
			rule.Access = sandbox.Read
		}
		if rule.Access == sandbox.Deny && slices.ContainsFunc(all, func(inner sandbox.Rule) bool { return inside(inner.Path, rule.Path) }) {
			omit = append(omit, rule.Path)
		} else {
			rules = append(rules, rule)
		}
	}

	var allow func(dir string)
	allow = func(dir string) {
		entries, _ := os.ReadDir(dir) // what cannot be listed stays out of reach
		// In a shared temporary directory entries come and go, and Codex fails if one goes as it mounts it.
		info, err := os.Stat(dir)
		fleeting := err == nil && info.Mode()&os.ModeSticky != 0
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			switch {
			case !entry.IsDir() && !entry.Type().IsRegular(): // a link could lead into an omitted directory
			case slices.Contains(omit, path), slices.ContainsFunc(all, func(rule sandbox.Rule) bool { return rule.Path == path }):
			case slices.ContainsFunc(omit, func(omitted string) bool { return inside(omitted, path) }):
				allow(path)
			case !fleeting:
				rules = append(rules, sandbox.Rule{Path: path, Access: sandbox.Read})
			}
		}
	}
	allow("/")
	return rules
}

// codexInstallation may lie in a hidden place, such as the checkout, yet Codex
// starts itself inside its sandbox. npm keeps the program in another package.
func codexInstallation() string {
	program, _ := exec.LookPath("codex")
	program, _ = filepath.EvalSymlinks(program)
	if project, _, ok := strings.Cut(program, "/node_modules/"); ok {
		return project + "/node_modules"
	}
	return program
}

func inside(path, dir string) bool { return strings.HasPrefix(path, dir+"/") }

// toml writes a string, a boolean or a list, which are the same in JSON.
func toml(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
