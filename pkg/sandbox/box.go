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
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// Rule gives access to a path and to all below it that has no rule of its own.
type Rule struct {
	Path   string
	Access Access
}

// Access is what confined code may do with a path.
type Access string

// The kinds of access. A path under no rule is Deny.
const (
	Deny  Access = "deny"
	Read  Access = "read"
	Write Access = "write"
)

// View is all of the file system that confined code sees.
type View struct {
	Rules []Rule // for paths that exist, with links resolved, parents first
	Links []Link // those out of sight that lie on the way to a path with a rule
}

// Link is a symbolic link, with the real name of what it leads to.
type Link struct{ Path, Target string }

// View works out what the box shows now.
func (b Box) View() View {
	// A tool that is installed straight into a home or a checkout does not bring that along.
	guarded := append(resolve([]string{os.Getenv("HOME")}), resolve(b.Hidden)...)
	holdsGuarded := func(dir string) bool {
		return slices.ContainsFunc(guarded, func(path string) bool { return within(path, dir) })
	}

	var all []Rule
	var links []string
	add := func(access Access, path string, wanted func(real string) bool) {
		if real, through := follow(path); real != "" && wanted(real) {
			all, links = append(all, Rule{real, access}), append(links, through...)
		}
	}
	deny := func(paths ...string) {
		for _, path := range resolve(paths) {
			all = append(all, Rule{path, Deny})
		}
	}
	always := func(string) bool { return true }
	for _, path := range b.Tools.Paths {
		add(Read, path, func(real string) bool { return !holdsGuarded(real) })
	}
	deny(slices.Concat(b.Tools.Private, systemData)...)
	for _, path := range append(systemPaths(), b.Readable...) {
		add(Read, path, always)
	}
	add(Write, b.Dir, always)
	add(Write, b.Cache, always)
	deny(b.neverShown()...)
	view := View{Rules: simplify(all)}

	// A read-only mount does not stop a connection.
	for _, socket := range resolve(hostSockets()) {
		if view.Access(socket) == Read {
			view.Rules = append(view.Rules, Rule{socket, Deny})
		}
	}
	slices.Sort(links)
	for _, link := range slices.Compact(links) {
		if target, err := filepath.EvalSymlinks(link); err == nil && view.Access(link) == Deny {
			view.Links = append(view.Links, Link{link, target})
		}
	}
	for _, path := range b.FilledAt {
		if path != b.Cache && view.Access(path) == Deny {
			view.Links = append(view.Links, Link{path, b.Cache})
		}
	}
	return view
}

// neverShown is what not even sandbox.readable can name.
func (b Box) neverShown() []string { return slices.Concat(b.Hidden, loginPlaces()) }

// simplify orders the rules, and drops those that change nothing: the agent
// CLIs fail to mount a mask inside a mask. Of two for one path, the later counts.
func simplify(all []Rule) []Rule {
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b Rule) int { return cmp.Compare(a.Path, b.Path) })
	var view View
	for _, rule := range slices.CompactFunc(all, func(a, b Rule) bool { return a.Path == b.Path }) {
		if rule.Access != view.Access(rule.Path) {
			view.Rules = append(view.Rules, rule)
		}
	}
	return view.Rules
}

// Access is that of the deepest rule above a resolved path.
func (v View) Access(path string) Access {
	for _, rule := range slices.Backward(v.Rules) {
		if within(path, rule.Path) {
			return rule.Access
		}
	}
	return Deny
}

func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// resolve gives the real names of the paths that exist.
func resolve(paths []string) (real []string) {
	for _, path := range paths {
		if path, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) && path != os.DevNull {
			real = append(real, path)
		}
	}
	return real
}

// follow gives a path's real name, or "" if it has none, and each link on the way there.
func follow(path string) (real string, links []string) {
	found := resolve([]string{path})
	if len(found) == 0 {
		return "", nil
	}
	for dir := filepath.Clean(path); dir != "/" && found[0] != path; dir = filepath.Dir(dir) {
		target, err := os.Readlink(dir)
		if err != nil {
			continue
		}
		parent, _ := filepath.EvalSymlinks(filepath.Dir(dir))
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		_, further := follow(target)
		links = append(append(links, filepath.Join(parent, filepath.Base(dir))), further...)
	}
	return found[0], links
}
