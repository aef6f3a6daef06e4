package board

import (
	"net/http"
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"
)

// errorPage stands in for a page that cannot be shown.
func errorPage(r *http.Request, err error) Node {
	title := choose(statusOf(err) == http.StatusNotFound, "Not on the board", "This page cannot be shown")
	return dialogDocument(title,
		H1(Text(title)),
		P(ID("why"), Class("prose"), prose(err.Error())),
		If(r.PathValue("key") != "", closedForm(requestedLink(r), "", "")),
		P(A(Class("button"), Href("/"), Text("Back to the board"))),
	)
}

// receiptPage answers a form that cannot be led back to its ticket's page. It
// gives the words back, ready to send again. c is the zero card if there is no such ticket.
func receiptPage(r *http.Request, c card, done receipt) Node {
	title := choose(done.failed(), "Not finished", "Done")
	if c.entry.Snapshot == nil {
		return dialogDocument(title,
			H1(Text(title)),
			done.banner(),
			closedForm(requestedLink(r), "", done.Draft.Note),
			P(A(Class("button"), Href("/"), Text("Back to the board"))),
		)
	}
	if done.QuestionChanged { // this page shows the new one
		done.Draft.Question = c.entry.QuestionDigest()
	}
	return dialogDocument(title,
		H1(Text(title)),
		done.banner(),
		steeringForm(c, done.unsent()),
		P(A(Class("button"), Href(c.Link()), Text("Back to "+c.Ticket))),
	)
}

// requestedLink is card.Link for the ticket that a request names.
func requestedLink(r *http.Request) string {
	return ticketLink(strings.ToUpper(r.PathValue("key")), r.URL.Query().Get("repo"))
}
