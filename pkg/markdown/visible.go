package markdown

import (
	"strings"

	"bureau/pkg/text"
)

var (
	// A comment that opens a line need not be closed, and then hides all that follows.
	spanOrComment = text.LazyRegexp("`[^`\\n]*`" + `|(?s:(?m:^) {0,3}<!--.*?(-->|$)|<!--.*?-->)`)
	// Unicode's tags are a copy of ASCII that no font draws.
	unicodeTags = text.LazyRegexp(`[\x{E0000}-\x{E007F}]`)
)

// Visible drops the commonest text that GitHub does not show: HTML comments outside code, and Unicode's tags.
func Visible(document string) string {
	var shown, prose strings.Builder
	for _, line := range Lines(unicodeTags().ReplaceAllString(document, "")) {
		if !line.InCode() || endsInComment(prose.String()) {
			prose.WriteString(line.Text)
			continue
		}
		shown.WriteString(withoutComments(prose.String()) + line.Text)
		prose.Reset()
	}
	return shown.String() + withoutComments(prose.String())
}

func withoutComments(prose string) string {
	return spanOrComment().ReplaceAllStringFunc(prose, func(match string) string {
		if strings.HasPrefix(match, "`") {
			return match
		}
		return ""
	})
}

func endsInComment(prose string) bool {
	return strings.LastIndex(prose, "<!--") > strings.LastIndex(prose, "-->")
}
