package e2e

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

const webhookSecret = "standin-webhook-secret"

// asApp has bureau sign in as the app, with the Operator as the approver.
func (w *world) asApp() *world {
	w.Env = append(w.Env, "LINEAR_API_KEY=", "LINEAR_ACCESS_TOKEN="+linearsim.AppToken, "LINEAR_WEBHOOK_SECRET="+webhookSecret)
	w.Configure(`{"linear": {"approvers": ["` + linearsim.Operator.Email + `"]}}`)
	return w
}

// serving is `bureau serve`, with the URLs of its listeners, which end in no slash.
type serving struct {
	*process
	hooks, board string
}

// serve starts it on free ports, and waits until it listens.
func (w *world) serve(args ...string) *serving {
	w.t.Helper()
	s := &serving{process: w.start(append([]string{"serve", "--webhook-addr", "127.0.0.1:0", "--board-addr", "127.0.0.1:0"}, args...)...)}
	addresses := regexp.MustCompile(`webhook: (http://[^/]+)/.*\nboard: (http://[^/]+)/|bureau: `)
	w.eventually("serve listens", func() bool { return addresses.MatchString(s.stderr.String()) })
	found := addresses.FindStringSubmatch(s.stderr.String())
	if s.hooks, s.board = found[1], found[2]; s.hooks == "" {
		w.t.Fatal("serve did not start")
	}
	return s
}

