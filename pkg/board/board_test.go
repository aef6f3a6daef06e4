package board

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"bureau/pkg/dispatch"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/journal"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// rig is a board over the stand-ins, fed as a dispatcher would.
type rig struct {
	*Board
	*standin.World
	t     testing.TB
	repo  *repo.Repo
	woken []string
}

const ownToken = "the-token-that-serve-made"

func newRig(t testing.TB, token text.Secret) *rig {
	g := &rig{World: standin.New(t.TempDir(), standin.Options{}), t: t}
	t.Cleanup(g.World.Close)
	for _, pair := range append(g.Env, "BUREAU_RETRY_SECONDS=0.05", "BUREAU_CONFIG=", "LINEAR_ACCESS_TOKEN=") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	g.Write(".bureau/flights/bugfix.md", "---\ntags: [support]\n---\n# Bugs\n\nFix it.\n")
	var err error
	if g.repo, err = repo.Open(t.Context(), g.Checkout); err != nil {
		t.Fatal(err)
	}
	wake := func(_, id string) { g.woken = append(g.woken, id) }
	if g.Board, err = New(Options{Addr: "127.0.0.1:0", Token: cmp.Or(token, ownToken), OpenToView: token == "", Wake: wake}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Board.Close)
	return g
}

func (g *rig) plan() {
	plan, err := dispatch.Plan(g.t.Context(), g.repo)
	if err != nil {
		g.t.Fatal(err)
	}
	g.show(plan)
}

func (g *rig) show(plan []ticket.Entry) {
	g.Board.Show(g.repo, dispatch.View{Plan: plan, ReadAt: time.Now(), Due: time.Now().Add(time.Hour)})
}

func (g *rig) record(key string, r ticket.Record) {
	r.Repo = standin.Repo
	g.Linear.Say(key, linearsim.Operator, r.Render())
}

// ask sends a GET or, with a form, a POST. Headers are pairs of name and value.
func (g *rig) ask(want int, target string, form url.Values, headers ...string) *httptest.ResponseRecorder {
	g.t.Helper()
	req := httptest.NewRequest(http.MethodGet, target, strings.NewReader(form.Encode()))
	if req.Host = "127.0.0.1:3457"; form != nil {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		req.Header.Set("Cookie", cookieName+"="+digest(ownToken))
	}
	for pair := range slices.Chunk(headers, 2) {
		if req.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			req.Host = pair[1]
		}
	}
	answer := httptest.NewRecorder()
	if g.ServeHTTP(answer, req); answer.Code != want {
		g.t.Fatalf("%s %s %v: status %d, want %d\n%s", req.Method, target, headers, answer.Code, want, answer.Body)
	}
	return answer
}

// shows expects each part on a page, or not on it if the part begins with "!".
func (g *rig) shows(target string, parts ...string) string {
	g.t.Helper()
	html := g.ask(http.StatusOK, target, nil).Body.String()
	for _, part := range parts {
		if part, not := strings.CutPrefix(part, "!"); strings.Contains(html, part) == not {
			g.t.Fatalf("%s: has %q is %v in\n%s", target, part, not, html)
		}
	}
	return html
}

func TestANetworkAddressNeedsAToken(t *testing.T) {
	for addr, want := range map[string]fault.Kind{
		"127.0.0.1:1": fault.None, "[::1]:1": fault.None, "LocalHost:1": fault.None,
		":1": fault.BadConfig, "0.0.0.0:1": fault.BadConfig, "board.example:1": fault.BadConfig, "3457": fault.BadConfig,
	} {
		if _, err := New(Options{Addr: addr, Token: ownToken, OpenToView: true}); fault.Of(err) != want {
			t.Errorf("%s: %v, want exit %q", addr, err, want)
		}
	}
	if _, err := New(Options{Addr: ":1", Token: "a long board token"}); err != nil {
		t.Error(err)
	}
}

func TestOtherSitesAreRefused(t *testing.T) {
	g := newRig(t, "")
	page := "/ticket/" + g.File("A ticket")
	g.plan()
	stop := url.Values{"do": {"stop"}}
	g.ask(http.StatusForbidden, "/", nil, "Host", "other.example:3457")
	g.ask(http.StatusForbidden, page, stop, "Host", "localhost.other.example")
	g.ask(http.StatusUnauthorized, page, stop, "Cookie", "") // such as a setup command
	g.ask(http.StatusForbidden, page, stop, "Origin", "http://other.example")
	g.ask(http.StatusForbidden, page, stop, "Origin", "http://127.0.0.1:8080")
	g.ask(http.StatusForbidden, page, stop, "Sec-Fetch-Site", "same-site")
	answer := g.ask(http.StatusOK, page+"?do=stop", nil, "Host", "[::1]:3457")
	if got := answer.Header().Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'none'") {
		t.Errorf("the policy is %q", got)
	}
	if comments := g.Linear.Issue("EXP-1").Comments; len(comments)+len(g.woken) > 0 {
		t.Fatalf("it acted: %v, %v", comments, g.woken)
	}
	g.ask(http.StatusSeeOther, page, stop, "Origin", "http://127.0.0.1:3457")
}

