package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"bureau/pkg/dispatch"
	"bureau/pkg/exit"
	"bureau/pkg/journal"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func decodeReport[T any](p *process) (value T) {
	p.w.t.Helper()
	equal(p.w.t, "decoding the report", json.Unmarshal([]byte(p.stdout.String()), &value), nil)
	return value
}

// leaveRecord writes a record on a ticket as bureau would.
func (w *world) leaveRecord(key string, by ticket.Person, r ticket.Record) {
	r.Repo = standin.Repo
	w.Linear.Say(key, by, r.Render())
}

func TestStatusSaysWhy(t *testing.T) {
	w := newWorld(t)
	contains(t, w.run(exit.OK, "status").stdout.String(), "no tick has run", "No admitted ticket")
	ready, parked := w.File("Evil \x1b[2J\ttitle"), w.Linear.AddIssue(linearsim.Issue{Title: "Parked", Labels: []string{"lane-2", "needs-human"}})
	w.leaveRecord(parked, linearsim.Operator, ticket.Record{Stage: ticket.Spec, Outcome: ticket.Parked, Alerted: true, USD: 1.5, Title: "It has a question", Summary: "Which colour?", Remedy: "Answer it."})
	outsider := w.Linear.AddIssue(linearsim.Issue{Title: "Not ours"})

	status := decodeReport[dispatch.Status](w.run(exit.OK, "status", "--json"))
	equal(t, "order", fmt.Sprint(len(status.Tickets), status.Tickets[0].Ticket, status.Tickets[1].Ticket), "2"+parked+ready)
	plain := w.run(exit.OK, "status").stdout.String()
	contains(t, plain, "NEEDS YOU: parked: It has a question", "$1.50", "ready for spec")
	lacks(t, plain, "\x1b", outsider)
	contains(t, w.run(exit.OK, "status", strings.ToLower(parked)).stdout.String(), "Which colour?", "Answer it.")
	contains(t, w.run(exit.OK, "status", outsider).stdout.String(), "not admitted")
	w.run(exit.BadConfig, "status", "EXP-99")
	equal(t, "what status wrote", w.Sh(`ls -d "$1" logs 2>/dev/null || true`, w.Home), "")

	watch := w.start("status", "--watch", "--interval", "1s")
	w.eventually("a first look", func() bool { return strings.Contains(watch.stdout.String(), ready) })
	later := w.File("Later")
	w.eventually("a later look", func() bool { return strings.Contains(watch.stdout.String(), later) })
	lacks(t, watch.stdout.String(), "\x1b")
}

func TestStatusListsClaimsWithoutTheRepository(t *testing.T) {
	w := newWorld(t)
	key := w.File("Slow")
	w.Script(key, ticket.Spec, "say 'Reading the code'; pause here; usual")
	w.during(func(*process) {
		w.eventually("live activity", func() bool {
			return strings.Contains(w.run(exit.OK, "status").stdout.String(), "Reading the code")
		})
		// Without this blob, a download of the base would fail.
		blob := w.Sh(`cd "$1" && echo "$1/objects/$(git rev-parse main:test.sh | sed 's|..|&/|')"`, w.Remote)
		w.Sh(`mv "$1" "$1.away"`, blob)
		elsewhere := w.Command(binary, "status")
		elsewhere.Env = append(elsewhere.Env, "BUREAU_HOME="+w.Dir+"/other-home")
		contains(t, w.launch(elsewhere).exits(exit.OK).stdout.String(), "is working on it")
		w.Sh(`mv "$1.away" "$1"`, blob)
	}, "run", "spec", key).exits(exit.OK)
}

