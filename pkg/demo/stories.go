package demo

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

//go:embed agent.sh
var agentScript string

// story is a ticket, with the work that the scripted agent does on it.
type story struct {
	title, want  string
	flight       string
	name         string // of its files in lib/ and tests/
	code, checks string

	question             string // that spec review asks
	flaw, mended, missed string // what code review finds, the code without it, and the check for it

	// With --board, the stages before slow take no time, so that tickets spread over the columns at once.
	slow      ticket.Stage
	blockedBy string // the name of an earlier story

	parts []story // into which its spec splits it, each after the one before
}

// tourLength is how many of the stories the plain demo tells, beside the oversized one.
const tourLength = 3

var stories = []story{{
	title: "Free shipping from $50", want: "Shipping costs $4.95, and nothing from $50 up.", flight: "pricing", name: "shipping",
	code:   `shipping() { if [ "$1" -ge 5000 ]; then echo 0; else echo 495; fi; }`,
	checks: "check 495 shipping 4999\ncheck 0 shipping 5000",
}, {
	title: "Accept coupons at checkout", want: "A coupon takes a fixed amount off the total.", flight: "pricing", name: "coupon",
	code: `coupon() { echo $(($1 - $2)); }`, checks: "check 1500 coupon 2000 500",
	flaw:   "A $10 coupon on a $6 cart makes the total negative.",
	mended: `coupon() { echo $(($1 > $2 ? $1 - $2 : 0)); }`, missed: "check 0 coupon 600 1000",
}, {
	title: "Add sales tax to the total", want: "Add 8.25% sales tax.", name: "tax",
	code: `tax() { echo $((($1 * 825 + 5000) / 10000)); }`, checks: "check 165 tax 2000\ncheck 82 tax 999",
	question: "Should tax be rounded on each line, or once on the total? They can differ by a few cents.",
}, {
	title: "Let customers return an order", want: "An order can be returned for 30 days.", name: "returns",
	code: `returnable() { if [ "$1" -le 30 ]; then echo yes; else echo no; fi; }`, checks: "check yes returnable 30\ncheck no returnable 31",
	question: "Do the 30 days start when the order is placed, or when it is delivered?",
}, {
	title: "Receipts show $5.5 for $5.50", want: "Always print two digits of cents.", flight: "bugfix", name: "money",
	code: `money() { printf '$%d.%02d\n' $(($1 / 100)) $(($1 % 100)); }`, checks: "check '$5.50' money 550\ncheck '$0.05' money 5",
}, {
	title: "Bulk discount from ten items", want: "Ten or more of one item cost 10% less.", flight: "pricing", name: "bulk", slow: ticket.Build,
	code: `bulk() { echo $(($1 > 10 ? $1 * $2 * 9 / 10 : $1 * $2)); }`, checks: "check 900 bulk 9 100\ncheck 1800 bulk 20 100",
	flaw:   "Exactly ten items get no discount.",
	mended: `bulk() { echo $(($1 >= 10 ? $1 * $2 * 9 / 10 : $1 * $2)); }`, missed: "check 900 bulk 10 100",
}, {
	title: "Stock can fall below zero", want: "Never sell more than is in stock.", flight: "bugfix", name: "stock", slow: ticket.QA,
	code: `sellable() { echo $(($1 < $2 ? $1 : $2)); }`, checks: "check 3 sellable 3 5\ncheck 2 sellable 9 2",
}, {
	title: "Earn a loyalty point for each dollar", want: "Each whole dollar spent earns one point.", name: "points", slow: ticket.CodeReview,
	code: `points() { echo $(($1 / 100)); }`, checks: "check 19 points 1999",
}, {
	title: "Hide card numbers on receipts", want: "Show only the last four digits.", flight: "bugfix", name: "card", slow: ticket.Build,
	code: `masked() { echo "**** ${1#"${1%????}"}"; }`, checks: "check '**** 4242' masked 4000000000004242",
}, {
	title: "Offer gift wrapping", want: "Wrapping costs $3 an item.", flight: "pricing", name: "wrap", slow: ticket.ReviewSpec,
	code: `wrapping() { echo $(($1 * 300)); }`, checks: "check 600 wrapping 2",
}, {
	title: "Give orders a readable number", want: "Order 42 reads SHOP-00042.", name: "order", slow: ticket.Spec,
	code: `order_number() { printf 'SHOP-%05d\n' "$1"; }`, checks: "check SHOP-00042 order_number 42",
}, {
	title: "Refund the tax on a return", want: "A refund includes the tax that was paid.", name: "refund", slow: ticket.Spec, blockedBy: "tax",
	code: `refund() { total "$1" "$(tax "$1")"; }`, checks: "check 2165 refund 2000",
}}

