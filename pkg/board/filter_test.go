package board

import (
	"strings"
	"testing"

	"bureau/pkg/journal"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func TestSearchMatchesEveryWordInAnyOrder(t *testing.T) {
	const title = "EXP-12 Accept coupons at the Café’s checkout: 50% קופון 割引券"
	for search, want := range map[string]bool{
		"coupons checkout": true, "CHECKOUT  coupon": true, `"coupons", checkout?`: true, "cafe exp-12": true, "cafe\u0301": true,
		"קופון\u200f accept": true, "割引": true, "%": true, "ＥＸＰ": true,
		"coupons refund": false, "exp-2": false, "?": false,
	} {
		if got := hasEveryWord(title, search); got != want {
			t.Errorf("%q matches: %v, want %v", search, got, want)
		}
	}
}

func TestAFilterShowsItselfAndHidesNoNews(t *testing.T) {
	g := newRig(t, "")
	g.Linear.AddIssue(linearsim.Issue{Title: "Building", State: "Build", Labels: []string{"lane-2"}})
	g.Linear.AddIssue(linearsim.Issue{Title: "Held", State: "QA", Labels: []string{"lane-2", "needs-human"}})
	run, err := g.repo.Live.Start(journal.Run{Ticket: "EXP-1", Stage: ticket.Build})
	if err != nil {
		t.Fatal(err)
	}
	defer run.End()
	g.plan()
	for query, control := range map[string]string{
		"q=nothing": `value="nothing"`, "tag=gone": "selected>gone<", "flight=BugFix": "selected>bugfix<", "repo=example/other": "selected>example/other<",
	} {
		g.shows("/?days=30&"+query, control, "0 tickets match", `href="/?days=30">Clear the filter`,
			"<title>(1) Board", "1 at work", "The filter hides 1 that needs you", "!Nothing waits", "!>idle<", "!Held", "!Building")
	}
	g.shows("/", "!Clear the filter", "!The filter hides")
}

func TestQuestionsComeBeforeHolds(t *testing.T) {
	g := newRig(t, "")
	for _, label := range []string{"wip", "blocked"} {
		for range maxColumn {
			g.Linear.AddIssue(linearsim.Issue{Title: "Set aside", Priority: 1, State: "Build", Labels: []string{"lane-2", label}})
		}
	}
	for _, cause := range []ticket.Cause{ticket.RedCI, ticket.Question} {
		key := g.Linear.AddIssue(linearsim.Issue{Title: "Parked for " + string(cause), Labels: []string{"lane-2", "needs-human"}})
		g.record(key, ticket.Record{Stage: ticket.Spec, Cause: cause}.Parked(""))
	}
	g.plan()
	html := g.shows("/", "Parked for question", `href="/?column=needs-you">Show 44 more`)
	question, park, hold := strings.Index(html, "Parked for question"), strings.Index(html, "Parked for ci"), strings.Index(html, "Set aside")
	if question > park || park > hold {
		t.Errorf("the question is at %d, the park at %d and the first hold at %d", question, park, hold)
	}
	if got := strings.Count(g.shows("/?column=needs-you&page=99999999999999999"), "<article"); got != 50 {
		t.Errorf("the whole list has %d cards", got)
	}
}
