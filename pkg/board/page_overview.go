package board

import (
	"fmt"
	"strconv"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/components"
	. "maragu.dev/gomponents/html"

	"bureau/pkg/ticket"
)

func (o *overview) page() Node {
	return liveDocument(o.Title,
		pageHeader(o.summary(), o.filters()),
		Main(
			H1(Class("unseen"), Text("Board")),
			o.troubles(),
			o.needsYouSection(),
			Div(Class("columns"), Map(o.Columns, (*column).section)),
			Section(ID("charts"), Aria("label", fmt.Sprintf("The last %d days", o.Days)), Map(o.Charts, chart.figure)),
		),
	)
}

func (o *overview) summary() Node {
	return P(Class("summary"),
		Iff(len(o.Repos) == 1, func() Node { return B(Text(o.Repos[0])) }),
		If(o.Working > 0, Span(Class("status live"), Textf("%d at work", o.Working))),
		If(o.Working == 0, Span(Class("status idle"), Text("idle"))),
	)
}

func (o *overview) filters() Node {
	return Form(ID("filters"), Role("search"), Action("/"),
		Input(Type("search"), Name("q"), Value(o.Search), Placeholder("Find a ticket"), Aria("label", "Find a ticket")),
		If(len(o.Repos) > 1, menu("repo", "Repository", filterOptions("All repositories", o.Repos, o.Repo))),
		If(len(o.Flights) > 0, menu("flight", "Flight", filterOptions("All flights", o.Flights, o.Flight))),
		If(len(o.Tags) > 0, menu("tag", "Tag", filterOptions("All tags", o.Tags, o.Tag))),
		menu("days", "Period of the charts", Map(periods, func(days int) Node {
			return Option(Value(strconv.Itoa(days)), If(days == o.Days, Selected()), Textf("%d days", days))
		})),
		Button(Class("apply"), Text("Apply")),
	)
}

func menu(name, label string, options Node) Node {
	return Select(ID(name), Name(name), Aria("label", label), options)
}

func filterOptions(all string, choices []string, chosen string) Node {
	return Group{
		Option(Value(""), Text(all)),
		Map(choices, func(choice string) Node { return Option(If(choice == chosen, Selected()), Text(choice)) }),
	}
}

func (o *overview) needsYouSection() Node {
	count := o.NeedsYou.Count
	nothing := choose(len(o.Repos) > 0, "Nothing waits for you.", "bureau has not read the tickets yet.")
	return Section(ID("needs-you"), Aria("label", "Needs you"),
		H2(Text("Needs you "), Span(Classes{"count": true, "you": count > 0}, Textf("%d", count))),
		Div(Class("asks"),
			Map(o.NeedsYou.Cards, card.asking),
			If(count == 0, P(Class("empty"), Text(nothing))),
		),
		o.NeedsYou.leftOut(),
	)
}

func (c *column) section() Node {
	return Section(Classes{"column": true, "bare": c.Count == 0}, Aria("label", c.Name),
		H2(Text(c.Name+" "), Span(Class("count"), Textf("%d", c.Count))),
		Div(Class("cards"), Map(c.Cards, card.inColumn), c.leftOut()),
	)
}

func (c *column) leftOut() Node {
	more := c.Count - len(c.Cards)
	return If(more > 0, P(Class("empty"), Textf("%d more: search to find one", more)))
}

func (c card) asking() Node {
	question := c.Question()
	return c.article(c.statusLine(c.Why), If(question != "", P(Class("question"), Text(question))))
}

func (c card) inColumn() Node {
	return c.article(If(c.Status() != "", c.statusLine(c.Status())))
}

func (c card) article(content ...Node) Node {
	cue := choose(c.Ask().Cause == ticket.Question, "Answer →", "Open →")
	return Article(Class("card "+c.Tone()), ID(c.Repo.Name+"/"+c.Ticket),
		P(Class("top"),
			Span(Class("key"), Title(c.Repo.Name), Text(c.Ticket)),
			If(c.NeedsYou, chip(c.State)),
			Time(Title("In "+c.State+" since "+stamp(c.Since)), Text(age(c.Since))),
		),
		H3(A(Href(c.Link()), Text(c.Title))),
		Group(content),
		P(Class("facts"),
			If(c.USD != 0, Span(Text(dollars(c.USD)))),
			c.pullLink(),
			chip(c.Flight),
			If(c.NeedsYou, B(Class("cue"), Aria("hidden", "true"), Text(cue))),
		),
	)
}

func (c card) statusLine(status string) Node {
	return P(Class("status "+c.Tone()), Span(Text(status)))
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
