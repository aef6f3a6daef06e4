package board

import (
	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"bureau/pkg/markdown"
	"bureau/pkg/ticket"
)

// The parts of a ticket's page that say what the ticket is, and what is known of its change.

// askText is the question or the plan that waits for a person.
func askText(ask ticket.Record) Node {
	if ask.RequestsPlanApproval() {
		return Section(ID("ask"), Class("plan"), Aria("label", "The plan"), markdownText(ask.Summary))
	}
	return If(ask.Summary != "", Div(ID("ask"), Class("question"), markdownText(ask.Summary)))
}

// summaryText folds a summary away if it would bury the rest of the timeline.
func summaryText(r ticket.Record) Node {
	const long, opening = 1200, 100
	switch {
	case r.RequestsPlanApproval(), r.Outcome == ticket.Copied:
		return Details(Summary(Text("Read it")), markdownText(r.Summary))
	case len(r.Summary) > long:
		return Group{gist(r.Summary, opening), Details(Summary(Text("Read all of it")), markdownText(r.Summary))}
	}
	return markdownText(r.Summary)
}

// gist is nothing if the document is empty.
func gist(document string, limit int) Node {
	words := withoutOverrides(markdown.Gist(clean(document), limit))
	return If(words != "", P(Class("gist"), direction(words), Text(words)))
}

func proofPanel(p ticket.Proof) Node {
	return If(p.Exists(), panel("proof", Text("Proof"),
		P(Class("reason "+choose(p.Holds(), "good", "you")), Text(p.Headline())),
		Map(p.Lists(), func(list ticket.ProofList) Node {
			return Div(H3(Text(list.Title)), Ul(Map(list.Items, func(item string) Node { return Li(Code(cleanText(item))) })))
		}),
		If(p.Commit != "", P(Class("hint"), Text("Of commit "), Code(Textf("%.7s", p.Commit)))),
	))
}
