package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// twoTeamWorld also serves OPS, which has its own names for states, its own labels, and no Merge state.
func twoTeamWorld(t *testing.T) *world {
	w := newShortWorld(t)
	w.Linear.AddTeam("OPS")
	w.Linear.AddState(linearsim.State{Team: "OPS", Name: "Checking"})
	w.Linear.DeleteLabel("needs-human")
	for _, team := range []string{"OPS", "EXP"} {
		w.Linear.DefineLabel(linearsim.Label{Name: "needs-human", Team: team})
	}
	w.Configure(`{"linear": {"teams": [{"key": "EXP"}, {"key": "ops", "states": {"triage": "Todo", "build": "In Progress", "build_review": "Checking"}}]}}`)
	return w
}

func (w *world) fileInOps(title string) string {
	return w.Linear.AddIssue(linearsim.Issue{Title: title, Team: "OPS", State: "Todo", Labels: []string{"lane-2"}})
}

func TestEveryTeamIsServed(t *testing.T) {
	w := twoTeamWorld(t)
	w.tick()
	equal(t, "requests of an idle tick", len(w.Requests(standin.Linear)), 1)
	first, second, asking := w.File("Same title"), w.fileInOps("Same title"), w.fileInOps("Unclear")
	w.Script(asking, ticket.Build, "usual; outcome=needs_human")
	contains(t, w.run(exit.OK, "status").stdout.String(), first, second)
	w.tick()
	w.isIn(first, "Done")
	w.isIn(second, "Done")
	w.isIn(asking, "In Progress, parked")
	equal(t, "merges", len(w.GitHub.Merges()), 2)
	contains(t, w.diagnose()["states"], "ok: ", "Build Review", "Checking")
}

func TestServeOutlivesTheAppsTokenWithTwoTeams(t *testing.T) {
	w := twoTeamWorld(t)
	w.UseGitHubApp(githubsim.App{TokenLife: 8 * time.Second})
	w.serveGitToTheApp()
	first, second := w.File("First"), w.fileInOps("Second")
	w.Linear.AddLabel(second, string(ticket.NeedsPlanApproval))
	s := w.serve()
	w.reaches(first, "Done")
	s.idle()
	w.isIn(second, "In Progress, parked")
	tokens := w.GitHub.AppTokens()
	w.eventually("the token expires", func() bool { return !w.GitHub.IsAppToken(tokens[len(tokens)-1].Value) })

	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	contains(t, boardHTML(t, browser, regexp.MustCompile(`board: (\S+)`).FindStringSubmatch(s.stderr.String())[1], nil), second)
	page := s.board + "/ticket/" + second
	contains(t, boardHTML(t, browser, page, nil), "The plan needs")
	boardHTML(t, browser, page, url.Values{"do": {"resume"}, "note": {"approve"}})
	w.reaches(second, "Done")
	s.stop()
	equal(t, "who opened it", w.GitHub.PR(2).User, githubsim.AppBot)
	equal(t, "alerts", len(w.alerts()), 1)
}

func TestATicketMovesBetweenServedTeams(t *testing.T) {
	w := twoTeamWorld(t)
	key := w.File("First")
	w.advance(key, ticket.Build)
	key = w.Linear.MoveToTeam(key, "OPS")
	w.tick()
	w.isIn(key, "Done")
	equal(t, "pull requests", len(w.GitHub.PRs()), 1)
}

func TestAMoveBetweenTeamsApprovesNoPlan(t *testing.T) {
	w := twoTeamWorld(t)
	label := string(ticket.NeedsPlanApproval)
	w.Linear.DeleteLabel(label)
	w.Linear.DefineLabel(linearsim.Label{Name: label, Team: "EXP"})
	key := w.File("First")
	w.Linear.AddLabel(key, label)
	w.tick()
	w.Linear.RemoveLabel(key, string(ticket.NeedsHuman))
	key = w.Linear.MoveToTeam(key, "OPS")
	lacks(t, strings.Join(w.Linear.Issue(key).Labels, " "), label)
	w.tick()
	equal(t, "builds", w.builds(key), 0)
	w.Linear.Say(key, linearsim.Member, "approve")
	w.tick()
	w.isIn(key, "Done")
}

func TestOneTeamsBadSetUpStopsNoOther(t *testing.T) {
	w := twoTeamWorld(t)
	w.Configure(`{"linear": {"teams": [{"key": "GONE"}, {"key": "OPS", "states": {"triage": "Todo"}}, {"key": "EXP"}]}}`)
	good, held := w.File("First"), w.fileInOps("Second")
	w.fileInOps("Third")
	w.tick()
	w.tick()
	w.isIn(good, "Done")
	w.isIn(held, "Todo")
	equal(t, "alerts", len(w.alerts()), 2)
	contains(t, strings.Join(w.alerts(), "\n"), `no team "GONE"`, `team OPS has no state "Build"`)
	contains(t, w.run(exit.OK, "status").stdout.String(), "team OPS has no state")
	checks := w.diagnose()
	contains(t, checks["team"]+checks["states"], "fail: Linear has no team GONE", "fail: team OPS lacks Build")

	contains(t, w.run(exit.OK, "init", "--yes").stdout.String(), "create the state Build in Linear's team OPS", "no team GONE")
	w.tick()
	w.isIn(held, "Done")
}

func TestInitTakesSeveralTeams(t *testing.T) {
	w := newcomerWorld(t)
	w.Write(".bureau.json", `{"linear": {"teams": [{"key": "EXP", "states": {"build": "In Progress"}}]}}`)
	out := w.run(exit.OK, "init", "--yes", "--team", "new, exp").stdout.String()
	equal(t, "times that the label is created", strings.Count(out, "create the label lane-2"), 1)
	contains(t, strings.Join(strings.Fields(w.Sh("cat .bureau.json")), ""), `"key":"NEW","states":{"triage":"Todo"}`, `"key":"EXP","states":{"build":"InProgress"}`)
	contains(t, w.run(exit.OK, "init", "--team", "EXP").stdout.String(), "nothing to change")
}
