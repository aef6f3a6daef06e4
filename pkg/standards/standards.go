// Package standards reads what a repository tells coding agents: its instruction
// files, skills, subagents and deny rules.
//
// The agent CLIs would load these from the worktree, outside their sandbox, and
// obey their imports, links, hooks and front matter. So they load none. This
// package reads a commit of the base branch instead, where a path cannot lead
// out of the repository, and passes on only words and restrictions.
package standards

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"

	"bureau/pkg/agent"
	"bureau/pkg/fault"
)

// Tree is the files of a commit.
type Tree interface {
	fs.FS
	// Resolve follows symbolic links, and gives "" for a path that is missing or leads outside.
	Resolve(name string) string
}

// Standards is what a repository asks of agents.
type Standards struct {
	Subagents []agent.Subagent
	Deny      []string // in Claude Code's notation

	inline               []instruction
	instructions, skills listing
	files                map[string][]byte // what the agent reads when it needs it; see Export
}

const settingsFile = ".claude/settings.json"

// Read reads the standards in a tree.
func Read(tree Tree) (*Standards, error) {
	r := &reader{tree: tree, Standards: &Standards{files: map[string][]byte{}}}
	var settings struct{ Permissions struct{ Deny []string } }
	if err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(r.text(settingsFile)), "{}")), &settings); err != nil {
		return nil, fault.BadConfig.Errorf("the deny rules in %s on the base branch cannot be read: %w; mend that file", settingsFile, err)
	}
	r.Deny = settings.Permissions.Deny

	dirs := r.directories()
	r.divide(r.readInstructions(dirs))
	for _, dir := range dirs {
		r.readSkills(dir)
	}
	r.readSubagents()
	r.instructions.addIndex(r.files, instructionsIndex)
	r.skills.addIndex(r.files, skillsIndex)
	return r.Standards, nil
}

type reader struct {
	*Standards
	tree     Tree
	exported int // bytes
}

// directories lists the project's own, the shallowest first.
func (r *reader) directories() []string {
	foreign := strings.Fields("node_modules vendor third_party testdata fixtures __fixtures__ .claude .agents .codex")
	dirs := []string{"."}
	for i := 0; i < len(dirs); i++ {
		entries, _ := fs.ReadDir(r.tree, dirs[i])
		for _, entry := range entries {
			if entry.IsDir() && !slices.Contains(foreign, entry.Name()) {
				dirs = append(dirs, path.Join(dirs[i], entry.Name()))
			}
		}
	}
	return dirs
}

// data is empty for a file that is missing. The tree keeps any other failure.
func (r *reader) data(name string) []byte {
	data, _ := fs.ReadFile(r.tree, r.tree.Resolve(name))
	return data
}

func (r *reader) text(name string) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(r.data(name)), "\ufeff"), "\r\n", "\n")
}

// entries lists a directory, which may be a link, by the names that lead through it.
func (r *reader) entries(dir string) (names []string) {
	entries, _ := fs.ReadDir(r.tree, r.tree.Resolve(dir))
	for _, entry := range entries {
		names = append(names, path.Join(dir, entry.Name()))
	}
	return names
}

// filesBelow lists the files at any depth. It enters each directory once, since links may form a loop.
func (r *reader) filesBelow(dir string) (files []string) {
	entered := map[string]bool{r.tree.Resolve(dir): true}
	for names := r.entries(dir); len(names) > 0; names = names[1:] {
		target := r.tree.Resolve(names[0])
		switch info, err := fs.Stat(r.tree, target); {
		case err != nil, entered[target]:
		case info.IsDir():
			entered[target], names = true, append(names, r.entries(names[0])...)
		default:
			files = append(files, names[0])
		}
	}
	return files
}
