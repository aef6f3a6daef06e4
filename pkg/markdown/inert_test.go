package markdown

import (
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"

	"bureau/pkg/text"
)

func TestQuote(t *testing.T) {
	for document, want := range map[string]string{
		"## A\n\n- **b** `c[0] <d> @e`":       "> ## A\n>\n> - **b** `c[0] <d> @e`",
		"![a](/b) <img> &amp; \\":             `> !\[a](/b) \<img> \&amp; \\`,
		"Ask @ada, of EXP-7.":                 "> Ask ·`@ada`·, of ·`EXP-7`·.",
		"(https://linear.app/a/profiles/ada)": "> (·`https://linear.app/a/profiles/ada`·)",
		"```mermaid\n![a](/b)":                "> ```·mermaid\n> ![a](/b)",
		"`a\nb` +++":                          "> \\`a\n> b\\` \\+\\+\\+",
	} {
		if got := strings.ReplaceAll(Quote(document), text.Joiner, "·"); got != want {
			t.Errorf("%q: %q, want %q", document, got, want)
		}
	}
}

func TestUnquoteUndoesWhatLinearAdds(t *testing.T) {
	const stored = "> a\\_b in [my\\_plan.md](<http://my_plan.md>),&#x20;`c\\_d`\n>\n>e"
	if got, want := Unquote(stored), "a_b in my_plan.md, `c\\_d`\n\ne"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzInert reads the result with a whole parser, as Linear would. Links are
// left to the test of the text, since a parser makes one of any word with a dot.
func FuzzInert(f *testing.F) {
	for _, seed := range []string{
		"![a](/b) ![c]\n\n[c]: /d", "<img src=a>\n<!-- b -->", "@ada &#64;ada \\@ada", "https://linear.app/a/profiles/b linear\\.app/a/profiles/b",
		"`a|b` `![c](d)`\n-|-", "- ```\n![a](b)\n```", "`a\n# ![b](c)`", "\t```a\n\t![b](c)", "a\n===\n    ![b](c)", "\\`![a](b)`", "`@a\u2060`@b",
	} {
		f.Add(seed)
	}
	whole := parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewFootnoteParser()))
	mention := regexp.MustCompile(`@\w*[[:alnum:]]|://|(?i:linear\.app)|[A-Z]-\d`)
	f.Fuzz(func(t *testing.T, s string) {
		quoted, phrase := Quote(s), Phrase(s)
		source := []byte(quoted + "\n\nBelow: " + phrase + "\n\n`end`")
		document := whole.Parse(source)
		if document.ChildCount() != 3 || document.FirstChild().Kind() != ast.KindBlockquote || Words(document.LastChild(), source) != "end" {
			t.Fatalf("the text left its place in %q", source)
		}
		shown := ""
		walk(document, func(node ast.Node) {
			switch node := node.(type) {
			case *ast.Text:
				shown += node.Value.Value(source)
				if node.SoftLineBreak() || node.HardLineBreak() {
					shown += "\n"
				}
				if _, runsOn := node.NextSibling().(*ast.Text); !runsOn {
					shown += "\n"
				}
			case *ast.Document, *ast.Blockquote, *ast.Paragraph, *ast.Heading, *ast.List, *ast.ListItem, *ast.ThematicBreak,
				*ast.CodeBlock, *ast.CodeSpan, *ast.Emphasis, *ast.Strong:
			default:
				if node.Kind().String() != "Strikethrough" {
					t.Fatalf("a %s in %q", node.Kind(), source)
				}
			}
		})
		if found := mention.FindString(shown); found != "" {
			t.Fatalf("%q is outside code in %q", found, source)
		}
		want := strings.ReplaceAll(cleaned(s), text.Joiner, "")
		if got := Unquote(quoted); got != want {
			t.Fatalf("%q reads back as %q, want %q", quoted, got, want)
		}
		if got, want := Unphrase(phrase), strings.ReplaceAll(want, "\n", " "); got != want {
			t.Fatalf("%q reads back as %q, want %q", phrase, got, want)
		}
	})
}
