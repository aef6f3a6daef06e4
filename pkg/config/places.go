package config

import (
	"slices"

	"bureau/pkg/home"
)

// WorkHome is the directory for worktrees and caches. It is Home, unless
// a part of that path begins with a dot.
func (c *Config) WorkHome() string { return home.Work(c.Home, c.Root) }

// ReadablePaths gives sandbox.readable as absolute paths.
func (c *Config) ReadablePaths() (paths []string) {
	for _, path := range c.Sandbox.Readable {
		if path, err := c.absolute(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// IsCredential reports whether a variable holds one of bureau's own keys.
func (c *Config) IsCredential(name string) bool { return slices.Contains(c.credentials(), name) }