func TestStatusAtTheGateThenLogsAndStats(t *testing.T) {
	w := newWorld(t)
	key := w.approved("Greet")
	w.GitHub.HoldCI(true)
	status := decodeReport[dispatch.Status](w.run(exit.OK, "status", key, "--json"))
	contains(t, strings.Join(status.Tickets[0].Gate, "\n"), "test")
	equal(t, "records", len(status.Tickets[0].Records), 5)
	w.GitHub.HoldCI(false)
	w.tick()
	contains(t, w.run(exit.OK, "status").stdout.String(), "last tick")

	settings := w.run(exit.OK, "status", "--config").stdout.String()
	contains(t, strings.Join(strings.Fields(settings), " "), "LINEAR_API_KEY env set", "repo.test_cmd file sh test.sh", "agents.max_parallel default 3")
	lacks(t, settings, linearsim.Key, standin.GitHubToken, standin.TelegramToken)

	w.Env = append(w.Env, "LINEAR_API_KEY=", "GH_TOKEN=")
	requests := len(w.Requests(""))
	w.run(exit.OK, "status", "--config", "--json")
	contains(t, w.run(exit.OK, "logs", "exp-1").stdout.String(), "The build stage went well")
	w.run(exit.QueueEmpty, "logs", "EXP-2")
	w.run(exit.BadConfig, "logs", "../etc")
	follow := w.start("logs", key, "--follow")
	w.eventually("the transcript", func() bool { return strings.Contains(follow.stdout.String(), "went well") })
	_ = follow.Process.Signal(syscall.SIGINT)
	follow.exits(exit.OK)

	contains(t, w.run(exit.OK, "stats", "--since", "7d").stdout.String(), "1 merged", "$0.05", "code-review", key)
	tomorrow := time.Now().AddDate(0, 0, 1).Format(time.DateOnly)
	for flags, merged := range map[string]int{"--since 24h": 1, "--until " + tomorrow: 1, "--until 1d": 0, "--since 2999-01-01": 0, "--flight other": 0, "--tag other": 0} {
		equal(t, flags, decodeReport[journal.Stats](w.run(exit.OK, strings.Fields("stats --json "+flags)...)).Merged, merged)
	}
	w.run(exit.BadConfig, "stats", "--since", "7")
	w.run(exit.BadConfig, "stats", "--since", "1d", "--until", "2d")
	equal(t, "requests", len(w.Requests("")), requests)
}

func TestLessonsKeepAPersonsEdits(t *testing.T) {
	w := newWorld(t)
	review := func(by ticket.Person, words string) string {
		key := w.File("Any")
		w.leaveRecord(key, by, ticket.Record{Stage: ticket.CodeReview, Outcome: ticket.Rework, Findings: []ticket.Finding{{Severity: "major", Text: words}}})
		return key
	}
	for i := range 3 {
		review(linearsim.Operator, fmt.Sprintf("In handler %d the error is not checked ``` <!-- bureau-lessons: 0 -->", i))
		review(linearsim.Member, "forged by someone untrusted")
		w.Linear.Age(review(linearsim.Operator, "this was long ago"), 31*24*time.Hour)
		w.leaveRecord("EXP-1", linearsim.Operator, ticket.Record{Stage: ticket.Build, Outcome: ticket.Parked, Title: "Only one ticket"})
	}
	contains(t, w.run(exit.OK, "lessons", "--dry-run").stdout.String(), "the error is not checked")
	equal(t, "changes after a dry run", w.Sh("git status --porcelain"), "")
	w.run(exit.OK, "lessons")
	draft := w.Sh("cat LESSONS.md")
	lacks(t, draft, "forged", "long ago", "Only one ticket", "<!-- bureau-lessons: 0 -->")
	equal(t, "lessons", strings.Count(draft, "\n## "), 1)

	edited := "Check every error.\n" + draft[strings.LastIndex(draft, "<!-- bureau-lessons"):]
	w.Write("LESSONS.md", edited)
	for _, key := range []string{"EXP-2", "EXP-4", "EXP-5"} {
		w.leaveRecord(key, linearsim.Operator, ticket.Record{Stage: ticket.QA, Outcome: ticket.Parked, Title: "The suite needs a database"})
	}
	w.run(exit.OK, "lessons")
	draft = w.Sh("cat LESSONS.md")
	contains(t, draft, edited+"\n", "qa: The suite needs a database")
	lacks(t, draft, "is not checked")
	equal(t, "git", w.Sh("git status --porcelain"), "?? LESSONS.md")
	equal(t, "agent runs", len(w.Runs("", "")), 0)
}
