package e2e

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

const changeWorkflow = "mkdir -p .github/workflows; echo x >.github/workflows/ci.yml"

type gateAnswer struct {
	Ticket, Decision, Note string
	Reasons, Unjudged      []string
}

// gateSays runs `bureau gate`, and expects this decision, with these words among its reasons.
func (w *world) gateSays(pr int, decision string, words ...string) (got gateAnswer) {
	w.t.Helper()
	if err := json.Unmarshal([]byte(w.run(exit.OK, "gate", strconv.Itoa(pr), "--json").stdout.String()), &got); err != nil {
		w.t.Fatal(err)
	}
	contains(w.t, strings.Join(got.Reasons, "\n"), words...)
	equal(w.t, "the decision", got.Decision, decision)
	return got
}

func TestTheGateCommandAgreesWithTheMergeStage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		build           string
		then            func(w *world, key string)
		decision, words string
		stageEnds       exit.Code
	}{
		"nothing in the way": {"usual", func(*world, string) {}, "merge", "", exit.OK},
		"a protected path":   {changeWorkflow, func(*world, string) {}, "wait", ".github/workflows/ci.yml", exit.OK},
		"a protected path, cleared": {changeWorkflow, func(w *world, key string) {
			w.advance(key, ticket.Merge)
			w.Linear.Say(key, linearsim.Operator, "merge")
		}, "merge", "", exit.OK},
		"a red base": {"usual", func(w *world, _ string) {
			w.GitHub.SetChecks(w.Sh(`git -C "$1" rev-parse main`, w.Remote), githubsim.Check{Name: "test", Event: "push", Conclusion: "failure"})
		}, "wait", "main is red", exit.Waiting},
		"a commit after the review": {"usual", func(w *world, _ string) { w.Push(w.GitHub.PR(1).Branch, "echo >late") }, "refuse", "has not approved", exit.OK},
		"a comment": {"usual", func(w *world, _ string) {
			w.Script("", ticket.Screen, "outcome=rework")
			w.GitHub.Say(1, githubsim.Viewer, "Rename it")
		}, "wait", "has not read that yet", exit.OK},
		"merging off":   {"usual", func(w *world, _ string) { w.Configure(`{"agents": {"merge": false}}`) }, "wait", "left to a person", exit.OK},
		"a held ticket": {"usual", func(w *world, key string) { w.Linear.AddLabel(key, "blocked") }, "wait", "blocked label", exit.QueueEmpty},
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			w.Script("", ticket.Build, c.build)
			key := w.reviewed("Judged")
			c.then(w, key)
			answer := w.gateSays(1, c.decision, c.words)
			equal(t, "the ticket", answer.Ticket, key)
			equal(t, "conditions left out", len(answer.Unjudged), 0)
			w.run(c.stageEnds, "run", "merge", key)
			equal(t, "merged", len(w.GitHub.Merges()) == 1, c.decision == "merge")
		})
	}
}

func TestTheGateCommandSaysWhatItCouldNotJudge(t *testing.T) {
	w := newShortWorld(t)
	for _, branch := range [][2]string{{"plain", "echo x >x"}, {"workflow", changeWorkflow}} {
		w.Push(branch[0], branch[1])
		if _, err := w.GitHub.OpenPR(githubsim.PR{Branch: branch[0], Title: "By hand"}); err != nil {
			t.Fatal(err)
		}
	}
	contains(t, w.gateSays(1, "merge").Note, "no open ticket", "bureau's own review")
	w.gateSays(2, "wait", ".github/workflows/ci.yml")

	w.Intercept(func(req standin.Request, serve func()) bool {
		serve()
		return req.Service == standin.GitHub
	})
	w.gateSays(1, "wait", "could not read the tickets")

	w.Env = append(w.Env, "LINEAR_API_KEY=")
	keyless := w.gateSays(1, "merge")
	contains(t, keyless.Note, "LINEAR_API_KEY")
	contains(t, strings.Join(keyless.Unjudged, "\n"), "bureau's own review")
}
