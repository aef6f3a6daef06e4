package board

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func drawn(document string) string {
	return strings.NewReplacer(` dir="auto"`, "", ` dir="ltr"`, "", ` rel="noreferrer"`, "", `<div class="markdown">`, "", "</div>", "").Replace(fmt.Sprint(markdownText(document)))
}

func TestMarkdownIsDrawn(t *testing.T) {
	for document, want := range map[string]string{
		"# Why\n**a** *b* ~~c~~ `<d>`\nnext &amp; last": "<h3>Why</h3><p><strong>a</strong> <em>b</em> <del>c</del> <code>&lt;d&gt;</code><br>next &amp; last</p>",
		"3. a\n\n> b\n\n---\n```go\n<c>\n```":           `<ol start="3"><li><p>a</p></li></ol><blockquote><p>b</p></blockquote><hr><pre><code>&lt;c&gt;` + "\n</code></pre>",
		"- [ ] a\n- [x] b":                              `<ul><li class="task"><p>a</p></li><li class="task ticked"><p>b</p></li></ul>`,
		"| a |\n|---|\n| b |":                           "<table><thead><tr><th>a</th></tr></thead><tbody><tr><td>b</td></tr></tbody></table>",
		"- שלום עולם":                                   `<ul dir="rtl"><li><p dir="rtl">שלום עולם</p></li></ul>`,
		"<script>a</script>\n<!-- b -->":                "<p>&lt;script&gt;a&lt;/script&gt;<br>&lt;!-- b --&gt;</p>",
		"a\u202eb&#x202e;c":                             "<p>abc</p>",
	} {
		if got := drawn(document); got != want {
			t.Errorf("%q gives\n%s, want\n%s", document, got, want)
		}
	}
}

func TestALinkShowsWhereItLeads(t *testing.T) {
	labelled := func(address, label, host string) string {
		return fmt.Sprintf(`<a href="%s"><bdi>%s</bdi> <span class="host">(%s)</span></a>`, address, label, host)
	}
	for document, want := range map[string]string{
		"See https://a.example/b.":                    `See <a href="https://a.example/b">https://a.example/b</a>.`,
		"[](https://a.example)":                       `<a href="https://a.example">https://a.example</a>`,
		"[https://bank.example](https://b.example/x)": labelled("https://b.example/x", "https://bank.example", "b.example"),
		"[<https://a.example>](https://b.example)":    labelled("https://b.example", "https://a.example", "b.example"),
		"[shop](HTTPS://ѕhop.example)":                labelled("https://xn--hop-ehd.example", "shop", "xn--hop-ehd.example"),
		"![the cart](https://a.example/c.png)":        labelled("https://a.example/c.png", "Image: the cart", "a.example"),
		"[Ann](mailto:ann@a.example?bcc=b@b.example)": labelled("mailto:ann@a.example", "Ann", "ann@a.example"),
		"[a](https://bank.example@b.example)":         "a (https://bank.example@b.example)",
		"[a](javascript:void(0))":                     "a (javascript:void(0))",
		"[a](java&#115;cript:x)":                      "a (javascript:x)",
		"<data:text/html,words>":                      "data:text/html,words",
		"[a](//b.example)":                            "a (//b.example)",
		"[a](https:///b.example)":                     "a (https:///b.example)",
		"[a](https:b.example)":                        "a (https:b.example)",
		"[a](/ticket/EXP-1)":                          "a (/ticket/EXP-1)",
	} {
		if got := drawn(document); got != "<p>"+want+"</p>" {
			t.Errorf("%s gives\n%s, want\n%s", document, got, want)
		}
	}
	if got := drawn("[a](https://b.example/" + linearsim.Key + ")"); strings.Contains(got, linearsim.Key) {
		t.Errorf("a key shows in %s", got)
	}
}

// intricate is documents that cost a parser far more than their length.
func intricate() map[string]string {
	fill := func(unit string) string { return strings.Repeat(unit, ticket.MaxSummary/len(unit)) }
	return map[string]string{
		"brackets": fill("["), "links": fill("[a]("), "emphasis": fill("*a _b "), "quotes": fill(">") + "a", "lists": fill("1. ") + "a", "angles": fill("<a"),
		"table": strings.Repeat("|a", 1000) + "\n" + strings.Repeat("|-", 1000) + strings.Repeat("\na", 2000),
	}
}

func TestIntricateMarkdownIsShownAsTyped(t *testing.T) {
	for name, document := range intricate() {
		if got := drawn(document); !strings.HasPrefix(got, `<p class="prose">`) || strings.Count(got, "<") != 2 {
			t.Errorf("%s: it was parsed: %.80s", name, got)
		}
	}
	if got := drawn(strings.Repeat("- [ ] T001 Change `a_b.go`, and **test** it\n", 100)); strings.Count(got, "<li") != 100 {
		t.Errorf("a long plan is drawn as %.80s", got)
	}
}

// BenchmarkMarkdown draws the worst documents that are still parsed.
func BenchmarkMarkdown(b *testing.B) {
	for _, unit := range []string{"[", "[a](", "[a](<", "![[a](b)", "*a ", "*a _b ", "a* ", "<a", "`a ``", "a@", "www.a ", "http://a(", "a.", "a ", "&", "a\n", "- a\n", "|a|\n|-|\n", "> > > > > > > > > > > a\n"} {
		marks := len(unit) - len(strings.NewReplacer("*", "", "_", "", "[", "", "<", "", "`", "").Replace(unit))
		block := strings.Repeat(unit, choose(marks > 0, 1000/max(marks, 1), ticket.MaxSummary/len(unit)))
		document := strings.Repeat(block+"\n\n", max(1, ticket.MaxSummary/len(block)))
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				_ = markdownText(document).Render(io.Discard)
			}
		})
	}
}
