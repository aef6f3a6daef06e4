package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/merge"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/text"
)

func TestGateCasesOverTheWire(t *testing.T) {
	w := newWorld(t)
	for _, c := range must(githubsim.ReadCases("../gate/testdata/gate-cases.json", "../gate/testdata/more-cases.json")) {
		n := must(w.sim.Load(c))
		if v := w.judge(n); string(v.Decision) != c.Expect || v.Has(gate.Unread) {
			t.Errorf("%s: want %s, got %s %v", c.ID, c.Expect, v.Decision, v.Reasons)
		}
		w.sim.Close(n)
	}
}

func TestAFailedReadWaits(t *testing.T) {
	w := newWorld(t)
	pr := w.open()
	for _, path := range []string{"/check-runs", "/actions/runs", "/status", "/rules/", "shop/branches/"} {
		w.inject(&failure{match: path, times: always, status: 403, body: `{"message":"Resource not accessible"}`})
		v := w.judge(pr.Number)
		w.want(path, []any{v.Decision, v.Has(gate.Unread)}, []any{gate.Wait, true})
	}
	w.inject(&failure{match: w.git("rev-parse", "trunk") + "/check-runs", times: always, status: 403})
	w.want("the base's CI", w.judge(pr.Number).Only(gate.Unread), true)
	w.inject()
	gone := must(w.PR(t.Context(), pr.Number))
	for _, gone.Branch = range []string{"deleted", "not..a..name"} {
		w.want("the branch "+gone.Branch, w.reader.Explain(t.Context(), gone, nil).Only(gate.Unread), true)
	}
	for name, f := range map[string]*failure{
		"free plan":  {match: "/rules/", times: always, status: 403, body: `{"message":"Upgrade to GitHub Pro or make this repository public"}`},
		"old server": {match: "/rules/", times: always, status: 404},
		"blip":       {match: "/", times: 2, status: 502},
		"rate limit": {match: "/status", times: 1, status: 403, header: http.Header{"Retry-After": {"0"}}},
	} {
		w.inject(f)
		w.want(name, w.judge(pr.Number).Decision, gate.Merge)
	}
	for _, partial := range []string{`{}`, `{"total_count":1,"statuses":[]}`, `{"total_count":0,"statu`} {
		w.inject(&failure{match: "/status", times: 1, status: 200, body: partial})
		must(w.CI(t.Context(), pr.Head))
		w.want("reads after "+partial, w.count("/status"), 2)
	}
	w.push(pr.Branch, "Save [skip ci]")
	w.want("skip marker", w.judge(pr.Number).Has(gate.CISkipped), true)
}

func TestFailuresAreClassified(t *testing.T) {
	w := newWorld(t)
	for _, tc := range []struct {
		failure
		refused bool
		says    string
	}{
		{failure{status: 401}, false, "gh auth login"},
		{failure{status: 403, body: `{"message":"Resource not accessible"}`}, true, "fine-grained"},
		{failure{status: 422}, true, "HTTP 422"},
		{failure{status: 503}, false, "try again"},
		{failure{status: 403, header: http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"9999999999"}}}, false, "rate limit"},
		{failure{status: 200, body: `{"errors":[{"type":"RATE_LIMITED"}]}`}, false, "rate limit"},
		{failure{status: 200, body: `{"errors":[{"type":"RATE_LIMIT"}]}`}, false, "rate limit"},
		{failure{status: 200, body: `{"data":{"repository":null},"errors":[{"type":"NOT_FOUND","path":["repository"]}]}`}, false, "repo.github"},
		{failure{status: 301, header: http.Header{"Location": {"/api/moved"}}}, false, "has moved"},
	} {
		tc.times = always
		w.inject(&tc.failure)
		_, err := w.PR(t.Context(), 1)
		if !fault.Is(err, fault.GitHubFailed) || errors.Is(err, fault.ErrRefused) != tc.refused || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("%v: got %v", tc, err)
		}
		w.want(fmt.Sprint("retried ", tc.status), w.count("POST") > 1, tc.status == 503)
	}
	w.inject()
	_, err := w.PR(t.Context(), 9)
	w.want("unknown number", fault.Of(err), fault.NoPR)
}

func TestSecondaryLimitsAreWaitedOut(t *testing.T) {
	const words = `"message":"You have exceeded a secondary rate limit."`
	for name, c := range map[string]struct {
		failure
		requests int
	}{
		"in REST's form":    {failure{status: 403, body: `{` + words + `}`}, 1},
		"in GraphQL's form": {failure{status: 200, body: `{"errors":[{` + words + `}]}`}, 1},
		"on new content":    {failure{status: 422, body: `{"message":"Validation Failed","errors":[{"code":"custom","message":"was submitted too quickly"}]}`}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.times = always
			w.inject(&c.failure)
			_, readErr := w.PR(t.Context(), 1)
			for _, err := range []error{readErr, w.Comment(t.Context(), 1, "m", "Hello")} {
				w.want("parks", errors.Is(err, fault.ErrRefused), false)
				w.want(fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "rate limit lifts in"), true)
			}
			w.want("requests", w.count("POST"), c.requests)
		})
	}
}

