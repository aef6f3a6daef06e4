package e2e

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// parkWith parks a ticket as a stage does that has a question.
func (w *world) parkWith(key, question string) {
	park := ticket.Park(ticket.Question, "The agent has a question", "")
	park.Stage, park.Summary, park.Labelled, park.Repo = ticket.Spec, question, true, standin.Repo
	w.Linear.AddLabel(key, "needs-human")
	w.Linear.Say(key, linearsim.Operator, park.Render())
}

// parkedBehind files a parked ticket, which has a blocker so that no agent runs when it is resumed.
func (w *world) parkedBehind(blocker string) string {
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Add tax", Labels: []string{"lane-2"}, Description: strings.Repeat("A line of the ticket.\n\n", 12)})
	w.Linear.Block(blocker, key)
	w.parkWith(key, "Round each line?")
	return key
}

func (w *world) timesPosted(key, words string) (n int) {
	for _, c := range w.Linear.Issue(key).Comments {
		n += strings.Count(c.Body, words)
	}
	return n
}

// failRequests fails every request to Linear with this name.
func (w *world) failRequests(name string) {
	w.Intercept(func(r standin.Request, serve func()) bool {
		if r.Name != name {
			serve()
		}
		return r.Name != name
	})
}

func (b *boardTab) openTicket(key string) { b.openWhen("/ticket/"+key, "#resume") }

// paste puts text into the note's box, in any script.
func (b *boardTab) paste(words string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS("#note")))
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: words})
	equal(b.t, "pasting", err, nil)
}

func (b *boardTab) keepsNote(want string) {
	b.t.Helper()
	shown := func() string { return b.eval("note.checkVisibility() ? note.value : '(hidden)'") }
	if !standin.Eventually(func() bool { return shown() == want }) {
		b.t.Fatalf("the box shows %q, want %q", shown(), want)
	}
}

// readAgain has the board read the ticket, as it would at its next look.
func (b *boardTab) readAgain() {
	b.eval("fetch(location.href, {method: 'POST', body: new URLSearchParams('do=run&inline')})")
}

func (b *boardTab) endSignIn() {
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, cdp.Empty{})
	equal(b.t, "clearing cookies", err, nil)
}

// goBack does not wait for a load, since the browser may have kept the page.
func (b *boardTab) goBack() {
	b.eval("history.back()")
	b.eventually("it is back", func() bool { return b.has("#resume") && b.eval("document.readyState") == "complete" })
}

// screenshots saves the page for a desktop in light, and for a phone in dark.
func (b *boardTab) screenshots(name string) {
	b.screenshot(name)
	b.colorScheme("dark")
	b.fitsAPhone()
	b.screenshot(name + "-phone")
	b.colorScheme("light")
	b.viewport(1280, 720)
}

func TestBoardPostsOnceWhileLinearIsSlow(t *testing.T) {
	b := newBoardTab(t)
	b.Env = append(b.Env, "BUREAU_RETRY_SECONDS=120")
	blocker := b.Linear.AddIssue(linearsim.Issue{Title: "Comes first"})
	key := b.parkedBehind(blocker)
	b.startServe()
	b.openTicket(key)
	other := b.anotherTab()
	other.openTicket(key)
	slow := make(chan struct{})
	var writing atomic.Bool
	answer := sync.OnceFunc(func() { close(slow) })
	defer answer()
	b.Intercept(func(r standin.Request, serve func()) bool {
		if r.Name == "graphql createComment" {
			writing.Store(true)
			<-slow
		}
		serve()
		return true
	})
	b.paste("On the total.")
	other.keepsNote("On the total.")
	b.press("#resume")
	b.sees("#did", "Sending")
	b.eventually("the write has begun", writing.Load)
	b.press("#resume")
	other.press("#resume")
	other.sees("#did", "Sending")
	b.screenshot("steer-sending")
	b.typeIn("#note", kb.End+" And")
	b.keepsNote("On the total. And")
	answer()
	b.sees("#did", "Sent. Your note is on Linear. The ticket still waits: blocked by "+blocker)
	other.sees("#did", "Sent already")
	b.keepsNote("And")
	equal(t, "the new words seem to answer the old question", b.has("#changed:not([hidden])"), false)
	equal(t, "posts", b.timesPosted(key, "On the total."), 1)

	b.eval("note.select()")
	b.paste("On the total.")
	b.press("#resume")
	b.keepsNote("")
	equal(t, "posts, with one on purpose", b.timesPosted(key, "On the total."), 2)
}