func TestSigningInSendsTheTypedNote(t *testing.T) {
	g := newRig(t, "")
	key := g.File("A ticket")
	g.plan()
	form := url.Values{"do": {"resume"}, "note": {`Use "blue"`}, "token": {"mistyped"}}
	html := g.ask(http.StatusUnauthorized, "/ticket/"+key, form, "Cookie", "").Body.String()
	if !strings.Contains(html, `name="note" value="Use &#34;blue&#34;"`) || !strings.Contains(html, `name="do" value="resume"`) || strings.Contains(html, "mistyped") {
		t.Fatalf("the sign-in page does not carry the form, and only that:\n%s", html)
	}
	form.Set("token", ownToken)
	g.ask(http.StatusSeeOther, "/ticket/"+key, form, "Cookie", "")
	if comments := g.Linear.Issue(key).Comments; len(comments) != 1 || !strings.Contains(comments[0].Body, `Use "blue"`) {
		t.Fatalf("the ticket has %v", comments)
	}
}

func TestTheTokenBecomesACookie(t *testing.T) {
	g := newRig(t, "open-sesame-1234")
	page := "/ticket/" + g.File("A ticket")
	g.plan()
	for _, target := range []string{"/", page, "/?token=wrong"} {
		g.ask(http.StatusUnauthorized, target, nil)
	}
	g.ask(http.StatusUnauthorized, page, url.Values{"do": {"stop"}})
	g.ask(http.StatusUnauthorized, "/", nil, "Cookie", cookieName+"=wrong")
	g.ask(http.StatusOK, "/web/static/board.css", nil)
	g.ask(http.StatusSeeOther, "/", url.Values{"token": {" open-sesame-1234 "}})

	answer := g.ask(http.StatusSeeOther, page+"?repo=a&token=open-sesame-1234", nil).Result()
	cookie := answer.Cookies()[0]
	if answer.Header.Get("Location") != page+"?repo=a" || !cookie.HttpOnly || strings.Contains(cookie.Value, "sesame") {
		t.Fatalf("signed in with %v", answer.Header)
	}
	signedIn := cookieName + "=" + cookie.Value
	g.ask(http.StatusOK, page, nil, "Cookie", signedIn, "Host", "board.example")
	g.ask(http.StatusForbidden, page, url.Values{"do": {"stop"}}, "Cookie", signedIn, "Origin", "http://other.example")
	g.ask(http.StatusBadRequest, page, url.Values{"do": {"resume"}, "note": {strings.Repeat("x", maxForm)}}, "Cookie", signedIn)
}

func TestTextStaysText(t *testing.T) {
	g := newRig(t, "")
	const markup = `<img src=x>`
	key := g.Linear.AddIssue(linearsim.Issue{Title: markup, Description: "`" + markup + "` " + linearsim.Key, Labels: []string{"lane-2", "needs-human"}})
	g.record(key, ticket.Record{
		Outcome: ticket.Parked, Title: markup, Summary: markup, Evidence: markup, Remedy: markup, Detail: ticket.Admission{Flight: markup},
		Findings: []ticket.Finding{{Severity: "major", File: markup, Text: markup}},
	})
	g.Linear.Say(key, linearsim.Operator, markup)
	transcript := g.repo.Journal.Transcript(key, ticket.Spec)
	transcript.Say("prompt", "a long\nprompt")
	transcript.Say("text", "said "+markup)
	transcript.Close()
	g.SetBanner("linear", errors.New(markup+linearsim.Key))
	g.plan()
	g.shows("/", "&lt;img src=x&gt;", "!"+markup, "!"+linearsim.Key)
	g.shows("/?q="+url.QueryEscape(`">`+markup), "!"+markup)
	g.shows("/ticket/"+key, "said &lt;img", "Operator commented", "!a long", "!"+markup, "!"+linearsim.Key)
	g.SetBanner("linear", nil)
	g.shows("/", "!linear: ")
}

