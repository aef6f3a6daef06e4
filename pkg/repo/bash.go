package repo

import (
	"os"
	"path/filepath"
	"strings"
)

// heldByBash lists the tickets that bash Bureau parked and could not label. It
// keeps a file for each in the git directory, named after the ticket.
func (r *Repo) heldByBash() map[string]string {
	dir := filepath.Join(sharedGitDir(r.Config.Root), "bureau", "needs-human-held")
	entries, _ := os.ReadDir(dir) // few checkouts have it
	held := map[string]string{}
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry.Name(), ".")
		held[strings.ToLower(name)] = filepath.Join(dir, entry.Name())
	}
	return held
}

// sharedGitDir starts no git, since an idle tick asks too. In a linked worktree, .git is a file that names DIR/worktrees/NAME.
func sharedGitDir(root string) string {
	dotGit := filepath.Join(root, ".git")
	link, err := os.ReadFile(dotGit)
	if err != nil {
		return dotGit
	}
	dir := strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:"))
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	if parent := filepath.Dir(dir); filepath.Base(parent) == "worktrees" {
		return filepath.Dir(parent)
	}
	return dir
}
