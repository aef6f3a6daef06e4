package board

import (
	"strconv"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"bureau/pkg/ticket"
)

// steeringForms has a second, hidden form for the buttons that send no note.
func (d *detail) steeringForms() Node {
	c, ask := d.Card, d.Card.Ask()
	return Group{
		Form(ID("steer"), Class("panel "+c.Tone()), Method("post"), Action(c.Link()),
			c.statusLine(c.Status()),
			askText(ask),
			If(ask.Cause != ticket.Question, hint(ask.Remedy)),
			Input(ID("nonce"), Type("hidden"), Name("nonce"), Value(d.Nonce)),
			Input(ID("plan"), Type("hidden"), Name("plan"), Value(d.Plan)),
			Textarea(ID("note"), Name("note"), Rows("2"), MaxLength(strconv.Itoa(maxNote)), Aria("label", "A note for the agent"),
				Placeholder(choose(d.Held, "Your answer, or a note for the agent", "A note for the agent"))),
			P(ID("buttons"), Class("buttons"),
				If(d.Held, actionButton("resume", "Resume", Class("primary"))),
				If(!d.Held, Group{
					actionButton("resume", "Send note"),
					actionButton("run", "Run now", FormAttr("other")),
					actionButton("stop", "Stop", FormAttr("other"), Class("danger")),
				}),
			),
		),
		Form(ID("other"), Method("post"), Action(c.Link()), Attr("hidden"), hiddenInput("nonce", d.Nonce)),
	}
}

func actionButton(action, label string, attributes ...Node) Node {
	return Button(ID(action), Name("do"), Value(action), Group(attributes), Text(label))
}

func (d *detail) switchForm(a autopilot) Node {
	return Form(Method("post"), Action(d.Card.Link()),
		hiddenInput("label", string(a.Label)),
		Button(ID(string(a.Label)), Role("switch"), Aria("checked", strconv.FormatBool(a.On)), Name("do"), Value(choose(a.On, "off", "on")),
			Text(a.Name),
			If(!a.Allowed, Group{Disabled(), Text(" (off in .bureau.json)")}),
		),
	)
}
