package e2e

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// filingScenarios have bureau file tickets, or check a deploy. They are killed only at the writes that scenarios lack.
var filingScenarios = []scenario{
	{"split", func(w *world) {
		w.Configure(oneAtATime)
		w.oversized(room("attic", 2), room("hall"))
	}, allDone},

	{"cancelled family", func(w *world) {
		w.oversized(room("hall"), room("attic", 1))
		w.Script("EXP-2", ticket.Spec, "outcome=needs_human")
		w.tick()
		w.Linear.Move("EXP-3", "Canceled")
	}, func(w *world) bool {
		if w.history("EXP-1").Latest().Alerted {
			w.Linear.Move("EXP-1", "Canceled")
		}
		return w.Linear.Issue("EXP-2").State == "Canceled"
	}},

	{"merge gate", func(w *world) {
		w.Configure(short)
		w.Configure(oneAtATime)
		w.flying("", "## expand\n> gate: merge\nAdd it.\n## contract\n> needs: expand\nDrop it.\n").File("Rename")
	}, allDone},

	{"nightly answer", func(w *world) { w.triggeredBy(everyNight, "respond") }, filedAndDone},
	{"nightly pull request", func(w *world) { w.triggeredBy(everyNight, "pr") }, filedAndDone},
	{"issue answer", func(w *world) { w.triggeredBy(bugLabel, "respond") }, labelsTheBug},
	{"issue pull request", func(w *world) { w.triggeredBy(bugLabel, "pr") }, labelsTheBug},
	{"daily limit", func(w *world) {
		w.triggeredBy("max_per_day: 1\n"+bugLabel, "respond")
		w.GitHub.OpenIssue(githubsim.Issue{User: "eve", Title: "So is the total"})
	}, func(w *world) bool {
		w.labelOnce(theBug, theBug+1)
		return filedAndDone(w) && strings.Contains(strings.Join(w.alerts(), " "), "daily limit")
	}},

	{"follow-up", func(w *world) {
		w.Configure(short)
		w.Configure(`{"agents": {"file_findings": true}}`)
		w.Script(w.File("Ship"), ticket.CodeReview, `finding minor a.go 1 "Later: Cache the prices"; finding minor b.go 1 "Later: Test the export"`)
	}, func(w *world) bool { return strings.Contains(w.story("EXP-1"), string(ticket.Deferred)) }},

	{"verify", func(w *world) {
		w.Configure(short)
		w.Configure(`{"repo": {"deploy_cmd": "echo ran >>` + w.Dir + `/deployed", "verify_cmd": "echo ran >>` + w.Dir + `/verified"}}`)
		w.Linear.AddIssue(linearsim.Issue{Title: "Verify", Description: "deploy", Labels: []string{string(ticket.Lane)}})
	}, func(w *world) bool {
		deploy := w.history("EXP-1").LastDeploy()
		wasVerified := deploy.Outcome == ticket.Finished && w.timesNoted("verified") > 0
		wasReported := deploy.Outcome == ticket.Crashed && strings.Contains(strings.Join(w.alerts(), " "), "cut off")
		return wasVerified || wasReported
	}},
}

// oneAtATime keeps the order of a family's writes the same in every play.
const oneAtATime = `{"agents": {"max_parallel": 1}}`

const (
	bugLabel = "on: {issue_opened: {labels: [bug]}}"
	theBug   = 1001 // the stand-in's first issue
)

// everyNight is fixed once, so that all plays have the same due time.
var everyNight, _ = dailyAt(6)

func (w *world) triggeredBy(trigger, out string) {
	w.Env = append(w.Env, "TZ=UTC")
	w.triggered("upkeep", "route: short\nout: "+out+"\n"+trigger)
	w.GitHub.OpenIssue(githubsim.Issue{User: "eve", Title: "The cart is wrong"})
	if out == "respond" {
		w.Script("", ticket.Build, "summary='It is as it should be.'")
	}
}

func filedAndDone(w *world) bool { return len(w.Linear.Keys()) > 0 && allDone(w) }

func labelsTheBug(w *world) bool {
	w.labelOnce(theBug)
	return filedAndDone(w)
}

// labelOnce does nothing until the trigger has started. A second label would mend a lost event.
func (w *world) labelOnce(issues ...int) {
	if w.triggerLedger() != "" && os.Mkdir(filepath.Join(w.Dir, "labelled"), 0o700) == nil {
		for _, issue := range issues {
			w.GitHub.LabelAs(issue, "ada", "bug")
		}
	}
}

// sampledFilingScenarios is all of them, or the seeded few that `make test` plays.
func sampledFilingScenarios() (sample []scenario) {
	for _, i := range rand.New(rand.NewPCG(1, 5)).Perm(len(filingScenarios))[:trials(2, len(filingScenarios))] {
		sample = append(sample, filingScenarios[i])
	}
	return sample
}
