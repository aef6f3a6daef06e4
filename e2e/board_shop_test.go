package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"bureau/pkg/journal"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// shopBoard is a believable board, with a ticket for each kind of page.
type shopBoard struct {
	*boardTab
	running, question, plan, unproven, split, merged string // keys
	filed                                            int
}

const (
	shopQuestion = "The total is the sum of the lines, and `lib/cart.sh` keeps **whole cents**. There are two ways to add 8.25% tax, " +
		"and they can differ by a few cents on a long order. [The state's guide](https://tax.example/rounding) allows both. " +
		"The receipts that the shop has sent so far show no tax at all, so there is no habit to follow.\n\n" +
		"Should tax be rounded on each line, or once on the total?"
	shopPlan = "## Approach\n\nKeep a saved cart in the customer's file, and merge it into the open cart at sign-in.\n\n" +
		"| File | Change |\n|---|---|\n| `lib/cart.sh` | Save after each change |\n| `lib/account.sh` | Merge at sign-in, and keep the larger quantity |\n\n" +
		"## Tasks\n\n- [x] T001 Read how sessions expire\n- [ ] T002 Save the cart\n- [ ] T003 Merge two carts, with a test for an item in both"
	partAtWork      = "Reading how payments are taken"
	shopDescription = "Customers ask for this **every week**. See [the support thread](https://help.example/threads/4182).\n\n" +
		"### Done when\n\n1. It shows in the cart and on the receipt.\n2. `total` never gives less than zero.\n\n> It should take one click, as it does elsewhere."
)

func newShopBoard(t *testing.T) *shopBoard {
	w := newWorldWith(t, standin.Options{Files: map[string]string{
		"test.sh": "set -e\nfor test in tests/*.sh; do sh \"$test\"; done\n", "tests/cart.sh": "true\n", "lib/cart.sh": "total() { echo \"$1\"; }\n",
	}})
	w.Configure(`{"agents": {"max_parallel": 10, "max_day_usd": 0}}`)
	b := &shopBoard{boardTab: w.browse()}

	b.merged = b.ships("Free shipping from $50", "shipping", "small")
	b.running = b.works("Bulk discount from ten items", ticket.Build, "Adding the discount to lib/cart.sh", "small")
	b.question = b.parked("Add sales tax to the total", "Spec Review", ticket.Record{
		Stage: ticket.ReviewSpec, Cause: ticket.Question, Title: "The spec-review stage has a question", Summary: shopQuestion, USD: 0.52,
	})
	b.plan = b.parked("Keep a cart between visits", "Build", ticket.Record{
		Stage: ticket.Spec, Cause: ticket.PlanApproval, Title: "The plan needs a person's approval", Summary: shopPlan, USD: 0.74,
		Remedy: "Reply `approve` to have it built, or say what should change.", Labelled: true, Detail: ticket.PlanVersion{Digest: "4f2a9c"},
	}, "needs-plan-approval")
	b.unproven = b.parked("Accept coupons at checkout", "Build Review", ticket.Record{
		Stage: ticket.CodeReview, Title: "Code review has sent it back three times", Summary: "A coupon can still make the total **negative**.", USD: 3.18,
		Remedy: "Say how to go on, and resume it.", Evidence: "FAIL coupon 600 1000: got -400, want 0",
		Findings: []ticket.Finding{{Severity: "major", File: "lib/coupon.sh", Line: 3, Text: "A $10 coupon on a $6 cart gives `-400`."}},
		Proof:    ticket.Proof{Verdict: ticket.Unproven, Doubt: ticket.Survivors, Commit: "2ab1c17", Unnoticed: []string{"lib/coupon.sh:3: -gt changed to -ge"}},
	})
	b.split = b.file("Sell gift cards", "")
	b.Script(b.split, ticket.Spec, "usd=0.61; "+splitsInto(
		ticket.Part{Title: "Keep a balance for each gift card"},
		ticket.Part{Title: "Pay with a gift card", After: []int{1}},
		ticket.Part{Title: "Send a gift card by email", After: []int{2}},
	))
	return b
}

// part is the key that a part of the split will get, if no more tickets are filed before the board starts.
func (b *shopBoard) part(number int) string { return fmt.Sprint("EXP-", 100+b.filed+number) }

func (b *shopBoard) file(title, state string, labels ...string) string {
	b.filed++
	key := b.Linear.AddIssue(linearsim.Issue{Number: 100 + b.filed, Title: title, Description: shopDescription, State: state, Labels: append(labels, "lane-2")})
	b.Script(key, ticket.Spec, "usd=0.34 summary='One function, and a test for each edge.'; usual")
	return key
}

func (b *shopBoard) parked(title, state string, park ticket.Record, labels ...string) string {
	key := b.file(title, state, append(labels, "needs-human")...)
	park.Outcome = ticket.Parked
	park.Repo, park.Alerted = standin.Repo, true
	b.Linear.Say(key, linearsim.Operator, park.Render())
	b.Linear.Age(key, time.Duration(b.filed)*47*time.Minute)
	return key
}

