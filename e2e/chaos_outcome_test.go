package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"bureau/pkg/standin"
	"bureau/pkg/ticket"
)

// outcome is what a play leaves behind.
type outcome struct {
	over bool
	traces
	runs, alerts           int
	lost, unsafe           []string
	deploys, verifications int
}

// traces are the same after every play that is over.
type traces struct {
	tickets, pulls, spoken, ledger string
	answers                        int // on GitHub's issues
}

var (
	setbacks    = regexp.MustCompile(`\S+:(crashed|interrupted) ?`)
	eventStates = regexp.MustCompile(`"state":"\w+"`)
)

func (w *world) storyWithoutSetbacks(key string) string {
	story := w.story(key)
	if w.history(key).Records.Last(func(r ticket.Record) bool { return r.Outcome == ticket.Started && r.WentLive() }).Exists() {
		story = strings.Replace(story, "deploy:started ", "", 1) // a deploy that is cut off never gets to its check
	}
	// A deploy that is cut off is reported, and not repeated.
	story = strings.Replace(story, "deploy:started deploy:crashed", "deploy:started deploy:done", 1)
	return strings.TrimSpace(setbacks.ReplaceAllString(story, ""))
}

func (w *world) triggerLedger() string {
	return w.Sh(`git -C "$1" for-each-ref --format='%(contents)' refs/bureau/triggers`, w.Remote)
}

// timesNoted counts the lines that a command has added to a file of the world's.
func (w *world) timesNoted(file string) int {
	notes, _ := os.ReadFile(filepath.Join(w.Dir, file)) // there is none before the first
	return strings.Count(string(notes), "\n")
}

func (w *world) outcome(over bool) outcome {
	o := outcome{over: over, runs: len(w.Runs("", "")), unsafe: w.unsafeMerges()}
	for _, key := range w.Linear.Keys() {
		issue := w.Linear.Issue(key)
		o.tickets += fmt.Sprintf("%s %q in %s, under %q, blocked by %v, related to %v, %d links, from %q: %s\n", key, issue.Title, issue.State,
			issue.Parent, issue.Blockers, issue.Related, len(issue.Attachments), w.history(key).Filing().Title, w.storyWithoutSetbacks(key))
	}
	o.ledger = strings.Join(eventStates.FindAllString(w.triggerLedger(), -1), " ")
	if o.ledger != "" {
		o.answers = len(w.GitHub.CommentsOn(theBug))
	}
	for _, session := range w.Linear.Sessions() {
		said := w.transcript(session)
		o.spoken += fmt.Sprint(strings.Count(said, "Reading the ticket"), " acknowledgement, ", strings.Count(strings.ToLower(said), "merged"), " result")
	}
	for _, pr := range w.GitHub.PRs() {
		o.pulls += fmt.Sprint(pr.State, " with ", len(pr.Comments), " comments")
		for _, thread := range pr.Threads {
			o.pulls += fmt.Sprint(", a thread of ", len(thread.Comments))
		}
	}
	o.alerts = len(slices.DeleteFunc(w.alerts(), func(alert string) bool {
		return !strings.Contains(alert, "EXP-") || strings.Contains(alert, "crashed") || strings.Contains(alert, "cut off")
	}))
	pushed := w.Sh(`git -C "$1" log --branches --name-only --format=`, w.Remote)
	for file := range strings.FieldsSeq(w.Sh(`cat "$1/agent/work" 2>/dev/null || true`, w.Dir)) {
		if !strings.Contains(pushed, file) {
			o.lost = append(o.lost, file)
		}
	}
	o.deploys, o.verifications = w.timesNoted("deployed"), w.timesNoted("verified")
	return o
}

// tally counts faults over the trials of a test.
type tally struct {
	sync.Mutex
	trials, stranded, duplicated, lost, unsafe int
}

// compare lists how got is worse than want. One kill may repeat one agent run.
func (n *tally) compare(got, want outcome, spareAlerts int) (faults []string) {
	n.Lock()
	defer n.Unlock()
	n.trials++
	fault := func(count *int, is bool, what string) {
		if is {
			*count++
			faults = append(faults, fmt.Sprintf("%s: got %+v, want %+v", what, got, want))
		}
	}
	fault(&n.stranded, !got.over || got.alerts < want.alerts, "stranded or silent")
	differs := got.over && got.traces != want.traces
	ranTooOften := got.runs > want.runs+1 || got.deploys > 1 || got.verifications > got.deploys
	fault(&n.duplicated, differs || ranTooOften || got.alerts > want.alerts+spareAlerts, "duplicated or skipped")
	fault(&n.lost, len(got.lost) > 0, "lost")
	fault(&n.unsafe, len(got.unsafe) > 0, "unsafe")
	return faults
}

func newTally(t *testing.T) *tally {
	n := &tally{}
	t.Cleanup(func() {
		t.Logf("%d trials: %d stranded, %d with a duplicate or missing comment or PR, %d with lost commits, %d with unsafe merges",
			n.trials, n.stranded, n.duplicated, n.lost, n.unsafe)
	})
	return n
}

func TestChaosComparisonSeesFaultsOfFiling(t *testing.T) {
	w := newWorld(t).onlyFiling()
	w.triggeredBy(everyNight, "respond")
	w.tick()
	filed, other := w.Linear.Issue("EXP-1"), w.File("Other")
	for _, fault := range []struct {
		name string
		do   func()
	}{
		{"a twin", func() { w.File(filed.Title) }},
		{"a blocker", func() { w.Linear.Block(other, filed.Key) }},
		{"a missing origin", func() { w.Linear.RemoveComment(w.history(filed.Key).Filing().ID) }},
		{"one more answer", func() {
			request := httptest.NewRequest(http.MethodPost, fmt.Sprintf("/repos/%s/issues/%d/comments", standin.Repo, theBug), strings.NewReader(`{"body": "Again"}`))
			request.Header.Set("Authorization", "token "+standin.GitHubToken)
			w.GitHub.ServeHTTP(httptest.NewRecorder(), request)
		}},
	} {
		before := w.outcome(true)
		fault.do()
		equal(t, "faults seen after "+fault.name, len((&tally{}).compare(w.outcome(true), before, 0)), 1)
	}
}
