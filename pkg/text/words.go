package text

import (
	"strings"
	"unicode"
)

// Words splits a text into its words, in lower case and without punctuation or Markdown.
// In a script that has no spaces, each character is a word.
func Words(s string) []string {
	var b strings.Builder
	for _, r := range strings.ToLower(s) {
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			b.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r), unicode.IsNumber(r):
			b.WriteRune(r)
		default:
			b.WriteByte(' ')
		}
	}
	return strings.Fields(b.String())
}

// HasWords reports whether the phrase's words stand in the text, whole and in a row.
func HasWords(text, phrase string) bool {
	spaced := func(s string) string { return " " + strings.Join(Words(s), " ") + " " }
	return len(Words(phrase)) == 0 || strings.Contains(spaced(text), spaced(phrase))
}
