package linear

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bureau/pkg/fault"
	sim "bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// world is a stand-in that counts requests and can spoil the next one.
type world struct {
	*sim.Server
	url      string
	requests atomic.Int32
	next     atomic.Pointer[http.HandlerFunc]
}

func start(t testing.TB) *world {
	w := &world{Server: sim.New()}
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w.requests.Add(1)
		if spoil := w.next.Swap(nil); spoil != nil {
			(*spoil)(rw, r)
		} else {
			w.ServeHTTP(rw, r)
		}
	}))
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func (w *world) client(opts Options) *Client {
	if opts.URL = w.url + "/graphql"; opts.Auth == nil {
		opts.Auth = Key(sim.Key)
	}
	if opts.Teams == nil {
		opts.Teams = []TeamOptions{{Key: sim.Team}}
	}
	return New(opts)
}

func (w *world) spoil(handler http.HandlerFunc) { w.next.Store(&handler) }

// loseAnswer lets the next request land, runs meanwhile, and answers 503.
func (w *world) loseAnswer(meanwhile func()) {
	w.spoil(func(rw http.ResponseWriter, r *http.Request) {
		w.ServeHTTP(httptest.NewRecorder(), r)
		meanwhile()
		rw.WriteHeader(http.StatusServiceUnavailable)
	})
}

func (w *world) admit(issue sim.Issue) string {
	issue.Labels = append(issue.Labels, string(ticket.Lane))
	return w.AddIssue(issue)
}

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func fails(t *testing.T, err error, code fault.Kind, words string) {
	t.Helper()
	if fault.Of(err) != code || !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("got %v (exit %q), want exit %q with %q", err, fault.Of(err), code, words)
	}
}

func keys(board []*ticket.Ticket) (keys []string) {
	for _, t := range board {
		keys = append(keys, t.Key)
	}
	return keys
}

func TestBoardAdmits(t *testing.T) {
	w := start(t)
	c := w.client(Options{Needed: ticket.Route})
	equal(t, len(ok(c.Board(t.Context(), BoardOptions{}))), 0)
	equal(t, w.requests.Load(), 1)
	equal(t, c.Viewer(), sim.Operator)

	w.AddTeam("OPS")
	lane, ready := w.admit(sim.Issue{}), w.AddIssue(sim.Issue{Labels: []string{"ai-implementable"}})
	delegated, asked := w.AddIssue(sim.Issue{}), w.admit(sim.Issue{State: "Done"})
	w.Delegate(delegated, sim.Member)
	w.Say(asked, sim.Operator, "Ship it!")
	w.Age(w.admit(sim.Issue{State: "Done", Description: "deploy"}), 48*time.Hour)
	w.Archive(w.admit(sim.Issue{}))
	w.admit(sim.Issue{State: "Done"})
	w.admit(sim.Issue{State: "Canceled"})
	w.admit(sim.Issue{Team: "OPS"})
	w.AddIssue(sim.Issue{})
	equal(t, keys(ok(c.Board(t.Context(), BoardOptions{}))), []string{ready, lane})
	app := w.client(Options{Auth: Token(sim.AppToken)})
	equal(t, keys(ok(app.Board(t.Context(), BoardOptions{DoneSince: time.Now().Add(-time.Hour)}))), []string{asked, delegated, ready, lane})
}

func TestBoardReadsWholeTickets(t *testing.T) {
	w := start(t)
	key, blocker := w.admit(sim.Issue{Labels: strings.Split("abcdefghijklm", "")}), w.AddIssue(sim.Issue{State: "Done"})
	w.Block(blocker, key)
	w.Archive(blocker)
	for i := range 600 {
		w.Say(key, sim.Member, fmt.Sprint(i))
		w.DefineLabel(sim.Label{Name: fmt.Sprint(i)})
	}
	w.Say(key, ticket.Person{}, "from a bot")
	for range 120 {
		w.Relate(w.admit(sim.Issue{Parent: key}), "related", key)
	}
	board := ok(w.client(Options{}).Board(t.Context(), BoardOptions{}))
	got := board[len(board)-1]
	equal(t, []int{len(board), len(got.Comments), len(got.Children), len(got.Labels)}, []int{121, 601, 120, 14})
	equal(t, got.Comments, w.Issue(key).Comments)
	equal(t, got.Blockers, []ticket.Link{{ID: w.Issue(blocker).ID, Key: blocker, State: ticket.Done}})
	equal(t, got.Children[119], ticket.Link{ID: w.Issue("EXP-3").ID, Key: "EXP-3", State: ticket.Triage, Admitted: true})
}

