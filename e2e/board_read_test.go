package e2e

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

//go:embed testdata/legibility.js
var legibilityScript string

// legibility is "faults:" and then a line for each, so that a script which fails cannot pass.
func (b *boardTab) legibility(onPhone bool) string {
	return b.eval(fmt.Sprintf("'faults:' + (%s)(%t)", legibilityScript, onPhone))
}

// readsRightToLeft checks that each word of an element's text is drawn to the left of the one before, or below it.
func (b *boardTab) readsRightToLeft(selector string) {
	b.t.Helper()
	equal(b.t, selector+" reads from right to left", b.eval(fmt.Sprintf(`((text) => {
		const boxes = [...text.data.matchAll(/\S+/g)].map((word) => {
			const range = new Range();
			range.setStart(text, word.index);
			range.setEnd(text, word.index + word[0].length);
			return range.getBoundingClientRect();
		});
		return boxes.length > 2 && boxes.slice(1).every((box, i) => box.right <= boxes[i].left || box.top > boxes[i].top + 5);
	})(document.querySelector(%q).firstChild)`, selector)), "true")
}

func TestBoardCanBeSearchedAndRead(t *testing.T) {
	const crowd = 200
	b := newShopBoard(t)
	b.Configure(`{"agents": {"ux": true, "copy": true}}`)
	blocker := b.Linear.AddIssue(linearsim.Issue{Number: 1, Title: "Not for bureau", State: "Todo"})
	waits := func(title, state string) string {
		key := b.file(title, state)
		b.Linear.Block(blocker, key)
		return key
	}
	for _, state := range []string{"Triage", "Spec Review", "Design", "Copy", "Build Review", "Merge"} {
		waits("Internationalize "+strings.Repeat("wide", 12), state)
	}
	for i := range crowd {
		waits(fmt.Sprint("One of many ", i), "QA")
	}
	b.file("Set aside", "Build", "wip")
	cancelled := waits("Not wanted after all", "Build")
	hebrew := waits("API: תקן את דף התשלום (2)!", "Design")
	arabic := b.parked("أصلح صفحة checkout قبل الإطلاق!", "Build", ticket.Record{
		Stage: ticket.Build, Cause: ticket.Question, Title: "The build stage has a question", Summary: "هل نستخدم Stripe أم غيره؟",
		Evidence: strings.Repeat("long", 80),
	})
	b.staysIn(b.part(1), ticket.Spec, partAtWork)
	b.start()

	b.step("a search stays in view and hides no news", func(tab *boardTab) {
		tab.viewport(360, 640)
		tab.typeIn("[name=q]", "checkout coupons")
		tab.sees("#filtered", "1 ticket matches")
		contains(tab.t, tab.text("#needs-you"), "Accept coupons at checkout", "The filter hides 4 that need you")
		contains(tab.t, tab.text("header"), "5 need you", "2 at work", "1 shipped")
		tab.eval("scrollTo(0, document.body.scrollHeight)")
		equal(tab.t, "the filter is in view", tab.eval("scrollY > 200 && document.querySelector('#filtered').getBoundingClientRect().top >= 0"), "true")
		tab.press("#filtered a")
		tab.sees("#needs-you", "Set aside")
		equal(tab.t, "the search", tab.eval("document.querySelector('[name=q]').value + '.'"), ".")
		contains(tab.t, tab.text("#needs-you .card:last-child"), "Set aside")
		contains(tab.t, tab.text("#needs-you"), "Should tax be rounded on each line, or once on the total?")
	})

	b.step("every card can be reached without JavaScript", func(tab *boardTab) {
		tab.allowScripts(false)
		defer tab.allowScripts(true)
		tab.open("/")
		tab.typeIn("[name=q]", "many one"+kb.Enter)
		tab.sees("#filtered", "200 tickets match")
		tab.press(`[aria-label="QA"] .more`)
		seen := map[string]bool{}
		for page := 1; ; page++ {
			tab.sees("#whole nav", fmt.Sprint("Page ", page))
			for link := range strings.SplitSeq(tab.eval("[...document.querySelectorAll('#whole h3 a')]"), ",") {
				seen[link] = true
			}
			if !tab.has("[rel=next]") {
				break
			}
			tab.press("[rel=next]")
		}
		equal(tab.t, "cards reached", len(seen), crowd)
		contains(tab.t, tab.text("#filtered"), "many one")
		tab.open(strings.TrimPrefix(slices.Max(slices.Collect(maps.Keys(seen))), tab.root))
		tab.sees("h1", "One of many 199")
	})

	b.step("all columns fit side by side", func(tab *boardTab) {
		tab.open("/ticket/" + cancelled)
		b.Linear.Move(cancelled, "Canceled")
		tab.press("#run")
		tab.sees("#heading", "Canceled")
		tab.openWhen("/?q=exp", `[aria-label="Not merged"]`) // only a search shows this one
		tab.viewport(1265, 800)                              // what a scroll bar leaves of 1280
		equal(tab.t, "columns with cards, and rows of them", tab.eval(`((all) => [all.length, new Set(all.map((c) => c.offsetTop)).size])([...document.querySelectorAll(".column:has(.card)")])`), "10,1")
		for _, width := range []int64{1265, 800} {
			tab.viewport(width, 800)
			equal(tab.t, fmt.Sprint("at ", width), tab.legibility(false), "faults:")
		}
	})

	b.step("right-to-left text reads in order", func(tab *boardTab) {
		tab.viewport(1280, 800)
		for _, key := range []string{hebrew, arabic} {
			tab.open("/?q=" + key)
			tab.readsRightToLeft(".card h3 a")
			tab.open("/ticket/" + key)
			tab.readsRightToLeft("h1")
			contains(tab.t, tab.eval("document.title"), key+" \u2067", "!\u2069")
		}
		tab.readsRightToLeft("#ask p")
		tab.open("/")
		tab.readsRightToLeft(`[id$="` + arabic + `"] .gist`)
	})

	b.step("a ticket's page says what is known", func(tab *boardTab) {
		tab.open("/ticket/" + b.question)
		equal(tab.t, "the link", tab.eval("document.querySelector('#ask a').href")+" "+tab.text("#ask a"), "https://tax.example/rounding The state's guide (tax.example)")
		equal(tab.t, "the description's emphasis", tab.text("#description strong"), "every week")
		tab.open("/ticket/" + b.plan)
		contains(tab.t, tab.text("#ask table"), "Merge at sign-in")
		contains(tab.t, tab.text("#ask .ticked"), "T001")
		tab.open("/ticket/" + b.unproven)
		contains(tab.t, tab.text("#proof"), "The change is unproven", "No test notices", "-gt changed to -ge")
		equal(tab.t, "a finding's code", tab.text("#findings .markdown code"), "-400")
		tab.open("/ticket/" + b.merged)
		contains(tab.t, tab.text("#proof"), "The change is proven")
		contains(tab.t, tab.text("#heading"), "Small, by its label")
		tab.open("/ticket/" + b.split)
		contains(tab.t, tab.text("#heading"), "Split into 3 parts")
		contains(tab.t, tab.text("#parts"), "0 of 3", b.part(3), "Send a gift card by email")
		tab.press("#parts li:nth-child(2) a")
		tab.sees("#origin", "Part 2 of 3 of "+b.split)
		tab.press("#origin a")
		tab.sees("h1", "Sell gift cards")
	})

	b.step("every page is legible", func(tab *boardTab) {
		b.eachPage(func(name string) {
			tab.onEachScreen(func(screen string, onPhone bool) {
				if faults := tab.legibility(onPhone); faults != "faults:" {
					tab.t.Errorf("%s on a %s: %s", name, screen, faults)
				}
			})
		})
		// The measure itself can fail.
		tab.open("/ticket/EXP-9999")
		tab.eval(`document.querySelector("main a").style = "font-size: 9px; opacity: .3; min-height: 0; width: 900px"`)
		contains(tab.t, tab.legibility(true), "a contrast of", "text of 9px", "a target of", "the page scrolls sideways")
	})
}
