// Package markdown reads tickets, specs and flights with goldmark, so that all
// of bureau agrees on what is a heading, code or a link. It also makes other
// people's Markdown safe to post.
package markdown

import (
	"sort"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"
)

// Line is a line of a document, with the part that it plays there.
type Line struct {
	Number int    // counted from 1
	Text   string // as written, with its line break
	Level  int    // of the heading that the line is: 2 for "## Title", and 0 for none
	Title  string // of that heading
	Fence  int    // the Number of the line that opens the code block, if this line is part of one
	Closes bool   // it is the fence that ends that block
}

// InCode reports whether the line is part of a fenced code block, its fences included.
func (l Line) InCode() bool { return l.Fence != 0 }

// blockParser is CommonMark's, without two kinds of block that people write by
// accident: an HTML block would hide the headings and tasks below a tag such as
// </example>, and a rule of --- would turn the text above it into a heading.
var blockParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithDefaultParsers(false), parser.WithBlockParsers(
		util.Prioritized(parser.NewThematicBreakParser(), 1),
		util.Prioritized(parser.NewListParser(), 2),
		util.Prioritized(parser.NewListItemParser(), 3),
		util.Prioritized(parser.NewCodeBlockParser(), 4),
		util.Prioritized(parser.NewATXHeadingParser(), 5),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 6),
		util.Prioritized(parser.NewBlockquoteParser(), 7),
		util.Prioritized(parser.NewParagraphParser(), 8),
	))
})

// Lines splits a document into its lines.
func Lines(document string) (lines []Line) {
	var starts []int
	offset := 0
	for line := range strings.Lines(document) {
		lines, starts = append(lines, Line{Number: len(lines) + 1, Text: line}), append(starts, offset)
		offset += len(line)
	}
	lineAt := func(offset int) *Line { return &lines[sort.SearchInts(starts, offset+1)-1] }

	source := []byte(document)
	walk(blockParser().Parse(source), func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Heading:
			line := lineAt(node.Pos())
			// A heading after "> " or "- ", or deep in a list, does not divide the document.
			if indent := strings.IndexFunc(line.Text, func(r rune) bool { return r != ' ' }); indent < 4 && line.Text[indent] == '#' {
				line.Level = node.Level
				for _, title := range node.Source() {
					line.Title += title.Str(source)
				}
			}
		case *ast.CodeBlock:
			if node.CodeBlockKind == ast.CodeBlockKindFenced {
				opening := lineAt(node.Pos()).Number
				end := opening + len(node.Value.Segments())
				for i := opening - 1; i < end; i++ {
					lines[i].Fence, lines[i].Closes = opening, false
				}
				// If that fence opens the next block, the loop above corrects this.
				if end < len(lines) && isBareFence(lines[end].Text) {
					lines[end].Fence, lines[end].Closes = opening, true
				}
			}
		}
	})
	return lines
}

func isBareFence(line string) bool {
	fence := strings.TrimSpace(strings.TrimLeft(line, "> \t"))
	return len(fence) >= 3 && (strings.Trim(fence, "`") == "" || strings.Trim(fence, "~") == "")
}

// walk visits a node and all below it, in the document's order.
func walk(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := range node.Children() {
		walk(child, visit)
	}
}
