package e2e

import (
	"fmt"
	"strings"
	"testing"

	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// awaitingCI is a world with one approved ticket whose CI is still running.
func awaitingCI(t *testing.T) (*world, string) {
	w := newWorld(t)
	w.Configure(short)
	w.Configure(`{"agents": {"ci_wait_seconds": 0}}`)
	w.GitHub.SetPermission("ada", "write")
	w.GitHub.HoldCI(true)
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Limit refunds", Description: "- [ ] The limit is 500.", Labels: []string{"lane-2"}})
	w.tick()
	w.isIn(key, "Merge")
	w.GitHub.HoldCI(false)
	return w, key
}

func TestWordsAfterApprovalAreReadBeforeTheMerge(t *testing.T) {
	t.Parallel()
	places := map[string]func(w *world, key, words string){
		"ticket":       func(w *world, key, words string) { w.Linear.Say(key, linearsim.Operator, words) },
		"pull request": func(w *world, _, words string) { w.GitHub.Say(1, "ada", words) },
	}
	for place, say := range places {
		for outcome, want := range map[ticket.Outcome]struct {
			state  string
			builds int
		}{ticket.Finished: {"Done", 1}, ticket.Partial: {"Done", 1}, ticket.Rework: {"Done", 2}, ticket.AsksPerson: {"Merge, parked", 1}} {
			t.Run(place+"/"+string(outcome), func(t *testing.T) {
				w, key := awaitingCI(t)
				w.Script(key, ticket.Screen, "summary='It is in EXP-1.txt.'; outcome="+string(outcome))
				say(w, key, "Some later words")
				w.tick()
				w.isIn(key, want.state)
				builds := w.Runs(key, ticket.Build)
				equal(t, "builds", len(builds), want.builds)
				contains(t, w.Runs(key, ticket.Screen)[0].Prompt, " UTC:\nSome later words") // only its time orders it among other places' comments
				switch {
				case outcome == ticket.Rework:
					contains(t, builds[1].Prompt, "Some later words")
				case outcome == ticket.Partial && place == "pull request":
					comments := w.GitHub.PR(1).Comments
					contains(t, comments[len(comments)-1].Body, "It is in EXP-1.txt.")
				case outcome == ticket.AsksPerson:
					equal(t, "alerts", len(w.alerts()), 1)
					w.Linear.RemoveLabel(key, "needs-human")
					w.tick()
					w.isIn(key, "Done")
				}
				equal(t, "readings", len(w.Runs(key, ticket.Screen)), 1)
			})
		}
	}
}

func TestSmallTalkNeitherParksNorAlertsAgain(t *testing.T) {
	w, key := awaitingCI(t)
	w.Configure(`{"agents": {"merge": false}}`)
	for i := range 17 { // more than the watchdog allows a ticket that makes no progress
		w.GitHub.Say(1, "ada", fmt.Sprint("Back from lunch, day ", i))
		w.tick()
	}
	w.isIn(key, "Merge")
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 1)
	equal(t, "alerts", len(w.alerts()), 1)
}

func TestWordsThatCannotBeReadHoldTheMerge(t *testing.T) {
	w, key := awaitingCI(t)
	w.Script(key, ticket.Screen, "exit 1")
	w.Linear.Say(key, linearsim.Operator, "Wait")
	for range 3 {
		w.tick()
	}
	w.isIn(key, "Merge, parked")
	equal(t, "merges", len(w.GitHub.Merges()), 0)
}

func TestAnApprovalCoversOneWording(t *testing.T) {
	t.Parallel()
	for description, reviews := range map[string]int{"- [ ] The limit is 50.": 2, "* \\[X\\] The limit  is 500.\r\n\r\nmerge": 1} {
		t.Run(description, func(t *testing.T) {
			w, key := awaitingCI(t)
			w.Linear.EditDescription(key, linearsim.Operator, description)
			w.tick()
			w.isIn(key, "Done")
			runs := w.Runs(key, ticket.CodeReview)
			equal(t, "reviews", len(runs), reviews)
			if reviews == 2 {
				contains(t, runs[1].Prompt, "The limit is 50.", key+".txt")
			}
		})
	}
}

