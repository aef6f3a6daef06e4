package e2e

import (
	"strings"
	"testing"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func TestTheAgentSeesRelatedTickets(t *testing.T) {
	w := newWorld(t)
	parent := w.Linear.AddIssue(linearsim.Issue{Title: "Accounts", Description: "Store times in UTC.\n" + strings.Repeat("More words. ", 5000) + "The far end."})
	sibling := w.Linear.AddIssue(linearsim.Issue{Title: "Log out", Description: "A sibling's text.", Parent: parent})
	blocker := w.Linear.AddIssue(linearsim.Issue{Title: "Add the table", State: "Done"})
	duplicate := w.Linear.AddIssue(linearsim.Issue{Title: "Something similar"})
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Log in", Parent: parent, Labels: []string{"lane-2"}})
	w.Linear.Block(blocker, key)
	w.Linear.Relate(duplicate, "related", key)
	w.advance(key, ticket.Spec)

	prompt := w.Runs(key, ticket.Spec)[0].Prompt
	contains(t, prompt, "Parent "+parent+": Accounts", "Store times in UTC.", "Sibling "+sibling+" (Triage): Log out", "Blocker "+blocker+" (Done): Add the table")
	lacks(t, prompt, "The far end.", "A sibling's text.", "Something similar", "Sibling "+key)
}
