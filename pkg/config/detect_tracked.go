package config

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// worktreeFiles lists the checkout's files that a worktree has too, or none if nothing is tracked.
func (c *Config) worktreeFiles() []string {
	files := trackedFiles(c.Root)
	if len(files) == 0 {
		return nil
	}
	for _, copied := range c.Repo.CopyFiles {
		files = append(files, path.Clean(copied))
	}
	return files
}

// trackedFiles reads the usual index itself, since every stage asks and a process is dear.
func trackedFiles(root string) []string {
	index, err := os.ReadFile(filepath.Join(root, ".git", "index"))
	if files, ok := readIndex(index); ok || errors.Is(err, fs.ErrNotExist) {
		return files
	}
	out, _ := exec.Command("git", "-C", root, "ls-files", "-z").Output() // a broken checkout is reported by whatever uses it
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}

// readIndex knows only what git writes by default: version 2, with SHA-1, in one file. See gitformat-index(5).
func readIndex(index []byte) (files []string, ok bool) {
	const header, beforeName = 12, 62
	end := len(index) - sha1.Size
	if end < header || string(index[:8]) != "DIRC\x00\x00\x00\x02" || sha1.Sum(index[:end]) != [sha1.Size]byte(index[end:]) {
		return nil, false
	}
	rest := index[header:end]
	for range binary.BigEndian.Uint32(index[8:]) {
		name, _, _ := bytes.Cut(rest[min(beforeName, len(rest)):], []byte{0})
		size := (beforeName + len(name) + 8) &^ 7
		if size > len(rest) {
			return nil, false
		}
		files, rest = append(files, string(name)), rest[size:]
	}
	return files, !bytes.Contains(rest, []byte("link")) // the extension of a split index
}
