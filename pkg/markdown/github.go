package markdown

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"bureau/pkg/text"
)

// This file makes someone else's Markdown inert for GitHub. As in inert.go,
// goldmark says what is code, and in all else the characters that open a link,
// an image or HTML are escaped. Tables and task lists are kept.

var (
	inlineLink = text.LazyRegexp(`!?\[([^\[\]]*)\]\(([^\s()]+)\)`)
	// actsOnGitHub matches an address, a reference, a harmless escape, and what is to be escaped.
	actsOnGitHub = text.LazyRegexp(`((?:[a-zA-Z]*://|(?i:www\.))(?:[^\s` + "`" + `|\\]*[^\s` + "`" + `|\\.,;:!?)\]>*_~'"])?)` +
		`|(@|#\d|[A-Z][A-Z0-9]*-\d)|(\\[_*|])|[\\` + "`" + `<\[$]|&#?\w+;`)
	taskBox      = text.LazyRegexp(`^\[[ xX]\](?:[ \t]+|\n|$)`)
	listMarker   = text.LazyRegexp(`^(\d*)([-+*.)](?:\s|$))`)
	delimiterRow = text.LazyRegexp(`^[|:\s]*-[-|:\s]*$`)
	barePipe     = text.LazyRegexp(`\\*\|`)
	// drawn matches the languages whose code GitHub shows as a picture, or offers to commit.
	drawn = text.LazyRegexp(`(?i)mermaid|geojson|topojson|stl|math|suggestion|[&\\]`)
	// maskedComment opens with a control character, which plain text cannot hold.
	maskedComment = text.LazyRegexp(`(?s)\x00.*?-->`)
)

// WithoutComments removes the HTML comments that are outside code.
func WithoutComments(document string) string {
	mask := func(prose string) string { return strings.ReplaceAll(prose, "<!--", "\x00") }
	masked := rewrite(text.Plain(document), mask, func(name string) string { return name })
	return strings.ReplaceAll(maskedComment().ReplaceAllString(masked, ""), "\x00", "<!--")
}

// Closed ends a code block that the document leaves open, and that would swallow what follows.
func Closed(document string) string {
	source := document + "\n\n."
	open, isCode := codeParser().Parse([]byte(source)).LastChild().(*ast.CodeBlock)
	if !isCode {
		return document
	}
	opening := strings.TrimLeft(source[open.Pos():], " ")
	return document + "\n" + strings.TrimSuffix(opening, strings.TrimLeft(opening, opening[:1]))
}

// ForGitHub gives a document that mentions nobody, refers to no issue, embeds
// nothing, gives no bot a command, and has no effect on the text after it.
func ForGitHub(document string) string {
	document = Closed(strings.TrimRight(strings.TrimLeft(text.Unmarked(document), "\n"), " \t\n"))
	e := editor{source: document}
	walk(codeParser().Parse([]byte(document)), func(node ast.Node) {
		switch node := node.(type) {
		case *ast.CodeBlock:
			if name := node.Info.Index(); !name.IsEmpty() && drawn().MatchString(document[name.Start:name.Stop]) {
				e.change(name.Start, name.Stop, func(string) string { return "text" })
			}
		case *ast.Paragraph, *ast.Heading:
			e.disarmBlock(node)
		}
	})
	return e.result()
}

// FromGitHub undoes ForGitHub's escapes, for a place that shows plain text.
func FromGitHub(document string) string {
	return strings.TrimSpace(restored(WithoutComments(document)))
}

func (e *editor) disarmBlock(block ast.Node) {
	spans, inTable := oneLineSpans(block, e.source), false
	lines := block.(ast.BlockNode).Source()
	// Readers disagree on where a table in a list or a quotation ends, and so on what is code after it.
	mayBeTable := block.Parent().Kind() == ast.KindDocument
	for _, line := range lines {
		inTable = inTable || (mayBeTable && delimiterRow().MatchString(e.source[line.Start:line.Stop]))
	}
	for i, line := range lines {
		words := strings.TrimLeft(e.source[line.Start:line.Stop], " \t")
		start := line.Stop - len(words)
		insert := func(at int, mark string) { e.change(at, at, func(string) string { return mark }) }
		opensItem := i == 0 && block.Kind() == ast.KindParagraph && block.Parent().Kind() == ast.KindListItem && block.PreviousSibling() == nil
		switch marker := listMarker().FindStringSubmatch(words); {
		case opensItem && taskBox().MatchString(words):
			start += len("[x]")
		case marker != nil && i > 0: // below a table it would open a list
			insert(start+len(marker[1]), `\`)
			start += len(marker[1])
		case !mayBeTable && delimiterRow().MatchString(words):
			insert(start, `\`)
		case strings.HasPrefix(words, "/"):
			insert(start, text.Joiner)
		}
		for ; len(spans) > 0 && spans[0].start < line.Stop; spans = spans[1:] {
			e.change(start, spans[0].start, disarm)
			if inTable { // a pipe would end the cell, and with it the code
				e.change(spans[0].start, spans[0].stop, func(code string) string { return barePipe().ReplaceAllString(code, `\|`) })
			}
			start = spans[0].stop
		}
		e.change(start, line.Stop, disarm)
	}
}

func disarm(prose string) string {
	prose = inlineLink().ReplaceAllString(prose, text.Joiner+"$1 ($2)")
	return replaceMatches(actsOnGitHub(), prose, func(match []string) string {
		switch address, reference, harmless := match[1], match[2], match[3]; {
		case address != "": // a bare one can unfold into a video, a snippet or an issue
			return text.Joiner + "`" + address + "`" + text.Joiner
		case reference != "":
			return strings.NewReplacer("@", "@"+text.Joiner, "#", "#"+text.Joiner, "-", "-"+text.Joiner).Replace(reference)
		case harmless != "":
			return harmless
		}
		return `\` + strings.Replace(match[0], "#", "#"+text.Joiner, 1)
	})
}
