package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// stepIssues gives the keys of the sub-issues that a ticket's flight has filed.
func (w *world) stepIssues(key string) (keys []string) {
	for _, issue := range w.history(key).StepIssues() {
		keys = append(keys, issue.Key)
	}
	return keys
}

func TestAFlightShipsTwoPullRequestsWithAMergeGateBetweenThem(t *testing.T) {
	w := newShortWorld(t).asApp().flying("model: haiku", `## outline
> out: respond
Outline it.
## expand
> needs: outline
> branch: main
Add the new column.
## prove
> continues: expand
> gate: ci, merge
Test it.
## contract
> needs: prove
Drop the old column.
## sum
> needs: contract
> out: respond
> gate: merge
Say what was dropped.
`)
	contains(t, w.run(exit.OK, "flight", "check").stdout.String(), "only:\n  the ticket: outline\n"+
		"  sub-issue 1: expand, prove; branch main; after outline\n  sub-issue 2: contract, sum; after the merge of sub-issue 1\n")
	w.Script("", ticket.Build, `case $(grep '^## Your step' "$prompt") in
		*outline*) summary='Mind the index.' ;;
		*expand*) usual ;;
		*prove*) echo new >new.txt; summary='The new column is filled.' ;;
		*contract*) cp new.txt seen.txt; usual ;;
		esac`)
	key, session, _ := w.delegated("Rename a column")
	w.tick()

	w.isIn(key, "Done")
	subs := w.stepIssues(key)
	equal(t, "sub-issues", len(subs), 2)
	equal(t, "merges", len(w.GitHub.Merges()), 2)
	equal(t, "the parent's branch", w.history(key).Branch, "")
	equal(t, "what the second started from", w.Show("main", "seen.txt"), "new")
	for i, sub := range subs {
		w.isIn(sub, "Done")
		equal(t, "pull request", w.history(sub).PR, i+1)
		equal(t, "reviews", len(w.Runs(sub, ticket.CodeReview)), 1)
		contains(t, strings.Join(w.Runs(sub, ticket.Build)[0].Args, " "), "--model haiku")
	}
	equal(t, "first steps", w.flown(subs[0]), "expand:done prove:done prove@ci:done")
	equal(t, "branch", filepath.Base(w.history(subs[0]).Branch), "2-main")
	first, second := w.Runs(subs[0], ticket.Build), w.Runs(subs[1], ticket.Build)
	contains(t, first[0].Prompt, "Mind the index.", "Rename a column")
	contains(t, strings.Join(first[1].Args, " "), "--resume")
	contains(t, second[0].Prompt, "The new column is filled.")
	equal(t, "plan", w.sessionPlan(session), "[{outline completed} {expand completed} {prove completed} {contract completed} {sum completed}]")
}

func TestOnlyAMergePassesAMergeGate(t *testing.T) {
	const steps = "## move\n> each: the services\n> branch: feat/{}\n> gate: merge\nMove {}.\n## side\n> gate: merge\nAside.\n" +
		"## after\n> needs: side\n> out: respond\nReport.\n## sum\n> needs: move\n> out: respond\nSum up.\n"
	w := newShortWorld(t).flying("", steps)
	w.Configure(`{"agents": {"merge": false}}`)
	w.Script("", ticket.Build, `case $(cat "$prompt") in
		*'List this collection'*) more='"items":["../Cart; [model=opus]","search"]' ;;
		*'It is to respond'*) : ;;
		*) usual ;;
		esac`)
	key := w.File("Move to the new client")
	w.tick()
	subs := w.stepIssues(key)
	equal(t, "sub-issues", len(subs), 3)
	side, cart, search := subs[0], subs[1], subs[2]
	equal(t, "branch", filepath.Base(w.history(cart).Branch), "3-feat-cart-model-opus")
	contains(t, w.Runs(search, ticket.Build)[0].Prompt, "Move search.")
	lacks(t, strings.Join(w.Runs(cart, ticket.Build)[0].Args, " "), "opus")

	// A person's merge frees its dependants, while the other sub-issues are open.
	if err := w.GitHub.MergeByHand(w.history(side).PR); err != nil {
		t.Fatal(err)
	}
	w.tick()
	contains(t, w.flown(key), "after:done")

	w.GitHub.Close(w.history(cart).PR)
	w.Linear.Move(cart, "Done")
	w.tick()
	w.isIn(key, "Build, parked")
	contains(t, w.history(key).Latest().Title, cart+" is Done, but")
	w.Linear.Move(search, "Canceled")
	w.Linear.RemoveLabel(key, "needs-human")
	w.tick()
	w.isIn(key, "Build, parked")
	lacks(t, w.flown(key), "sum:")

	// What is filed stays filed, though the file no longer asks for sub-issues.
	w.flying("", strings.NewReplacer("> gate: merge\n", "", "> branch: feat/{}\n", "").Replace(steps))
	w.Linear.RemoveLabel(key, "needs-human")
	w.tick()
	w.isIn(key, "Done")
	equal(t, "pull requests", len(w.GitHub.PRs()), 3)
	runs := w.Runs(key, ticket.Build)
	contains(t, runs[len(runs)-1].Prompt, "Sum up.", "did not see this work merge")

	w.Linear.Move(key, "Build")
	w.tick()
	w.isIn(key, "Build")
	equal(t, "cause", w.history(key).Latest().Cause, ticket.MovedBack)
}

