package markdown

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"

	"bureau/pkg/text"
)

func TestForGitHub(t *testing.T) {
	const same = ""
	for document, want := range map[string]string{
		"## Why\n\n- [x] **Ran** `a[0] <b> @c`\n- [ ] Docs & more": same,
		"| a | b |\n|---|:-:|\n| `x` | 1 \\| 2 |":                  same,
		"```py\n@cache\ndef f(): pass # utf-8 #1\n```":             same,
		"a | b\n-|-\n`x|y` | z":                                    "a | b\n-|-\n`x\\|y` | z",
		"![a](https://b.example/c) <img> &amp;":                    "·a (·`https://b.example/c`·) \\<img> \\&amp;",
		"Ask @ada of #7 and EXP-7.\n/approve":                      "Ask @·ada of #·7 and EXP-·7.\n·/approve",
		"````mermaid\na":                                           "````text\na\n````",
		"a <!-- b\n\nc --> d `<!-- e -->`":                         "a  d `<! -- e -->`",
	} {
		if want == same {
			want = document
		}
		if got := strings.ReplaceAll(ForGitHub(WithoutComments(document)), text.Joiner, "·"); got != want {
			t.Errorf("%q: %q, want %q", document, got, want)
		}
	}
}

func TestNothingActsOnGitHub(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\n\n", " ", "  ", "    ", "\t", "`", "``", "```", "~~~", "- ", "2. ", "> ", "# ", "|", "-|-", "\n-|-\n", "---", "===", "\\", "*", "_", "!", "a",
		"[x] ", "[", "]", "(b)", "![a](b)", "[a]: b", "[^1]", "<img src=a>", "<div>", "<!--", "-->", "<", "@ada", "@", "&#64;", "&commat;", "&", "#12", "#", "1",
		"https://a.example/b", "www.a.example", "EXP-7", "mermaid", "$a$", "\r\n", text.Joiner,
	}
	whole := parser.New(parser.WithExtensions(extension.NewGFMParser(), extension.NewFootnoteParser()))
	allowed := strings.Fields("Document Blockquote Paragraph Heading List ListItem ThematicBreak CodeBlock CodeSpan Emphasis Strong Strikethrough Text " +
		"Table TableHeader TableBody TableRow TableCell")
	acts := regexp.MustCompile(`@\w|#\d|://|EXP-\d`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var given strings.Builder
		for range 1 + random.IntN(14) {
			given.WriteString(pieces[random.IntN(len(pieces))])
		}
		source := []byte(ForGitHub(WithoutComments(given.String())) + "\n\n`end`")
		document, shown := whole.Parse(source), ""
		walk(document, func(node ast.Node) {
			if !slices.Contains(allowed, node.Kind().String()) {
				t.Fatalf("%q gives a %s in %q", given.String(), node.Kind(), source)
			}
			if words, ok := node.(*ast.Text); ok {
				shown += words.Value.Value(source)
				if _, runsOn := node.NextSibling().(*ast.Text); !runsOn || words.SoftLineBreak() || words.HardLineBreak() {
					shown += "\n"
				}
			}
		})
		endsApart := document.LastChild().Kind() == ast.KindParagraph && Words(document.LastChild(), source) == "end"
		if acts.MatchString(shown) || !endsApart || strings.Contains(string(source), "<!--") {
			t.Fatalf("%q gives %q, which shows %q", given.String(), source, shown)
		}
	}
}
