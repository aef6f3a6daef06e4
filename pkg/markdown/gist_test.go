package markdown

import (
	"strings"
	"testing"
)

func TestAGistKeepsEveryQuestionWhole(t *testing.T) {
	filler := strings.Repeat("The cart has three kinds of line. ", 20)
	long := "Should " + strings.Repeat("the tax, e.g. on shipping, ", 30) + "be rounded?"
	for document, want := range map[string]string{
		"":                                    "",
		"Round **each** `line`?":              "Round each line?",
		long:                                  long,
		filler + long + " Say which.":         "The cart has three kinds of line. The cart has three kinds of line. … " + long + " …",
		"Once?\n\n" + filler + "\n\n- Twice?": "Once?\nThe cart has three kinds of line. …\nTwice?",
		filler + "هل نقرب الضريبة؟":                                  "The cart has three kinds of line. The cart has three kinds of line. … هل نقرب الضريبة؟",
		strings.Repeat("税", 99) + "。丸めますか？":                          strings.Repeat("税", 79) + "… 丸めますか？",
		"# Plan\n\nUse a roller.\n\n```\nx\n```\n\n## Which colour?": "Use a roller.\nWhich colour?",
		"See https://shop.example/?a=1 " + strings.Repeat("x", 99):   "See https://shop.example/?a=1 " + strings.Repeat("x", 49) + "…",
		"# Only a heading": "# Only a heading",
	} {
		if got := Gist(document, 80); got != want {
			t.Errorf("the gist of %.60q is\n%q, want\n%q", document, got, want)
		}
	}
}
