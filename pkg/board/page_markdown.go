package board

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"golang.org/x/net/idna"
	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"bureau/pkg/markdown"
)

// This file draws other people's Markdown. It builds each element itself, from
// a fixed list, so a document can add no tag, attribute or image of its own.

// markdownText is nothing if the document is empty.
func markdownText(document string) Node {
	source := markdownSource(withoutOverrides(clean(document)))
	tree, ok := markdown.ParseForDisplay(source)
	if !ok {
		return Div(Class("markdown"), P(Class("prose"), Text(string(source))))
	}
	return If(tree.HasChildren(), Div(Class("markdown"), source.children(tree)))
}

// markdownSource is the text that a tree's nodes point into.
type markdownSource []byte

// plainTags are the elements that only hold their children.
var plainTags = map[ast.NodeKind]string{
	ast.KindEmphasis: "em", ast.KindStrong: "strong", gfm.KindStrikethrough: "del", gfm.KindTableBody: "tbody", gfm.KindTableRow: "tr",
}

func (s markdownSource) children(parent ast.Node) (nodes Group) {
	for child := range parent.Children() {
		nodes = append(nodes, s.element(child))
	}
	return nodes
}

func (s markdownSource) element(node ast.Node) Node {
	switch node := node.(type) {
	case *ast.Text:
		return Group{Text(withoutOverrides(node.Value.Value(s))), If(node.SoftLineBreak() || node.HardLineBreak(), Br())}
	case *ast.CodeSpan:
		return Code(Text(node.Value.Value(s)))
	case *ast.CodeBlock:
		return Pre(Code(Text(node.Value.Str(s))))
	case *ast.Link:
		return markdownLink(node.Destination.Value(s), markdown.Words(node, s))
	case *ast.Image: // a link, since loading it would tell its host who is looking
		return markdownLink(node.Destination.Value(s), strings.TrimSuffix("Image: "+markdown.Words(node, s), ": "))
	case *ast.AutoLink:
		return markdownLink(node.Destination.Value(s), "")
	case *ast.ThematicBreak:
		return Hr()
	case *ast.Heading: // below the page's own two levels
		return s.block(fmt.Sprint("h", min(node.Level+2, 6)), node)
	case *ast.Paragraph:
		return s.block("p", node)
	case *ast.Blockquote:
		return s.block("blockquote", node)
	case *ast.List:
		return s.block(choose(node.IsOrdered(), "ol", "ul"), node, If(node.IsOrdered(), Attr("start", strconv.Itoa(node.Start))))
	case *ast.ListItem:
		status, isTask := extension.TaskStatusOf(node)
		return Li(If(isTask, Class(choose(status == extension.TaskStatusCompleted, "task ticked", "task"))), s.children(node))
	case *gfm.Table:
		return s.block("table", node)
	case *gfm.TableHeader:
		return THead(Tr(s.children(node)))
	case *gfm.TableCell:
		return El(choose(node.Parent().Kind() == gfm.KindTableHeader, "th", "td"), s.children(node))
	}
	if tag, ok := plainTags[node.Kind()]; ok {
		return El(tag, s.children(node))
	}
	return s.children(node)
}

// block runs in the direction of its own words. The browser's guess would pass over those in the blocks inside it.
func (s markdownSource) block(tag string, node ast.Node, attributes ...Node) Node {
	return El(tag, direction(markdown.Words(node, s)), Group(attributes), s.children(node))
}

// markdownLink shows where it leads beside its label, or in place of an empty one. An address that is not safe stays text.
func markdownLink(address, label string) Node {
	label = strings.TrimSpace(withoutOverrides(label))
	target, ok := safeAddress(address)
	if !ok {
		address = withoutOverrides(address)
		return Text(choose(label == "", address, label+" ("+address+")"))
	}
	link := Group{Href(target.String()), Rel("noreferrer")}
	if label == "" || label == address {
		return A(link, Attr("dir", "ltr"), Text(strings.TrimPrefix(target.String(), "mailto:")))
	}
	return A(link, El("bdi", Text(label)), Text(" "), Span(Class("host"), Attr("dir", "ltr"), Text("("+target.Host+target.Opaque+")")))
}

// safeAddress takes a web or mail address. Its host is spelled in ASCII, so that no letter passes for another.
func safeAddress(address string) (target *url.URL, ok bool) {
	const maxHost = 260
	target, err := url.Parse(address)
	if err != nil || target.User != nil || len(target.Host) > maxHost {
		return nil, false
	}
	switch target.Scheme {
	case "http", "https":
		target.Host, err = idna.Punycode.ToASCII(strings.ToLower(target.Host))
		return target, err == nil && target.Hostname() != "" && isPlainASCII(target.Host)
	case "mailto": // a query could add recipients
		return &url.URL{Scheme: "mailto", Opaque: target.Opaque}, target.Opaque != "" && isPlainASCII(target.Opaque)
	}
	return nil, false
}

// isPlainASCII reports whether s has only what hosts and mailboxes are usually made of.
func isPlainASCII(s string) bool {
	return strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789.-_+@:[]") == ""
}
