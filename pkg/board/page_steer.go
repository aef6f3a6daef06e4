package board

import (
	"net/url"
	"strconv"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"bureau/pkg/ticket"
)

// steeringForm is the one form of a ticket's page. kept is the draft that an action gave back, if any.
//
// It always has the same buttons, so that none vanishes with the focus.
func steeringForm(c card, kept draft) Node {
	if !c.isOpen() {
		return closedForm(c.Link(), c.Ticket+" is "+c.State+", and the board takes no more notes for it.", kept.Note)
	}
	s := c.entry.Snapshot
	shown, ask := newDraft(s), s.OpenQuestion()
	if !ask.Exists() {
		ask = c.Ask()
	}
	if kept == (draft{}) {
		kept = shown
	}
	// The draft's own words may have ended the question, if they landed and the board's answer did not.
	lastAnswer := choose(s.OpenQuestion().Exists(), "", clean(s.LastNote().Summary))
	draftApplies := kept.Question == shown.Question || (lastAnswer != "" && kept.Note == lastAnswer)
	// The script makes the same comparisons with the draft that it keeps.
	return Form(ID("steer"), Class("panel "+c.Tone()), Method("post"), Action(c.Link()), AutoComplete("off"),
		Data("question", shown.Question), Data("last-answer", lastAnswer),
		c.statusLine(c.Status()),
		askText(ask),
		If(ask.Cause != ticket.Question, hint(ask.Remedy)),
		If(s.AtGate() && c.NeedsYou, P(ID("where"), Class("hint"),
			prose("The reply `merge` belongs on"), Text(" "), externalLink(c.URL, c.Ticket+" in Linear"),
			Text(". This box refuses it, since the board does not know who you are."),
		)),
		P(ID("changed"), Class("banner you"), Role("alert"), If(draftApplies, Attr("hidden")),
			Text(choose(s.OpenQuestion().Exists(), "The question has changed since you began to type.", "The question that you were answering no longer waits.")),
			Button(ID("rebind"), Type("button"), Text("My words still apply")),
		),
		Input(ID("nonce"), Type("hidden"), Name("nonce"), Value(kept.Nonce)),
		Input(ID("question"), Type("hidden"), Name("question"), Value(kept.Question)),
		noteBox(kept.Note, choose(isResumable(s), "Your answer, or a note for the agent", "A note for the agent"), Aria("describedby", "about-note")),
		P(ID("about-note"), Class("hint"),
			Span(prose(noteEffect(s))),
			Span(ID("length"), Data("limit", strconv.Itoa(ticket.MaxNote)), Textf("At most %d characters", ticket.MaxNote)),
		),
		P(ID("buttons"), Class("buttons"),
			actionButton(resumeAction, choose(isResumable(s), "Resume", "Send note"), If(isResumable(s), Class("primary"))),
			actionButton(runAction, "Run now", If(isResumable(s), Aria("disabled", "true"))),
			actionButton(stopAction, "Stop", Class("danger"), If(s.FullyStopped(), Aria("disabled", "true"))),
		),
	)
}

// noteEffect says what sending a note will cause.
func noteEffect(s *ticket.Snapshot) string {
	switch {
	case s.PlanRequest().Exists() && s.On(ticket.Spec):
		return "Send `approve` to have the plan built. Other words have it changed."
	case s.PlanRequest().Exists():
		return "Send `approve` to have the plan built. Other words approve nothing."
	case s.PastBuild():
		return "A note sends the ticket back to Build, and what changes is checked again before it merges."
	case isResumable(s):
		return "The agent reads your words when the ticket goes on."
	}
	return "The agent reads a note as it works, or at its next run."
}

// closedForm stands in for the form of a ticket that takes no notes. It shows only
// while it holds words, which the script also puts there from the draft of that link.
func closedForm(link, why, note string) Node {
	return Form(ID("steer"), Class("panel closed"), Action(link), AutoComplete("off"),
		H2(Text("Your draft")),
		hint(why),
		noteBox(note, "Empty"),
	)
}

// noteBox has no maxlength, which would cut a pasted text in silence, and does not count characters.
func noteBox(note, placeholder string, attributes ...Node) Node {
	return Textarea(ID("note"), Name("note"), Rows("3"), Dir("auto"), Aria("label", "A note for the agent"), Placeholder(placeholder), Group(attributes), Text(note))
}

func actionButton(action, label string, attributes ...Node) Node {
	return Button(ID(action), Name("do"), Value(action), Group(attributes), Text(label))
}

// switchButton belongs to the steering form, wherever it stands.
func (c card) switchButton(a autopilot) Node {
	return Button(ID(string(a.Label)), Role("switch"), Aria("checked", strconv.FormatBool(a.On)),
		FormAttr("steer"), FormAction(c.Link()+"&label="+url.QueryEscape(string(a.Label))), Name("do"), Value(choose(a.On, offAction, onAction)),
		Text(a.Name),
		If(!a.Allowed, Group{Disabled(), Text(" (off in .bureau.json)")}),
	)
}

// banner shows the receipt, and tells the script what becomes of the draft.
func (r receipt) banner() Node {
	return If(r.Text != "", P(ID("did"), Class("banner "+choose(r.failed(), "bad", "good")),
		If(r.NoteSent, Group{Data("sent-note", r.Draft.Note), Data("sent-nonce", r.Draft.Nonce)}),
		If(r.QuestionChanged, Attr("data-question-changed")),
		Span(prose(r.Text)),
	))
}

// notices stay in view at the foot of a page. Once it has loaded they are the script's, and no refresh touches them.
func notices(r receipt) Node { return Div(ID("notices"), Role("status"), r.banner()) }
