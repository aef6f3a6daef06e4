package runner

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"bureau/pkg/agent"
	"bureau/pkg/standards"
)

// addStandards gives a request the repository's instructions, skills, subagents
// and deny rules as the base branch has them, and the operator's MCP servers.
func (a *agents) addStandards(ctx context.Context, req *agent.Request) error {
	if req.NoTools {
		return nil
	}
	base := a.repo.Git.Files(ctx, a.tree.tips.BaseTip)
	found, err := standards.Read(base)
	if err := cmp.Or(base.Err(), err); err != nil {
		return err
	}
	dir, err := found.Export(filepath.Join(a.repo.Dir, "standards"))
	if err != nil {
		return err
	}
	if dir != "" {
		req.Box.Readable = append(slices.Clip(req.Box.Readable), dir)
	}
	rules := found.Rules(dir)
	req.Rules, req.Deny = req.Rules+rules, found.Deny
	for _, subagent := range found.Subagents {
		subagent.Prompt += "\n" + rules
		req.Subagents = append(req.Subagents, subagent)
	}
	req.Servers, err = a.repo.MCPServers()
	return err
}
