package board

import (
	"cmp"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"bureau/pkg/repo"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// form fills in the form of a ticket's page, as it is now.
func (g *rig) form(page, action, note string) url.Values {
	return formOf(g.shows(page), action, note)
}

func formOf(page, action, note string) url.Values {
	form := url.Values{"do": {action}, "note": {note}}
	for _, field := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(page, -1) {
		form.Set(field[1], field[2])
	}
	return form
}

// answers sends a form, and expects a status and words on the page that comes of it.
func (g *rig) answers(status int, page string, form url.Values, words ...string) string {
	g.t.Helper()
	answer := g.ask(status, page, form)
	body := answer.Body.String()
	if next, _, _ := strings.Cut(answer.Header().Get("Location"), "#"); next != "" {
		body = g.shows(next)
		g.shows(next, `!id="did"`)
	}
	for _, part := range words {
		if !strings.Contains(html.UnescapeString(body), part) {
			g.t.Fatalf("no %q in\n%s", part, body)
		}
	}
	return body
}

func (g *rig) park(key, question string) {
	park := ticket.Park(ticket.Question, "The agent has a question", "")
	park.Stage, park.Summary, park.Labelled = ticket.Spec, question, true
	g.Linear.AddLabel(key, "needs-human")
	g.record(key, park)
}

func (g *rig) parked() (key, page string) {
	key = g.File("A ticket")
	g.park(key, "Round each line?")
	g.plan()
	return key, "/ticket/" + key
}

func (g *rig) posted(want int, key, words string) {
	g.t.Helper()
	got := 0
	for _, c := range g.Linear.Issue(key).Comments {
		got += strings.Count(c.Body, words)
	}
	if got != want {
		g.t.Fatalf("%q was posted %d times, want %d", words, got, want)
	}
}

func TestANotePostsOnceAndAgainOnPurpose(t *testing.T) {
	g := newRig(t, "")
	key, page := g.parked()
	first := g.form(page, "resume", "Once.")
	g.answers(http.StatusSeeOther, page, g.form(page, "stop", "Once."), "Stopped.", ">Once.</textarea>")
	laterTab := g.form(page, "resume", "Once.")

	var presses sync.WaitGroup
	for _, form := range []url.Values{first, first, laterTab, laterTab} {
		presses.Go(func() { g.ask(http.StatusSeeOther, page, form) })
	}
	presses.Wait()
	g.answers(http.StatusSeeOther, page, g.form(page, "resume", "Something else."), "Sent.", "Next is the spec stage.")
	g.answers(http.StatusSeeOther, page, first, "Sent already.", "></textarea>")
	g.posted(1, key, "Once.")

	g.answers(http.StatusSeeOther, page, g.form(page, "resume", "Once."), "Sent.")
	g.posted(2, key, "Once.")

	g.park(key, "And the tax?")
	g.answers(http.StatusSeeOther, page, first, "Sent already.", "still waits: parked")
	g.Linear.Move(key, "Canceled")
	g.answers(http.StatusOK, page, first, "Sent already.", key+" is Canceled")
	g.posted(2, key, "Once.")
}

func TestAReceiptTellsOfAPause(t *testing.T) {
	g := newRig(t, "")
	_, page := g.parked()
	if err := g.repo.SetPause(repo.Everything, repo.Pause{Why: "paused for the release"}); err != nil {
		t.Fatal(err)
	}
	g.answers(http.StatusSeeOther, page, g.form(page, "resume", "Yes."), "on Linear. The ticket still waits: paused for the release.")
	g.answers(http.StatusSeeOther, page, g.form(page, "run", ""), "has looked again. The ticket still waits: paused")
}

func TestAnAnswerIsForTheQuestionThatWasShown(t *testing.T) {
	g := newRig(t, "")
	key, page := g.parked()
	form := g.form(page, "resume", "Yes.")
	g.park(key, "Drop the table?")
	refusal := g.answers(http.StatusConflict, page, form, "the question has changed", "Drop the table?", ">Yes.</textarea>")
	g.posted(0, key, "Yes.")

	g.Linear.RemoveLabel(key, "needs-human")
	refusal = g.answers(http.StatusConflict, page, formOf(refusal, "resume", "Yes."), "no longer waits for an answer")
	g.answers(http.StatusSeeOther, page, formOf(refusal, "resume", "Yes."), "Sent.")
	g.posted(1, key, "Yes.")
}

func TestAReceiptSaysWhatLinearHas(t *testing.T) {
	g := newRig(t, "")
	const comment, label = "graphql createComment", "graphql updateIssue"
	for _, c := range []struct {
		action, fails string
		lands, outage bool // the failing write takes effect; nothing is answered after it
		status        int
		says          string
	}{
		{fails: comment, says: "Your note is not on Linear"},
		{fails: comment, lands: true, says: "Your note is on Linear, but the ticket is still parked"},
		{fails: comment, lands: true, outage: true, says: "Your note may or may not be on Linear"},
		{fails: label, says: "Your note is on Linear, but the ticket is still parked"},
		{fails: label, outage: true, says: "Your note is on Linear, but the ticket is probably still parked"},
		{action: "stop", fails: comment, says: "The stop is not on Linear"},
		{action: "stop", fails: comment, lands: true, status: http.StatusSeeOther, says: "Stopped."},
		{action: "off", fails: label, says: "change is not on Linear"},
		{action: "off", fails: label, lands: true, status: http.StatusSeeOther, says: "Switched off: Fix red CI."},
	} {
		key, page := g.parked()
		form := g.form(page, cmp.Or(c.action, "resume"), "On the total.")
		form.Set("label", "no-ci-fix")
		var down atomic.Bool
		g.Intercept(func(r standin.Request, serve func()) bool {
			fails := r.Name == c.fails
			if !down.Load() && (!fails || c.lands) {
				serve()
			}
			if fails && c.outage {
				down.Store(true)
			}
			return !fails && !down.Load()
		})
		answer := g.answers(cmp.Or(c.status, http.StatusBadGateway), page, form, c.says, ">On the total.</textarea>")
		g.Intercept(nil)
		g.answers(http.StatusSeeOther, page, formOf(answer, "resume", "On the total."), "Sent", "Next is the spec stage.")
		g.posted(1, key, "On the total.")
	}
}

func TestEachStopPostsOnce(t *testing.T) {
	g := newRig(t, "")
	key, page := g.parked()
	stop := g.form(page, "stop", "")
	for round := 1; round <= 2; round++ {
		g.answers(http.StatusSeeOther, page, stop, "Stopped.")
		g.answers(http.StatusSeeOther, page, stop, "Stopped already.")
		g.posted(round, key, "Stopped by")
		g.answers(http.StatusSeeOther, page, g.form(page, "resume", ""), "Sent.")
	}
}

func TestAReceiptSaysWhatHappensNext(t *testing.T) {
	g := newRig(t, "")
	key, page := g.parked()
	blocker := g.File("Comes first")
	g.Linear.Block(blocker, key)
	g.answers(http.StatusSeeOther, page, g.form(page, "resume", ""), "still waits: blocked by "+blocker)
	g.answers(http.StatusSeeOther, page, g.form(page, "run", ""), "has looked again", "blocked by "+blocker)
	g.answers(http.StatusBadRequest, page, g.form(page, "resume", ""), "the note is empty")

	key = g.Linear.AddIssue(linearsim.Issue{State: "Merge", Labels: []string{"lane-2"}})
	g.plan()
	page = "/ticket/" + key
	g.shows(page, `!id="where"`, "A note sends the ticket back to Build")
	form := g.form(page, "resume", "Rename it.")
	g.answers(http.StatusSeeOther, page, form, "moves to Build")

	// Linear keeps the id of a deleted comment, and takes no other under it.
	g.Linear.DeleteComment(g.Linear.Issue(key).Comments[0].ID, false)
	g.answers(http.StatusBadGateway, page, form, "does not show on Linear", ">Rename it.</textarea>")
}

func TestANoteWithinTheLimitIsStoredWhole(t *testing.T) {
	g := newRig(t, "")
	for _, unit := range []string{"a", "я", "語", "a😀", "語\n", "\n", "@ann ", "<[", "A-1 "} {
		key, page := g.parked()
		note := "!" + string([]rune(strings.Repeat(unit, ticket.MaxNote))[:ticket.MaxNote-2]) + "!"
		g.answers(http.StatusBadRequest, page, g.form(page, "resume", note+"!"), "has 9001 characters", note+"!</textarea>")
		g.ask(http.StatusSeeOther, page, g.form(page, "resume", strings.ReplaceAll(note, "\n", "\r\n")))
		if stored, _ := ticket.ParseRecord(g.Linear.Issue(key).Comments[1]); stored.Summary != note {
			t.Errorf("a note of %q has %d bytes, and %d came back", unit, len(note), len(stored.Summary))
		}
	}
	key, page := g.parked()
	g.answers(http.StatusBadRequest, page, g.form(page, "resume", strings.Repeat("😀", ticket.MaxNote)), "Send it in two parts")
	g.posted(0, key, "😀")
}

func TestTheSignInBoxTakesTheLink(t *testing.T) {
	g := newRig(t, "")
	link := "http://127.0.0.1:3457/?token=" + ownToken
	for _, typed := range []string{link, "board: " + link + "\n", link + "&q=tax#top"} {
		g.ask(http.StatusSeeOther, "/", url.Values{"token": {typed}}, "Cookie", "")
	}
	for _, typed := range []string{link + "x", "http://127.0.0.1:3457/"} {
		g.ask(http.StatusUnauthorized, "/", url.Values{"token": {typed}}, "Cookie", "")
	}
}