func TestQuirksChangeNothing(t *testing.T) {
	w := start(t)
	for range 4 {
		key := w.admit(sim.Issue{})
		for _, state := range []string{"Spec", "Build", "QA", "Merge"} {
			w.Move(key, state)
			w.Say(key, sim.Member, state)
		}
	}
	opts := Options{Auth: Token(sim.AppToken), Needed: ticket.Route}
	want := unstamped(ok(w.client(opts).Board(t.Context(), BoardOptions{})))
	for _, quirks := range []sim.Quirks{{PageSize: 3}, {NewestVisit: true}, {RefuseSessions: true}} {
		w.SetQuirks(quirks)
		c := w.client(opts)
		got, err := c.Board(t.Context(), BoardOptions{})
		if err != nil || !reflect.DeepEqual(unstamped(got), want) {
			t.Errorf("%+v changed the board: %v", quirks, err)
			continue
		}
		equal(t, ok(c.Update(t.Context(), want[0].ID, Change{To: ticket.InMerge})), want[0].Place)
	}
}

func TestConfiguredNames(t *testing.T) {
	w := start(t)
	todo, bots := w.AddState(sim.State{Name: "Todo"}), w.DefineLabel(sim.Label{Name: "bots"})
	c := w.client(Options{Teams: []TeamOptions{{sim.Team, map[ticket.State]string{ticket.Triage: todo, ticket.InBuild: "in progress"}}}, Labels: map[ticket.Label]Ref{ticket.Lane: {ID: bots}}})
	key := w.AddIssue(sim.Issue{State: "Todo", Labels: []string{"bots", "bug"}})
	w.admit(sim.Issue{})
	board := ok(c.Board(t.Context(), BoardOptions{}))
	equal(t, keys(board), []string{key})
	equal(t, board[0].Labels, []ticket.Label{"bug", ticket.Lane})
	for name, want := range map[string]ticket.State{"Todo": ticket.Triage, "Triage": ticket.Unstarted, "In Progress": ticket.InBuild, "Build": ticket.Elsewhere, "Duplicate": ticket.Canceled} {
		got := ok(c.Ticket(t.Context(), w.admit(sim.Issue{State: name})))
		equal(t, got.State, want)
		equal(t, got.Has(ticket.Lane), false)
	}
}

func TestBadConfiguration(t *testing.T) {
	w := start(t)
	w.AddTeam("OPS")
	w.DefineLabel(sim.Label{Name: "theirs", Team: "OPS"})
	for words, opts := range map[string]Options{
		"LINEAR_API_KEY is not set": {Auth: Key(" ")},
		"one of: EXP, OPS":          {Teams: []TeamOptions{{Key: "NOPE"}}},
		`no state "Build"`:          {Teams: []TeamOptions{{Key: "OPS"}}, Needed: []ticket.State{ticket.InBuild}},
		"are one state":             {Needed: ticket.Route, Teams: []TeamOptions{{sim.Team, map[ticket.State]string{ticket.InQA: "Build"}}}},
		`no label "theirs"`:         {Labels: map[ticket.Label]Ref{ticket.Blocked: {Name: "theirs"}}},
		"run bureau auth linear":    {Auth: Stored(t.TempDir()+"/login", TokenURL(w.url))},
	} {
		_, err := w.client(opts).Board(t.Context(), BoardOptions{})
		fails(t, err, fault.BadConfig, words)
	}
	_, err := w.client(Options{}).Ticket(t.Context(), "EXP-9")
	fails(t, err, fault.BadConfig, "EXP-9 was not found")
	w.DeleteLabel("lane-2")
	w.DeleteLabel("ai-implementable")
	_, err = w.client(Options{}).Board(t.Context(), BoardOptions{})
	fails(t, err, fault.BadConfig, `no label "lane-2"`)
}

