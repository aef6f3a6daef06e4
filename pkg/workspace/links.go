package workspace

import (
	"io/fs"
	"path"
	"strings"
)

// Resolve follows the symbolic links in a path. It gives "" if the path is
// missing, leads out of the tree, or goes round in a loop.
func (f *Files) Resolve(name string) string {
	const maxLinks = 20
	resolved, links := ".", 0
	for parts := strings.Split(name, "/"); len(parts) > 0; {
		next := path.Join(resolved, parts[0])
		parts = parts[1:]
		entry := f.list()[next]
		if entry == nil {
			return ""
		}
		if !entry.isLink {
			resolved = next
			continue
		}
		target, err := fs.ReadFile(f, next)
		if links++; err != nil || links > maxLinks || path.IsAbs(string(target)) {
			return ""
		}
		parts = append(strings.Split(string(target), "/"), parts...)
	}
	return resolved
}
