package proof

import (
	"slices"
	"strings"
	"unicode"

	"bureau/pkg/text"
)

// This file lets the base's tests follow a private name that the product has
// renamed. No caller outside can tell, and the tests still assert what they did.

var (
	identifier = text.LazyRegexp(`\w+`)
	// declaration matches a line that gives something a name: after a keyword, or by assignment at the left margin.
	declaration = text.LazyRegexp(`^\s*(?:func|const|var|let|type|def|class|function)\s+(?:\([^)]*\)\s*)?(\w+)|^(\w+) = `)
)

func isPrivate(file, name string) bool {
	return name[0] == '_' || (languageOf(file) == golang && unicode.IsLower(rune(name[0])))
}

// declarations gives each name's line, with the name left out.
func declarations(file, text string) map[string]string {
	lines := map[string]string{}
	for _, line := range readSource(file, text).bare {
		if match := declaration().FindStringSubmatch(line); match != nil {
			name := match[1] + match[2]
			lines[name] = strings.TrimSpace(renamed(file, line, map[string]string{name: ""}))
		}
	}
	return lines
}

// privateRenames pairs each private name that is gone with the one new name that is declared in just the same way.
func (all files) privateRenames() map[string]string {
	renames := map[string]string{}
	for _, f := range all.of(product).where(func(f *file) bool { return languageOf(f.path) != nil }) {
		before, after := declarations(f.path, f.base), declarations(f.path, f.head)
		for old, line := range before {
			if _, isKept := after[old]; isKept || !isPrivate(f.path, old) {
				continue
			}
			var heirs []string
			for name := range after {
				if _, isOld := before[name]; !isOld && after[name] == line {
					heirs = append(heirs, name)
				}
			}
			if len(heirs) == 1 {
				renames[old] = heirs[0]
			}
		}
	}
	return renames
}

// following gives the base's test files those renames that the change has made in them too.
func (ps parts) following(renames map[string]string) parts {
	for i, p := range ps {
		if len(renames) == 0 || !p.restored[p.path].FromBase {
			continue
		}
		before, after, made := namesIn(p.path, p.base), namesIn(p.path, p.head), map[string]string{}
		for old, heir := range renames {
			oldIsGone := slices.Contains(before, old) && !slices.Contains(after, old)
			heirIsNew := !slices.Contains(before, heir) && slices.Contains(after, heir)
			if oldIsGone && heirIsNew {
				made[old] = heir
			}
		}
		if len(made) > 0 {
			ps[i].restored = Layout{p.path: {Text: renamed(p.path, p.base, made)}}
		}
	}
	return ps
}

func namesIn(file, text string) []string {
	return identifier().FindAllString(strings.Join(readSource(file, text).bare, ""), -1)
}

// renamed leaves strings and comments alone.
func renamed(file, text string, renames map[string]string) string {
	var b strings.Builder
	copied := 0
	for _, at := range identifier().FindAllStringIndex(strings.Join(readSource(file, text).bare, ""), -1) {
		if heir, ok := renames[text[at[0]:at[1]]]; ok {
			b.WriteString(text[copied:at[0]] + heir)
			copied = at[1]
		}
	}
	return b.String() + text[copied:]
}
