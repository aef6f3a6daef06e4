package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func TestBoardFollowsATicketLive(t *testing.T) {
	b := newBoardTab(t)
	title := "Show <b>totals</b> " + strings.Repeat("wide", 30)
	key, other := b.File(title), b.File("Another ticket")
	b.Script(key, ticket.Spec, "say 'Reading the code'; pause spec; usual")
	b.Script(key, ticket.Build, "say 'Editing the cart'; pause build; say 'Nearly there'; usual")
	b.Script(other, ticket.Spec, "outcome=needs_human")
	b.GitHub.HoldCI(true)
	b.startServe()

	b.do(chromedp.Navigate(b.root))
	b.sees(`[aria-label="Spec"]`, "Reading the code")
	b.sees(`[aria-label="Spec"]`, title)
	b.sees("#needs-you", "Another ticket")
	b.fitsAPhone()
	b.do(chromedp.SendKeys(chromedp.CSS("[name=q]"), "totals"))
	b.sees("#needs-you", "The filter hides 1")

	// A card keeps the keyboard as it changes its column.
	b.do(chromedp.Focus(chromedp.CSS(".column h3 a")))
	b.Release("spec")
	b.sees(`[aria-label="Build"]`, "Editing the cart")
	equal(t, "the search", b.eval("document.querySelector('[name=q]').value"), "totals")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("#transcript", "Editing the cart")
	b.fitsAPhone()

	b.do(chromedp.SendKeys(chromedp.CSS("#note"), "half a tho"))
	b.eval("scrollTo(0, 40)")
	b.Release("build")
	b.sees("#transcript", "Nearly there")
	b.sees("#gate", "CI is still running")
	b.do(chromedp.KeyEvent("ught"))
	equal(t, "the note", b.eval("document.activeElement.value"), "half a thought")
	equal(t, "it is still scrolled", b.eval("scrollY > 0"), "true")

	b.GitHub.HoldCI(false)
	b.do(chromedp.Click(chromedp.CSS("#run")))
	b.sees("#timeline", "Merged into main")
	b.do(chromedp.Navigate(b.root))
	b.sees(`[aria-label="Done"]`, key)
	b.sees("#charts", "1 merged")

	equal(t, "stopping serve", b.serve.Process.Signal(syscall.SIGTERM), nil)
	b.sees("main", "bureau does not answer")
}

func TestBoardSteersWithoutJavaScript(t *testing.T) {
	b := newBoardTab(t)
	key := b.Linear.AddIssue(linearsim.Issue{Title: "Add tax", Labels: []string{"lane-2"}})
	b.Script(key, ticket.Spec, "outcome=needs_human summary='Round each line?'", "pause here", "usual")
	b.tick()
	b.startServe()
	b.allowScripts(false)
	b.openWhen("/", "#needs-you a")
	equal(t, "scripts ran", b.eval("document.documentElement.className"), "")
	b.do(chromedp.Click(chromedp.CSS("#needs-you h3 a")))
	b.sees("#steer", "Round each line?")

	b.do(chromedp.Click(chromedp.CSS("#no-ci-fix")))
	b.sees("#did", "Switched off")
	contains(t, strings.Join(b.Linear.Issue(key).Labels, " "), "no-ci-fix")

	b.do(chromedp.SendKeys(chromedp.CSS("#note"), "Once, on the total."+kb.Tab+kb.Enter))
	b.sees("#did", "Sent")
	equal(t, "the agent went on", b.Reached("here"), true)
	contains(t, b.Runs(key, ticket.Spec)[1].Prompt, "Once, on the total.")

	b.do(chromedp.Click(chromedp.CSS("#stop")))
	b.sees("#did", "Stopped")
	b.eventually("the agent is interrupted", func() bool { return strings.Contains(b.story(key), "spec:interrupted") })
	b.openWhen("/ticket/"+key, "#resume.primary")
	b.do(chromedp.Click(chromedp.CSS("#resume")))
	b.eventually("it ships", func() bool { return b.Linear.Issue(key).State == "Done" })
}

func TestBoardReadsAWaitingGateOnce(t *testing.T) {
	b := newWorld(t)
	b.Configure(`{"agents": {"merge": false}}`)
	key := b.approved("Waits for a person")
	root := b.serve().board
	page := func() string { return boardHTML(t, http.DefaultClient, root+"/ticket/"+key, nil) }
	b.eventually("it waits", func() bool {
		return strings.Contains(page(), "Merge the pull request") && strings.Contains(boardHTML(t, http.DefaultClient, root, nil), ">idle<")
	})
	contains(t, page(), "merge: </span>CI is green")
	before := len(b.Requests(standin.GitHub))
	for range 20 {
		page()
	}
	// The tick may still be finishing, with a request or two of its own.
	equal(t, "every view asks GitHub", len(b.Requests(standin.GitHub))-before >= 20, false)
}
