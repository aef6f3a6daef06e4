package markdown

import "strings"

// Sections gives each line that starts accepts, and what follows it up to the
// next heading. No line of code starts or ends a section.
func Sections(document string, starts func(Line) bool) string {
	var b strings.Builder
	inside := false
	for _, line := range Lines(document) {
		switch {
		case !line.InCode() && starts(line):
			inside = true
		case line.Level > 0:
			inside = false
		}
		if inside {
			b.WriteString(line.Text)
		}
	}
	return b.String()
}
