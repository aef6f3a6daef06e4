package config

import (
	"os/exec"
	"path"
	"strings"
)

// worktreeFiles lists the checkout's files that a worktree has too, or none if nothing is tracked.
func (c *Config) worktreeFiles() []string {
	out, _ := exec.Command("git", "-C", c.Root, "ls-files", "-z").Output() // a broken checkout is reported by whatever uses it
	files := strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
	if len(files) == 0 {
		return nil
	}
	for _, copied := range c.Repo.CopyFiles {
		files = append(files, path.Clean(copied))
	}
	return files
}
