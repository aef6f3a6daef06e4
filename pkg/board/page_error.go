package board

import (
	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"
)

// errorPage gives the note back, so that a failed request does not cost a person their words.
func errorPage(err error, note string) Node {
	return dialogDocument("Not done",
		H1(Text("That did not work")),
		P(Class("prose"), prose(err.Error())),
		If(note != "", Group{H2(Text("Your note")), P(Class("prose quote"), Text(note))}),
		P(A(Class("button"), Href("/"), Text("Back to the board"))),
	)
}