func TestOnlyAPushShowsWhatAnAppsTokenMayDo(t *testing.T) {
	w := newWorld(t)
	w.inject(&failure{match: "GET", times: always, status: 200, body: `{"permissions":{"push":false}}`})
	for token, want := range map[text.Secret]bool{"ghs_of_an_installation": true, "ghp_of_a_person": false} {
		client := must(github.New(github.Options{Repo: github.Repo{Owner: "acme", Name: "shop"}, Token: token, APIURL: w.url}))
		w.want("may push", must(client.Repository(t.Context())).CanPush, want)
	}
}

func TestAServerThatLacksAField(t *testing.T) {
	queue := []string{"isMergeQueueEnabled", "mergeQueueEntry"}
	for _, unknown := range [][]string{queue, append(queue, "fullDatabaseId"), {"isMergeQueueEnabled"}} {
		t.Run(fmt.Sprint(unknown), func(t *testing.T) {
			w := newWorld(t)
			n := w.open().Number
			id := w.sim.AddThread(n, "maintainer", "a.go", 1, "first")
			w.sim.SetQuirks(githubsim.Quirks{UnknownFields: unknown})
			pr, err := w.PR(t.Context(), n)
			if len(unknown) == 1 { // it may have a queue, which a merge must not skip
				w.want(fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "upgrade"), true)
				w.want("requests", w.count("POST"), 1)
				return
			}
			w.want("the comment's id", must(pr, err).Threads[0].Comments[0].ID, id)
			w.want("has a fingerprint", w.fingerprint() != "", true)
			w.want("requests, one of them to find out", w.count("POST"), 3)
		})
	}
}

func TestPRReadsEveryPage(t *testing.T) {
	w := newWorld(t)
	n := w.open().Number
	must(w.PR(t.Context(), n))
	w.want("requests", w.count(" /"), 1)
	w.sim.Close(n) // spares the stand-in a look at git for each comment
	thread := w.sim.AddThread(n, "maintainer", "a.go", 1, "first")
	for range 205 {
		w.sim.Say(n, "maintainer", "text")
		w.sim.Review(n, "maintainer", "COMMENTED", "text")
		w.sim.AddThread(n, "maintainer", "a.go", 1, "text")
		w.sim.Reply(n, thread, "maintainer", "text")
	}
	w.sim.Label(n, make([]string, 101)...)
	pr := must(w.PR(t.Context(), n))
	w.want("lengths", []int{len(pr.Comments), len(pr.Reviews), len(pr.Threads), len(pr.Threads[0].Comments), len(pr.Labels)}, []int{205, 205, 206, 206, 101})
}

func TestRemarksComeOnlyFromTrustedAuthors(t *testing.T) {
	w := newWorld(t)
	n := w.open().Number
	w.sim.SetPermission("maintainer", "write")
	root := w.sim.AddThread(n, "stranger", "a.go", 7, "no")
	w.sim.Reply(n, root, "maintainer", "in thread")
	w.sim.Resolve(n, w.sim.AddThread(n, "maintainer", "a.go", 9, "resolved"))
	w.sim.Review(n, "maintainer", "CHANGES_REQUESTED", "in review")
	w.sim.Review(n, "maintainer", "APPROVED", "approving")
	for _, said := range [][2]string{
		{"linter[bot]", "listed bot"}, {"linter", "no"}, {"maintainer[bot]", "no"}, {githubsim.Viewer, "the operator"},
		{githubsim.Viewer, "<!-- bureau-note -->\nno"}, {githubsim.Viewer, "## Code Review v2 — EXP-1"},
	} {
		w.sim.Say(n, said[0], said[1])
	}
	pr := must(w.PR(t.Context(), n))
	remarks := must(w.Remarks(t.Context(), pr, []string{"Linter[bot]"}))
	var bodies []string
	for _, r := range remarks {
		bodies = append(bodies, r.Body)
	}
	w.want("bodies", bodies, []string{"in thread", "resolved", "in review", "approving", "listed bot", "the operator"})
	w.want("place", []any{remarks[0].Thread, remarks[0].File, remarks[0].Line}, []any{root, "a.go", 7})
	w.want("look-ups", w.count("/maintainer/permission"), 1)
}