func TestColumnsAndFilters(t *testing.T) {
	g := newRig(t, "")
	g.shows("/", "has not read the tickets")
	g.Linear.AddIssue(linearsim.Issue{Title: "Building", State: "Build", Labels: []string{"lane-2"}})
	g.Linear.AddIssue(linearsim.Issue{Title: "Held", State: "QA", Labels: []string{"lane-2", "needs-human"}})
	g.Linear.AddIssue(linearsim.Issue{Title: "Not ours"})
	g.record(g.File("A bug"), ticket.Record{Outcome: ticket.Admitted, Detail: ticket.Admission{Flight: "bugfix"}})
	run, err := g.repo.Live.Start(journal.Run{Ticket: "EXP-1", Stage: ticket.Build, SpentUSD: 1.25, Doing: "Editing cart.go"})
	if err != nil {
		t.Fatal(err)
	}
	defer run.End()
	g.plan()

	rest := g.shows("/", "!Not ours", "!Design", "1 at work")
	for _, part := range []string{`"Needs you"`, "Held", `"Spec"`, "A bug", `"Build"`, "Building", "Editing cart.go", "$1.25", `"QA"`, `"Done"`} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%s is missing or out of order", part)
		}
	}
	for _, query := range []string{"flight=BugFix", "tag=support", "q=+a+BUG", "q=exp-4&repo=example/shop"} {
		g.shows("/?"+query, "A bug", "!Building", "!Held")
	}
	g.shows("/?repo=example/other", "!A bug")
	g.ask(http.StatusNotFound, "/ticket/EXP-3", nil)
}

func TestActions(t *testing.T) {
	g := newRig(t, "")
	key := g.Linear.AddIssue(linearsim.Issue{Labels: []string{"lane-2", "needs-human"}})
	g.plan()
	page := "/ticket/" + key
	stands := func(want string) {
		t.Helper()
		issue := g.Linear.Issue(key)
		slices.Sort(issue.Labels)
		if got := fmt.Sprint(issue.Labels, len(issue.Comments), len(g.woken)); got != want {
			t.Fatalf("labels, comments and wakes are %s, want %s", got, want)
		}
	}
	for _, form := range []url.Values{
		{"do": {"launch"}}, {"do": {"on"}, "label": {"needs-human"}},
		{"do": {"resume"}, "note": {"merge"}}, {"do": {"resume"}, "note": {strings.Repeat("x", ticket.MaxNote+1)}},
	} {
		g.ask(http.StatusBadRequest, page, form)
	}
	resume := url.Values{"do": {"resume"}, "note": {"Round once."}, "nonce": {"n"}}
	g.Intercept(func(standin.Request, func()) bool { return false })
	if html := g.ask(http.StatusBadGateway, page, resume).Body.String(); !strings.Contains(html, "Round once.") {
		t.Fatalf("the note was lost:\n%s", html)
	}
	g.Intercept(nil)
	stands("[lane-2 needs-human] 0 1")

	g.ask(http.StatusSeeOther, page, resume)
	g.ask(http.StatusSeeOther, page, resume)
	stands("[lane-2] 1 3")
	g.shows(page, "Round once.", "Run now")

	g.ask(http.StatusSeeOther, page, url.Values{"do": {"off"}, "label": {"no-ci-fix"}})
	stands("[lane-2 no-ci-fix] 1 4")
	g.shows(page, `id="no-ci-fix" role="switch" aria-checked="false"`)
	g.ask(http.StatusSeeOther, page, url.Values{"do": {"on"}, "label": {"no-ci-fix"}})
	g.ask(http.StatusSeeOther, page, url.Values{"do": {"run"}})
	g.ask(http.StatusSeeOther, page, url.Values{"do": {"stop"}})
	stands("[lane-2] 2 7")
	g.shows(page, "it was stopped", ">Resume<")

	g.Linear.Move(key, "Canceled")
	resume.Set("note", "Too late.")
	g.ask(http.StatusConflict, page, resume)
	stands("[lane-2] 2 7")
}