func TestBoardSteering(t *testing.T) {
	b := newBoardTab(t)
	blocker := b.Linear.AddIssue(linearsim.Issue{Title: "Comes first"})
	var keys []string
	for range 9 {
		keys = append(keys, b.parkedBehind(blocker))
	}
	b.startServe()
	b.viewport(1280, 720)
	step := func(name string, test func(b *boardTab, key string)) {
		key := keys[0]
		keys = keys[1:]
		b.step(name, func(b *boardTab) {
			defer b.Intercept(nil)
			b.openTicket(key)
			test(b, key)
		})
	}

	step("a write that fails half way", func(b *boardTab, key string) {
		b.fitsAPhone()
		b.paste("On the total.")
		b.failRequests("graphql createComment")
		b.press("#resume")
		b.sees("#did", "Your note is not on Linear")
		b.failRequests("graphql updateIssue")
		b.press("#resume")
		b.sees("#did", "Your note is on Linear, but the ticket is still parked")
		equal(b.t, "what is drawn at the button", b.eval("(at => document.elementFromPoint(at.x + 9, at.y + 9).id)(resume.getBoundingClientRect())"), "resume")
		b.screenshots("steer-half")
		b.do(chromedp.Reload())
		b.keepsNote("On the total.")
		equal(b.t, "the error is shown again", b.has("#did"), false)
		b.Intercept(nil)
		b.press("#resume")
		b.sees("#did", "Sent already")
		b.keepsNote("")
		equal(b.t, "posts", b.timesPosted(key, "On the total."), 1)
		equal(b.t, "parked", slices.Contains(b.Linear.Issue(key).Labels, "needs-human"), false)
	})

	step("the board's answer is lost", func(b *boardTab, key string) {
		b.eval("(real => fetch = async (to, how) => { const answer = await real(to, how); if (how.method) throw 'lost'; return answer })(fetch)")
		b.paste("On the total.")
		b.press("#resume")
		b.sees("#did", "may or may not have reached Linear")
		b.sees("#timeline", "On the total.")
		b.do(chromedp.Reload())
		b.keepsNote("On the total.")
		equal(b.t, "it warns that its own answer has ended the question", b.has("#changed:not([hidden])"), false)
		b.press("#resume")
		b.sees("#did", "Sent already")
		equal(b.t, "posts", b.timesPosted(key, "On the total."), 1)
	})

	step("the question changes", func(b *boardTab, key string) {
		b.paste("Yes.")
		b.parkWith(key, "Drop the orders table?")
		b.readAgain()
		b.sees("#steer", "The question has changed")
		b.screenshots("steer-changed")
		b.do(chromedp.Reload())
		b.press("#resume")
		b.sees("#did", "Nothing was sent, since the question has changed")
		equal(b.t, "posts", b.timesPosted(key, "Yes."), 0)

		b.parkWith(key, "Keep the orders table?")
		b.readAgain()
		b.sees("#steer", "Keep the orders table?")
		b.press("#rebind")
		b.press("#resume")
		b.sees("#did", "Sent.")
		equal(b.t, "posts", b.timesPosted(key, "Yes."), 1)
	})

	step("other buttons keep the words, the focus and the scroll", func(b *boardTab, key string) {
		b.viewport(1280, 400)
		defer b.viewport(1280, 720)
		b.press("#resume")
		b.sees("#did", "Sent.")
		b.paste("Half a thought")
		for _, button := range [][2]string{{"run", "blocked by"}, {"no-ci-fix", "Switched off: Fix red CI"}, {"stop", "Stopped."}} {
			b.do(chromedp.Focus(chromedp.ID(button[0])))
			b.eval("scrollTo(0, 60)")
			b.do(chromedp.KeyEvent(kb.Enter))
			b.eventually(button[0]+" is done", func() bool { return b.has("#did.good") && strings.Contains(b.text("#did"), button[1]) })
			equal(b.t, "the focus and the scroll", b.eval("[document.activeElement.id, scrollY]"), button[0]+",60")
			b.keepsNote("Half a thought")
		}
		b.open("/")
		b.goBack()
		b.keepsNote("Half a thought")
		equal(b.t, "Back shows the confirmation again", b.has("#did"), false)
		equal(b.t, "posts", b.timesPosted(key, "Half a thought"), 0)
	})

	step("the limit counts characters", func(b *boardTab, key string) {
		b.sees("#length", "At most 9000 characters")
		note := strings.Repeat("語a😀", ticket.MaxNote/3)
		b.paste(note + "!")
		b.sees("#length.bad", "9001 of 9000")
		b.press("#resume")
		b.sees("#did", "the note has 9001 characters")
		b.typeIn("#note", kb.Backspace)
		b.press("#resume")
		b.sees("#did", "Sent.")
		equal(b.t, "it is stored whole", b.history(key).LastNote().Summary == note, true)
	})

	for _, state := range []string{"Canceled", "Done"} {
		step("the ticket is "+state+" under a note", func(b *boardTab, key string) {
			b.paste("Too late.")
			b.Linear.Move(key, state)
			b.press("#resume")
			b.sees("#did", "Nothing was sent. "+key+" is "+state)
			b.keepsNote("Too late.")
			b.sees("#steer.closed", key+" is "+state)
			equal(b.t, "it looks like an outage", b.has(".cut-off"), false)
			b.do(chromedp.Reload())
			b.sees("#steer", "Your draft")
			b.keepsNote("Too late.")
			b.screenshots("steer-" + state)
		})
	}

	step("the sign-in has ended", func(b *boardTab, key string) {
		b.paste("On the total.")
		b.endSignIn()
		b.press("#resume")
		b.sees("main", "Nothing was sent yet")
		b.screenshots("steer-sign-in")
		b.typeIn("#token", b.link+kb.Enter)
		b.sees("#did", "Sent.")
		b.keepsNote("")
		equal(b.t, "posts", b.timesPosted(key, "On the total."), 1)
	})

	step("without JavaScript", func(b *boardTab, key string) {
		b.allowScripts(false)
		b.openTicket(key)
		b.paste("On the total.")
		b.press("#no-ci-fix")
		b.sees("#did", "Switched off")
		b.eventually("the switch has the focus", func() bool { return b.eval("document.activeElement.id") == "no-ci-fix" })
		b.keepsNote("On the total.")
		b.failRequests("graphql updateIssue")
		b.press("#resume")
		b.sees("#did", "Your note is on Linear, but")
		b.keepsNote("On the total.")
		b.screenshots("steer-error")
		b.Intercept(nil)
		b.press("#resume")
		b.sees("#did", "Sent already")
		b.keepsNote("")
		b.do(chromedp.Reload())
		equal(b.t, "a reload shows the confirmation again", b.has("#did"), false)
		equal(b.t, "posts", b.timesPosted(key, "On the total."), 1)
	})
}

