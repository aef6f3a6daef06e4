package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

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
	Links []Link // links in hidden directories that lead to a path with a rule, and must be recreated
}

// Link is a symbolic link, with the real name of what it leads to.
type Link struct{ Path, Target string }

// View works out what the box shows now.
func (b Box) View() View {
	// A tool's directory is not shown if it contains the operator's home or a hidden path.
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

// Narrowed adds those of the rules that take some access away.
func (v View) Narrowed(rules []Rule) View {
	for _, rule := range rules {
		if was := v.Access(rule.Path); was == Write || rule.Access == Deny {
			kept := slices.DeleteFunc(slices.Clone(v.Rules), func(r Rule) bool { return r.Access == Read && within(r.Path, rule.Path) })
			v.Rules = simplify(append(kept, rule))
		}
	}
	return v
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

// Writable lists the paths that have a rule to write.
func (v View) Writable() (paths []string) {
	for _, rule := range v.Rules {
		if rule.Access == Write {
			paths = append(paths, rule.Path)
		}
	}
	return paths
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