// works files a ticket that stays in a stage.
func (b *shopBoard) works(title string, stage ticket.Stage, doing string, labels ...string) string {
	return b.staysIn(b.file(title, "", labels...), stage, doing)
}

func (b *shopBoard) staysIn(key string, stage ticket.Stage, doing string) string {
	b.Script(key, stage, fmt.Sprintf("say 'Reading the ticket and the tests'; say '%s'; pause %s", doing, key))
	return key
}

// ships files a ticket whose change is proven.
func (b *shopBoard) ships(title, name string, labels ...string) string {
	key := b.file(title, "", labels...)
	b.Script(key, ticket.Build, strings.ReplaceAll(`usd=0.92 summary='Added **NAME** to the cart, with a test.'
		echo 'NAME() { echo free; }' >lib/NAME.sh; echo '. ./lib/NAME.sh; [ "$(NAME)" = free ]' >tests/NAME.sh; tick`, "NAME", name))
	b.Script(key, ticket.CodeReview, "usd=0.31 summary='It does what the ticket asks, and its test would catch a slip.'")
	return key
}

// start serves the board, and waits for its tickets to reach their places.
func (b *shopBoard) start() {
	b.startServe()
	b.sees(`[aria-label="Done"]`, b.merged)
	b.sees(`[aria-label="Build"]`, "Adding the discount")
	b.sees(`[aria-label="Spec"]`, partAtWork)
}

// eachPage opens every kind of page in turn, and ends signed out.
func (b *shopBoard) eachPage(look func(name string)) {
	for name, path := range map[string]string{
		"overview": "/", "search": "/?q=cart", "column": "/?column=done", "running": "/ticket/" + b.running, "question": "/ticket/" + b.question,
		"plan": "/ticket/" + b.plan, "unproven": "/ticket/" + b.unproven, "merged": "/ticket/" + b.merged,
		"split": "/ticket/" + b.split, "part": "/ticket/" + b.part(2),
		"error": "/ticket/EXP-9999",
	} {
		b.open(path)
		look(name)
	}
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, cdp.Empty{})
	equal(b.t, "signing out", err, nil)
	b.open("/?token=mistyped")
	b.sees("h1", "Sign in")
	look("sign-in")
}

// onEachScreen shows the page on a desktop and a phone, light and dark.
func (b *boardTab) onEachScreen(look func(screen string, onPhone bool)) {
	for _, scheme := range []string{"light", "dark"} {
		b.colorScheme(scheme)
		b.viewport(1280, 800)
		look("desktop-"+scheme, false)
		b.viewport(360, 740)
		look("phone-"+scheme, true)
	}
}

// TestBoardScreenshots is for `make screenshots`.
func TestBoardScreenshots(t *testing.T) {
	if os.Getenv("BUREAU_TEST_SCREENSHOTS") == "" {
		t.Skip("BUREAU_TEST_SCREENSHOTS names no folder")
	}
	b := newShopBoard(t)
	shipped := []string{b.ships("Receipts show $5.5 for $5.50", "money", "small"), b.ships("Offer gift wrapping", "wrapping")}
	working := []string{
		b.works("Let customers return an order", ticket.ReviewSpec, "Checking the plan against the ticket"),
		b.works("Stock can fall below zero", ticket.QA, "Looking for cases that the tests miss"),
		b.works("Earn a point for each dollar", ticket.CodeReview, "Reading the diff"),
	}
	b.Linear.Block(b.question, b.file("Refund the tax on a return", ""))
	b.staysIn(b.part(2), ticket.Spec, partAtWork)
	b.inventFortnight()
	b.start()
	for _, key := range shipped {
		b.sees(`[aria-label="Done"]`, key)
	}
	for _, key := range working {
		equal(t, key+" is at work", b.Reached(key), true)
	}
	b.sees(`[aria-label="Code review"]`, "Reading the diff")
	b.sees(`[aria-label="QA"]`, "Looking for cases")
	b.eachPage(func(name string) {
		b.onEachScreen(func(screen string, _ bool) { b.screenshot(name + "-" + screen) })
	})
}

// inventFortnight gives the charts something to show.
func (b *shopBoard) inventFortnight() {
	log, random := journal.Open(b.Checkout), rand.New(rand.NewPCG(3, 7))
	verbs, things := []string{"Speed up", "Translate", "Tidy", "Paginate"}, []string{"the cart", "order history", "receipts", "the catalogue", "reviews", "the wish list", "search"}
	for number := range 52 {
		e := journal.Event{
			Time: time.Now().AddDate(0, 0, -1-random.IntN(13)), Kind: journal.StageEnd, Stage: ticket.Merge, Outcome: journal.Merged,
			Title: verbs[number%len(verbs)] + " " + things[number%len(things)],
			Issue: fmt.Sprint("EXP-", number+1), Duration: time.Duration(15+random.IntN(30)) * time.Minute, CostUSD: 0.9 + 1.5*random.Float64(),
		}
		if number%8 == 0 {
			e.Stage, e.Outcome = ticket.Build, journal.Parked
		}
		equal(b.t, "writing the journal", log.Log(e), nil)
	}
}
