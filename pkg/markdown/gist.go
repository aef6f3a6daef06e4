package markdown

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"

	"bureau/pkg/text"
)

var (
	// questionEnd leaves out the question mark of an address, or of code such as a?.b.
	questionEnd = text.LazyRegexp(`\?[!"'”’»)\]]*(?:\s|$)|[？؟]`)
	// sentenceEnd's group is the gap between two sentences. No lower case follows it, as it does "e.g.".
	sentenceEnd = text.LazyRegexp(`[.!?؟](\s+)[^\p{Ll}\d\s]|[。！？](\s*)\S`)
)

// Gist is the opening of a document in about limit characters of plain text,
// a line to a paragraph. Each question in the document is kept whole, wherever it stands.
func Gist(document string, limit int) string {
	const ellipsis, shortestLine = "…", 40 // a short line takes a whole line's room
	var lines []string
	room, skipping := limit, false
	for _, paragraph := range paragraphs(document) {
		var kept []string
		for _, sentence := range sentences(paragraph) {
			length := utf8.RuneCountInString(sentence)
			switch {
			case length <= room || questionEnd().MatchString(sentence):
				kept, skipping = append(kept, sentence), false
			case room == limit:
				kept, skipping = append(kept, text.Line(sentence, limit)), true
			case !skipping:
				kept, skipping = append(kept, ellipsis), true
			}
			room -= length
		}
		if slices.Equal(kept, []string{ellipsis}) && len(lines) > 0 {
			lines[len(lines)-1] += " " + ellipsis
		} else if len(kept) > 0 {
			lines = append(lines, strings.Join(kept, " "))
		}
		room -= max(0, shortestLine-utf8.RuneCountInString(paragraph))
	}
	return strings.Join(lines, "\n")
}

// paragraphs gives a document's prose. Headings and code count only if they ask something, or are all that there is.
func paragraphs(document string) (prose []string) {
	source := []byte(document)
	tree, ok := ParseForDisplay(source)
	if !ok {
		return []string{document}
	}
	walk(tree, func(node ast.Node) {
		var words string
		if code, isCode := node.(*ast.CodeBlock); isCode {
			words = code.Value.Str(source)
		} else if block, isBlock := node.(ast.BlockNode); isBlock && len(block.Source()) > 0 {
			words = Words(node, source)
		}
		asks := questionEnd().MatchString(words)
		if words != "" && (node.Kind() == ast.KindParagraph || asks) {
			prose = append(prose, words)
		}
	})
	if len(prose) == 0 {
		return []string{document}
	}
	return prose
}

func sentences(paragraph string) (all []string) {
	paragraph = strings.Join(strings.Fields(paragraph), " ")
	start := 0
	for _, match := range sentenceEnd().FindAllStringSubmatchIndex(paragraph, -1) {
		gapStart, gapEnd := max(match[2], match[4]), max(match[3], match[5]) // a group that took no part is at -1
		all, start = append(all, paragraph[start:gapStart]), gapEnd
	}
	return append(all, paragraph[start:])
}
