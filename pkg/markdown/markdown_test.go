package markdown

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// outline draws each line as its heading, as the number of its fence, or as a dot.
func outline(document string) string {
	var parts []string
	for _, line := range Lines(document) {
		switch {
		case line.Level > 0:
			parts = append(parts, strings.Repeat("#", line.Level)+line.Title)
		case line.InCode():
			parts = append(parts, fmt.Sprint(line.Fence))
		default:
			parts = append(parts, ".")
		}
	}
	return strings.Join(parts, " ")
}

func TestLines(t *testing.T) {
	for document, want := range map[string]string{
		"":                                  "",
		"# a\r\n   ##\tb ## \r\n#1\r\n##":   "#a ##b . ##",
		"    # a\n> # b\n- # c\n  # d":      ". . . #d",
		"a\n---\n</example>\n## b":          ". . . ##b",
		"````\n```\n\n# a\n````\n# b":       "1 1 1 1 1 #b",
		"~~~\r\n```\r\n~~~\r\n```a```\r\nb": "1 1 1 . .",
		"- ```\n  # a\n\n  ```\n# b":        "1 1 1 1 #b",
		"-\t```\n\ta\n\t```":                "1 1 1",
		"> ```\n> a\n```\nb":                "1 1 3 3",
		"> ```\nb":                          "1 .",
		"a\n```\n\n":                        ". 2 2",
	} {
		if got := outline(document); got != want {
			t.Errorf("%q: %q, want %q", document, got, want)
		}
	}
}

func TestInline(t *testing.T) {
	const document = "`a` and ``b`c``\n```\n`d` [e](/e)\n```\n[f \\[1\\] *g*](</f>) [again](/f) ![`h`.png][ref]\n\n[ref]: /h"
	if got, want := CodeSpans(document), []string{"a", "b`c", "h"}; !slices.Equal(got, want) {
		t.Errorf("spans %q, want %q", got, want)
	}
	if got, want := LinkTexts(document), map[string]string{"/f": "f [1] g", "/h": "h.png"}; !maps.Equal(got, want) {
		t.Errorf("links %q, want %q", got, want)
	}
}

// The places that goldmark reports must fall on the lines that they describe.
func FuzzLines(f *testing.F) {
	f.Add("# a\n-\t```\n\tb\n\n\t```\n>\t## c\r\n~~~")
	f.Fuzz(func(t *testing.T, document string) {
		whole := ""
		for _, line := range Lines(document) {
			whole += line.Text
			hasFence := strings.Contains(line.Text, "```") || strings.Contains(line.Text, "~~~")
			if line.Fence == line.Number && !hasFence {
				t.Errorf("%+v opens no code block", line)
			}
			if !strings.Contains(line.Text, line.Title) {
				t.Errorf("%+v has another line's title", line)
			}
		}
		if whole != document {
			t.Errorf("the lines add up to %q", whole)
		}
	})
}
