package e2e

import (
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

const shopFlight = `---
workspace: shop
persona: programmer
out: pr
priority: 10
on:
  linear_delegation:
    team: EXP
---

# Shop tickets

Keep the change small, and name the test that proves it.
`

const thinkingFlight = `---
workspace: shop
priority: 20
on:
  linear_delegation:
    labels: [needs-design]
---

# Think, then build

## outline

> persona: architect
> out: respond

List the parts that this ticket touches and the cases that could go wrong.

## change

> persona: programmer
> needs: outline
> out: pr
> gate: ci

Make the change that the outline describes.
`

// flying gives the world one flight, which takes every ticket.
func (w *world) flying(frontMatter, body string) *world {
	w.Write(".bureau/flights/only.md", "---\non:\n  linear_delegation: {}\n"+frontMatter+"\n---\n# Only\n\n"+body)
	return w
}

// flown is a ticket's flight records in short, such as "plan:done plan@ci:rework".
func (w *world) flown(key string) string {
	var words []string
	for _, r := range w.history(key).Records.Where(func(r ticket.Record) bool { return r.Step != "" }) {
		words = append(words, r.Step+":"+string(r.Outcome))
	}
	return strings.Join(words, " ")
}

func TestBothDocumentedFlightsRun(t *testing.T) {
	w := newWorld(t).asApp()
	w.Write(".bureau/flights/shop.md", shopFlight)
	w.Write(".bureau/flights/think.md", thinkingFlight)
	w.Write(".bureau/flights/elsewhere.md", "---\nworkspace: api\npriority: 99\non:\n  linear_delegation: {}\n---\n# For another repository\n")
	simple, _, _ := w.delegated("Add a greeting")
	hard, session, _ := w.delegated("Rework the cart", "needs-design")
	w.Script(hard, ticket.Build, "summary='Mind the empty cart.'", "usual")
	contains(t, w.run(exit.OK, "flight", "list").stdout.String(), "labels needs-design", "outline, change")
	contains(t, w.run(exit.OK, "flight", "match", hard).stdout.String(), "goes to example/shop, with the flight think")
	w.run(exit.OK, "flight", "check")
	w.tick()

	equal(t, "story", w.story(simple), "admitted "+happyStory)
	contains(t, w.Runs(simple, ticket.Build)[0].Prompt, "Keep the change small")
	w.isIn(hard, "Done")
	equal(t, "steps", w.flown(hard), "outline:done change:done change@ci:done")
	equal(t, "runs", len(w.Runs(hard, "")), 4)
	contains(t, w.Runs(hard, ticket.Build)[1].Prompt, "Mind the empty cart.", "Make the change that the outline describes.")
	equal(t, "plan", w.sessionPlan(session), "[{outline completed} {change completed} {qa completed} {code-review completed} {merge completed}]")
}

func TestAShortFlightHasItsOwnModelAndAuthor(t *testing.T) {
	w := newWorld(t).asApp().flying("route: short\nmodel: haiku\nservice_profile: bot", "")
	w.Configure(`{"agents": {"merge": false}, "service_profiles": {"bot": {"git_name": "Shop Bot", "git_email": "bot@example.com"}}}`)
	key, _, _ := w.delegated("Fix a typo")
	picky, _, _ := w.delegated("Fix another")
	w.Script("", ticket.Build, writesProse)
	w.Linear.EditDescription(picky, linearsim.Member, "[model=opus]")
	w.tick()
	equal(t, "story", w.story(key), "admitted build:done code-review:done merge:awaiting")
	contains(t, strings.Join(w.Runs(key, ticket.Build)[0].Args, " "), "--model haiku")
	contains(t, strings.Join(w.Runs(picky, ticket.Build)[0].Args, " "), "--model opus")
	equal(t, "author", w.Sh(`git -C "$1" log -1 --format=%an "$2"`, w.Remote, w.history(key).Branch), "Shop Bot")
}

func TestAServiceProfileBringsItsOwnToken(t *testing.T) {
	w := newWorld(t).asApp().buildOnly().flying("service_profile: bot", "")
	w.Configure(`{"service_profiles": {"bot": {"github_token_env": "BOT_TOKEN"}}}`)
	key, _, _ := w.delegated("Fix a typo")
	contains(t, w.start("tick").exits(exit.BadConfig).stderr.String(), "service_profiles.bot")
	w.Env = append(w.Env, "GH_TOKEN=ghp_one0that0github0refuses", "BOT_TOKEN="+standin.GitHubToken)
	w.tick()
	contains(t, w.story(key), "build:done")
	equal(t, "pull request", w.history(key).PR, 1)
}

func TestAFlightFansOutAndResumesAfterACrash(t *testing.T) {
	w := newWorld(t).asApp().flying("out: respond", `## look
> each: the services
Study {}.
## sum
> needs: look
Sum up.
## polish
> continues: sum
Shorten it.
`)
	// Each copy waits for the other, so they must run side by side.
	w.Script("", ticket.Build, `case $(cat "$prompt") in
		*'List this collection'*) more='"items":["(old) cart","search"]' ;;
		*'Study (old) cart.'*) : >"$dir/search.released"; pause cart; summary='Cart is slow.' ;;
		*'Study search.'*) : >"$dir/cart.released"; pause search; summary='Search is fine.'; [ $attempt -gt 3 ] || exit 1 ;;
		*) summary='Only the cart is slow.' ;;
		esac`)
	key, session, _ := w.delegated("What is slow?")
	w.tick()
	equal(t, "steps before the crash", w.flown(key), "look#list:done look#1:done")
	equal(t, "plan", w.sessionPlan(session), "[{look inProgress} {sum pending} {polish pending}]")
	w.tick()
	equal(t, "steps", w.flown(key), "look#list:done look#1:done look#2:done sum:done polish:done")
	runs := w.Runs(key, "")
	contains(t, runs[4].Prompt, "Cart is slow.", "Search is fine.")
	lacks(t, strings.Join(runs[4].Args, " "), "--resume")
	contains(t, strings.Join(runs[5].Args, " "), "--resume")
	contains(t, w.transcript(session), "Only the cart is slow.", "response: **The flight is over")
	equal(t, "branch", w.history(key).Branch, "")

	w.Linear.Prompt(session, linearsim.Member, "In French, please", "")
	w.tick()
	contains(t, w.Runs(key, "")[6].Prompt, "In French, please")
	equal(t, "status", w.Linear.Session(session).Status, "complete")
}

func TestAFlightsGatesSendItsStepBack(t *testing.T) {
	w := newWorldWith(t, standin.Options{CI: "test ! -e red"}).asApp().buildOnly().flying("", `## plan
> out: respond
> gate: review, approve
Plan it.
## change
> needs: plan
> gate: ci
Do it.
`)
	w.Script("", ticket.Build, "summary='Plan A'", "finding major '' 0 'It forgets guests'", "summary='Plan B'", ":", "summary='Plan C'", ":",
		"usual; : >red", "rm red")
	key, session, _ := w.delegated("Add a greeting")
	w.tick()
	contains(t, w.Runs(key, "")[2].Prompt, "It forgets guests")
	w.Linear.Prompt(session, linearsim.Member, "Leave the footer alone", "")
	w.tick()
	contains(t, w.Runs(key, "")[4].Prompt, "Leave the footer alone")
	w.isIn(key, "Build, parked")
	w.Linear.Prompt(session, linearsim.Member, "Approve", "")
	w.tick()
	w.isIn(key, "Merge")
	equal(t, "steps", strings.ReplaceAll(w.flown(key), " change@ci:rerun", ""), "plan:done plan@review:rework plan:done plan@review:done plan@approve:parked plan@approve:rework "+
		"plan:done plan@review:done plan@approve:parked plan@approve:done change:done change@ci:rework change:done change@ci:done")
	equal(t, "runs", len(w.Runs(key, "")), 8)
}

func TestAFlightStaysUnderItsCaps(t *testing.T) {
	w := newWorld(t).asApp().flying("out: respond", "## one\nFirst.\n## two\n> needs: one\n> each: the files\nThen {}.\n")
	w.Configure(`{"agents": {"max_ticket_usd": 1}}`)
	w.Script("", ticket.Build, "usd=1", `more='"items":[`+strings.Repeat(`"a",`, 20)+`"a"]'`)
	key, _, _ := w.delegated("Survey the code")
	w.tick()
	equal(t, "park", w.history(key).Latest().Cause, ticket.OverBudget)
	w.Linear.RemoveLabel(key, "needs-human")
	w.tick()
	contains(t, w.history(key).Latest().Title, "21 items, and at most 20")
	equal(t, "runs", len(w.Runs(key, "")), 2)
}

func TestABadFlightIsRefusedAndTheLastGoodOneStays(t *testing.T) {
	w := newWorld(t).asApp().buildOnly().flying("", "Be brief.\n")
	s := w.serve("--poll", "1h")
	s.idle()
	for _, bad := range [][3]string{
		{"", "## a\n> needs: b\nA.\n## b\n> needs: a\nB.\n", "only.md:8: "},
		{"", "## a\n> needs: nobody\nA.\n", "nobody"},
		{"out: respond", "## a\n> gate: merge\nA.\n", `only.md:8: step "a" has gate: merge`},
		{"colour: red", "", "only.md:4: "},
		{"persona: wizard", "", "only.md:4: "},
	} {
		contains(t, w.flying(bad[0], bad[1]).run(exit.BadConfig, "flight", "check").stderr.String(), bad[2])
	}
	key, session, created := w.delegated("Add a greeting")
	s.hook(created)
	w.hears(session, "elicitation: ")
	s.idle()
	s.hook(w.Linear.Prompt(session, linearsim.Member, "", "stop"))
	s.idle()
	contains(t, w.Runs(key, ticket.Build)[0].Prompt, "Be brief.")
	equal(t, "reports", strings.Count(s.stderr.String(), "wizard"), 1)

	w.flying("", "").Write(".bureau/flights/rival.md", "---\non:\n  linear_delegation: {team: EXP}\n---\n# Rival\n")
	contains(t, w.run(exit.BadConfig, "flight", "check").stderr.String(), "overlaps")
}

func TestAFollowUpReachesAStepThatCanActOnIt(t *testing.T) {
	w := newWorld(t).asApp().flying("", "## change\n> out: push\nDo it.\n## report\n> needs: change\n> out: respond\nDescribe it.\n")
	w.Script("", ticket.Build, "usual", "pause here", ":", "echo blue >colour.txt")
	key, session, _ := w.delegated("Paint it")
	s := w.serve("--poll", "200ms")
	w.Reached("here")
	s.hook(w.Linear.Prompt(session, linearsim.Member, "Make it blue", ""))
	w.hears(session, "The flight is over")
	equal(t, "steps", w.flown(key), "change:done report:done change:done")
	equal(t, "pushed", w.Show(w.history(key).Branch, "colour.txt"), "blue")
	equal(t, "pull request", w.history(key).PR, 0)
}

func TestAFlightAppliesHoweverATicketIsAdmitted(t *testing.T) {
	t.Parallel()
	for name, labels := range map[string][]string{"tick": {"lane-2", "plan-first"}, "shepherd": {"plan-first"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Write(".bureau/flights/plan.md", "---\non:\n  linear_delegation:\n    labels: [plan-first]\n---\n\n# Plan first\n\n"+
				"## outline\n\n> out: respond\n> gate: approve\n\nOutline it.\n\n## change\n\n> needs: outline\n\nMake it.\n")
			key := w.Linear.AddIssue(linearsim.Issue{Title: "Risky", Labels: labels})
			if name == "shepherd" {
				w.run(exit.NeedsHuman, "shepherd", key)
			}
			w.tick()
			w.isIn(key, "Build, parked")
			equal(t, "pull requests before the plan is approved", len(w.GitHub.PRs()), 0)

			w.Linear.RemoveLabel(key, "plan-first")
			w.Linear.RemoveLabel(key, "needs-human")
			w.tick()
			w.isIn(key, "Done")
			equal(t, "flight", w.history(key).Flight, "plan")
		})
	}
}

