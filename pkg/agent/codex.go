package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"bureau/pkg/sandbox"
)

func codex() runner {
	return runner{
		Package: "@openai/codex", ModelPrefix: "BUREAU_CODEX_MODEL", Home: "CODEX_HOME",
		Keys: []string{"OPENAI_API_KEY", "CODEX_API_KEY"}, Prefixes: []string{"OPENAI_", "CODEX_"},
		Switches: []string{"OPENAI_BASE_URL"},
		Efforts:  []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"},
		logIn:    "run `codex login`, or name OPENAI_API_KEY in agents.pass_env",
		check:    checkCodex, command: codexCommand, reader: codexReader,
	}
}

// codexKey names the API key in PassEnv, if there is one.
func codexKey(req Request) string {
	for _, name := range slices.Backward(codex().Keys) { // Codex's own beats the general one
		if req.passedEnv()[name] != "" {
			return name
		}
	}
	return ""
}

var codexKeyLogin = Login{"API key", "the OpenAI API key's account, by the token"}

func checkCodex(ctx context.Context, req Request) (Login, error) {
	// `codex login status` knows only the stored login.
	if provider, err := readCodexProvider(req); err != nil || provider.login != (Login{}) {
		return provider.login, err
	}
	switch _, words, err := askLogin(ctx, req, "login", "status"); {
	case err != nil:
		return Login{}, err
	case strings.Contains(words, "API key"):
		return codexKeyLogin, nil
	}
	return Login{"subscription", "the ChatGPT plan of the logged-in account"}, nil
}

func codexCommand(req Request, scratch, temp string) (invocation, error) {
	provider, err := readCodexProvider(req)
	if err != nil {
		return invocation{}, err
	}
	overrides, err := provider.overrides()
	if err != nil {
		return invocation{}, err
	}
	req.PassEnv = slices.Concat(provider.env, req.PassEnv)
	schema := filepath.Join(scratch, "schema.json")
	req.Box.Readable = append(slices.Clip(req.Box.Readable), codexInstallation())
	argv, view := []string{"codex", "exec"}, req.Box.View()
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
	servers, err := codexServers(&req, scratch)
	if err != nil {
		return invocation{}, err
	}
	for _, setting := range slices.Concat(overrides, codexSettings(req, view, temp), servers) {
		argv = append(argv, "-c", setting)
	}
	if session.thread != "" {
		argv = append(argv, session.thread)
	}
	// Codex runs git outside its sandbox, where a filter that the branch's code
	// put in .git/config would run too. So only its commands see the repository.
	env := append([]string{"GIT_DIR=" + os.DevNull}, req.PassEnv...)
	err = os.WriteFile(schema, []byte(strict.reportSchema(req)), 0o600)
	return invocation{append(argv, "-"), env, prompt}, err
}

// codexSettings gives lines of TOML.
func codexSettings(req Request, view sandbox.View, temp string) []string {
	search := "disabled"
	if req.Web && req.allows("WebSearch") {
		search = "live"
	}
	settings := []string{
		`approval_policy="never"`, "analytics.enabled=false", "check_for_update_on_startup=false",
		"features.apps=false", "features.plugins=false", "features.hooks=false",
		// No stage needs sub-agents or these others, and every request would describe them.
		"agents.enabled=false", "features.goals=false", "features.sleep_tool=false", "skills.include_instructions=false",
		"project_doc_max_bytes=0",                                                     // the branch's AGENTS.md could link to any file; Rules has the base's
		"include_environment_context=false", "include_permissions_instructions=false", // each would send a long list of paths
		// A snapshot or a login shell would bring back variables that are kept out.
		"features.shell_snapshot=false", "allow_login_shell=false",
		`shell_environment_policy.inherit="all"`, "shell_environment_policy.ignore_default_excludes=true",
		"shell_environment_policy.exclude=" + toml(append(slices.Sorted(maps.Keys(req.passedEnv())), "GIT_DIR")),
		"shell_environment_policy.set.TMPDIR=" + toml(temp),
		"web_search=" + toml(search), "features.shell_tool=" + toml(req.allows("Bash")),
	}
	if req.Effort != "" {
		settings = append(settings, "model_reasoning_effort="+toml(req.Effort))
	}
	if req.Box.Off {
		return append(settings, `sandbox_mode="danger-full-access"`)
	}

	unlinked := view.Unlink(append([]string{"PATH=" + req.Box.Tools.Path(req.Box.Dir)}, req.Box.Tools.Env...))
	for _, entry := range req.Box.ConfinedEnv(unlinked...) {
		name, value, _ := strings.Cut(entry, "=")
		settings = append(settings, "shell_environment_policy.set."+name+"="+toml(value))
	}
	paths := []string{`":minimal"="read"`, toml(temp) + `="write"`}
	for _, rule := range codexRules(req, view) {
		paths = append(paths, toml(rule.Path)+"="+toml(rule.Access))
	}
	var domains []string
	for _, domain := range req.Box.Reachable() {
		// Codex allows every port of a host, so it gets none that is limited to an unusual one.
		if domain = strings.TrimSuffix(domain, ":443"); !strings.Contains(domain, ":") {
			domains = append(domains, toml(domain)+`="allow"`)
		}
	}
	slices.Sort(domains)
	// With the proxy on, commands have their own loopback and reach only the domains.
	return append(settings, "features.network_proxy=true", `default_permissions="bureau"`,
		fmt.Sprintf(`permissions.bureau={filesystem={%s},network={enabled=true,domains={%s}%s}}`,
			strings.Join(paths, ","), strings.Join(slices.Compact(domains), ","), codexLocalServers(runtime.GOOS, append(view.Writable(), temp))))
}

// codexLocalServers lets tests on macOS, which has no private loopback, listen there and on Unix sockets in dirs.
// On Linux only one switch allows Unix sockets, and it also lets Codex's proxy forward to those of the host.
func codexLocalServers(system string, dirs []string) string {
	if system != "darwin" {
		return ""
	}
	var sockets []string
	for _, dir := range dirs {
		sockets = append(sockets, toml(dir)+`="allow"`)
	}
	return ",allow_local_binding=true,unix_sockets={" + strings.Join(sockets, ",") + "}"
}

// codexRules adapts the view to Codex. Only its ":minimal" preset can show a /bin
// that is a link, and that also shows all of /etc, so the rest of /etc is masked.
func codexRules(req Request, view sandbox.View) []sandbox.Rule {
	mayEdit := req.allows("Edit") || req.allows("Write")
	readOnly := req.ReadOnly || !mayEdit
	worktree, _ := filepath.EvalSymlinks(req.Box.Dir)
	for i, rule := range view.Rules {
		if rule.Path == worktree && readOnly {
			view.Rules[i].Access = sandbox.Read
		}
	}
	return append(codexDenials(req, view), view.Masks("/etc")...)
}

// codexInstallation is the path that must be readable for Codex to start itself
// inside its sandbox. With npm that is all of node_modules, since the binary is in a second package.
func codexInstallation() string {
	program, _ := exec.LookPath("codex")
	program, _ = filepath.EvalSymlinks(program)
	if project, _, ok := strings.Cut(program, "/node_modules/"); ok {
		return project + "/node_modules"
	}
	return program
}

// toml writes a string, a boolean or a list, which are the same in JSON.
func toml(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
