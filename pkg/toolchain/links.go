package toolchain

import (
	"os"
	"path/filepath"
)

// realNames resolves symbolic links, and remembers each directory's real name.
// Every stage follows hundreds of links on PATH, through the same few directories.
type realNames map[string]string

// maxLinks is how long a chain of links Linux follows.
const maxLinks = 40

// dir gives a directory's real name, or "" if it has none.
func (r realNames) dir(path string) string {
	real, known := r[path]
	if !known {
		real, _ = filepath.EvalSymlinks(path)
		r[path] = real
	}
	return real
}

// file gives the real name of the last link's target, which may not exist.
// It is "" for a loop, or if a directory on the way is missing.
func (r realNames) file(path string) string {
	for range maxLinks {
		dir, name := filepath.Split(path)
		if dir = r.dir(dir); dir == "" {
			break
		}
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if err != nil {
			return path
		}
		path = target
		if !filepath.IsAbs(target) {
			path = dir + "/" + target // Join would drop "link/..", which need not lead back
		}
	}
	return ""
}
