package doctor

import (
	"path/filepath"
	"strings"

	"bureau/pkg/text"
	"bureau/pkg/workspace"
)

// sharedConfig looks for what does not belong in a configuration that git may take.
func (c *checker) sharedConfig() Result {
	cfg := c.cfg
	name, err := filepath.Rel(cfg.Root, cfg.Path)
	if err != nil || !filepath.IsLocal(name) || cfg.Missing {
		return ok("there is no configuration in the checkout")
	}
	switch ignored, err := workspace.Ignores(c.ctx, cfg.Root, name); {
	case err != nil:
		return skip("git")
	case ignored:
		return ok("git ignores %s; to share it, stop that and commit it", name)
	}
	var misplaced, fixes []string
	if cfg.Source("heartbeat_url") == "file" && cfg.HeartbeatURL != "" {
		misplaced, fixes = append(misplaced, "heartbeat_url"), append(fixes, "move heartbeat_url to .env as BUREAU_HEARTBEAT_URL")
	}
	for _, entry := range cfg.Repo.Env {
		if variable, _, hasValue := strings.Cut(entry, "="); hasValue && text.Redact(entry) != entry {
			misplaced, fixes = append(misplaced, "the value of "+variable), append(fixes, "list "+variable+" by name in repo.env, and set it in .env")
		}
	}
	for _, path := range cfg.Sandbox.Readable {
		if strings.HasPrefix(path, "/home/") || strings.HasPrefix(path, "/Users/") {
			misplaced, fixes = append(misplaced, "the path "+path), append(fixes, "begin "+path+" with ~ in sandbox.readable")
		}
	}
	if len(misplaced) > 0 {
		return warn("git does not ignore "+name+", which holds what is secret or one machine's: "+list(misplaced), strings.Join(fixes, "; "))
	}
	return ok("%s is fit to commit", name)
}
