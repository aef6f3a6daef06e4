package board

import (
	"fmt"
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// This file shows how a ticket is related to those that bureau filed.

// originLine says where a filed ticket came from, with a link to its parent or its event.
func (c card) originLine() Node {
	filing, parent := c.entry.Filing(), c.entry.Parent
	source := filing.As[ticket.Origin]().Source
	_, isAddress := safeAddress(source)
	return If(filing.Exists(), P(ID("origin"), Class("facts"),
		Span(cleanText(filing.Title)),
		Iff(parent != nil, func() Node { return c.linkTo(parent.Key, parent.Title, parent.State) }),
		If(isAddress, markdownLink(source, "")),
	))
}

// partsPanel has the sub-issues once they are filed, and before that the parts that the spec proposes.
func (d *detail) partsPanel() Node {
	c := d.Card
	if len(d.SubIssues) > 0 {
		return panel("parts", Group{Text("Parts "), Span(Class("count"), Text(c.entry.SubIssuesProgress()))}, Ul(Map(d.SubIssues, c.subIssueItem)))
	}
	var items Group
	for i, part := range c.entry.Parts() {
		items = append(items, proposedItem(i+1, part))
	}
	return If(len(items) > 0, panel("parts", Text("Proposed parts"), Ul(items)))
}

func (c card) subIssueItem(sub ticket.Link) Node {
	return Li(Class(choose(sub.State == ticket.Done, "good", "idle")), P(Class("facts"),
		Span(Class("key"), Text(sub.Key)),
		c.linkTo(sub.Key, sub.Title, sub.State),
		If(sub.State != "", Span(Class("chip state"), Text(sub.State.Name()))),
	))
}

func proposedItem(number int, part ticket.Part) Node {
	var after []string
	for _, earlier := range part.After {
		after = append(after, fmt.Sprint(earlier))
	}
	return Li(
		P(Class("facts"), Span(Textf("%d.", number)), B(titleText(part.Title)), If(len(after) > 0, chip("after "+strings.Join(after, ", ")))),
		markdownText(part.Description),
	)
}

// linkTo is the title of another ticket of this repository. One that was cancelled or not read may have no page.
func (c card) linkTo(key, title string, state ticket.State) Node {
	c.Ticket = key
	return A(If(state != "" && state != ticket.Canceled, Href(c.Link())), titleText(title))
}

// titleText fills an element with a ticket's title.
func titleText(title string) Node {
	title = text.Line(withoutOverrides(clean(title)), 200)
	return Group{direction(title), Text(title)}
}
