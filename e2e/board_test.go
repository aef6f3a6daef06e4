package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// boardTab is headless Chromium, looking at the board of `bureau serve`.
type boardTab struct {
	*world
	ctx   context.Context
	serve *process
	root  string
}

func newBoardTab(t *testing.T) *boardTab {
	browsers := []string{"chromium", "chromium-browser", "google-chrome"}
	i := slices.IndexFunc(browsers, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if i < 0 {
		t.Skip("the board is not tested in a browser: chromium is not on PATH")
	}
	w := newWorld(t)
	ctx, stop := context.WithTimeout(context.Background(), 4*time.Minute)
	// chromedp passes --no-sandbox itself, and only as root.
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browsers[i]), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); quit(); stop() })
	return &boardTab{world: w, ctx: ctx}
}

func (b *boardTab) startServe() {
	s := b.world.serve()
	b.serve, b.root = s.process, s.board
	b.do(chromedp.Navigate(regexp.MustCompile(`board: (\S+)`).FindStringSubmatch(s.stderr.String())[1]))
}

func (b *boardTab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	equal(b.t, "the browser", chromedp.Do(b.ctx, steps...), nil)
}

func (b *boardTab) eval(script string) string {
	result, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")")) // it fails while a page loads
	return result
}

// sees waits for words within an element.
func (b *boardTab) sees(selector, words string) {
	b.t.Helper()
	b.eventually(selector+" shows "+words, func() bool {
		return strings.Contains(b.eval(fmt.Sprintf("document.querySelector(%q).innerText", selector)), words)
	})
}

func (b *boardTab) fitsAPhone() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 640))
	equal(b.t, "it scrolls sideways", b.eval("document.documentElement.scrollWidth > innerWidth"), "false")
}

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
	b.sees("#needs-you", "Nothing waits")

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
	b.do()
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	equal(t, "switching scripts off", err, nil)
	reloadUntil := func(path, selector string) {
		b.eventually("the page has "+selector, func() bool {
			b.do(chromedp.Navigate(b.root + path))
			return b.eval(fmt.Sprintf("!!document.querySelector(%q)", selector)) == "true"
		})
	}
	reloadUntil("/", "#needs-you a")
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
	reloadUntil("/ticket/"+key, "#resume.primary")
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
