package e2e

import (
	"os"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func (w *world) builds(key string) int { return len(w.Runs(key, ticket.Build)) }

func TestAPlanIsSentBackAndThenApproved(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"qa": false}}`)
	key := w.File("Paint it")
	w.Linear.AddLabel(key, string(ticket.NeedsPlanApproval))
	w.Linear.Say(key, linearsim.Member, "approve")
	w.Script(key, ticket.ReviewSpec, `echo "Use a roller." >>"$spec/plan.md"`, "true")
	w.tick()
	w.isIn(key, "Build, parked")
	contains(t, w.lastOnPhone(), "Use a roller.", "T001", "Reply `approve`")

	w.Linear.Say(key, linearsim.Guest, "approve")
	w.Linear.RemoveLabel(key, string(ticket.NeedsHuman))
	w.tick()
	contains(t, w.run(exit.OK, "status").stdout.String(), "waits for the reply `approve`")
	equal(t, "alerts", len(w.alerts()), 1)

	w.Linear.Say(key, linearsim.Member, "Make it blue")
	w.tick()
	w.isIn(key, "Build, parked")
	contains(t, w.Runs(key, ticket.Spec)[1].Prompt, "asks for changes to the plan", "Make it blue")
	equal(t, "alerts", len(w.alerts()), 2)
	equal(t, "builds", w.builds(key), 0)

	if err := os.RemoveAll(w.Home); err != nil {
		t.Fatal(err)
	}
	w.Linear.Say(key, linearsim.Member, "Approve.")
	w.tick()
	w.isIn(key, "Done")
}

func TestAPrivatePlanIsApprovedOnThePhone(t *testing.T) {
	w := newWorld(t)
	w.Configure(privateSpecs)
	w.Configure(`{"agents": {"approve_plan": true, "spec_review": false, "qa": false}, "telegram": {"commands": true}}`)
	w.Linear.DeleteLabel(string(ticket.NeedsPlanApproval))
	key := w.File("Paint it")
	w.tick()
	first := w.Telegram.Messages()[0].ID
	w.typeOnPhone("Make it blue", first)
	w.tick()
	second := w.Telegram.Messages()[len(w.alerts())-1]
	contains(t, second.Text, "T001")

	w.typeOnPhone("approve", first)
	w.tick()
	contains(t, w.lastOnPhone(), "Nothing was done")
	equal(t, "builds", w.builds(key), 0)
	w.typeOnPhone("approve", second.ID)
	w.tick()
	w.isIn(key, "Done")
}

func TestAPlanIsApprovedInItsSession(t *testing.T) {
	w := newWorld(t).asApp().buildOnly()
	w.Configure(`{"agents": {"approve_plan": true}}`)
	s := w.serve()
	key, session, webhook := w.delegated("Paint it")
	s.hook(webhook)
	w.hears(session, "The plan needs a person's approval")
	equal(t, "builds", w.builds(key), 0)
	s.hook(w.Linear.Prompt(session, linearsim.Member, "approve", ""))
	w.eventually("the build", func() bool { return strings.Contains(w.story(key), "build:done") })
	lacks(t, w.Runs(key, ticket.Build)[0].Prompt, "Follow-ups")
}

func TestAReplyInItsThreadAnswersAQuestion(t *testing.T) {
	w := newWorld(t).buildOnly()
	key := w.File("Paint it")
	const asks = "outcome=needs_human summary="
	w.Script(key, ticket.Build, asks+"'Which colour?'", asks+"'Which shade?'", "usual")
	answer := func(by ticket.Person, words string) {
		w.Linear.Reply(w.history(key).LastPark().ID, by, words)
		w.tick()
	}
	w.tick()
	answer(linearsim.Guest, "Red")
	equal(t, "builds", w.builds(key), 1)
	answer(linearsim.Member, "Blue")
	contains(t, w.Runs(key, ticket.Build)[1].Prompt, "Blue")
	contains(t, w.lastOnPhone(), "Which shade?")

	w.Linear.AddLabel(key, string(ticket.Blocked))
	answer(linearsim.Member, "Navy")
	w.isIn(key, "Build, parked")
	equal(t, "alerts", len(w.alerts()), 2)
	w.Linear.RemoveLabel(key, string(ticket.Blocked))
	w.tick()
	contains(t, w.story(key), "build:done")
	contains(t, w.Runs(key, ticket.Build)[2].Prompt, "Navy")
}
