package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"bureau/pkg/sandbox"
)

func claude() runner {
	return runner{
		Package: "@anthropic-ai/claude-code", Token: "CLAUDE_CODE_OAUTH_TOKEN", Home: "CLAUDE_CONFIG_DIR",
		Keys: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}, Prefixes: []string{"ANTHROPIC_", "CLAUDE_CODE_USE_"},
		Switches: []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_BASE_URL"},
		Efforts:  []string{"low", "medium", "high", "xhigh", "max"},
		logIn:    "run `claude auth login`, or set CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`",
		headroom: true, check: checkClaude, command: claudeCommand, reader: claudeReader,
	}
}

func checkClaude(ctx context.Context, req Request) (Login, error) {
	if runtime.GOOS == "linux" && !req.Box.Off {
		if err := checkInstalled("socat", sandbox.Remedy); err != nil {
			return Login{}, err
		}
	}
	var status struct {
		LoggedIn                       *bool
		AuthMethod, APIProvider, Email string
	}
	provider, err := readClaudeProvider(req)
	if err != nil {
		return Login{}, err
	}
	provider.apply(&req)
	out, err := askClaudeLogin(ctx, req, provider.login)
	_ = json.Unmarshal([]byte(out), &status) // the exit code is the answer; this adds detail
	gateway, _ := url.Parse(req.passedEnv()["ANTHROPIC_BASE_URL"])
	switch {
	case err != nil:
		return Login{}, err
	case status.LoggedIn != nil && !*status.LoggedIn:
		return Login{}, &Failure{Kind: Unauth, Detail: "`claude auth status` finds no login"}
	case status.AuthMethod == "third_party":
		return Login{"provider", "the account at the provider " + status.APIProvider}, nil
	case status.AuthMethod == "api_key_helper":
		return Login{"API key", "the account of the key that apiKeyHelper gives"}, nil
	case gateway != nil && gateway.Host != "" && req.passedEnv()["ANTHROPIC_AUTH_TOKEN"] != "":
		return Login{"provider", "the account at the gateway " + gateway.Host}, nil
	case status.AuthMethod == "api_key":
		return Login{"API key", "the Anthropic API key's account, by the token"}, nil
	case status.AuthMethod == "claude.ai" || status.AuthMethod == "oauth_token":
		return Login{"subscription", "the Claude subscription of " + cmp.Or(status.Email, "the logged-in account")}, nil
	}
	return Login{cmp.Or(status.AuthMethod, "unknown"), "the account that Claude Code is set up with"}, nil
}

// askClaudeLogin asks with the settings that a run has: none of the operator's but login.
func askClaudeLogin(ctx context.Context, req Request, login claudeLogin) (string, error) {
	args := []string{"auth", "status"}
	if settings, _ := json.Marshal(login); string(settings) != "{}" {
		dir, err := os.MkdirTemp("", "bureau-agent-")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(dir)
		path := filepath.Join(dir, "settings.json")
		if err := os.WriteFile(path, settings, 0o600); err != nil {
			return "", err
		}
		args = append([]string{"--settings", path}, args...)
	}
	req.PassEnv = append(slices.Clip(req.PassEnv), "CLAUDE_CODE_RESTRICTED=1")
	out, _, err := askLogin(ctx, req, args...)
	return out, err
}

