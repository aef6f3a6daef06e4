package board

import (
	"strings"
	"unicode"

	"maragu.dev/gomponents"
)

// This file lets right-to-left text read in order, and keeps it from reordering the text around it.

// direction is the dir attribute for s. A browser goes by the first letter,
// which is wrong for a Hebrew title that opens with "API:".
func direction(s string) gomponents.Node {
	return gomponents.Attr("dir", choose(isMostlyRightToLeft(s), "rtl", "auto"))
}

// isolated is direction for a place that takes no markup, such as a tab's title.
func isolated(s string) string {
	const rightToLeft, byFirstLetter, end = "\u2067", "\u2068", "\u2069"
	s = withoutOverrides(s)
	if !strings.ContainsFunc(s, isRightToLeft) {
		return s
	}
	return choose(isMostlyRightToLeft(s), rightToLeft, byFirstLetter) + s + end
}

func isMostlyRightToLeft(s string) bool {
	lead := 0
	for word := range strings.FieldsSeq(s) {
		if strings.ContainsFunc(word, isRightToLeft) {
			lead++
		} else if strings.ContainsFunc(word, unicode.IsLetter) {
			lead--
		}
	}
	return lead > 0
}

func isRightToLeft(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Hebrew, unicode.Arabic, unicode.Syriac, unicode.Thaana, unicode.Nko, unicode.Adlam)
}

// withoutOverrides removes the two characters that make any text run backwards.
func withoutOverrides(s string) string { return overrides.Replace(s) }

var overrides = strings.NewReplacer("\u202d", "", "\u202e", "")
