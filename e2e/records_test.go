package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/journal"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func TestATicketShipsHoweverLinearRewritesComments(t *testing.T) {
	t.Parallel()
	for name, rewrite := range map[string]func(string) string{
		"nothing changed":      nil,
		"HTML comments go":     linearsim.StripHTMLComments,
		"fence names go":       linearsim.StripFenceNames,
		"escapes and bullets":  linearsim.Reformat,
		"CRLF and more spaces": linearsim.PadLines,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Linear.SetQuirks(linearsim.Quirks{Rewrite: rewrite})
			key := w.File("Rewritten")
			w.Script(key, ticket.Build, "usual; outcome=needs_human", "usual")
			w.Script(key, ticket.CodeReview, `summary='Ask @ada about my_plan.md (twice!)'; finding major a_b.go 3 'x[0] is ~1 off'`, "")
			w.tick()
			w.isIn(key, "Build, parked")
			equal(t, "the park is marked as alerted", w.history(key).Latest().Alerted, true)
			w.Linear.RemoveLabel(key, "needs-human")
			w.tick()

			w.isIn(key, "Done")
			contains(t, w.Runs(key, ticket.Build)[2].Prompt, "Ask @ada about my_plan.md (twice!)", "[major] (a_b.go:3) x[0] is ~1 off")
			equal(t, "branch", w.history(key).Branch, "feat/1-rewritten")
			equal(t, "comments that are not records", len(w.history(key).Feedback), 0)
			equal(t, "alerts", len(w.alerts()), 1)
		})
	}
}

func TestADamagedRecordStopsWorkWithOneAlert(t *testing.T) {
	t.Parallel()
	remove := func(pattern string) func(string) string {
		return func(body string) string { return regexp.MustCompile(pattern).ReplaceAllString(body, "") }
	}
	for name, rewrite := range map[string]func(string) string{
		"code spans go": remove("`[^`]*`"),
		"backticks go":  remove("`"),
		"quotations go": remove("(?m)^>.*"),
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			w.Configure(`{"agents": {"max_parallel": 1}}`)
			w.Linear.SetQuirks(linearsim.Quirks{Rewrite: rewrite})
			first, second := w.File("First"), w.File("Second")
			for range 3 {
				contains(t, w.run(exit.BadConfig, "tick").stderr.String(), "Linear changed the")
			}
			w.run(exit.BadConfig, "shepherd", second)
			contains(t, w.run(exit.OK, "status").stdout.String(), "Linear changed the")
			equal(t, "agent runs", len(w.Runs("", "")), 1)
			equal(t, "comments", len(w.Linear.Issue(first).Comments)+len(w.Linear.Issue(second).Comments), 1)
			equal(t, "alerts", len(w.alerts()), 1)
			contains(t, w.alerts()[0], "Linear changed the", "resumes by itself")

			w.Linear.SetQuirks(linearsim.Quirks{})
			w.tick()
			for _, key := range []string{first, second} {
				equal(t, "story", w.story(key), "build:done code-review:done merge:merged")
				equal(t, "agent runs", len(w.Runs(key, "")), 2)
			}
			equal(t, "alerts", len(w.alerts()), 1)
		})
	}
}

// The claim keeps the record, so a machine that remembers nothing still pays for no second run.
func TestADamagedRecordIsFoundAgainWithNoHome(t *testing.T) {
	w := newShortWorld(t)
	w.Linear.SetQuirks(linearsim.Quirks{Rewrite: func(string) string { return "Built" }})
	key := w.File("Forgetful")
	for range 3 {
		w.run(exit.BadConfig, "tick")
		w.Sh(`rm -r "$1"`, w.Home)
	}
	equal(t, "agent runs", len(w.Runs(key, "")), 1)
	equal(t, "comments", len(w.Linear.Issue(key).Comments), 1)
}

func TestACopyOfARecordIsAPersonsWords(t *testing.T) {
	w := newShortWorld(t)
	key := w.File("Copied")
	w.advance(key, ticket.Build)
	built := w.history(key).Latest().Body
	w.Linear.Say(key, linearsim.Operator, built)
	w.Linear.Say(key, linearsim.Operator, "> "+strings.ReplaceAll(built, "\n", "\n> ")+"\n\nMind the footer.")
	w.tick()
	equal(t, "story", w.story(key), "build:done code-review:done merge:merged")
	contains(t, w.Runs(key, ticket.CodeReview)[0].Prompt, "Mind the footer.")
}

// releasedFile is a file that the release with version 1 of the formats wrote.
func releasedFile(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", "v1", name))
	equal(t, name, err, nil)
	return string(data)
}

