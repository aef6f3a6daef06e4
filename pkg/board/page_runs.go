package board

import (
	"fmt"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"bureau/pkg/journal"
)

func (d *detail) transcriptPanel() Node {
	title := Text("Transcript")
	if run := d.Card.Run; run != nil {
		title = Group{Text("Transcript "), Span(Class("status live"), Textf("%s, %s", run.Stage, age(run.Started)))}
	}
	t := d.Transcript
	if len(t.Runs) == 0 {
		return panel("transcript", title, hint("It has not run on this machine lately."))
	}
	return panel("transcript", title,
		Div(Class("log"), TabIndex("0"), Role("log"), Aria("label", "Transcript"), Pre(cleanText(t.Tail))),
		P(Class("hint"), If(t.IsCut, Text("This is only the end. ")), Text("Read a whole run:")),
		Ol(ID("runs"), Map(t.Runs, d.runItem)),
	)
}

func (d *detail) runItem(run journal.PastRun) Node {
	return Li(ID("run-"+run.Name),
		A(Href(d.Card.runLink(run)), cleanText(run.Stage)),
		Span(Class("hint"), Title(stamp(run.Started)), Text(fmt.Sprintf(" %s ago, %d KB", age(run.Started), (run.Bytes+1023)>>10))),
	)
}
