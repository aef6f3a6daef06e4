package markdown

import "testing"

func TestVisible(t *testing.T) {
	for document, want := range map[string]string{
		"a <!-- b --> c\n<!--\nd\n-->\ne":         "a  c\n\ne",
		"a\n```html\n<!-- b -->\n```\n<!-- c -->": "a\n```html\n<!-- b -->\n```\n",
		"<!--\n```\nb\n```\n-->\nc":               "\nc",
		"a\n<!-- never closed\n\nb":               "a\n",
		"`<!-- a -->` and <!-- b\nc":              "`<!-- a -->` and <!-- b\nc",
		"a\U000E0062c":                            "ac",
	} {
		if got := Visible(document); got != want {
			t.Errorf("Visible(%q) = %q, want %q", document, got, want)
		}
	}
}
