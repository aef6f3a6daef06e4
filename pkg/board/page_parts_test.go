package board

import (
	"testing"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func TestPartsAreShownBeforeTheyAreFiled(t *testing.T) {
	g := newRig(t, "")
	key := g.Linear.AddIssue(linearsim.Issue{State: "Build", Labels: []string{"lane-2", "needs-plan-approval"}})
	records, split := new(ticket.History).ProposeParts([]ticket.Part{{Title: "<b>Hall</b>", Description: "Use a **roller**."}, {Title: "API: צבע את הגג", After: []int{1}}})
	for _, r := range append(records, ticket.Record{Stage: ticket.Spec, Outcome: ticket.Finished, Detail: split}) {
		g.record(key, r)
	}
	g.plan()
	g.shows("/ticket/"+key, "Proposed parts", "&lt;b&gt;Hall", "<strong>roller</strong>", `<b dir="rtl">API: צבע`, ">after 1<", "Split into 2 parts")
}

func TestAFiledTicketLinksToItsEvent(t *testing.T) {
	g := newRig(t, "")
	key := g.File("Fix the crash")
	g.record(key, ticket.Record{Outcome: ticket.Filed, Title: "Filed for issue 7", Detail: ticket.Origin{Source: "https://github.example/shop/issues/7"}})
	g.plan()
	g.shows("/ticket/"+key, `id="origin" class="facts"><span>Filed for issue 7`, `href="https://github.example/shop/issues/7"`)
}
