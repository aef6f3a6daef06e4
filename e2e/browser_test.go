package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"bureau/pkg/standin"
)

// closeChromium ends the shared browser, if a test started it.
var closeChromium = func() {}

// chromium starts the one headless browser that all tests share. Its context is nil if none is installed.
var chromium = sync.OnceValues(func() (context.Context, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		// chromedp passes --no-sandbox itself, and only as root.
		ctx, quit := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(name), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
		ctx, closeFirstTab := chromedp.NewContext(ctx)
		closeChromium = func() { closeFirstTab(); quit() }
		return ctx, chromedp.Do(ctx)
	}
	return nil, nil
})

// boardTab is a tab of the shared browser, looking at the board of `bureau serve`.
type boardTab struct {
	*world
	ctx   context.Context
	serve *process
	root  string // the board's address, with no path
	link  string // the address that serve printed, which signs in
}

func newBoardTab(t *testing.T) *boardTab { return newWorld(t).browse() }

// browse opens a tab with cookies and storage of its own.
func (w *world) browse() *boardTab {
	browser, err := chromium()
	if browser == nil {
		w.t.Skip("the board is not tested in a browser: chromium is not on PATH")
	}
	equal(w.t, "starting the browser", err, nil)
	ctx, stop := context.WithTimeout(browser, 5*time.Minute)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	w.t.Cleanup(func() { closeTab(); stop() })
	b := &boardTab{world: w, ctx: ctx}
	b.do()
	return b
}

// anotherTab opens a tab that shares this one's cookies and storage.
func (b *boardTab) anotherTab() *boardTab {
	other := *b
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(true))
	b.t.Cleanup(closeTab)
	other.ctx = ctx
	other.do()
	return &other
}

// step runs a subtest in the same tab and world.
func (b *boardTab) step(name string, test func(b *boardTab)) {
	b.t.(*testing.T).Run(name, func(t *testing.T) {
		sub := *b
		sub.world = &world{b.World, t}
		test(&sub)
	})
}

// startServe starts `bureau serve`, and signs in by the link that it prints.
func (b *boardTab) startServe() {
	s := b.world.serve()
	b.serve, b.root = s.process, s.board
	b.link = regexp.MustCompile(`board: (\S+)`).FindStringSubmatch(s.stderr.String())[1]
	b.do(chromedp.Navigate(b.link))
}

func (b *boardTab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	equal(b.t, "the browser", chromedp.Do(b.ctx, steps...), nil)
}

// open goes to a path of the board, such as "/".
func (b *boardTab) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.root + path))
}

// openWhen opens a path again and again, until its page has the element.
func (b *boardTab) openWhen(path, selector string) {
	b.t.Helper()
	b.eventually(path+" has "+selector, func() bool { b.open(path); return b.has(selector) })
}

func (b *boardTab) typeIn(selector, keys string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

func (b *boardTab) press(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// eval gives the value of a script as text, or "" if it fails, as it does while a page loads.
func (b *boardTab) eval(script string) string {
	result, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	return result
}

func (b *boardTab) has(selector string) bool {
	return b.eval(fmt.Sprintf("!!document.querySelector(%q)", selector)) == "true"
}

// text is what an element shows.
func (b *boardTab) text(selector string) string {
	return b.eval(fmt.Sprintf("document.querySelector(%q).innerText", selector))
}

// sees waits for words within an element.
func (b *boardTab) sees(selector, words string) {
	b.t.Helper()
	if !standin.Eventually(func() bool { return strings.Contains(b.text(selector), words) }) {
		b.t.Fatalf("%s never showed %q. The page:\n%s", selector, words, b.text("body"))
	}
}

func (b *boardTab) viewport(width, height int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
}

// colorScheme is "light" or "dark".
func (b *boardTab) colorScheme(scheme string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	equal(b.t, "setting the colour scheme", err, nil)
}

func (b *boardTab) allowScripts(allow bool) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allow})
	equal(b.t, "switching scripts", err, nil)
}

func (b *boardTab) fitsAPhone() {
	b.t.Helper()
	b.viewport(360, 640)
	equal(b.t, "it scrolls sideways", b.eval("document.documentElement.scrollWidth > innerWidth"), "false")
}

// screenshot saves the whole page as NAME.png, if BUREAU_TEST_SCREENSHOTS names a directory for it.
func (b *boardTab) screenshot(name string) {
	b.t.Helper()
	dir := os.Getenv("BUREAU_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	equal(b.t, "taking a screenshot", err, nil)
	equal(b.t, "saving a screenshot", os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600), nil)
}
