package detect

import (
	"io/fs"
	"path"
	"slices"
	"sync"
)

// Only hides all of fsys but the listed files, or nothing if the list is empty.
// The list is asked for once, and not before a file is.
func Only(fsys fs.FS, list func() []string) fs.FS {
	return only{fsys, sync.OnceValue(func() map[string]bool {
		listed := map[string]bool{}
		for _, file := range list() {
			listed[file] = true
			for dir := path.Dir(file); dir != path.Dir(dir); dir = path.Dir(dir) {
				if _, seen := listed[dir]; seen {
					break
				}
				listed[dir] = false
			}
		}
		return listed
	})}
}

type only struct {
	all    fs.FS
	listed func() map[string]bool // false for a directory that only leads to a listed file
}

func (o only) hides(name string) bool {
	listed := o.listed()
	if _, ok := listed[name]; ok || name == "." || len(listed) == 0 {
		return false
	}
	for ; name != path.Dir(name); name = path.Dir(name) {
		if listed[name] { // a link to a directory, or a submodule
			return false
		}
	}
	return true
}

func (o only) Stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(o.all, name)
	if err == nil && o.hides(name) {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	return info, err
}

func (o only) Open(name string) (fs.File, error) {
	if _, err := o.Stat(name); err != nil {
		return nil, err
	}
	return o.all.Open(name)
}

func (o only) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(o.all, dir)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return o.hides(path.Join(dir, entry.Name())) }), err
}