func TestFailureNeverLooksEmpty(t *testing.T) {
	for _, body := range []string{
		``, `<html>`, `{"data":null}`, `{"data":{"issues":null}}`,
		`{"data":{"issues":{"nodes":[],"pageInfo":{"hasNextPage":true}}}}`,
		`{"data":{"issues":{"nodes":[],"pageInfo":{"hasNextPage":false}}},"errors":[{"message":"x","extensions":{"type":"internal error"}}]}`,
	} {
		w := start(t)
		c := w.client(Options{Patience: time.Nanosecond})
		ok(c.Board(t.Context(), BoardOptions{}))
		var always http.HandlerFunc
		always = func(rw http.ResponseWriter, _ *http.Request) { w.spoil(always); fmt.Fprint(rw, body) }
		w.spoil(always)
		_, err := c.Board(t.Context(), BoardOptions{})
		fails(t, err, fault.LinearDown, "try again")
	}
	w := start(t)
	_, err := w.client(Options{Auth: Key("wrong")}).Board(t.Context(), BoardOptions{})
	fails(t, err, fault.LinearDown, "rejected LINEAR_API_KEY")
	w.RateLimit(2)
	w.requests.Store(0)
	ok(w.client(Options{}).Board(t.Context(), BoardOptions{}))
	equal(t, w.requests.Load(), 3)
}

func TestWritesRepeatSafely(t *testing.T) {
	w := start(t)
	w.DeleteLabel("needs-human")
	c, key := w.client(Options{}), w.admit(sim.Issue{})
	before := ok(c.Ticket(t.Context(), key))
	equal(t, ok(c.Comment(t.Context(), before.ID, ID("a"), "one")).Place, before.Place)
	moved := ok(c.Update(t.Context(), before.ID, Change{To: ticket.InSpec}))
	equal(t, moved.LastVisit, before.Visit)
	equal(t, w.requests.Load(), 3)

	w.loseAnswer(func() { w.Move(key, "Todo") })
	equal(t, ok(c.Comment(t.Context(), before.ID, ID("b"), "two")).Place.StateName, "Todo")
	equal(t, c.EditComment(t.Context(), ID("a"), "first"), nil)
	equal(t, len(w.Issue(key).Comments), 2)
	equal(t, ok(c.CommentsSince(t.Context(), before.Created, "first")), w.Issue(key).Comments[:1])

	w.loseAnswer(func() { w.Move(key, "Todo") })
	equal(t, ok(c.Update(t.Context(), before.ID, Change{To: ticket.InBuild})).StateName, "Todo")
	w.RateLimit(1)
	equal(t, ok(c.Update(t.Context(), before.ID, Change{To: ticket.InBuild})).State, ticket.InBuild)
	w.spoil(func(rw http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(rw, `{"data":{"issueUpdate":{"success":true,"issue":null}}}`)
	})
	equal(t, ok(c.Update(t.Context(), before.ID, Change{To: ticket.InBuild})).State, ticket.InBuild)
	for range 2 {
		ok(c.Update(t.Context(), before.ID, Change{ticket.InQA, []ticket.Label{ticket.NeedsHuman}, []ticket.Label{ticket.Lane, ticket.WIP}}))
		equal(t, c.Attach(t.Context(), before.ID, "https://example.com/1", "PR"), nil)
	}
	after := w.Issue(key)
	equal(t, []any{after.State, after.Labels, len(after.Attachments)}, []any{"QA", []string{"needs-human"}, 1})
	equal(t, errors.Is(c.EditComment(t.Context(), w.Say(key, sim.Member, "mine"), "x"), fault.ErrRefused), true)
}

func TestWriters(t *testing.T) {
	w := start(t)
	c, key := w.client(Options{}), w.admit(sim.Issue{})
	w.EditDescription(key, ticket.Person{}, "text")
	equal(t, ok(c.Ticket(t.Context(), key)).Writers, []ticket.Person{sim.Operator})
	w.EditDescription(key, sim.Guest, "text\n\nmerge")
	equal(t, ok(c.Ticket(t.Context(), key)).Writers, []ticket.Person{sim.Operator, sim.Guest, {}})
}

