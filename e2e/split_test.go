package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// splitsInto is a script for a spec that reports these parts.
func splitsInto(parts ...ticket.Part) string {
	data, _ := json.Marshal(parts)
	return fmt.Sprintf(`mkdir -p "$spec"; echo "Every room gets the same blue." >"$spec/spec.md"; more='"size":"split","parts":%s'`, data)
}

func room(title string, after ...int) ticket.Part {
	return ticket.Part{Title: title, Description: "Paint the " + title + ".", After: after}
}

// oversized files EXP-1, whose spec splits it. Its parts are small, and are numbered from EXP-2.
func (w *world) oversized(parts ...ticket.Part) string {
	key := w.File("Paint the house")
	w.Script("", ticket.Spec, `usual; more='"size":"small"'`)
	w.Script(key, ticket.Spec, splitsInto(parts...))
	w.Configure(`{"agents": {"qa": false}}`)
	return key
}

func (w *world) saysOf(key string) string { return w.run(exit.OK, "status", key).stdout.String() }

func TestAnOversizedTicketShipsAsThreePartsInOneTick(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"max_concurrent_issues": 1}, "repo": {"deploy_cmd": "ls EXP-*"}}`)
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Paint the house", Description: "In the owner's blue.", Priority: 2, Labels: []string{string(ticket.Lane)}})
	w.Script(key, ticket.Spec, splitsInto(room("hall", 3), room("attic", 1), room("cellar")))
	w.tick()

	var order []string
	for _, run := range w.Runs("", ticket.Build) {
		part := w.Linear.Issue(run.Ticket)
		order = append(order, part.Title)
		w.isIn(run.Ticket, "Done")
		equal(t, "parent", part.Parent, key)
		equal(t, "priority", part.Priority, 2)
		contains(t, run.Prompt, "In the owner's blue.", "Every room gets the same blue.")
	}
	equal(t, "order", strings.Join(order, " "), "cellar hall attic")
	equal(t, "merges", len(w.GitHub.Merges()), 3)
	w.isIn(key, "Done")
	equal(t, "the parent's runs", len(w.Runs(key, "")), 1)
	equal(t, "the parent's branch", w.history(key).Branch, "")
	lacks(t, w.Sh(`git -C "$1" for-each-ref`, w.Remote), "paint-the-house", "refs/bureau")
	equal(t, "alerts", len(w.alerts()), 0)

	w.Linear.Say(key, linearsim.Operator, "deploy")
	w.tick()
	contains(t, w.history(key).LastDeploy().Evidence, "EXP-2.txt", "EXP-3.txt", "EXP-4.txt")
}

func TestASplitIsCorrectedAndApprovedBeforeAnythingIsFiled(t *testing.T) {
	w := newWorld(t)
	var long []ticket.Part
	for i := range ticket.MaxParts {
		long = append(long, ticket.Part{Title: fmt.Sprint("Wall ", i), Description: strings.Repeat("Sand it.\n", 1300) + fmt.Sprint("End of wall ", i)})
	}
	key := w.oversized()
	w.Configure(`{"agents": {"approve_plan": true}}`)
	w.Script(key, ticket.Spec, splitsInto(room("hall", 2), room("attic", 1)), splitsInto(long...), splitsInto(room("porch"), room("shed")))
	w.tick()
	w.isIn(key, "Build, parked")
	contains(t, w.Runs(key, ticket.Spec)[1].Prompt, "in a circle")
	contains(t, w.history(key).Latest().Summary, "1. Wall 0", "10. Wall 9")
	equal(t, "the stored parts", fmt.Sprint(w.history(key).Parts()), fmt.Sprint(long))

	w.Linear.Say(key, linearsim.Member, "Only the porch and the shed")
	w.tick()
	contains(t, w.Runs(key, ticket.Spec)[2].Prompt, "End of wall 9", "Only the porch")
	equal(t, "tickets", len(w.Linear.Keys()), 1)

	if err := os.RemoveAll(w.Home); err != nil {
		t.Fatal(err)
	}
	w.Script("EXP-2", ticket.Spec, splitsInto(room("steps"), room("rail")), `usual; more='"size":"small"'`)
	w.Script("", ticket.Build, `touch "$dir/$BUREAU_TICKET.began"; until [ -e "$dir/EXP-2.began" ] && [ -e "$dir/EXP-3.began" ]; do sleep 0.02; done; usual`)
	w.Linear.Say(key, linearsim.Member, "approve")
	w.run(exit.OK, "shepherd", key)
	w.isIn(key, "Done")
	equal(t, "tickets", len(w.Linear.Keys()), 3)
	contains(t, w.Runs("EXP-2", ticket.Spec)[1].Prompt, "cannot be split again")
	lacks(t, w.Sh(`git -C "$1" for-each-ref`, w.Remote), "paint-the-house")
}

func TestAParentHoldsItsParts(t *testing.T) {
	w := newWorld(t)
	key := w.oversized(room("hall"), room("attic", 1), room("cellar", 2), room("porch", 3))
	w.Linear.AddLabel(key, "do not merge")
	w.tick()
	w.isIn("EXP-2", "Merge")
	contains(t, w.saysOf("EXP-2"), "EXP-1 is labelled do not merge")
	contains(t, w.saysOf(key), "0 of 4 sub-issues done")

	// A mark on the parent also reaches into the merge queue.
	w.GitHub.Protect(githubsim.Protection{Queue: true, Ruleset: true})
	for _, each := range w.Linear.Keys() {
		contains(t, fmt.Sprint(w.Linear.Issue(each).Labels), "do not merge")
		w.Linear.RemoveLabel(each, "do not merge")
	}
	w.tick()
	w.queueIs(1)
	w.tick() // which notes that nothing has changed
	w.Linear.EditDescription(key, linearsim.Member, "Do not merge until Friday.")
	w.tick()
	w.queueIs()
	w.GitHub.Protect(githubsim.Protection{})

	// A cancelled part is put to a person once, on the parent, and is not filed again.
	w.Linear.Move("EXP-3", "Canceled")
	w.Linear.EditDescription(key, linearsim.Member, "")
	w.Linear.Say(key, linearsim.Member, "Lovely colour")
	before := len(w.alerts())
	w.tick()
	w.isIn("EXP-2", "Done")
	runs := w.Runs("EXP-2", "")
	contains(t, runs[len(runs)-1].Prompt, "Lovely colour")
	w.isIn(key, "Build, parked")
	w.isIn("EXP-4", "Triage")
	equal(t, "new alerts", len(w.alerts())-before, 1)

	// A hold that comes while a part is at work.
	w.Linear.RemoveLabel(key, string(ticket.NeedsHuman))
	w.Script("EXP-4", ticket.CodeReview, "pause review")
	p := w.start("tick")
	w.Reached("review")
	w.Linear.AddLabel(key, string(ticket.Blocked))
	w.Release("review")
	p.exits(exit.OK)
	contains(t, w.saysOf("EXP-4"), "its parent EXP-1 has the blocked label")

	w.Linear.Move(key, "Canceled")
	w.tick()
	w.isIn("EXP-4", "Canceled")
	w.isIn("EXP-5", "Canceled")
	equal(t, "merges", len(w.GitHub.Merges()), 1)
	equal(t, "tickets", len(w.Linear.Keys()), 5)
}

func TestPartsShareTheParentsCap(t *testing.T) {
	w := newWorld(t)
	key := w.oversized(room("hall"), room("attic", 1), room("cellar", 1))
	w.Configure(`{"agents": {"max_ticket_usd": 4}}`)
	w.Script("", ticket.Build, "usual; usd=2")
	w.tick()
	w.isIn("EXP-2", "Done")
	equal(t, "builds", len(w.Runs("", ticket.Build)), 2)
	contains(t, w.history("EXP-3").Latest().Title, "EXP-1 and its sub-issues have spent $4.0")
	contains(t, w.history("EXP-4").Latest().Title, "their cap is $4.00")

	w.Linear.RemoveLabel("EXP-3", string(ticket.NeedsHuman))
	w.Linear.RemoveLabel("EXP-4", string(ticket.NeedsHuman))
	w.tick()
	w.isIn(key, "Done")
}

func TestPartsOnTwoMachinesStayWithinTheParentsCap(t *testing.T) {
	w := newWorld(t)
	key := w.oversized(room("hall"), room("attic"), room("cellar"))
	w.Configure(`{"agents": {"max_ticket_usd": 14, "max_day_usd": 0, "max_parallel": 2}}`)
	// Each run spends all that it is allowed.
	w.Script("", ticket.Spec, `usd=$(sed -n '/^--max-budget-usd$/{n;p;}' "$dir/args/$run") outcome=partial; sleep 0.3`)
	w.advance(key, ticket.Spec, ticket.Build)
	here, there := w.start("tick"), w.startOn("other", "tick")
	here.exits(exit.OK)
	there.exits(exit.OK)
	w.tick()

	var usd float64
	for _, each := range w.Linear.Keys() {
		usd += w.history(each).Records.USD()
		if each != key {
			equal(t, each+" parked for", w.history(each).Latest().Cause, ticket.OverBudget)
		}
	}
	equal(t, "spent", fmt.Sprintf("%.1f", usd), "14.0")
}

func TestASessionShowsAndStopsItsParts(t *testing.T) {
	w := newWorld(t).asApp()
	key, session, _ := w.delegated("Paint the house")
	w.Script(key, ticket.Spec, splitsInto(room("hall"), room("attic", 1)))
	w.Script("EXP-2", ticket.Spec, "pause spec")
	p := w.start("tick")
	w.Reached("spec")
	w.Linear.Prompt(session, linearsim.Member, "", "stop")
	w.Release("spec")
	p.exits(exit.OK)
	w.tick()
	contains(t, fmt.Sprint(w.Linear.Session(session).Plan), "{spec completed}", "EXP-2 hall", "{EXP-3 attic pending}")
	contains(t, w.saysOf("EXP-2"), "its parent EXP-1 was stopped")
}

func TestAFinishedParentHearsALateFollowUpAndStaysWhereItIsMoved(t *testing.T) {
	w := newWorld(t).asApp()
	w.Configure(`{"agents": {"qa": false, "merge": false}}`)
	key, session, _ := w.delegated("Paint the house")
	secret := w.attach("salaries.csv", "another ticket's file")
	w.Script("", ticket.Spec, `usual; more='"size":"small"'`)
	w.Script(key, ticket.Spec, splitsInto(room("hall"), ticket.Part{Title: "attic", Description: secret}))
	w.Linear.Prompt(session, linearsim.Member, "Use blue: "+w.attach("swatch.txt", "blue"), "")
	w.tick()
	contains(t, w.Runs("EXP-3", ticket.Spec)[0].Prompt, "swatch.txt: /")
	lacks(t, w.Runs("EXP-3", ticket.Spec)[0].Prompt, "salaries.csv: /")
	w.run(exit.OK, "shepherd", key)

	for pr := 1; pr <= 2; pr++ {
		if err := w.GitHub.MergeByHand(pr); err != nil {
			t.Fatal(err)
		}
	}
	w.Linear.Prompt(session, linearsim.Member, "And the shed?", "")
	w.tick()
	w.isIn(key, "Done")
	_, asked, _ := strings.Cut(w.Runs(key, ticket.Answer)[0].Prompt, "## Answer this")
	contains(t, asked, "And the shed?")
	lacks(t, asked, "Use blue")

	w.Linear.Move(key, "Build")
	w.tick()
	w.isIn(key, "Build")
	contains(t, w.saysOf(key), "moved back")
}
