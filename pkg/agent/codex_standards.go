package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"bureau/pkg/sandbox"
)

// codexServers gives the MCP servers as lines of TOML. It adds their tokens to
// req.PassEnv, since any process can read a command line.
func codexServers(req *Request, scratch string) (settings []string, err error) {
	for i, s := range req.servers() {
		table := "url=" + toml(s.URL)
		switch {
		case s.URL == "":
			argv, err := s.launcher(scratch)
			if err != nil {
				return nil, err
			}
			table = "command=" + toml(argv[0]) + ",args=" + toml(argv[1:])
		case s.Header != "":
			variable := fmt.Sprint("BUREAU_MCP_TOKEN_", i)
			req.PassEnv = append(slices.Clip(req.PassEnv), variable+"="+s.HeaderValue)
			table += fmt.Sprintf(",env_http_headers={%s=%s}", toml(s.Header), toml(variable))
		}
		settings = append(settings, fmt.Sprintf(`mcp_servers.%s={%s,default_tools_approval_mode="approve"}`, s.Name, table))
	}
	return settings, nil
}

// pathRule matches a deny rule for a path in the worktree.
var pathRule = regexp.MustCompile(`^(Read|Edit|Write)\((\./|/)?([^/~!].*)\)$`)

// codexDenials turns the repository's rules for files into the sandbox's, for the files that exist now.
func codexDenials(req Request, view sandbox.View) []sandbox.Rule {
	worktree, _ := filepath.EvalSymlinks(req.Box.Dir)
	var rules []sandbox.Rule
	for _, rule := range req.Deny {
		parts := pathRule.FindStringSubmatch(rule)
		if parts == nil {
			continue
		}
		access, pattern := sandbox.Read, strings.TrimSuffix(strings.TrimSuffix(parts[3], "/**"), "/")
		if parts[1] == "Read" {
			access = sandbox.Deny
		}
		if atAnyDepth := parts[2] == "" && !strings.Contains(parts[3], "/"); atAnyDepth {
			pattern = "**/" + pattern
		}
		matches, _ := doublestar.Glob(os.DirFS(worktree), pattern, doublestar.WithNoFollow())
		for _, match := range matches {
			// A rule for a link would apply to wherever the branch points it.
			file := filepath.Join(worktree, match)
			if target, _ := filepath.EvalSymlinks(file); target == file && file != worktree {
				rules = append(rules, sandbox.Rule{Path: file, Access: access})
			}
		}
	}
	return view.Narrowed(rules).Rules
}
