package home

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Work gives the directory for the worktrees and caches of the home at dir. No
// part of its path begins with a dot, since test runners and file servers pass
// over such paths. It is dir itself if it can be, and else lies beside the
// hidden directory: ~/bureau-work for ~/.bureau.
func Work(dir, checkout string) string {
	dir = Resolved(dir)
	parent, hidden, isHidden := strings.Cut(dir, "/.")
	if !isHidden {
		return dir
	}
	name := fmt.Sprintf("bureau-work-%.4x", sha256.Sum256(fmt.Append(nil, os.Getuid(), dir)))
	inCheckout := strings.HasPrefix(parent+"/", Resolved(checkout)+"/")
	switch {
	case inCheckout || unix.Access(parent+"/", unix.W_OK) != nil:
		return filepath.Join(Resolved("/var/tmp"), name)
	case hidden == "bureau":
		name = "bureau-work"
	}
	return filepath.Join("/", parent, name)
}

// MakeWork creates the directory that Work gave. In a shared place, someone else may have been first.
func MakeWork(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var own, parent unix.Stat_t
	if unix.Stat(filepath.Dir(dir), &parent) != nil || parent.Mode&unix.S_ISVTX == 0 {
		return nil
	}
	if unix.Lstat(dir, &own) != nil || int(own.Uid) != os.Getuid() {
		return fmt.Errorf("%s belongs to another user; set BUREAU_HOME to a path of your own in which no part begins with a dot", dir)
	}
	return nil
}

// Resolved follows the links in a path that need not exist yet. A sandbox
// shows a place only under its real name.
func Resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return target
	}
	return filepath.Join(Resolved(filepath.Dir(path)), filepath.Base(path))
}