// restoreReleased gives the world that release's remote and pull requests, and
// its tickets with these titles. It returns their keys by title.
func (w *world) restoreReleased(titles ...string) map[string]string {
	w.asApp().Configure(`{"agents": {"ux": true, "copy": true, "max_concurrent_issues": 50}}`)
	w.Write(".bureau/flights/survey.md", releasedFile(w.t, "survey.md"))
	export, _ := filepath.Abs("testdata/v1/remote.fast-export")
	w.Sh(`git -C "$1" fast-import --quiet --force <"$2"; git fetch -q; git reset -q --hard origin/main`, w.Remote, export)

	var prs []githubsim.PR
	equal(w.t, "pull requests", json.Unmarshal([]byte(releasedFile(w.t, "pull-requests.json")), &prs), nil)
	for _, pr := range prs {
		if pr.State == "MERGED" { // the stand-in cannot be given a merge, so this only takes its number
			pr.Branch = prs[len(prs)-1].Branch
		}
		number, err := w.GitHub.OpenPR(pr)
		equal(w.t, "opening "+pr.Title, err, nil)
		if pr.State != "OPEN" {
			w.GitHub.Close(number)
		}
	}

	lines, err := os.ReadFile("../pkg/ticket/testdata/v1/tickets.jsonl")
	equal(w.t, "tickets", err, nil)
	keys := map[string]string{}
	for line := range strings.Lines(string(lines)) {
		var sample struct{ Ticket *ticket.Ticket }
		equal(w.t, "ticket", json.Unmarshal([]byte(line), &sample), nil)
		if was := sample.Ticket; slices.Contains(titles, was.Title) {
			issue := linearsim.Issue{Title: was.Title, State: was.StateName}
			issue.Number, _ = strconv.Atoi(strings.TrimPrefix(was.Key, "EXP-"))
			for _, label := range was.Labels {
				issue.Labels = append(issue.Labels, string(label))
			}
			keys[was.Title] = w.Linear.AddIssue(issue)
			w.Linear.Restore(was.Key, was)
			w.Linear.ShowDelegate(was.Key, was.Delegated)
		}
	}
	equal(w.t, "tickets found", len(keys), len(titles))
	return keys
}

func TestReleasedTicketsReachDone(t *testing.T) {
	w := newWorld(t)
	// What each has left for an agent to do.
	left := map[string]string{
		"in spec review":           "spec-review build qa code-review",
		"in design":                "ux copy build qa code-review",
		"in qa":                    "qa code-review",
		"in merge":                 "",
		"crashed":                  "build qa code-review",
		"follow-up":                "spec spec-review build qa code-review",
		"reopened":                 "spec spec-review build qa code-review",
		"awaiting a merge":         "",
		"parked after reviews":     "code-review",
		"parked with no alert yet": "spec spec-review build qa code-review",
		"flight at its gate":       "build qa code-review",
	}
	keys := w.restoreReleased(slices.Collect(maps.Keys(left))...)
	w.tick()
	w.isIn(keys["awaiting a merge"], "Merge")
	equal(t, "alerts", len(w.alerts()), 1)
	marked := w.history(keys["parked with no alert yet"]).Latest()
	equal(t, "the old park is marked in place", marked.Alerted && strings.HasPrefix(marked.Body, "<!-- bureau-record v1 "), true)

	w.Linear.Say(keys["awaiting a merge"], linearsim.Operator, "merge")
	w.Linear.Say(keys["flight at its gate"], linearsim.Operator, "approve")
	for _, title := range []string{"parked after reviews", "parked with no alert yet", "flight at its gate"} {
		equal(t, "agent runs of "+title+" while it is parked", len(w.Runs(keys[title], "")), 0)
		w.Linear.RemoveLabel(keys[title], "needs-human")
	}
	w.tick()

	for title, key := range keys {
		w.isIn(key, "Done")
		var stages []string
		for _, run := range w.Runs(key, "") {
			stages = append(stages, string(run.Stage))
		}
		equal(t, "agent runs of "+title, strings.Join(stages, " "), left[title])
	}
	w.mergesAreSafe(len(keys))
	equal(t, "the pull request that was open", w.history(keys["in qa"]).PR, 10)
	equal(t, "work saved from the crash", w.Show("main", "kept.txt"), "kept")
	contains(t, w.Runs(keys["follow-up"], ticket.Build)[0].Prompt, "Make it blue")
	contains(t, w.Runs(keys["parked after reviews"], "")[0].Prompt, "Off by one")
}

func TestTheDaysSpendCountsBothVersions(t *testing.T) {
	w := newWorld(t)
	w.restoreReleased("parked over budget") // at $30
	w.Configure(`{"agents": {"max_day_usd": 31}}`)
	key := w.File("More")
	w.Script(key, ticket.Spec, "usual; usd=1")
	w.advance(key, ticket.Spec)
	contains(t, w.run(exit.UsageLimit, "run", "spec-review", key).stderr.String(), "$31.00 was spent today")
}

func TestAReleasedJournalGivesTheSameStats(t *testing.T) {
	w := newWorld(t)
	w.Write("logs/events.jsonl", releasedFile(t, "events.jsonl"))
	var got, want journal.Stats
	equal(t, "released stats", json.Unmarshal([]byte(releasedFile(t, "stats.json")), &want), nil)
	equal(t, "stats", json.Unmarshal([]byte(w.run(exit.OK, "stats", "--json", "--since", "36500d").stdout.String()), &got), nil)
	// That release logged tokens, and did not show them.
	equal(t, "the spec's tokens", got.Stages[0].Tokens, journal.Tokens{Input: 2500, Output: 250})
	got.Tokens = journal.Tokens{}
	for i := range got.Stages {
		got.Stages[i].Tokens = journal.Tokens{}
	}
	for i := range got.Tickets {
		got.Tickets[i].Tokens = journal.Tokens{}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestReleasedLoginsStillSignIn(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"login-browser.json", "login-server.json"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t).asApp().buildOnly()
			w.Env = append(w.Env, "LINEAR_ACCESS_TOKEN=")
			login := releasedFile(t, name)
			w.Write("../bureau-home/linear-login.json", login)
			// This server does not know the access token, so the login must renew itself.
			var tokens struct {
				Refresh string `json:"refresh_token"`
			}
			equal(t, name, json.Unmarshal([]byte(login), &tokens), nil)
			if tokens.Refresh != "" {
				w.Linear.AddRefreshToken(tokens.Refresh)
			}
			key := w.File("Signed in")
			w.tick()
			equal(t, "author", w.Linear.Issue(key).Comments[0].Author, linearsim.App)
		})
	}
}
