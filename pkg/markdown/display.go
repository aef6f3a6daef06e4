package markdown

import (
	"strings"
	"sync"

	"bureau/pkg/text"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"
)

// This file parses anyone's Markdown for a page, in bounded time.

// displayParser is GitHub's Markdown without HTML, which stays as it was typed, and
// without link definitions, which can repeat one long address thousands of times.
var displayParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithDefaultParsers(false), parser.WithExtensions(extension.NewGFMParser()), parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(parser.NewListParser(), 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(parser.NewBlockquoteParser(), 800),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	), parser.WithInlineParsers(
		util.Prioritized(parser.NewCodeSpanParser(), 100),
		util.Prioritized(parser.NewLinkParser(), 200),
		util.Prioritized(parser.NewAutoLinkParser(), 300),
		util.Prioritized(parser.NewEmphasisParser(), 500),
	))
})

// The parser's time grows with the square of each of these.
const (
	maxDisplayBytes = 32 << 10
	maxInlineMarks  = 1000 // between two blank lines
	maxTableCells   = 5000 // short rows are padded, so the widest row counts for all
)

var deepNesting = text.LazyRegexp(`(?m)^[ \t]*(?:(?:>|[-+*][ \t]|\d+[.)][ \t])[ \t]*){12}`)

// ParseForDisplay gives a document's tree. It is not ok for one that would take long to parse, which is best shown as typed.
func ParseForDisplay(source []byte) (tree ast.Node, ok bool) {
	if len(source) > maxDisplayBytes || isIntricate(string(source)) || deepNesting().Match(source) {
		return nil, false
	}
	return displayParser().Parse(source), true
}

func isIntricate(document string) bool {
	cells := 0
	for block := range strings.SplitSeq(document, "\n\n") {
		marks, rows, widest := 0, 0, 0
		for line := range strings.Lines(block) {
			rows, widest = rows+1, max(widest, strings.Count(line, "|"))
			for _, mark := range "*_~[<`" {
				marks += strings.Count(line, string(mark))
			}
		}
		if cells += rows * widest; marks > maxInlineMarks || cells > maxTableCells {
			return true
		}
	}
	return false
}

// Words gives the text inside a node, without its markup.
func Words(parent ast.Node, source []byte) string {
	var b strings.Builder
	walk(parent, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Text:
			b.WriteString(node.Value.Value(source))
			if node.SoftLineBreak() || node.HardLineBreak() {
				b.WriteByte(' ')
			}
		case *ast.CodeSpan:
			b.WriteString(node.Value.Value(source))
		case *ast.AutoLink:
			b.WriteString(node.Label.Value(source))
		}
	})
	return b.String()
}
