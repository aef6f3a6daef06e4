package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// shippedElsewhere adds a ticket that another machine has merged.
func (w *world) shippedElsewhere(title string) string {
	key := w.Linear.AddIssue(linearsim.Issue{Title: title, State: "Done", Labels: []string{"lane-2"}})
	record := ticket.Record{Stage: ticket.Merge, Outcome: ticket.Merged, Repo: standin.Repo, Title: "Merged far away", USD: 1}
	w.Linear.Say(key, linearsim.Operator, record.Render())
	return key
}

func (b *boardTab) isInView(selector string) bool {
	return b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].some((e) => {
		const box = e.getBoundingClientRect();
		return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight;
	})`, selector)) == "true"
}

func (b *boardTab) pulses() bool { return b.eval("document.getAnimations().length > 0") == "true" }

// track gives the route's stages that have a tone.
func (b *boardTab) track(tone string) string {
	return b.eval(fmt.Sprintf(`[...document.querySelectorAll(".route .%s")].map((li) => li.textContent)`, tone))
}

func TestBoardKnowsWhatShipped(t *testing.T) {
	b := newShortWorld(t).browse()
	const done = `[aria-label="Done"]`
	first := b.shippedElsewhere("Accept coupons at checkout")
	for range 13 {
		b.shippedElsewhere("One of many")
	}
	b.Intercept(func(_ standin.Request, serve func()) bool { time.Sleep(30 * time.Millisecond); serve(); return true })
	b.startServe()
	b.sees(done+" .count", "14")

	b.step("by a shepherd while serve rests", func(b *boardTab) {
		b.sees("#freshness", "next tick in")
		key := b.Linear.AddIssue(linearsim.Issue{Title: "Shepherded"})
		b.Script(key, ticket.Build, `for n in $(seq 400); do say "line $n of a build that has a good deal to say about all that it does"; done; pause build; usual`)
		shepherd := b.start("shepherd", key)
		b.sees(`[aria-label="Build"] .card.live`, "line 400")
		b.Release("build")
		shepherd.exits(exit.OK)
		b.sees(done, "Shepherded")
		b.sees("#charts", "15 merged")

		b.open("/ticket/" + key)
		b.sees("#transcript", "This is only the end")
		lacks(b.t, b.text("#transcript"), "line 1 of")
		b.screenshot("runs")
		b.press(`#runs a[href*="-build.log"]`)
		b.sees("body", "line 1 of")
	})

	(&serving{process: b.serve}).stop()
	b.Configure(`{"agents": {"merge": false}}`)
	b.GitHub.HoldCI(true)
	byHand := b.File("Merged by hand")
	b.startServe()

	b.step("after a restart", func(b *boardTab) {
		b.sees(done+" .count", "15")
		equal(b.t, "merges in stats", b.mergesInStats(), 15)
		b.open("/?q=coupons")
		b.press(done + " h3 a")
		b.sees("#timeline", "Merged far away")
		b.sees("header", first)
	})

	b.step("CI passes while a person is waited for", func(b *boardTab) {
		b.open("/")
		b.sees("#freshness", "next tick in")
		b.open("/ticket/" + byHand)
		b.sees("#gate", "CI is still running")
		b.GitHub.HoldCI(false)
		b.eventually("CI shows green", func() bool { return !strings.Contains(b.text("#gate"), "CI is still") })
		contains(b.t, b.eval(`[...document.querySelectorAll("#gate .merge")].map((li) => li.textContent)`), "CI is green")
	})

	b.step("by hand, and closed by Linear's integration", func(b *boardTab) {
		equal(b.t, "merging by hand", b.GitHub.MergeByHand(b.history(byHand).PR), nil)
		b.Linear.Move(byHand, "Done")
		b.tick()
		b.open("/")
		b.sees(done+" .count", "16")
		b.sees("#charts", "16 merged")
		b.screenshot("shipped")
		b.open("/ticket/" + byHand)
		b.sees("#gate", "without the gate")
		equal(b.t, "merges in stats", b.mergesInStats(), 16)
	})
}