func TestParseKey(t *testing.T) {
	for arg, want := range map[string]string{
		" exp-12\n": "EXP-12", "a1b-3": "A1B-3", "https://linear.app/x/issue/exp-4/a-5#c": "EXP-4", strings.ToUpper(ID()): ID(),
		"": "", "EXP": "", "EXP-1x": "", "https://example.com/issue/EXP-1": "",
	} {
		got, err := ParseKey(arg)
		equal(t, got, want)
		equal(t, fault.Is(err, fault.BadConfig), want == "")
	}
}

func TestUploads(t *testing.T) {
	w, other := start(t), start(t)
	c, file := w.client(Options{}), w.url+w.AddUpload([]byte("hello"))
	equal(t, c.Uploads(fmt.Sprintf("![../a b.png](<%s>) %[1]s. %s/x", file, other.url)), []Upload{{file, "a-b.png"}})
	equal(t, c.Uploads(fmt.Sprintf(`See %s, or [log \[2\].txt](%[1]s "title").`, file)), []Upload{{file, "log-2-.txt"}})
	equal(t, c.Uploads(fmt.Sprintf(`<img src="%s/a.png">`, w.url)), []Upload{{w.url + "/a.png", "a.png"}})
	var got bytes.Buffer
	equal(t, c.Download(t.Context(), file, &got, 5), nil)
	equal(t, got.String(), "hello")
	for address, limit := range map[string]int64{file: 4, file + "0": 9, other.url + "/x": 9, w.url + "/graphql?%71uery={viewer{id}}": 99} {
		equal(t, errors.Is(c.Download(t.Context(), address, io.Discard, limit), fault.ErrRefused), true)
	}
	equal(t, []int32{w.requests.Load(), other.requests.Load()}, []int32{3, 0})

	// A link to another workspace's file is no reason to doubt the key.
	w.spoil(func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusUnauthorized) })
	equal(t, errors.Is(c.Download(t.Context(), file, io.Discard, 9), fault.ErrRefused), true)

	w.spoil(func(rw http.ResponseWriter, r *http.Request) { http.Redirect(rw, r, other.url, http.StatusFound) })
	other.spoil(func(rw http.ResponseWriter, r *http.Request) { fmt.Fprint(rw, "!", r.Header.Get("Authorization")) })
	equal(t, c.Download(t.Context(), file, &got, 99), nil)
	equal(t, got.String(), "hello!")
}

func TestSetUp(t *testing.T) {
	w := start(t)
	for i := range 120 {
		w.AddProject("", ticket.Project{Name: fmt.Sprint(i)})
		w.AddTeam(fmt.Sprint("T", i))
	}
	w.SetAutomation("", "start", "In Progress")
	w.RemoveState("", "QA")
	c, key := w.client(Options{}), w.admit(sim.Issue{})
	got := ok(c.Workspace(t.Context()))
	team := got.Teams[0]
	equal(t, []any{len(got.Teams), len(got.Labels), len(team.Projects), team.TriageEnabled}, []any{121, 13, 120, true})
	equal(t, team.Automations, []Automation{{"start", "In Progress", ""}})
	ok(c.Ticket(t.Context(), key))
	equal(t, c.HasState(sim.Team, ticket.InQA), false)
	w.loseAnswer(func() {})
	ok(c.CreateState(t.Context(), team.ID, State{Name: "QA"}))
	ok(c.Ticket(t.Context(), key))
	equal(t, c.HasState(sim.Team, ticket.InQA), true)
	equal(t, c.CreateLabel(t.Context(), "wip"), nil)
}

func BenchmarkBoard(b *testing.B) {
	for _, size := range [][2]int{{1000, 5}, {6000, 5}, {1, 3000}} {
		b.Run(fmt.Sprintf("%d tickets of %d comments", size[0], size[1]), func(b *testing.B) {
			w := start(b)
			for range size[0] {
				key := w.admit(sim.Issue{Description: strings.Repeat("word ", 100)})
				for range size[1] {
					w.Say(key, sim.Operator, strings.Repeat("word ", 60))
				}
			}
			for b.Loop() {
				if board := ok(w.client(Options{}).Board(b.Context(), BoardOptions{})); len(board) != size[0] || len(board[0].Comments) != size[1] {
					b.Fatal("the board is not whole")
				}
			}
			b.ReportMetric(float64(w.requests.Load())/float64(b.N), "requests/op")
		})
	}
}
