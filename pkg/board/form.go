package board

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"bureau/pkg/intake"
	"bureau/pkg/ticket"
)

// What the steering form's buttons ask for.
const (
	resumeAction = "resume" // send the note, and lift a park or a stop
	stopAction   = "stop"
	runAction    = "run"
	onAction     = "on"
	offAction    = "off"
)

// draft is typed words, with what the page showed when they were begun.
type draft struct {
	Note     string
	Nonce    string // the ticket's last steering record, by which a note is told from its repeat
	Question string // the digest of the question that waited for an answer
}

// newDraft is the empty draft of a page that shows s.
func newDraft(s *ticket.Snapshot) draft {
	points := s.SteeringPoints()
	return draft{Nonce: points[len(points)-1], Question: s.QuestionDigest()}
}

// form is what a button sent. Every button sends the draft, so that none loses it.
type form struct {
	draft
	action        string
	label         ticket.Label // of a switch
	namesQuestion bool         // false if no page sent the form
}

func readForm(r *http.Request) form {
	note := strings.TrimSpace(strings.ReplaceAll(r.PostFormValue("note"), "\r\n", "\n"))
	return form{
		draft:  draft{note, r.PostFormValue("nonce"), r.PostFormValue("question")},
		action: r.PostFormValue("do"), label: ticket.Label(r.FormValue("label")), namesQuestion: r.PostForm.Has("question"),
	}
}

func (f form) isSwitch() bool { return f.action == onAction || f.action == offAction }

func (f form) isKnown(c card) bool {
	if f.isSwitch() {
		return switchName(c, f.label) != ""
	}
	return f.action == resumeAction || f.action == stopAction || f.action == runAction
}

// fault says what is wrong with the form, whatever the state of its ticket. It is empty if nothing is.
func (f form) fault(c card) string {
	switch length := utf8.RuneCountInString(f.Note); {
	case !f.isKnown(c):
		return "the form is damaged or far too large. Reload the page and try again."
	case f.action != resumeAction:
		return ""
	case length > ticket.MaxNote:
		return fmt.Sprintf("the note has %d characters, and the limit is %d. Shorten it.", length, ticket.MaxNote)
	case !ticket.NoteFits(f.Note):
		return "the note has so many emoji, mentions or other symbols that a comment in Linear cannot hold it. Send it in two parts."
	case ticket.ParseCommand(f.Note) != "":
		return "the board does not know who you are, so it cannot approve a merge or a deploy. Reply with that word on " + c.Ticket + " in Linear."
	}
	return ""
}

func (f form) buttonID() string { return choose(f.isSwitch(), string(f.label), f.action) }

// noteID names the act of sending the note, from its words and the steering
// record that it follows. So Linear itself remembers what was sent. The note is a
// repeat if the same words were posted at any point since its page was drawn,
// from whichever tab. On a page that already shows them, they are a new note.
func (f form) noteID(s *ticket.Snapshot) (actID string, isRepeat bool) {
	points := s.SteeringPoints()
	drawnAt := cmp.Or(f.Nonce, points[len(points)-1])
	since := []string{drawnAt} // enough if that record was deleted
	if i := slices.Index(points, drawnAt); i >= 0 {
		since = points[i:]
	}
	for _, point := range since {
		actID = fmt.Sprint("board note ", point, " ", f.Note)
		if s.Posted(intake.RecordID(s, actID)) {
			return actID, true
		}
	}
	return actID, false
}
