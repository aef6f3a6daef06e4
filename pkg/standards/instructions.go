package standards

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// instruction is one file, followed by those that it imports.
type instruction struct {
	file, text string
	scope      string // where it applies; empty for everywhere
	isInline   bool   // shown whole, and not only named
}

// Every request pays for what is inline. The rest is named, and read when it is needed.
const (
	maxInline       = 48_000
	maxInlineScoped = 16_000
)

func (r *reader) readInstructions(dirs []string) {
	inline, inlineScoped := 0, 0
	seen := map[string]bool{} // by scope and file
	add := func(file, scope string) {
		words := r.withImports(file, func(target string) bool {
			isNew := !seen[" "+target] && !seen[scope+" "+target]
			seen[scope+" "+target] = true
			return isNew
		}, 0)
		if words == "" {
			return
		}
		fits := inline+len(words) <= maxInline && (scope == "" || inlineScoped+len(words) <= maxInlineScoped)
		switch {
		case !fits:
			r.files[exportedName(file)] = []byte(words)
		case scope != "":
			inline, inlineScoped = inline+len(words), inlineScoped+len(words)
		default:
			inline += len(words)
		}
		r.instructions = append(r.instructions, instruction{file, words, scope, fits})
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
