package board

import (
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/components"
	. "maragu.dev/gomponents/html"
)

// The parts that pages share. The library escapes all text and every attribute's
// value. It does not judge addresses, so one from outside goes through externalLink.
//
// Pages are Go and not html/template, whose reflection makes the linker keep every
// exported method in the program, at a cost in memory to every process.

func document(title string, body ...Node) Node {
	return HTML5(HTML5Props{
		Title:    title + " · bureau",
		Language: "en",
		Head: Group{
			Meta(Name("color-scheme"), Content("light dark")),
			Link(Rel("icon"), Href("/web/static/icon.svg")),
			Link(Rel("stylesheet"), Href("/web/static/board.css")),
			Script(Src("/web/static/board.js"), Defer()),
			Script(Src("/web/static/steer.js"), Defer()),
		},
		Body: body,
	})
}

// liveDocument is a page that the script keeps up to date.
func liveDocument(f frame, body ...Node) Node {
	return document(f.Title, Attr("data-live"), Group(body), notices(f.Receipt))
}

// dialogDocument is a page with a single small panel.
func dialogDocument(title string, content ...Node) Node {
	return document(title, pageHeader(), Main(Class("lone panel"), Group(content)))
}

func pageHeader(content ...Node) Node {
	return Header(
		A(Class("brand"), Href("/"), Img(Src("/web/static/icon.svg"), Alt(""), Width("24"), Height("24")), Text("bureau")),
		Group(content),
	)
}

// externalLink is a link only to a web address, never to a script.
func externalLink(address, label string) Node {
	isWeb := strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
	return A(If(isWeb, Href(address)), Rel("noreferrer"), Text(label))
}

// prose draws bureau's own sentences, whose only Markdown is code spans. An unpaired backtick stays as it is.
func prose(s string) Node {
	parts := strings.Split(clean(s), "`")
	if len(parts)%2 == 0 || strings.Contains(s, "``") {
		return cleanText(s)
	}
	var spans Group
	for i, part := range parts {
		if i%2 == 1 {
			spans = append(spans, Code(Text(part)))
		} else {
			spans = append(spans, Text(part))
		}
	}
	return spans
}

func cleanText(s string) Node { return Text(clean(s)) }

// chip is nothing if its label is empty.
func chip(label string) Node { return If(label != "", Span(Class("chip"), Text(label))) }

func hiddenInput(name, value string) Node { return Input(Type("hidden"), Name(name), Value(value)) }