func TestEvidenceAndRerun(t *testing.T) {
	w := newWorld(t)
	pr := w.open()
	w.sim.SetCI(githubsim.RunTests(w.bare, `yes noise | head -50000; printf '\033[31mFAIL\033[0m '; ls fix.txt; exit 1`))
	failed := w.judge(pr.Number).Failed[0]
	e := must(w.Evidence(t.Context(), failed))
	if e.NeverRan || len(e.Text) > 13_000 || !strings.HasSuffix(e.Text, "noise\nFAIL fix.txt\nexit status 1\n##[error]Process completed with exit code 1.") {
		t.Errorf("%d bytes, ending %q", len(e.Text), e.Text[max(0, len(e.Text)-200):])
	}

	w.sim.SetCI(func(string) (string, bool) { return "", true })
	before := w.sim.CIRuns()
	w.inject(&failure{match: "rerun", times: 1, lands: true, status: 502})
	w.want("rerun", w.Rerun(t.Context(), failed.RunID), nil)
	w.want("after one re-run", []any{w.judge(pr.Number).Decision, w.sim.CIRuns() - before}, []any{gate.Merge, 1})

	w.sim.SetChecks(pr.Head, githubsim.Check{Name: "test", Conclusion: "failure", Annotation: "The job was not started because recent account payments have failed"})
	e = must(w.Evidence(t.Context(), w.judge(pr.Number).Failed[0]))
	w.want("without a log", []bool{e.NeverRan, strings.Contains(e.Text, "payments")}, []bool{true, true})
}

func TestProtection(t *testing.T) {
	w := newWorld(t)
	pr := w.open()
	w.want("repository", must(w.Repository(t.Context())), github.Repository{DefaultBranch: "trunk", CanPush: true, HasWorkflows: true})
	for _, ruleset := range []bool{false, true} {
		w.sim.Protect(githubsim.Protection{Checks: []string{"test"}, Reviews: 1, Methods: []string{"rebase"}, Ruleset: ruleset})
		w.want("needs a review", w.judge(pr.Number).Only(gate.NeedsReview), true)
		p := must(w.Protection(t.Context(), "trunk"))
		w.want("rules", []string{p.Required[0].Name, must(p.Method("squash"))}, []string{"test", "rebase"})
	}
	w.sim.SetPermission("maintainer", "write")
	w.sim.Review(pr.Number, "maintainer", "APPROVED", "")
	w.want("reviewed", w.judge(pr.Number).Decision, gate.Merge)
	w.sim.HoldCI(true)
	w.want("held", w.judge(pr.Number).Only(gate.CIPending), true)
}

func TestListsAreWholeWithoutHelp(t *testing.T) {
	w := newWorld(t)
	pr, statuses := w.open(), make([]githubsim.Status, 200)
	for i := range statuses {
		statuses[i] = githubsim.Status{Context: fmt.Sprint(i), State: "success"}
	}
	w.sim.SetResults(pr.Head, nil, nil, statuses)
	page := func(from int) (body string) {
		for i := range 100 {
			body += fmt.Sprintf(`,{"context":"%d","state":"success","created_at":"2026-01-01T00:00:00Z"}`, from+i)
		}
		return `"statuses":[` + body[1:] + "]}"
	}
	next := http.Header{"Link": {`</x?per_page=100&page=2>; rel="next"`}}
	for name, tc := range map[string]struct {
		failure
		statuses, requests int
	}{
		"no link":         {failure{times: 1, body: `{"total_count":200,` + page(900)}, 200, 2},
		"no link or size": {failure{times: 1, body: `{` + page(900)}, 200, 2},
		"null for none":   {failure{times: 1, body: `{"total_count":0,"statuses":null}`}, 0, 1},
		"shifted page":    {failure{times: 1, body: `{"total_count":200,` + page(1), header: next}, 200, 4},
	} {
		tc.match, tc.status = "/status", 200
		w.inject(&tc.failure)
		w.want(name, []int{len(must(w.CI(t.Context(), pr.Head)).Statuses), w.count("/status")}, []int{tc.statuses, tc.requests})
	}
}

func TestAHeadIsNoOlderThanItsFirstResult(t *testing.T) {
	w := newWorld(t)
	pr, now := w.open(), time.Now()
	settled := func(committed, tested time.Time) bool {
		head := w.gitAt(committed, "commit-tree", pr.Branch+"^{tree}", "-p", pr.Branch, "-m", "Dated")
		w.git("update-ref", "refs/heads/"+pr.Branch, head)
		w.sim.SetChecks(head)
		w.inject(&failure{match: "/status", times: 1, status: 200, body: fmt.Sprintf(`{"statuses":[{"created_at":%q}]}`, tested.Format(time.RFC3339))})
		target := merge.Target{PR: must(w.PR(t.Context(), pr.Number)), Tips: must(w.reader.Git.Fetch(t.Context(), pr.Branch))}
		return must(w.reader.Facts(t.Context(), target)).HeadAge > time.Hour
	}
	past, future := now.AddDate(0, 0, -1), now.AddDate(9, 0, 0)
	w.want("old, just pushed, dated ahead", []bool{settled(past, past), settled(past, now), settled(future, past)}, []bool{true, false, true})
}

func TestEvidenceDoesWithoutAnUnreachableLog(t *testing.T) {
	w := newWorld(t)
	pr := w.open()
	w.sim.SetChecks(pr.Head, githubsim.Check{Name: "test", Conclusion: "failure", Annotation: "wanted 2"})
	failed := w.judge(pr.Number).Failed[0]
	w.inject(&failure{match: "/signed/", times: always, status: 502})
	w.want("annotation", strings.Contains(must(w.Evidence(t.Context(), failed)).Text, "wanted 2"), true)
}