func claudeCommand(req Request, scratch, temp string) (invocation, error) {
	provider, err := readClaudeProvider(req)
	if err != nil {
		return invocation{}, err
	}
	forCommands := provider.apply(&req)
	settings, rules := filepath.Join(scratch, "settings.json"), filepath.Join(scratch, "rules.md")
	tools := claudeTools(req)
	mode := "acceptEdits"
	if req.ReadOnly {
		mode = "dontAsk"
	}
	// --restricted ignores the branch's hooks and settings, and keeps the file
	// tools inside the added directories.
	argv := []string{
		"claude", "-p", "--output-format", "stream-json", "--verbose", "--restricted", "--strict-mcp-config",
		"--settings", settings, "--append-system-prompt-file", rules, "--json-schema", lenient.reportSchema(req),
		"--permission-mode", mode, "--tools", strings.Join(tools, ","),
		"--model", cmp.Or(req.Model, "sonnet"), "--max-turns", strconv.Itoa(cmp.Or(req.MaxTurns, 200)),
	}
	for _, dir := range append([]string{req.Box.Dir}, req.Box.Readable...) {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			argv = append(argv, "--add-dir", dir)
		}
	}
	// Approving a file tool by name would approve it for every path.
	approved := slices.DeleteFunc(tools, func(tool string) bool { return tool != "Bash" && !strings.HasPrefix(tool, "Web") })
	if approved = append(approved, serverTools(req)...); len(approved) > 0 {
		argv = append(argv, "--allowedTools", strings.Join(approved, ","))
	}
	if req.Effort != "" {
		argv = append(argv, "--effort", req.Effort)
	}
	extensions, err := claudeExtensions(req, scratch)
	if err != nil {
		return invocation{}, err
	}
	argv = append(argv, extensions...)
	if req.BudgetUSD > 0 {
		argv = append(argv, "--max-budget-usd", strconv.FormatFloat(req.BudgetUSD, 'f', -1, 64))
	}
	if session, _ := parseClaudeSession(req.Session); session != "" {
		// By default a conversation keeps its first rules, and a later step's persona would be lost.
		argv = append(argv, "--resume", session, "--system-prompt-snapshot", "off")
	}
	if req.Headroom {
		argv = append([]string{"headroom", "wrap", "claude", "--"}, argv[1:]...)
	}
	env := []string{
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_MAX_RETRIES=4",
		"CLAUDE_CODE_TMPDIR=" + temp, "TMPDIR=" + temp, // or all runs and the operator's own sessions would share one
		"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1", // bureau commits and opens the pull request
		"CLAUDE_CODE_DISABLE_ATTACHMENTS=1",      // or @/path in a ticket would send that file
		"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1",       // the branch's could import or link to any file; Rules has the base's
		"CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS=1",
		fmt.Sprint("BASH_DEFAULT_TIMEOUT_MS=", commandTime.Milliseconds()), fmt.Sprint("BASH_MAX_TIMEOUT_MS=", longestCommand.Milliseconds()),
	}
	prompt := req.Prompt
	if strings.HasPrefix(strings.TrimSpace(prompt), "/") {
		prompt = "Message:\n" + prompt // or it would run as a slash command
	}
	view := req.Box.View()
	err = errors.Join(os.WriteFile(settings, claudeSettings(req, view, temp, provider.login), 0o600), os.WriteFile(rules, []byte(req.Rules), 0o600))
	if prelude := claudePrelude(req, view) + sandbox.Exports(forCommands); prelude != "" {
		script := filepath.Join(scratch, "env.sh")
		env = append(env, "CLAUDE_ENV_FILE="+script)
		err = errors.Join(err, os.WriteFile(script, []byte(prelude), 0o600))
	}
	return invocation{argv, append(provider.environ(forCommands), env...), prompt}, err
}

// claudePrelude is the shell that runs before each command, inside its sandbox.
func claudePrelude(req Request, view sandbox.View) string {
	if req.Box.Off && len(req.PassEnv) > 0 { // no sandbox withholds them
		return "unset " + strings.Join(slices.Sorted(maps.Keys(req.passedEnv())), " ") + "\n"
	}
	return req.Box.Prelude(view)
}

func claudeTools(req Request) []string {
	tools := []string{"Bash", "Read", "Edit", "Write"}
	if req.ReadOnly {
		tools = tools[:2]
	}
	if req.Web {
		tools = append(tools, "WebSearch", "WebFetch")
	}
	if len(req.Tools) > 0 || req.hasSubagents() {
		tools = append(tools, "Grep", "Glob") // for a persona or subagent without Bash
	}
	if req.hasSubagents() {
		tools = append(tools, "Agent")
	}
	return slices.DeleteFunc(tools, func(tool string) bool { return !req.allows(tool) })
}

// allows applies NoTools and a persona's lists to a tool.
func (req Request) allows(tool string) bool {
	listed := len(req.Tools) == 0 || slices.Contains(req.Tools, tool)
	return listed && !req.NoTools && !slices.Contains(req.DisallowedTools, tool)
}
