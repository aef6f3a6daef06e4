package standards

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// instruction is one file, followed by those that it imports.
type instruction struct {
	file, text string
	scope      string // where it applies; empty for everywhere
}

func (in instruction) place() string { return cmp.Or(in.scope, "the whole repository") }

// Every request pays for what is inline. The rest is named, and read when it is needed.
const (
	maxInline       = 48_000
	maxInlineScoped = 16_000
)

// divide decides which instructions are inline. Those for a part of the repository
// are all inline or none is: the few that fit would seldom be those that a ticket needs.
func (s *Standards) divide(all []instruction) {
	scoped := 0
	for _, in := range all {
		if in.scope != "" {
			scoped += len(in.scope) + len(in.text)
		}
	}
	room := maxInline
	for _, in := range all {
		isWanted := in.scope == "" || scoped <= maxInlineScoped
		if isWanted && len(in.text) <= room {
			s.inline, room = append(s.inline, in), room-len(in.text)
			continue
		}
		s.files[exportedName(in.file)] = []byte(in.text)
		s.instructions = append(s.instructions, entry{"For " + in.place(), in.file})
	}
}

func (r *reader) readInstructions(dirs []string) (all []instruction) {
	seen := map[string]bool{} // by scope and file
	add := func(file, scope string) {
		words := r.withImports(file, func(target string) bool {
			isNew := !seen[" "+target] && !seen[scope+" "+target]
			seen[scope+" "+target] = true
			return isNew
		}, 0)
		if words != "" {
			all = append(all, instruction{file, words, scope})
		}
	}
	for _, dir := range dirs {
		scope := strings.TrimPrefix(dir+"/", "./")
		for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"} {
			add(path.Join(dir, name), scope)
		}
		for _, file := range r.filesBelow(path.Join(dir, ".claude/rules")) {
			if front, _ := parse(r.text(file)); path.Ext(file) == ".md" {
				add(file, scope+strings.Join(front.Paths, ","))
			}
		}
	}
	return all
}

var (
	importMention = regexp.MustCompile(`(?:^|\s)@((?:\\ |\S)+)`)
	code          = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
)

// withImports gives a file and those that it names with @, as far as the tree has them.
func (r *reader) withImports(file string, isNew func(target string) bool, depth int) string {
	const maxDepth = 5
	target := r.tree.Resolve(file)
	if target == "" || depth > maxDepth || !isNew(target) {
		return ""
	}
	words := strings.TrimSpace(r.text(target))
	if words == "" {
		return ""
	}
	all := fmt.Sprintf("<file path=%q>\n%s\n</file>\n", file, words)
	for _, mention := range importMention.FindAllStringSubmatch(code.ReplaceAllString(words, ""), -1) {
		if name := strings.ReplaceAll(strings.TrimRight(mention[1], ".,;:)"), `\ `, " "); !path.IsAbs(name) {
			all += r.withImports(path.Join(path.Dir(target), name), isNew, depth+1)
		}
	}
	return all
}