func TestBoardSaysWhereToApproveAMerge(t *testing.T) {
	b := newShortWorld(t).browse()
	b.Configure(`{"agents": {"merge": false}}`)
	key := b.reviewed("Waits for a person")
	b.startServe()
	b.viewport(1280, 720)
	b.openTicket(key)
	b.sees("#steer", "Merge the pull request")
	b.sees("#where", "The reply merge belongs on "+key+" in Linear")
	b.sees("#about-note", "A note sends the ticket back to Build")
	b.paste("merge")
	b.press("#resume")
	b.sees("#did", "Reply with that word on "+key+" in Linear")
	b.screenshots("steer-merge")

	b.Linear.Say(key, linearsim.Operator, "merge")
	b.press("#run")
	b.sees("#timeline", "Merged into main")
	b.sees("#steer", "Your draft")
	b.keepsNote("merge")
}

func TestBoardsOnOneHostKeepSeparateSignIns(t *testing.T) {
	const token = "the-token-of-the-second-board"
	first := newBoardTab(t)
	second := &boardTab{world: newWorld(struct{ testing.TB }{t}), ctx: first.ctx} // hidden, since a test is made parallel only once
	second.Env = append(second.Env, "BUREAU_BOARD_TOKEN="+token)
	var keys []string
	for _, b := range []*boardTab{first, second} {
		keys = append(keys, b.parkedBehind(b.Linear.AddIssue(linearsim.Issue{})))
		b.startServe()
	}
	second.typeIn("#token", token+kb.Enter)
	second.eventually("it is signed in", func() bool { return second.has("[data-live]") })
	for i, b := range []*boardTab{first, second} {
		b.openTicket(keys[i])
		b.press("#stop")
		b.sees("#did", "Stopped.")
	}

	second.paste("Half a thought")
	second.endSignIn()
	second.sees("#halted", "Your sign-in has ended")
	equal(t, "it looks like an outage", second.has(".cut-off"), false)
	second.press("#halted a")
	second.sees("h1", "Sign in")

	// The first release stored this cookie.
	second.eval(fmt.Sprintf("document.cookie = 'bureau-board=%x; path=/'", sha256.Sum256([]byte("bureau-board"+token))))
	second.do(chromedp.Reload())
	second.keepsNote("Half a thought")
}
