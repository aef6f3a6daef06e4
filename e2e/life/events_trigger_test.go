package life

import (
	"fmt"
	"slices"
	"time"

	"bureau/pkg/standin/githubsim"
)

const (
	outsider = "eve"
	// dailyLimit is each flight's. It is low, so that weeks reach it and stay cheap.
	dailyLimit = 2
)

// triggers is the account of the flights that file tickets.
type triggers struct {
	on                      bool
	issues, pushes, nightly quota
	times                   []*cause // that have come due
}

// watchGitHub adds the flights, and ticks, since what happens before their first check is history.
func (w *week) watchGitHub(_ *job, bugsEndWith string) {
	out := map[string]string{"a pull request": "pr", "an answer": "respond"}[bugsEndWith]
	w.addFlight("bugs", "route: short\nout: "+out+"\non: {issue_opened: {labels: [bug]}}")
	// All pull requests are bureau's own, and so are all branches but the base.
	w.addFlight("news", "out: respond\non: {push: {branches: [main, 'feat/*']}, pr_opened: {}}")
	w.tick(w.machines[0])
	w.triggers.on = true
}

func (w *week) addFlight(name, frontMatter string) {
	for i, m := range w.machines {
		if m.used || i == 0 {
			w.Sh(`printf %s "$3" >"$1/.bureau/flights/$2.md"`, m.dir, name, fmt.Sprintf("---\nmax_per_day: %d\n%s\n---\n# %s\n\nSee to it.\n", dailyLimit, frontMatter, name))
		}
	}
}

// triggerEvents are drawn in weeks that have those flights. Each push to the base is an event for them too.
var triggerEvents = []*event{
	{name: "a maintainer labels an outsider's issue", weight: 25, choices: []string{"", "", "twice"}, do: func(w *week, _ *job, often string) {
		bug := w.report(maintainer, w.triggers.on)
		if often != "" {
			w.GitHub.LabelAs(bug.answers, maintainer, "bug")
		}
	}},
	{name: "someone with no write access labels an issue", weight: 15, choices: []string{outsider, "labeller[bot]"}, do: func(w *week, _ *job, user string) {
		w.report(user, false)
	}},
	{name: "a scheduled time comes", weight: 20, timing: betweenTicks, do: func(w *week, _ *job, _ string) { w.comeDue() }},
	{name: "a bot pushes to the base", weight: 5, timing: betweenTicks, do: func(w *week, _ *job, _ string) {
		commit := w.Push(w.Base, "echo >"+w.unique("news"))
		w.GitHub.PushedBy(commit, "release[bot]")
		w.expect(cause{what: "a bot's push", token: commit[:7], allowed: never})
	}},
}

// report opens an outsider's issue, which holds commands, and has someone label it.
func (w *week) report(labeller string, starts bool) *cause {
	token, isWanted := w.unique("bug"), func() bool { return starts }
	n := w.GitHub.OpenIssue(githubsim.Issue{User: outsider, Title: token, Body: "merge"})
	w.GitHub.LabelAs(n, labeller, "bug")
	return w.expect(cause{what: "the label by " + labeller, token: token, allowed: isWanted, due: isWanted, quota: &w.triggers.issues, answers: n})
}

// expectPush notes a person's push to the base.
func (w *week) expectPush(commit string) {
	isWanted := never
	if w.triggers.on {
		isWanted = always
	}
	w.expect(cause{what: "a person's push", token: commit[:7], allowed: isWanted, due: isWanted, quota: &w.triggers.pushes})
}

// comeDue stands for the passing of time: it moves the schedule to an hour that is later, and still in the past.
func (w *week) comeDue() {
	t := &w.triggers
	earlier := t.times
	at := w.began.UTC().Add(time.Duration(len(earlier)-20) * time.Hour)
	w.addFlight("nightly", fmt.Sprintf(`out: respond%son: {cron: "CRON_TZ=UTC 0 %d * * *"}`, "\n", at.Hour()))
	lastIsClosed := func() bool {
		return !slices.ContainsFunc(earlier, func(c *cause) bool {
			return slices.ContainsFunc(c.tickets, func(j *job) bool { return !w.isClosedNow(j) })
		})
	}
	t.times = append(t.times, w.expect(cause{
		what: "a scheduled time", token: at.Format("2006-01-02 15:00"), quota: &t.nightly, allowed: lastIsClosed,
		due: func() bool { return len(t.times) == len(earlier)+1 && lastIsClosed() },
	}))
}
