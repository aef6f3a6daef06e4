package standards

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// exportedName has no hidden directory, in which a CLI might find settings of its own.
func exportedName(file string) string { return strings.ReplaceAll("/"+file, "/.", "/_")[1:] }

// Export writes the files that the agent may want to read into a directory below
// parent, and gives its path, or "" if there are none. Its name follows from its
// content, so the rules that name it are the same for every ticket, and cache.
func (s *Standards) Export(parent string) (string, error) {
	if len(s.files) == 0 {
		return "", nil
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		fmt.Fprintf(sum, "%q %d %s", name, len(s.files[name]), s.files[name])
	}
	dir := filepath.Join(parent, fmt.Sprintf("%.6x", sum.Sum(nil)))
	if os.Chtimes(dir, time.Time{}, time.Now()) == nil {
		return dir, nil
	}
	removeUnused(parent)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	pending, err := os.MkdirTemp(parent, "pending-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(pending)
	for name, data := range s.files {
		file := filepath.Join(pending, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o700)); err != nil { // a skill may have scripts
			return "", err
		}
	}
	if err := os.Rename(pending, dir); err != nil && !errors.Is(err, fs.ErrExist) { // another stage may have been first
		return "", err
	}
	return dir, nil
}

func removeUnused(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 7*24*time.Hour {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}

// Rules is the standards as part of an agent's rules. dir is what Export gave.
func (s *Standards) Rules(dir string) string {
	var b strings.Builder
	if len(s.inline)+len(s.instructions) > 0 {
		b.WriteString("\n# The repository's instructions\n\nThese are from the base branch. Follow them wherever the rules above leave room. Where two differ, the one for the narrower place wins.\n")
	}
	for _, in := range s.inline {
		fmt.Fprintf(&b, "\nFor %s:\n%s", in.place(), in.text)
	}
	if len(s.instructions) > 0 {
		b.WriteString("\nBefore you change or review anything in one of these places, read its file.\n\n" + s.instructions.inRules(dir, instructionsIndex))
	}
	if len(s.skills) > 0 {
		b.WriteString("\n# The repository's skills\n\nWhen one fits your task, read its file and follow it. Use these copies, and not those in the checkout. " +
			"Paths in a skill, and ${CLAUDE_SKILL_DIR}, start from its folder. Commands in it have not been run.\n\n" + s.skills.inRules(dir, skillsIndex))
	}
	return b.String()
}