func TestTheManualsFlightsAreGood(t *testing.T) {
	manual, err := os.ReadFile("../docs/flights.md")
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(t)
	for _, example := range regexp.MustCompile("(?s)`(\\.bureau/flights/[a-z-]+\\.md)`:\n\n```markdown\n(.*?)```\n").FindAllStringSubmatch(string(manual), -1) {
		w.Write(example[1], example[2])
	}
	_, plan, _ := strings.Cut(string(manual), "$ bureau flight check\n")
	plan, _, _ = strings.Cut(plan, "```")
	contains(t, plan, "sub-issue 3")
	contains(t, w.run(exit.OK, "flight", "check").stdout.String(), plan, "Good flights: 3. Faults: 0.")
}

func TestASubIssueOutlastsItsFlightsFile(t *testing.T) {
	const steps = "## plan\n> out: respond\n> gate: approve\nPlan it.\n## change\n> needs: plan\n> gate: approve, merge\nMake it.\n"
	w := newShortWorld(t).flying("", steps)
	key := w.File("Risky")
	w.Script(key, ticket.Build, ":")
	w.tick()
	equal(t, "sub-issues before the plan is approved", len(w.stepIssues(key)), 0)
	w.Linear.Say(key, linearsim.Member, "approve")
	w.tick()
	sub := w.stepIssues(key)[0]
	resume := func() {
		w.Linear.RemoveLabel(sub, "needs-human")
		w.tick()
	}

	w.Sh(`rm "$1/.bureau/flights/only.md"`, w.Checkout)
	resume()
	contains(t, w.history(sub).Latest().Title, "no longer exists")
	w.flying("", "## other\n> out: respond\nLook.\n")
	w.Script(key, ticket.Build, ":")
	resume()
	contains(t, w.history(sub).Latest().Title, "no longer has a step")
	w.flying("", steps)
	resume()
	w.isIn(key, "Done")
	equal(t, "merges", len(w.GitHub.Merges()), 1)
}

func TestANightlyFlightGoesOnPastASubIssueWithNothingToChange(t *testing.T) {
	w := newShortWorld(t)
	w.Configure(`{"agents": {"merge": false}, "service_profiles": {"bot": {"git_name": "Shop Bot", "git_email": "bot@example.com"}}}`)
	nightly, _ := dailyAt(6)
	w.Write(".bureau/flights/upkeep.md", "---\nservice_profile: bot\n"+nightly+"\n---\n# Upkeep\n\n## update\n> gate: merge\nUpdate.\n## tidy\n> needs: update\nTidy.\n")
	w.Script("EXP-2", ticket.Build, "summary='All is up to date.'")
	w.tick()
	w.isIn("EXP-2", "Done")
	contains(t, w.Runs("EXP-3", ticket.Build)[0].Prompt, "nothing was merged", "All is up to date.")
	equal(t, "author", w.Sh(`git -C "$1" log -1 --format=%an "$2"`, w.Remote, w.history("EXP-3").Branch), "Shop Bot")
}