// oversized is told last, so that its sub-issues take the numbers after its own.
var oversized = story{
	title: "Sell gift cards", want: "A gift card has a balance, and pays for a cart as far as that goes.", slow: ticket.Spec,
	parts: []story{{
		title: "Keep a gift card's balance", want: "Spending lowers the balance, and never below zero.", name: "balance", slow: ticket.Build,
		code: `balance() { echo $(($1 > $2 ? $1 - $2 : 0)); }`, checks: "check 500 balance 2000 1500\ncheck 0 balance 2000 2500",
	}, {
		title: "Pay with a gift card", want: "The customer pays what the card does not cover.", name: "giftcard", slow: ticket.Build,
		code: `to_pay() { echo $(($2 - $1 + $(balance "$1" "$2"))); }`, checks: "check 0 to_pay 2000 1500\ncheck 500 to_pay 2000 2500",
	}},
}

// withOversized is the stories, and then the one that is split.
func withOversized(told []story) []story { return append(slices.Clip(told), oversized) }

// fileTickets puts the stories in Linear, scripts their agent, and gives their keys.
func fileTickets(w *standin.World, told []story, pace time.Duration) (keys []string) {
	byName := map[string]string{}
	for i, s := range told {
		key := w.Linear.AddIssue(linearsim.Issue{
			Number: firstNumber + i, Title: s.title, Description: s.want, Labels: []string{string(ticket.Lane)},
		})
		keys, byName[s.name] = append(keys, key), key
		if s.blockedBy != "" {
			w.Linear.Block(byName[s.blockedBy], key)
		}
		if s.flight != "" { // as a delegation would record it
			w.Linear.Say(key, linearsim.Operator, ticket.Record{Outcome: ticket.Admitted, Repo: standin.Repo, Detail: ticket.Admission{Flight: s.flight}, Title: "Taken up by the flight " + s.flight}.Render())
		}
		s.script(w, key, pace, s.split())
		for n, part := range s.parts {
			part.script(w, fmt.Sprint("EXP-", firstNumber+len(told)+n), pace, `"size":"small"`)
		}
	}
	return keys
}

// split is the fields with which the story's spec reports its parts, if it has any.
func (s story) split() string {
	var parts []ticket.Part
	for i, part := range s.parts {
		parts = append(parts, ticket.Part{Title: part.title, Description: part.want})
		if i > 0 {
			parts[i].After = []int{i}
		}
	}
	if parts == nil {
		return ""
	}
	data, _ := json.Marshal(parts) // strings and numbers cannot fail
	return `"size":"split","parts":` + string(data)
}

// script has the agent tell the story on this ticket. Size is added to its spec's report.
func (s story) script(w *standin.World, key string, pace time.Duration, size string) {
	var script strings.Builder
	for name, value := range map[string]string{
		"title": s.title, "want": s.want, "name": s.name, "code": s.code, "checks": s.checks, "question": s.question, "size": size,
		"flaw": s.flaw, "mended": s.mended, "missed": s.missed, "slow": string(s.slow), "pace": fmt.Sprintf("%.2f", pace.Seconds()),
	} {
		fmt.Fprintf(&script, "%s=%s\n", name, quote(value))
	}
	for _, row := range ticket.Stages {
		w.Script(key, row.Stage, script.String()+agentScript)
	}
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