func TestOnlyThePlanOnThePageIsApproved(t *testing.T) {
	g := newRig(t, "")
	key := g.Linear.AddIssue(linearsim.Issue{State: "Build", Labels: []string{"lane-2", "needs-human", "needs-plan-approval"}})
	request := ticket.Park(ticket.PlanApproval, "Approve it", "")
	request.Stage, request.Labelled, request.Detail, request.Summary = ticket.Spec, true, ticket.PlanVersion{Digest: "second"}, "Use a roller."
	g.record(key, request)
	g.plan()
	page := "/ticket/" + key
	g.shows(page, "Use a roller.", "to have the plan built")
	shown := g.form(page, "resume", "approve")
	g.ask(http.StatusConflict, page, url.Values{"do": {"resume"}, "note": {"approve"}, "question": {"another"}})
	g.ask(http.StatusSeeOther, page, shown)
	issue := g.Linear.Issue(key)
	if len(issue.Comments) != 2 || !strings.Contains(issue.Comments[1].Body, "plan=second") || slices.Contains(issue.Labels, "needs-human") {
		t.Fatalf("the ticket has %v and %v", issue.Labels, issue.Comments)
	}
}

func TestViewersCostNoRequests(t *testing.T) {
	g := newRig(t, "")
	for _, title := range []string{"Merges", "Is cancelled"} {
		key := g.Linear.AddIssue(linearsim.Issue{Title: title, State: "Merge", Labels: []string{"lane-2"}})
		g.record(key, ticket.Record{Stage: ticket.CodeReview, Outcome: ticket.Finished, Branch: "feat/" + key, Commit: "abc", PR: 7})
	}
	g.plan()
	g.News(standin.Repo, g.Linear.Issue("EXP-1").ID, merge.Status{Gate: &gate.Verdict{Checklist: []gate.Item{{Name: "CI is green", Decision: gate.Wait}}}})
	costs := func(want int, target string, parts ...string) {
		t.Helper()
		before := len(g.Requests(""))
		for range 3 {
			g.shows(target, parts...)
		}
		if got := len(g.Requests("")) - before; got != want {
			t.Fatalf("three views of %s cost %d requests, want %d", target, got, want)
		}
	}
	costs(0, "/", "example/shop/pull/7", "0 merged")
	costs(0, "/ticket/exp-1", "wait: </span>CI is green")

	g.record("EXP-1", ticket.Record{Stage: ticket.Merge, Outcome: ticket.Merged, Summary: "✓ CI is green\n"})
	g.Linear.Move("EXP-1", "Done")
	g.Linear.Move("EXP-2", "Canceled")
	if err := g.repo.Journal.Log(journal.Event{Time: time.Now().Add(-time.Minute), Kind: journal.StageEnd, Issue: "EXP-1", Outcome: journal.Merged, Duration: 30 * time.Minute, CostUSD: 2.5}); err != nil {
		t.Fatal(err)
	}
	g.plan()
	costs(0, "/", `class="card good" id="example/shop/EXP-1"`, "!Is cancelled", "1 merged", "<b>30m</b>", "<b>$2.50</b>")
	costs(0, "/?tag=support", "0 merged")
	costs(1, "/ticket/EXP-1", "merge: </span>CI is green", "!Run now")
}

func (g *rig) crowd(n int) []ticket.Entry {
	rules, tickets := g.repo.Rules().Inbox, make([]*ticket.Snapshot, n)
	for i := range tickets {
		key := fmt.Sprint("EXP-", i+1)
		tickets[i] = ticket.Read(&ticket.Ticket{
			ID: key, Key: key, Team: "EXP", Title: "Ticket number " + key, Labels: []ticket.Label{ticket.Lane},
			State: ticket.Route[i%len(ticket.Route)],
		}, &ticket.Rules{Inbox: rules})
		tickets[i].Branch = "feat/" + key
	}
	return ticket.Plan(tickets, ticket.PlanContext{})
}

func TestALargeBoardIsBounded(t *testing.T) {
	g := newRig(t, "")
	g.show(g.crowd(6000))
	if html := g.shows("/", "576 more"); len(html) > 150<<10 {
		t.Errorf("the page has %d bytes", len(html))
	}
	g.shows("/?q=EXP-5996", "Ticket number EXP-5996")
	if g.show([]ticket.Entry{}); len(g.repositories()[0].former) != maxFormer {
		t.Errorf("it keeps %d departed tickets", len(g.repositories()[0].former))
	}
	g.Remove(g.repo.Name)
	g.shows("/", "!"+standin.Repo)
}

func BenchmarkLargeBoard(b *testing.B) {
	g := newRig(b, "")
	plan := g.crowd(6000)
	b.Run("show", func(b *testing.B) {
		for b.Loop() {
			g.show(plan)
		}
	})
	b.Run("first view", func(b *testing.B) {
		for b.Loop() {
			g.show(plan)
			g.shows("/")
		}
	})
	b.Run("later view", func(b *testing.B) {
		for b.Loop() {
			g.shows("/")
		}
	})
}
