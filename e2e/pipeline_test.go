package e2e

import (
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin/linearsim"
)

const happyStory = "spec:done spec-review:done build:done qa:done code-review:done merge:merged"

func TestShepherdShipsATicket(t *testing.T) {
	w := newWorld(t)
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Add a greeting", State: "Backlog"})
	w.run(exit.OK, "shepherd", "exp-1")
	w.isIn(key, "Done")
	equal(t, "story", w.story(key), happyStory)
}
