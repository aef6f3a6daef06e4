package markdown

import (
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
)

var commonMark = sync.OnceValue(func() parser.Parser { return parser.New() })

// CodeSpans gives whatever stands in backticks, outside code blocks.
func CodeSpans(document string) (spans []string) {
	source := []byte(document)
	walk(commonMark().Parse(source), func(node ast.Node) {
		if span, ok := node.(*ast.CodeSpan); ok {
			spans = append(spans, span.Value.Value(source))
		}
	})
	return spans
}

// LinkTexts gives, for each address, the text of the first link or image that leads to it.
func LinkTexts(document string) map[string]string {
	source, texts := []byte(document), map[string]string{}
	walk(commonMark().Parse(source), func(node ast.Node) {
		var address string
		switch node := node.(type) {
		case *ast.Link:
			address = node.Destination.Value(source)
		case *ast.Image:
			address = node.Destination.Value(source)
		}
		if address != "" && texts[address] == "" {
			texts[address] = Words(node, source)
		}
	})
	return texts
}