func TestBoardShowsTrouble(t *testing.T) {
	b := newShortWorld(t).browse()
	b.Configure(`{"agents": {"max_parallel": 1}}`)
	long, queued := b.File("A long build"), b.File("Next in line")
	b.Script(long, ticket.Build, "say 'Editing the cart'; pause build")
	b.Script(queued, ticket.Build, "say 'Editing the tax'; pause second")
	var linearFails atomic.Bool
	b.Intercept(func(req standin.Request, serve func()) bool {
		if req.Service == standin.Linear && linearFails.Load() {
			return false
		}
		serve()
		return true
	})
	const banner = "#troubles .banner"
	// A tick reads the board each minute, and at once when a ticket's page asks.
	wake := func(key string) {
		b.eval(fmt.Sprintf(`fetch("/ticket/%s", {method: "POST", body: new URLSearchParams({do: "run"})})`, key))
	}
	b.viewport(1000, 200)
	b.startServe()
	b.sees(".card.live", "Editing the cart")

	b.step("more tickets than slots", func(b *boardTab) {
		b.sees(`[aria-label="Build"] .card.idle`, "agents.max_parallel")
		equal(b.t, "a column for Spec, which is off", b.has(`[aria-label="Spec"]`), false)
		contains(b.t, b.run(exit.OK, "status").stdout.String(), "waits for another stage to end")
	})

	b.step("Linear fails in a long build, and recovers", func(b *boardTab) {
		b.eval("scrollTo(0, 1e5)")
		equal(b.t, "it pulses", b.pulses(), true)
		linearFails.Store(true)
		wake(queued)
		b.sees("main", "Linear")
		equal(b.t, "a banner in view", b.eval("scrollY > 200") == "true" && b.isInView(banner), true)
		equal(b.t, "it pulses", b.pulses(), false)
		b.screenshot("outage")
		linearFails.Store(false)
		b.eventually("the banner goes", func() bool { return !b.isInView(banner) })
		b.sees(".card.live", "Editing the cart")
	})

	b.step("a cancel in Build", func(b *boardTab) {
		b.Linear.Move(long, "Canceled")
		b.Release("build")
		b.sees(".card.live", "Editing the tax")
		b.open("/?q=long+build")
		b.press(`[aria-label="Not merged"] h3 a`)
		b.sees("#heading", "Canceled")
		equal(b.t, "the stage reached", b.track("here"), "Build")
		equal(b.t, "the green stages", b.track("good"), "")
	})

	b.step("serve stops", func(b *boardTab) {
		b.open("/")
		b.eval("scrollTo(0, 1e5)")
		equal(b.t, "it pulses", b.pulses(), true)
		equal(b.t, "stopping serve", b.serve.Process.Signal(syscall.SIGTERM), nil)
		b.sees("main", "bureau does not answer")
		equal(b.t, "a banner in view", b.isInView(banner), true)
		equal(b.t, "it pulses", b.pulses(), false)
		lacks(b.t, b.text("#freshness"), "ago")
	})
}

func TestStatusAndTheBoardSayWhyNoAgentRuns(t *testing.T) {
	w := newShortWorld(t)
	key := w.File("Waits")
	w.SetLoggedIn(false)
	s := w.serve()
	bothSay := func(words string) {
		t.Helper()
		w.eventually("the ticket's card says "+words, func() bool {
			_, card, _ := strings.Cut(boardHTML(t, http.DefaultClient, s.board, nil), "<article")
			return strings.Contains(card, words)
		})
		s.idle()
		status := w.run(exit.OK, "status").stdout.String()
		_, row, _ := strings.Cut(status, "NEXT")
		contains(t, row, key, words)
		lacks(t, status+boardHTML(t, http.DefaultClient, s.board, nil), "claude-unauth", "usage-limit")
	}
	bothSay("logged out")

	w.SetLoggedIn(true)
	w.shippedElsewhere("Cost a dollar")
	w.Configure(`{"agents": {"max_day_usd": 0.5}}`)
	bothSay("$1.00 was spent today")
	lacks(t, boardHTML(t, http.DefaultClient, s.board, nil), "logged out")
}
