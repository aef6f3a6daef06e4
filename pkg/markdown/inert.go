package markdown

import (
	"html"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"

	"bureau/pkg/text"
)

// This file makes someone else's Markdown inert, and gives it back as it was.
//
// Inert text keeps its headings, lists, emphasis and code. It has no link,
// image, HTML or table, because the characters that open them are escaped. An
// escape does not stop a mention, which Linear finds in the parsed text, so
// the words that could be one are set as code.

// Inert makes a document inert.
func Inert(document string) string { return inert(cleaned(document)) }

// Quote makes a document inert, and puts it in a block quote that it cannot leave.
func Quote(document string) string {
	lines := strings.Split(cleaned(document), "\n")
	for i, line := range lines {
		lines[i] = ">"
		if line != "" {
			lines[i] = "> " + line
		}
	}
	return inert(strings.Join(lines, "\n"))
}

// Unquote undoes Quote, and any escapes and links that Linear has added since.
func Unquote(quotation string) string {
	lines := strings.Split(restored(quotation), "\n")
	for i, line := range lines {
		if inside, quoted := strings.CutPrefix(line, ">"); quoted {
			lines[i] = strings.TrimPrefix(inside, " ")
		}
	}
	return strings.Join(lines, "\n")
}

// midLine stands for the words before a phrase, so that it is not read as the start of a block.
const midLine = "a "

// Phrase makes words inert for a place after the start of a line.
func Phrase(words string) string {
	return strings.TrimPrefix(inert(midLine+strings.ReplaceAll(cleaned(words), "\n", " ")), midLine)
}

// Unphrase undoes Phrase, and any escapes and links that Linear has added since.
func Unphrase(phrase string) string { return strings.TrimPrefix(restored(midLine+phrase), midLine) }

// cleaned has no marker, and no joiner that could pass for one that inert added.
func cleaned(s string) string {
	return text.Unmarked(strings.ReplaceAll(text.Plain(s), text.Joiner, ""))
}

// active matches, first, the words that are set as code and, second, the characters that are escaped.
var active = sync.OnceValue(func() *regexp.Regexp {
	const (
		rest     = "(?:[^\\s`]*[^\\s`.,;:!?)\\]>*_~'\"])" // of a word, without the punctuation after it
		address  = `[a-zA-Z]*://` + rest + `?|[\w.-]*(?i:linear\.app)` + rest + `?`
		name     = `[\w.+-]*@` + rest
		issueKey = `[A-Z][A-Z0-9]*-\d+`
		opener   = "[\\\\`<\\[|&]|\\+{3,}" // +++ opens Linear's collapsed section
	)
	return regexp.MustCompile("(" + address + "|" + name + "|" + issueKey + ")|" + opener)
})

func inert(document string) string {
	escape := func(prose string) string {
		return replaceMatches(active(), prose, func(match []string) string {
			if word := match[1]; word != "" {
				return text.Joiner + "`" + word + "`" + text.Joiner
			}
			return strings.Repeat(`\`+match[0][:1], len(match[0]))
		})
	}
	// A fence's name can turn its code into a diagram.
	hideName := func(name string) string { return text.Joiner + name }
	return rewrite(document, escape, hideName)
}

var (
	// rewritten matches an escape, a link with its text, or an entity.
	rewritten = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\\([[:punct:]])|\[((?:\\.|[^\\\]])*)\]\((?:<[^>]*>|[^\s)]*)\)|&#?\w+;`)
	})
	setAsCode = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(text.Joiner + "`([^`]*)`" + text.Joiner)
	})
)

func restored(document string) string {
	// Every record of a board is read at each tick, and few need to be parsed.
	if strings.ContainsAny(document, `\[&`) {
		document = rewrite(document, unescaped, func(name string) string { return name })
	}
	if !strings.Contains(document, text.Joiner) {
		return document
	}
	return strings.ReplaceAll(setAsCode().ReplaceAllString(document, "$1"), text.Joiner, "")
}

func unescaped(prose string) string {
	return replaceMatches(rewritten(), prose, func(match []string) string {
		switch match[0][0] {
		case '\\':
			return match[1]
		case '[':
			return unescaped(match[2])
		}
		return html.UnescapeString(match[0])
	})
}

// replaceMatches is ReplaceAllStringFunc for a function that needs the submatches.
func replaceMatches(pattern *regexp.Regexp, s string, replace func(match []string) string) string {
	return pattern.ReplaceAllStringFunc(s, func(match string) string { return replace(pattern.FindStringSubmatch(match)) })
}

// codeParser knows CommonMark's blocks and its code spans. It leaves out HTML
// and link definitions, which inert text cannot hold.
var codeParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithDefaultParsers(false), parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 1)), parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1),
		util.Prioritized(parser.NewThematicBreakParser(), 2),
		util.Prioritized(parser.NewListParser(), 3),
		util.Prioritized(parser.NewListItemParser(), 4),
		util.Prioritized(parser.NewCodeBlockParser(), 5),
		util.Prioritized(parser.NewATXHeadingParser(), 6),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 7),
		util.Prioritized(parser.NewBlockquoteParser(), 8),
		util.Prioritized(parser.NewParagraphParser(), 9),
	))
})

// rewrite passes a document's prose and its fences' names through two
// functions. Code, and the marks that make blocks, stay as they are.
func rewrite(document string, prose, fenceName func(string) string) string {
	e := editor{source: document}
	walk(codeParser().Parse([]byte(document)), func(node ast.Node) {
		switch node := node.(type) {
		case *ast.CodeBlock:
			if name := node.Info.Index(); !name.IsEmpty() {
				e.change(name.Start, name.Stop, fenceName)
			}
		case *ast.Paragraph, *ast.Heading:
			spans := oneLineSpans(node, document)
			for _, line := range node.(ast.BlockNode).Source() {
				start := line.Start
				for ; len(spans) > 0 && spans[0].start < line.Stop; spans = spans[1:] {
					e.change(start, spans[0].start, prose)
					start = spans[0].stop
				}
				e.change(start, line.Stop, prose)
			}
		}
	})
	return e.result()
}

// editor changes parts of a source, from its start to its end.
type editor struct {
	source string
	out    strings.Builder
	done   int
}

func (e *editor) change(start, stop int, with func(string) string) {
	e.out.WriteString(e.source[e.done:start] + with(e.source[start:stop]))
	e.done = stop
}

func (e *editor) result() string { return e.out.String() + e.source[e.done:] }

type extent struct{ start, stop int }

// oneLineSpans finds a block's code spans, with their backticks. One that runs
// over a line's end counts as prose, since a line's start can always open a block.
func oneLineSpans(block ast.Node, document string) (spans []extent) {
	for child := range block.Children() {
		span, ok := child.(*ast.CodeSpan)
		if !ok {
			continue
		}
		code := span.Value.Index()
		if !strings.Contains(document[code.Start:code.Stop], "\n") {
			after := document[code.Stop:]
			backticks := len(after) - len(strings.TrimLeft(after, "`"))
			spans = append(spans, extent{code.Start - backticks, code.Stop + backticks})
		}
	}
	return spans
}
