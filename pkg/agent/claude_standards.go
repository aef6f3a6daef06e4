package agent

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// Subagent is one that the repository defines. Its lists can only narrow the run's tools.
type Subagent struct {
	Name, Description, Prompt string
	Tools, DisallowedTools    []string
}

// hasSubagents reports whether the run gets the tool that starts them.
func (req Request) hasSubagents() bool { return len(req.Subagents) > 0 && req.allows("Agent") }

// claudeExtensions writes the subagents and MCP servers to files, and gives the flags that name them.
func claudeExtensions(req Request, scratch string) (flags []string, err error) {
	write := func(flag, name string, value any) {
		data, _ := json.Marshal(value)
		file := filepath.Join(scratch, name)
		flags, err = append(flags, flag, file), errors.Join(err, os.WriteFile(file, data, 0o600))
	}
	if req.hasSubagents() {
		write("--agents", "agents.json", claudeSubagents(req))
	}
	type server struct {
		Type    string            `json:"type"`
		Command string            `json:"command,omitempty"`
		Args    []string          `json:"args,omitempty"`
		URL     string            `json:"url,omitempty"`
		Headers map[string]string `json:"headers,omitempty"`
	}
	servers := map[string]server{}
	for _, s := range req.servers() {
		switch {
		case s.URL == "":
			argv, launchErr := s.launcher(scratch)
			servers[s.Name], err = server{Type: "stdio", Command: argv[0], Args: argv[1:]}, errors.Join(err, launchErr)
		case s.Header == "":
			servers[s.Name] = server{Type: "http", URL: s.URL}
		default:
			servers[s.Name] = server{Type: "http", URL: s.URL, Headers: map[string]string{s.Header: s.HeaderValue}}
		}
	}
	if len(servers) > 0 {
		write("--mcp-config", "mcp.json", map[string]map[string]server{"mcpServers": servers})
	}
	return flags, err
}

// claudeSubagent has no hooks, servers, model or permission mode, so it runs as its parent does.
type claudeSubagent struct {
	Description string   `json:"description"`
	Prompt      string   `json:"prompt"`
	Tools       []string `json:"tools"`
}

func claudeSubagents(req Request) map[string]claudeSubagent {
	subagents := map[string]claudeSubagent{}
	for _, s := range req.Subagents {
		own := Request{Tools: s.Tools, DisallowedTools: append([]string{"Agent"}, s.DisallowedTools...)}
		tools := slices.DeleteFunc(append(claudeTools(req), serverTools(req)...), func(tool string) bool { return !own.allows(tool) })
		subagents[s.Name] = claudeSubagent{s.Description, s.Prompt, tools}
	}
	return subagents
}

func serverTools(req Request) (tools []string) {
	for _, s := range req.servers() {
		tools = append(tools, s.tool())
	}
	return tools
}

// fromRoot matches a rule whose path starts at the directory that its settings belong to.
var fromRoot = regexp.MustCompile(`^(Read|Edit|Write)\(/([^/].*)$`)

// claudeDenials is the repository's deny rules, as they must read in a settings file elsewhere.
func claudeDenials(req Request) (rules []string) {
	for _, rule := range req.Deny {
		if parts := fromRoot.FindStringSubmatch(rule); parts != nil {
			rule = parts[1] + "(/" + req.Box.Dir + "/" + parts[2]
		}
		rules = append(rules, rule)
	}
	if req.hasSubagents() {
		// For a subagent's own worktree the CLI would run git outside the sandbox, with the branch's filters.
		rules = append(rules, "Agent(isolation:*)")
	}
	return rules
}
