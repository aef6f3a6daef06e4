package board

import (
	"fmt"
	"strconv"
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/components"
	. "maragu.dev/gomponents/html"

	"bureau/pkg/ticket"
)

func (o *overview) page() Node {
	alone := o.alone()
	return liveDocument(o.frame,
		pageHeader(o.summary(), o.freshness(), o.filters()),
		Main(
			H1(Class("unseen"), Text("Board")),
			o.troubles(o.filterNotice()),
			Iff(alone != nil, func() Node { return o.wholeColumn(alone) }),
			Iff(alone == nil, o.wholeBoard),
		),
	)
}

func (o *overview) wholeBoard() Node {
	return Group{
		o.needsYouSection(),
		Div(Class("columns"), Map(o.Columns, o.columnSection)),
		Section(ID("charts"), Aria("label", fmt.Sprintf("The last %d days", o.Days)), Map(o.Charts, chart.figure)),
	}
}

// summary speaks of the whole board, whatever the filter.
func (o *overview) summary() Node {
	waiting := o.NeedsYou.total()
	return P(Class("summary"),
		Iff(len(o.Repos) == 1, func() Node { return B(Text(o.Repos[0])) }),
		If(waiting > 0, Span(Class("status you"), Textf("%d %s you", waiting, choose(waiting == 1, "needs", "need")))),
		If(o.Working > 0, Span(Class("status live"), Textf("%d at work", o.Working))),
		If(o.Working == 0, Span(Class("status idle"), Text("idle"))),
		If(o.Shipped > 0, A(Href(o.unfiltered().at("done", 0).link()), Span(Class("status good"), Textf("%d shipped in 24h", o.Shipped)))),
	)
}

func (o *overview) needsYouSection() Node {
	c := &o.NeedsYou
	shown := c.mostPressing()
	nothing := choose(len(o.Repos) > 0, "Nothing waits for you.", "bureau has not read the tickets yet.")
	return Section(ID(c.ID), Aria("label", c.Name),
		H2(Text(c.Name+" "), Span(Classes{"count": true, "you": c.total() > 0}, Text(c.count()))),
		Div(Class("asks"), Map(shown, (*card).asking)),
		If(c.total() == 0, P(Class("empty"), Text(nothing))),
		o.linkToRest(c, len(shown)),
		If(c.Filtered > 0, A(Class("more"), Href(o.unfiltered().link()),
			Textf("The filter hides %d that %s you", c.Filtered, choose(c.Filtered == 1, "needs", "need")))),
	)
}

func (o *overview) columnSection(c *column) Node {
	shown := c.first(maxColumn)
	return Section(Classes{"column": true, "bare": len(shown) == 0}, Aria("label", c.Name),
		c.heading(),
		Div(Class("cards"), Map(shown, (*card).inColumn)),
		o.linkToRest(c, len(shown)),
	)
}

func (o *overview) linkToRest(c *column, shown int) Node {
	rest := c.found() - shown
	return If(rest > 0, A(Class("more"), Href(o.at(c.ID, 0).link()), Textf("Show %d more", rest)))
}

// wholeColumn is one page of a column that is shown alone.
func (o *overview) wholeColumn(c *column) Node {
	page := min(o.Page, c.lastPage())
	asks := c == &o.NeedsYou
	return Section(ID("whole"), Aria("label", c.Name),
		A(Class("more"), Href(o.at("", 0).link()), Text("← The whole board")),
		c.heading(),
		Div(Class(choose(asks, "asks", "cards")), Map(c.page(page), choose(asks, (*card).asking, (*card).inColumn))),
		If(c.lastPage() > 0, Nav(Aria("label", "Pages"),
			If(page > 0, A(Class("button"), Rel("prev"), Href(o.at(c.ID, page-1).link()), Text("Previous"))),
			Span(Textf("Page %d of %d", page+1, c.lastPage()+1)),
			If(page < c.lastPage(), A(Class("button"), Rel("next"), Href(o.at(c.ID, page+1).link()), Text("Next"))),
		)),
	)
}

func (c *column) heading() Node { return H2(Text(c.Name+" "), Span(Class("count"), Text(c.count()))) }

func (c *column) count() string {
	if c.Filtered > 0 {
		return fmt.Sprintf("%d of %d", c.found(), c.total())
	}
	return strconv.Itoa(c.found())
}

func (c card) asking() Node {
	const length = 140
	return c.article(c.statusLine(strings.TrimPrefix(c.Why, "parked: ")), gist(c.Ask().Summary, length))
}

func (c card) inColumn() Node {
	return c.article(If(c.Status() != "", c.statusLine(c.Status())))
}

func (c card) article(content ...Node) Node {
	return Article(Class("card "+c.Tone()+choose(c.NeedsYou && c.need() == isHeld, " held", "")), ID(c.Repo.Name+"/"+c.Ticket),
		P(Class("top"),
			Span(Class("key"), Title(c.Repo.Name), Text(c.Ticket)),
			If(c.NeedsYou, chip(c.State)),
			Time(Title("In "+c.State+" since "+stamp(c.Since)), Text(age(c.Since))),
		),
		H3(direction(c.Title), A(Href(c.Link()), Text(withoutOverrides(c.Title)))),
		Group(content),
		P(Class("facts"),
			If(c.USD != 0, Span(Text(dollars(c.USD)))),
			c.pullLink(),
			chip(c.Flight),
			If(c.NeedsYou, B(Class("cue"), Aria("hidden", "true"), Text(c.cue()+" →"))),
		),
	)
}

// cue is what a person goes to the ticket's page for.
func (c card) cue() string {
	switch ask := c.Ask(); {
	case ask.RequestsPlanApproval():
		return "Read the plan"
	case ask.Cause == ticket.Question:
		return "Answer"
	}
	return "Open"
}

func (c card) statusLine(status string) Node {
	return P(Class("status "+c.Tone()), Span(prose(status)))
}

func (c card) pullLink() Node {
	return If(c.PR != 0, externalLink(c.Repo.PullURL(c.PR), fmt.Sprint("PR ", c.PR)))
}

func (c chart) figure() Node {
	return Figure(Class("panel "+c.Tone),
		FigCaption(H2(Text(c.Name)), B(Text(c.Figure)), Text(" "), Span(Text(c.Note))),
		SVG(Role("list"), Aria("label", c.Name+", by day"), Map(c.Bars, bar.rect)),
		P(Class("axis"),
			Span(Text(c.From)),
			Span(Text(choose(c.Peak != "", "peak "+c.Peak, "none"))),
			Span(Text("today")),
		),
	)
}

func (b bar) rect() Node {
	return El("rect", Role("listitem"),
		Attr("x", fmt.Sprintf("%.2f%%", b.X)), Attr("y", fmt.Sprintf("%.1f%%", b.Y)),
		Width(fmt.Sprintf("%.2f%%", b.Width)), Height(fmt.Sprintf("%.1f%%", b.Height)), Attr("rx", "2"),
		TitleEl(Text(b.Label)),
	)
}