func TestAFlightsGateOutlastsItsDeletedRecord(t *testing.T) {
	w := newShortWorld(t).flying("", "## change\n\n> out: pr\n> gate: approve\n\nMake it.\n")
	key := w.File("Gated")
	w.Script(key, ticket.Build, "pause here; usual")
	w.during(func(*process) { w.Linear.DeleteComment(w.Linear.Issue(key).Comments[0].ID, false) }, "tick").code()
	w.start("tick").code()
	equal(t, "merges", len(w.GitHub.Merges()), 0)
}

func TestALostFlightComesBackWithItsLabel(t *testing.T) {
	t.Parallel()
	for restored, want := range map[bool]string{true: "Build, parked", false: "Done"} {
		t.Run(want, func(t *testing.T) {
			w := newShortWorld(t)
			w.Write(".bureau/flights/gated.md", "---\non:\n  linear_delegation:\n    labels: [gated]\n---\n\n# Gated\n\n## change\n\n> out: pr\n> gate: approve\n\nMake it.\n")
			key := w.Linear.AddIssue(linearsim.Issue{Title: "Risky", Labels: []string{"lane-2", "gated"}})
			w.Script(key, ticket.Build, "pause here; usual", "usual")
			w.during(func(*process) {
				w.Linear.DeleteComment(w.Linear.Issue(key).Comments[0].ID, false)
				w.Linear.RemoveLabel(key, "gated")
			}, "tick").code()
			w.start("tick").code()
			equal(t, "cause", w.history(key).LastPark().Cause, ticket.Missing)
			if restored {
				w.Linear.AddLabel(key, "gated")
			}
			w.Linear.RemoveLabel(key, "needs-human")
			w.tick()
			w.isIn(key, want)
		})
	}
}
