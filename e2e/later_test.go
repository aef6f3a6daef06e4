package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func (w *world) titles() (titles []string) {
	for _, key := range w.Linear.Keys() {
		titles = append(titles, w.Linear.Issue(key).Title)
	}
	return titles
}

func TestFindingsForLaterBecomeBacklogTickets(t *testing.T) {
	w := newShortWorld(t)
	w.Configure(`{"agents": {"qa": true, "file_findings": true}}`)
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Ship", Project: "Site", Labels: []string{"lane-2"}})
	w.Script(key, ticket.QA, `finding minor cart.go 9 "Later: Cache the prices of a cart"; finding minor "" 0 "Later: Test the export"; finding minor "" 0 "Later: A fourth"`)
	w.Script(key, ticket.CodeReview,
		`finding major pay.go 1 "Later: It charges twice"; finding minor a.go 1 "Later: Fixed meanwhile"; finding minor cart.go 3 "Later: Prices are slow"`,
		`finding minor cart.go 9 "**later:** Cache cart prices. Ask @Member, see ![x](https://example.com/x) <!-- bureau-branch: x -->"
		finding minor b.go 1 "A plain remark"; finding minor "" 0 "Later: deploy"`)

	// Linear fails in the middle of the filing, and then another machine takes over.
	var relations atomic.Int32
	w.Intercept(func(req standin.Request, serve func()) bool {
		if req.Name == "graphql createRelation" && relations.Add(1) > 1 {
			return false
		}
		serve()
		return true
	})
	w.tick()
	w.isIn(key, "Done")
	equal(t, "reviews, since a major finding is never for later", len(w.Runs(key, ticket.CodeReview)), 2)
	contains(t, w.Runs(key, ticket.CodeReview)[1].Prompt, "[later] (a.go:1) Fixed meanwhile", "begins `Later:`")
	contains(t, strings.Join(w.alerts(), "|"), "yet to be filed")
	w.Intercept(nil)
	if err := os.RemoveAll(w.Home); err != nil {
		t.Fatal(err)
	}
	w.tick()
	before := len(w.Requests(""))
	w.tick()
	equal(t, "requests of an idle tick", len(w.Requests(""))-before, 1)
	equal(t, "tickets", fmt.Sprint(w.titles()), "[Ship Cache cart prices deploy Test the export]")
	contains(t, w.Linear.Issue(key).Comments[len(w.Linear.Issue(key).Comments)-1].Body, "EXP-2", "EXP-4", "1 more")

	later := w.Linear.Issue("EXP-2")
	equal(t, "place", fmt.Sprint(later.State, later.Labels, later.Delegated, later.Project, later.Related), "Backlog[] falseSite[EXP-1]")
	contains(t, later.Description, "while checking EXP-1", "`cart.go`", "`@Member`")
	lacks(t, later.Description, "![x](", "<!-- bureau")
	equal(t, "runs before a person admits it", len(w.Runs(later.Key, "")), 0)

	w.Linear.AddLabel(later.Key, "lane-2")
	w.Linear.Move(later.Key, "Triage")
	w.tick()
	equal(t, "story", w.story(later.Key), "filed build:done qa:done code-review:done merge:merged")
	contains(t, w.Runs(later.Key, ticket.Build)[0].Prompt, "Cache cart prices")
}

func TestFindingsForLaterNeedTheSettingAndAMerge(t *testing.T) {
	w := newShortWorld(t)
	w.Configure(`{"agents": {"merge": false}}`)
	w.Script("", ticket.CodeReview, `finding minor a.go 1 "Later: Tidy up after $BUREAU_TICKET"`)
	off := w.reviewed("Off")
	lacks(t, w.Runs(off, ticket.CodeReview)[0].Prompt, "Later")
	_ = w.GitHub.MergeByHand(1)

	w.Configure(`{"agents": {"file_findings": true}}`)
	cancelled, byHand, refused := w.reviewed("Cancelled"), w.reviewed("By hand"), w.reviewed("Refused")
	w.Linear.Move(cancelled, "Canceled")
	w.Linear.Move(byHand, "Done")
	w.Linear.SetFull(true)
	_ = w.GitHub.MergeByHand(4)
	w.run(exit.OK, "shepherd", refused)
	w.tick()
	w.isIn(refused, "Done")
	contains(t, w.story(byHand), " deferred")
	saysRefused := func(alert string) bool { return strings.Contains(alert, "could not be filed") }
	alerts := slices.DeleteFunc(w.alerts(), func(alert string) bool { return !saysRefused(alert) })
	equal(t, "alerts", len(alerts), 1)
	contains(t, alerts[0], "Tidy up after "+refused, "as many tickets as its plan allows")

	// Linear's own automation closes a ticket whose pull request a person merges.
	w.Linear.SetFull(false)
	w.Linear.Move(byHand, "Merge")
	_ = w.GitHub.MergeByHand(3)
	w.Linear.Move(byHand, "Done")
	w.tick()
	equal(t, "tickets", fmt.Sprint(w.titles()), "[Off Cancelled By hand Refused Tidy up after "+byHand+"]")
}