func signWebhook(body []byte, secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

// ask sends a request to the webhook listener.
func (s *serving) ask(method, path, signature string, body []byte) (status int, answer string) {
	req, _ := http.NewRequest(method, s.hooks+path, bytes.NewReader(body))
	req.Header.Set("Linear-Signature", signature)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

// hook sends a signed webhook, which must be accepted.
func (s *serving) hook(body []byte) {
	s.w.t.Helper()
	if status, answer := s.ask("POST", "/linear/webhook", signWebhook(body, webhookSecret), body); status != http.StatusOK {
		s.w.t.Errorf("the webhook got %d: %s", status, answer)
	}
}

// idle waits until nothing is under way.
func (s *serving) idle() {
	s.w.t.Helper()
	s.w.eventually("serve is idle", func() bool {
		_, answer := s.ask("GET", "/status", "", nil)
		return answer == `{"status":"idle"}`
	})
}

func (s *serving) stop() {
	s.w.t.Helper()
	_ = s.Process.Signal(syscall.SIGTERM)
	s.exits(exit.Signal + exit.Code(syscall.SIGTERM))
}

func (w *world) reaches(key, state string) {
	w.t.Helper()
	w.eventually(key+" is in "+state, func() bool { return w.Linear.Issue(key).State == state })
}

func TestServeTicksAsItStarts(t *testing.T) {
	w := newWorld(t)
	key := w.File("Add a greeting")
	s := w.serve()
	w.reaches(key, "Done")
	s.idle()
	s.stop()
	contains(t, s.stderr.String(), "no app token")
}

func TestServeSaysWhatKeepsDelegationsAway(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "LINEAR_ACCESS_TOKEN="+linearsim.AppToken)
	w.Sh(`git clone -q "$1" ../api && sed s#example/shop#example/api# .bureau.json >../api/.bureau.json`, w.Remote)
	w.run(exit.OK, "repo", "add", "../api")
	w.run(exit.OK, "repo", "add")
	s := w.serve("--all")
	s.idle()
	_, _, created := w.delegated("Add a greeting")
	status, _ := s.ask("POST", "/linear/webhook", signWebhook(created, webhookSecret), created)
	equal(t, "status", status, http.StatusUnauthorized)
	s.stop()
	contains(t, s.stderr.String(), "LINEAR_WEBHOOK_SECRET is not set", "a webhook was refused", "no ticket can be delegated to example/api")
	lacks(t, s.stderr.String(), "no app token")
}

func TestAnOutageIsNoEmptyReport(t *testing.T) {
	w := newWorld(t)
	w.Intercept(func(standin.Request, func()) bool { return false })
	for _, command := range []string{"tick", "tick --dry-run", "serve --dry-run", "status", "lessons"} {
		equal(t, command, w.run(exit.LinearDown, strings.Fields(command+" --json")...).stdout.String(), "")
	}
}

func TestServeFollowsItsConfiguration(t *testing.T) {
	w := newWorld(t).buildOnly()
	good := w.Sh("cat .bureau.json")
	key := w.File("Add a greeting")
	contains(t, w.run(exit.OK, "serve", "--dry-run").stdout.String(), key, "would act")
	_, err := os.Stat(w.Home)
	equal(t, "the dry run wrote nothing", os.IsNotExist(err), true)
	w.Write(".bureau.json", "{")
	w.run(exit.BadConfig, "serve")
	w.Write(".bureau.json", good)

	// It begins while another tick holds the lock.
	w.Script(key, ticket.Build, "pause here; usual")
	var s *serving
	var waiting string
	w.during(func(*process) {
		s = w.serve()
		w.eventually("it meets the lock", func() bool { return strings.Contains(s.stderr.String(), "another tick") })
		waiting = w.File("Filed while it waits")
		contains(t, w.run(exit.BadConfig, "serve", "--webhook-addr", strings.TrimPrefix(s.hooks, "http://")).stderr.String(), "--webhook-addr")
	}, "tick", key).exits(exit.OK)
	w.reaches(waiting, "Merge")

	w.Write(".bureau.json", "{")
	w.eventually("it reports the file", func() bool { return strings.Contains(s.stderr.String(), ".bureau.json") })
	w.Write(".bureau.json", strings.Replace(good, `"agents": {`, `"agents": {"schedule": "@every 1s",`, 1))
	w.reaches(w.File("Found after the change"), "Merge")
	s.idle()

	w.Script("", ticket.Build, "echo saved >saved.txt; pause forever")
	last := w.File("Found on schedule")
	w.Reached("forever")
	s.stop()
	equal(t, "saved work", w.Show(w.history(last).Branch, "saved.txt"), "saved")
}

func TestServeRoutesBetweenRepositories(t *testing.T) {
	w := newWorld(t).asApp()
	w.Configure(`{"agents": {"spec": false, "implement": false, "spec_review": false}}`)
	contains(t, w.run(exit.BadConfig, "serve", "--all").stderr.String(), "bureau repo add")
	w.run(exit.OK, "repo", "add")
	for name, rule := range map[string]string{"api": "", "web": `"projects": ["Site"],`, "docs": `"projects": ["Manual"],`} {
		w.Sh(`git clone -q "$1" "../$2" && sed "s#example/shop#example/$2#; s#\"teams\"#$3&#" .bureau.json >"../$2/.bureau.json"`, w.Remote, name, rule)
		w.run(exit.OK, "repo", "add", "../"+name)
	}
	w.Write("../docs/.bureau.json", "{")
	w.run(exit.OK, "repo", "remove", "api", "--dry-run")
	contains(t, w.run(exit.OK, "repo", "list").stdout.String(), "example/api", "projects Site", "docs/.bureau.json")

	s := w.serve("--all", "--poll", "1h")
	delegate := func(issue linearsim.Issue) (key, session string) {
		key = w.Linear.AddIssue(issue)
		session, created := w.Linear.Delegate(key, linearsim.Member)
		s.hook(created)
		return key, session
	}
	manual, waiting := delegate(linearsim.Issue{Title: "For the broken one", Project: "Manual"})
	site, _ := delegate(linearsim.Issue{Title: "By project", Project: "Site"})
	w.reaches(site, "Build")
	equal(t, "repository", w.history(site).Repo, "example/web")

	tied, session := delegate(linearsim.Issue{Title: "A tie"})
	w.hears(session, "elicitation: Which repository")
	asked := w.Linear.Session(session).Activities
	equal(t, "choices", strings.Join(asked[len(asked)-1].Options, " "), "example/api example/shop")
	equal(t, "story before the answer", w.story(tied), "")
	s.hook(w.Linear.Prompt(session, linearsim.Member, "API", ""))
	w.reaches(tied, "Build")
	equal(t, "repository", w.history(tied).Repo, "example/api")

	// A flight that has gone bad still routes by its last good text.
	w.Write("../web/.bureau/flights/styles.md", "---\nworkspace: web\non:\n  linear_delegation:\n    labels: [css]\n---\n")
	for range 2 {
		styled, session := delegate(linearsim.Issue{Title: "By flight", Labels: []string{"css"}})
		s.idle()
		contains(t, w.transcript(session), "taken up in example/web with the flight styles")
		w.reaches(styled, "Build")
		w.Write("../web/.bureau/flights/styles.md", "---")
	}

	w.Linear.AddTeam("OPS")
	_, session = delegate(linearsim.Issue{Title: "Nobody's", Team: "OPS"})
	w.hears(session, "error: No repository")
	equal(t, "the broken one's ticket", w.story(manual), "")
	w.hears(waiting, "example/docs takes this ticket, but needs its operator")
	equal(t, "reports", strings.Count(s.stderr.String(), "docs/.bureau.json"), 1)

	_, page := (&serving{hooks: s.board}).ask("GET", "/?repo=example/web&tag=linear-member", "", nil)
	contains(t, page, site+"?repo=example%2Fweb", ">example/api</option>", " selected>linear-member</option>")
	lacks(t, page, tied+"?repo=")

	w.run(exit.OK, "repo", "remove", "api")
	w.run(exit.BadConfig, "repo", "remove", "api")
	alone, _ := delegate(linearsim.Issue{Title: "No longer a tie"})
	w.reaches(alone, "Build")
	equal(t, "repository", w.history(alone).Repo, "example/shop")
}
