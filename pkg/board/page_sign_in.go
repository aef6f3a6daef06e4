package board

import (
	"maps"
	"net/url"
	"slices"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"
)

// signInPage asks for the token. It carries a refused form on, so that no note is lost.
func signInPage(wrongToken bool, refused url.Values) Node {
	note := refused.Get("note")
	return dialogDocument("Sign in",
		H1(Text("Sign in")),
		If(wrongToken, P(Class("banner bad"), Text("That is not this board's link or token."))),
		If(len(refused) > 0, P(Text("Nothing was sent yet: this browser is not signed in, or its sign-in has ended."))),
		Form(Method("post"),
			Map(slices.Sorted(maps.Keys(refused)), func(name string) Node { return hiddenInput(name, refused.Get(name)) }),
			Label(For("token"), prose("Paste the link that `bureau serve` printed, or its token. If you set `BUREAU_BOARD_TOKEN`, that is the token.")),
			Input(ID("token"), Name("token"), Type("password"), AutoComplete("current-password"), Required(), AutoFocus()),
			Button(Class("primary"), Text(choose(len(refused) > 0, "Sign in and send", "Sign in"))),
		),
		If(note != "", Group{H2(Text("Your note")), P(Class("prose quote"), Dir("auto"), Text(note))}),
	)
}
