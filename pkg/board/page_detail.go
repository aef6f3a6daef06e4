package board

import (
	"cmp"
	"fmt"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"bureau/pkg/gate"
	"bureau/pkg/ticket"
)

func (d *detail) page() Node {
	return liveDocument(d.frame,
		pageHeader(P(Class("summary"), A(Href("/"), Text("Board")), Span(Text("/")), B(Text(d.Card.Ticket))), d.freshness()),
		Main(Class("ticket"),
			d.troubles(),
			d.heading(),
			Div(ID("panes"),
				Div(ID("story"),
					steeringForm(d.Card, d.Receipt.unsent()),
					d.partsPanel(),
					d.transcriptPanel(),
					If(d.Description != "", panel("description", Text("Ticket"), markdownText(d.Description))),
				),
				Div(ID("side"),
					proofPanel(d.Card.entry.Proof()),
					If(!d.Card.entry.IsSplit(), panel("gate", Text("Merge gate"), d.gateContent())),
					If(len(d.Findings) > 0, panel("findings", Text("Findings"), Ul(Map(d.Findings, findingItem)))),
					If(d.Card.isOpen(), panel("autopilot", Text("Autopilot"), Map(switches(d.Card), d.Card.switchButton))),
				),
				d.timelinePanel(),
			),
		),
	)
}

func panel(id string, title Node, content ...Node) Node {
	return Section(ID(id), Class("panel"), H2(title), Group(content))
}

// hint is nothing if its words are empty.
func hint(words string) Node { return If(words != "", P(Class("hint"), prose(words))) }

func (d *detail) heading() Node {
	c := d.Card
	return Section(ID("heading"), Class(c.Tone()),
		H1(titleText(c.Title)),
		c.originLine(),
		P(Class("facts"),
			Span(Class("chip state"), Text(c.State)),
			Time(Title("since "+stamp(c.Since)), Text("for "+age(c.Since))),
			Span(Text(dollars(c.USD)+" spent")),
			externalLink(c.URL, c.Ticket+" in Linear"),
			c.pullLink(),
			chip(c.entry.SizeInWords()),
			chip(c.Flight),
			If(c.Branch != "", Code(Text(c.Branch))),
		),
		Ol(Class("route"), Map(d.Route, func(stage routeStage) Node {
			return Li(Class(stage.Tone), If(stage.Tone == "here", Aria("current", "step")), Text(stage.Name))
		})),
	)
}

func (d *detail) timelinePanel() Node {
	return panel("timeline", Text("Timeline"),
		Ol(
			Map(d.Events, eventItem),
			If(len(d.Events) == 0, Li(Class("idle"), hint("No stage has finished yet."))),
		),
		If(d.Earlier > 0, hint(fmt.Sprint(d.Earlier, " earlier entries are in Linear."))),
	)
}

func eventItem(e event) Node {
	showsSummary := e.Summary != "" && e.Outcome != ticket.Merged // a merge's summary is the gate's checklist
	return Li(ID("e-"+e.ID), Class(cmp.Or(e.Tone, "idle")),
		P(Class("top"), B(cleanText(e.Title)), Time(Title(stamp(e.At)), Text(age(e.At)+" ago"))),
		If(e.Outcome == ticket.Proposed, P(titleText(e.Proposal.Title))),
		If(showsSummary, summaryText(e.Record)),
		If(e.Evidence != "", Details(Summary(Text("Evidence")), Pre(cleanText(e.Evidence)))),
		hint(e.Remedy),
		P(Class("facts"), chip(string(e.Stage)), Span(Text(e.Facts()))),
	)
}

func (d *detail) gateContent() Node {
	if d.Card.Done && d.Gate.verdict == nil && d.Card.unread == nil {
		return hint("Its pull request was merged without the gate.")
	}
	return Group{
		gateChecklist(d.Gate.verdict),
		If(!d.Gate.at.IsZero(), P(Class("hint"), Text("Read "), readTime(d.Gate.at))),
	}
}

func gateChecklist(verdict *gate.Verdict) Node {
	if verdict == nil {
		return hint("The gate is read while an approved pull request waits to merge.")
	}
	return Group{
		Ul(Class("checklist"),
			Map(verdict.Checklist, func(item gate.Item) Node {
				return Li(Class(string(item.Decision)), Span(Class("unseen"), Textf("%s: ", item.Decision)), Text(item.Name))
			}),
			If(len(verdict.Checklist) == 0, Li(Class("wait"), Text("no checklist was recorded"))),
		),
		Map(verdict.Reasons, func(reason gate.Reason) Node {
			return P(Class("reason "+string(reason.Decision)), prose(reason.Text))
		}),
	}
}

func findingItem(f ticket.StageFinding) Node {
	return Li(Class(choose(f.Blocks() && !f.Past, "bad", "idle")),
		P(Class("facts"),
			Span(Class("chip state"), cleanText(f.Severity)),
			If(f.File != "", Code(cleanText(f.File), If(f.Line != 0, Textf(":%d", f.Line)))),
			Span(If(f.Past, Text("an earlier ")), Text(string(f.Stage))),
		),
		markdownText(f.Text),
	)
}
