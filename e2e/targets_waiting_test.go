package e2e

import (
	"fmt"
	"testing"
	"time"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// BenchmarkWaiting prints the rows of docs/benchmarks.md on what waiting costs.
func BenchmarkWaiting(b *testing.B) {
	fmt.Print("\n| Work | Measured | Target | Stated baseline | |\n|---|---|---|---|---|\n")
	w := newWorld(b)
	w.Configure(short)
	waiting := w.waitingForPeople(40)
	quiet, gitCalls := w.tickCost()
	row(b, "A quiet tick with 40 pull requests waiting", "", count(quiet.gitHub(), 3, "GitHub requests"), count(gitCalls, 2, "git calls"))

	for i := range 17 {
		w.Linear.AddIssue(linearsim.Issue{Title: fmt.Sprint("Later ", i), State: "Todo", Labels: []string{"lane-2"}})
	}
	for _, key := range waiting[:10] { // which then outgrow the board's page of comments
		for range 18 {
			w.Linear.Say(key, linearsim.Member, "A remark")
		}
	}
	w.tick()
	w.tick()
	w.Push("main", "echo >meanwhile")
	halfHourly := w.usageOf(func() { w.tick() })

	w.Script("", ticket.Build, "sleep 600")
	w.fileMany(3)
	w.busyHour(b, "a key", halfHourly, 2500, 3_000_000)
	w.Configure(`{"linear": {"trusted_authors": ["` + linearsim.Operator.Email + `"]}}`)
	w.Env = append(w.Env, "LINEAR_API_KEY=", "LINEAR_ACCESS_TOKEN="+linearsim.AppToken)
	w.busyHour(b, "an app with no webhook", halfHourly, 5000, 2_000_000)
}

// busyHour watches serve for three minutes, which hold each of its short
// timers a whole number of times. An hour is twenty of those, and twice what
// serve does every half hour: a tick that finds the base moved.
func (w *world) busyHour(b *testing.B, login string, halfHourly usage, linearRequests, linearPoints int) {
	const gitHubAllowance = 5000 // REST requests, and GraphQL points
	builds := len(w.Runs("", ticket.Build))
	s := w.serve()
	w.eventually("three builders", func() bool { return len(w.Runs("", ticket.Build)) == builds+3 })
	time.Sleep(20 * time.Second)
	u := w.usageOf(func() { time.Sleep(3 * time.Minute) })
	s.stop()
	share := func(short, long, allowance int, unit string) figure {
		return figure{100 * float64(20*short+2*long) / float64(allowance), 25, "% of " + unit}
	}
	row(b, "An hour of serve with 60 tickets and three agents, as "+login, "",
		share(u.linear, halfHourly.linear, linearRequests, "Linear's requests"), share(u.linearPoints, halfHourly.linearPoints, linearPoints, "its points"),
		share(u.rest, halfHourly.rest, gitHubAllowance, "GitHub's requests"), share(u.gitHubPoints, halfHourly.gitHubPoints, gitHubAllowance, "its points"))
}
