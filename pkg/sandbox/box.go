// Package sandbox runs a branch's code without trusting it.
//
// A Box is an allow-list. The code writes to its worktree and its cache, which
// holds its home directory. It reads the system's programs and libraries, the
// operator's toolchains and the readable paths. Nothing else is there.
// Box.Shell enforces this for setup and test commands, and package agent hands
// the same rules to the agent CLI's own sandbox.
//
// Run owns a process and everything that it starts, confined or not, and Sweep
// ends what a killed owner left behind.
package sandbox

import (
	"bureau/pkg/toolchain"
)

// Box is the confinement of one worktree. Its paths are absolute.
type Box struct {
	Off      bool     // confine nothing, but still scrub the environment and own the processes
	Dir      string   // the worktree
	Cache    string   // downloads, build products and the home directory, which survive resets
	Readable []string // in addition to the system and the toolchains
	Hidden   []string // stay out of sight even inside a readable directory
	Domains  []string // what setup and an agent's commands may reach, besides the registries
	Env      []string // NAME=value, in addition to the allow-list
	Mark     string   // names the processes for Sweep; unique on this machine
	Tools    toolchain.Tools

	// FilledAt is the other places at which the cache's files were made. Each
	// leads to Cache, since a virtual environment holds its own path.
	FilledAt []string

	// Movable says that nothing in the worktree holds its path. Shell then shows
	// every worktree in one place, so that what was compiled in one serves all.
	Movable bool
}