func TestWordsAreNeverTakenForReadByMistake(t *testing.T) {
	t.Parallel()
	for name, meddle := range map[string]func(w *world, key string){
		"a comment is edited after its reading": func(w *world, key string) {
			w.Script(key, ticket.Screen, "usual", "outcome=needs_human")
			w.GitHub.HoldCI(true)
			w.GitHub.Say(1, "ada", "Looks fine")
			w.tick()
			w.GitHub.Amend(1, func(pr *githubsim.PR) { pr.Comments[len(pr.Comments)-1].Body = "EDIT: wait" })
		},
		"the ticket is moved during the reading": func(w *world, key string) {
			w.Script(key, ticket.Screen, "pause here; outcome=needs_human")
			w.GitHub.Say(1, "ada", "Wait")
			w.during(func(*process) { w.Linear.Move(key, "Build Review") }, "run", "merge", key).code()
		},
		"a resume with no words came first": func(w *world, key string) {
			w.Script(key, ticket.Screen, "outcome=needs_human")
			w.Linear.Say(key, linearsim.Operator, "🛑")
			w.Linear.Say(key, linearsim.Operator, ticket.Record{Outcome: ticket.Noted, Title: "Resumed", Repo: standin.Repo}.Render())
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, key := awaitingCI(t)
			meddle(w, key)
			w.GitHub.HoldCI(false)
			w.tick()
			w.isIn(key, "Merge, parked")
		})
	}
}

func TestAQuestionInLinearIsAnsweredOnlyThere(t *testing.T) {
	w, key := awaitingCI(t)
	w.Script(key, ticket.Screen, "outcome=partial; summary='Acme is covered.'")
	w.GitHub.Say(1, "ada", "Thanks")
	w.Linear.Say(key, linearsim.Operator, "Does it cover Acme?")
	w.tick()
	contains(t, fmt.Sprint(w.Linear.Issue(key).Comments), "Acme is covered.")
	lacks(t, fmt.Sprint(w.GitHub.PR(1)), "Acme")
}

func TestAnObjectionInAResolvedThreadIsRead(t *testing.T) {
	w, key := awaitingCI(t)
	w.GitHub.HoldCI(true)
	id := w.GitHub.AddThread(1, "ada", "EXP-1.txt", 1, "Is this right?")
	w.GitHub.Resolve(1, id)
	w.GitHub.Reply(1, id, "ada", "Wait, do not merge: this charges twice.")
	w.Script(key, ticket.Screen, "outcome=needs_human")
	w.GitHub.HoldCI(false)
	w.tick()
	equal(t, "merges", len(w.GitHub.Merges()), 0)
}

func TestWordsAddedToTheDescriptionAreRead(t *testing.T) {
	t.Parallel()
	const words = "Legal has yet to see this.\n"
	for name, edit := range map[string]func(body string) string{
		"above":               func(body string) string { return words + "\n" + body },
		"as a warning":        func(body string) string { return "> [!WARNING]\n> " + words + "\n" + body },
		"in bureau's summary": func(body string) string { return strings.Replace(body, "went well.\n", "went well.\n"+words, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			w, key := awaitingCI(t)
			pr := w.GitHub.PR(1)
			w.GitHub.Edit(1, pr.Title, edit(pr.Body))
			w.Script(key, ticket.Screen, "outcome=needs_human")
			w.tick()
			w.isIn(key, "Merge, parked")
			contains(t, w.Runs(key, ticket.Screen)[0].Prompt, words)
		})
	}
}

func TestAnAnswerThatFindsADefectIsNoLeaveToMerge(t *testing.T) {
	w, key := awaitingCI(t)
	w.Script(key, ticket.Screen, "outcome=partial; finding blocker a 1 twice")
	w.GitHub.Say(1, "ada", "Can this charge twice?")
	w.tick()
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 2)
}

func TestACommentMayAskForAChangeAndAHold(t *testing.T) {
	w, key := awaitingCI(t)
	w.Script(key, ticket.Screen, "outcome=needs_human; finding major a 1 rename")
	w.GitHub.Say(1, "ada", "Rename the flag, and hold this until the release.")
	w.tick()
	w.isIn(key, "Merge, parked")
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 2)
	w.Linear.RemoveLabel(key, "needs-human")
	w.tick()
	w.isIn(key, "Done")
}

func TestATicketsTitleHoldsItsMerge(t *testing.T) {
	w, key := awaitingCI(t)
	w.Linear.EditTitle(key, "[WIP] Limit refunds")
	w.tick()
	w.isIn(key, "Merge")
	contains(t, w.alerts()[0], "title")
}
