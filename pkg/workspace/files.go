package workspace

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// Files is the tree of a commit as a file system, for one goroutine. A symbolic
// link reads as a file that holds its target. Git runs only once a file is
// asked for, and Err reports any failure, which until then looks like a missing file.
type Files struct {
	clone  *Clone
	ctx    context.Context
	commit func() string
	list   func() map[string]*treeEntry
	err    error
}

// Files gives the files of a commit.
func (c *Clone) Files(ctx context.Context, commit string) *Files {
	return c.files(ctx, func() (string, error) { return commit, nil })
}

// FilesAtFork gives the files of the last commit that base and head share.
func (c *Clone) FilesAtFork(ctx context.Context, base, head string) *Files {
	return c.files(ctx, func() (string, error) { return c.mergeBase(ctx, base, head) })
}

func (c *Clone) files(ctx context.Context, find func() (string, error)) *Files {
	f := &Files{clone: c, ctx: ctx}
	f.commit = sync.OnceValue(func() string {
		commit, err := find()
		f.err = cmp.Or(f.err, err)
		return commit
	})
	f.list = sync.OnceValue(func() map[string]*treeEntry {
		out, err := c.listTree(ctx, f.commit())
		f.err = cmp.Or(f.err, err)
		entries := map[string]*treeEntry{".": {name: ".", mode: fs.ModeDir}}
		for _, line := range splitZ(out) {
			header, file, _ := strings.Cut(line, "\t")
			fields := strings.Fields(header) // the mode, the type and the id
			parent := entries[path.Dir(file)]
			if len(fields) != 3 || parent == nil {
				continue
			}
			entry := &treeEntry{name: path.Base(file), id: fields[2], isLink: fields[0] == "120000"}
			if fields[1] != "blob" {
				entry.mode = fs.ModeDir
			}
			entries[file], parent.children = entry, append(parent.children, fs.FileInfoToDirEntry(entry))
		}
		return entries
	})
	return f
}

// Commit is the id of the commit.
func (f *Files) Commit() string { return f.commit() }

// ID is the id of a file's content, or "" if there is no such file.
func (f *Files) ID(name string) string {
	if !fs.ValidPath(strings.ToValidUTF8(name, "?")) || name == "." {
		return ""
	}
	id, err := f.clone.cached([]string{"id of", f.commit(), name}, func() (string, error) {
		if _, err := f.clone.needCommit(f.ctx, f.commit()); err != nil {
			return "", err
		}
		found, err := f.clone.lookUp(f.ctx, f.commit(), ":"+name)
		if found.kind != "blob" {
			return "", err
		}
		return found.id, err
	})
	f.err = cmp.Or(f.err, err)
	return id
}

// ReadFile implements fs.ReadFileFS, without listing the tree.
func (f *Files) ReadFile(name string) (content []byte, err error) {
	id := f.ID(name)
	if id == "" || f.err != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: cmp.Or(f.err, fs.ErrNotExist)}
	}
	content, f.err = f.clone.firstBytesOf(f.ctx, id, maxOpened)
	return content, f.err
}

// Stat implements fs.StatFS.
func (f *Files) Stat(name string) (fs.FileInfo, error) {
	if entry := f.list()[name]; entry != nil {
		return entry, nil
	}
	return nil, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
}

// ReadDir implements fs.ReadDirFS.
func (f *Files) ReadDir(name string) ([]fs.DirEntry, error) {
	if _, err := f.Stat(name); err != nil {
		return nil, err
	}
	byName := func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) }
	return slices.SortedFunc(slices.Values(f.list()[name].children), byName), nil
}

// Open implements fs.FS.
func (f *Files) Open(name string) (fs.File, error) {
	if _, err := f.Stat(name); err != nil {
		return nil, err
	}
	entry := f.list()[name]
	var content []byte
	if !entry.IsDir() && f.err == nil {
		content, f.err = f.clone.firstBytesOf(f.ctx, entry.id, maxOpened)
	}
	return openFile{bytes.NewReader(content), entry}, f.err
}

// maxOpened is how much of a file Open keeps.
const maxOpened = 4 << 20

// Err gives the first failure of any read.
func (f *Files) Err() error { return f.err }

// treeEntry is a file or a directory, and its own fs.FileInfo.
type treeEntry struct {
	name, id string
	mode     fs.FileMode
	isLink   bool
	children []fs.DirEntry
}

func (e *treeEntry) Name() string       { return e.name }
func (e *treeEntry) Size() int64        { return 0 }
func (e *treeEntry) Mode() fs.FileMode  { return e.mode }
func (e *treeEntry) ModTime() time.Time { return time.Time{} }
func (e *treeEntry) IsDir() bool        { return e.mode.IsDir() }
func (e *treeEntry) Sys() any           { return nil }

type openFile struct {
	io.Reader
	entry *treeEntry
}

func (o openFile) Stat() (fs.FileInfo, error) { return o.entry, nil }
func (o openFile) Close() error               { return nil }

// listTree gives the entries of a commit's files and directories, at any depth.
func (c *Clone) listTree(ctx context.Context, commit string) (string, error) {
	return c.askCached(ctx, []string{commit}, "ls-tree", "-r", "-t", "-z", commit)
}
