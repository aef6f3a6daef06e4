package linearsim

import (
	"regexp"
	"strings"
)

// Linear passes a comment through its editor's model, and reports differ on
// what comes back. The functions here play each report, for Quirks.Rewrite.

func (s *Server) rewritten(body string) string {
	if s.quirks.Rewrite == nil {
		return body
	}
	return s.quirks.Rewrite(body)
}

// StripHTMLComments removes every HTML comment.
func StripHTMLComments(body string) string {
	return regexp.MustCompile(`(?s)<!--.*?-->\n*`).ReplaceAllString(body, "")
}

// StripFenceNames removes the language of every code block.
func StripFenceNames(body string) string {
	return regexp.MustCompile("(?m)^([> ]*`{3,})[^`\n]+$").ReplaceAllString(body, "$1")
}

// Reformat says the same in other Markdown, outside code: it escapes
// punctuation, changes bullets and turns addresses into links.
func Reformat(body string) string {
	bullet := regexp.MustCompile(`^([> ]*)- `)
	fence := regexp.MustCompile("^[> ]*(`{3,})[^`]*$")
	inline := regexp.MustCompile("\\\\.|``.*?``|`[^`]*`|https?://\\S+|\\w+\\.md\\b|\\w_\\w|[\\]~!()]")
	lines, open := strings.Split(body, "\n"), ""
	for i, line := range lines {
		found := fence.FindStringSubmatch(line)
		switch {
		case open == "" && found != nil:
			open = found[1]
		case open == "":
			lines[i] = inline.ReplaceAllStringFunc(bullet.ReplaceAllString(line, "$1* "), reformatInline)
		case found != nil && len(found[1]) >= len(open):
			open = ""
		}
	}
	return strings.Join(lines, "\n")
}

func reformatInline(s string) string {
	switch {
	case s[0] == '\\', s[0] == '`':
		return s
	case strings.Contains(s, "://"):
		return "[" + s + "](<" + s + ">)"
	case strings.HasSuffix(s, ".md"):
		return "[" + s + "](<http://" + s + ">)"
	case len(s) == 1:
		return `\` + s
	}
	return s[:1] + `\` + s[1:]
}

// PadLines ends every line with a space and CRLF.
func PadLines(body string) string { return strings.ReplaceAll(body+"\n", "\n", " \r\n") }
