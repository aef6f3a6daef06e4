package board

import (
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/components"
	. "maragu.dev/gomponents/html"

	"bureau/pkg/text"
)

// troubles stays in view as the page scrolls. The script shows the first banner when serve does not answer.
func (f frame) troubles(notices ...Node) Node {
	return Div(ID("troubles"), Role("status"), Classes{"stale": f.Stale},
		P(Class("banner bad offline"), Text("bureau does not answer. This is the last that it said.")),
		Map(f.Banners, func(banner string) Node { return P(Class("banner bad"), prose(banner)) }),
		Group(notices),
	)
}

// freshness says how old the facts are.
func (f frame) freshness() Node {
	return P(ID("freshness"), Class("hint"),
		If(f.ReadAt.IsZero(), Text("Not read yet")),
		If(!f.ReadAt.IsZero(), Group{Text("Read "), readTime(f.ReadAt)}),
		If(time.Until(f.NextTick) > 0, Span(Class("ages"), Text(" · next tick in "+text.Duration(time.Until(f.NextTick))))),
	)
}

// readTime has the time of day too, which stays true on a page that is no longer updated.
func readTime(t time.Time) Node {
	return Time(Title(stamp(t)),
		Text("at "+t.Local().Format(choose(time.Since(t.Round(0)) < 12*time.Hour, time.TimeOnly, "Mon 2 Jan 15:04"))),
		Span(Class("ages"), Text(", "+age(t)+" ago")),
	)
}
