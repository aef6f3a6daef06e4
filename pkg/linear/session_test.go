package linear

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"bureau/pkg/fault"
	sim "bureau/pkg/standin/linearsim"
)

func TestSession(t *testing.T) {
	w := start(t)
	c, key := w.client(Options{Auth: Token(sim.AppToken)}), w.AddIssue(sim.Issue{})
	equal(t, ok(c.Delegator(t.Context(), key)), sim.Operator)
	id, _ := w.Delegate(key, sim.Guest)
	equal(t, ok(c.Delegator(t.Context(), key)), sim.Guest)
	equal(t, ok(c.Person(t.Context(), sim.Guest.ID)), sim.Guest)
	for range 2 {
		equal(t, errors.Join(
			c.Activity(t.Context(), id, ID("1"), Activity{Type: Action, Action: "Build", Ephemeral: true}),
			c.Activity(t.Context(), id, ID("2"), Activity{Type: Response, Body: "Built", Continue: true}),
			c.Activity(t.Context(), id, ID("3"), Activity{Type: Elicitation, Body: "Which?", Options: []string{"a"}}),
			c.SetPlan(t.Context(), id, []PlanStep{{"Build", StepInProgress}}),
			c.AddLink(t.Context(), id, "PR", "https://example.com/1"),
		), nil)
	}
	equal(t, w.Session(id), sim.Session{
		ID: id, Status: "awaitingInput",
		Activities: []sim.Activity{
			{ID: ID("1"), Type: Action, Action: "Build", Ephemeral: true},
			{ID: ID("2"), Type: Response, Body: "Built", Continue: true, Signal: "continue"},
			{ID: ID("3"), Type: Elicitation, Body: "Which?", Options: []string{"a"}, Signal: "select"},
		},
		Plan: []sim.PlanStep{{Content: "Build", Status: StepInProgress}}, Links: []sim.Link{{Label: "PR", URL: "https://example.com/1"}},
	})
	long := strings.Repeat("é", 300_000)
	equal(t, c.Activity(t.Context(), id, ID("4"), Activity{Type: Elicitation, Body: long, Options: []string{long}}), nil)
	equal(t, errors.Is(w.client(Options{}).AddLink(t.Context(), id, "PR", "https://example.com/2"), fault.ErrRefused), true)
}

func TestInboxStopsAtTheWatermark(t *testing.T) {
	w := start(t)
	key := w.AddIssue(sim.Issue{})
	first, _ := w.Mention(key, sim.Member, "why?")
	for range 300 {
		w.Mention(key, sim.Member, "old")
	}
	w.Age(key, time.Hour)
	for range 60 {
		w.Delegate(key, sim.Member)
	}
	w.Prompt(first, sim.Guest, "Stop", "stop")
	since := time.Now().Add(-time.Minute)
	sessions, prompts, err := w.client(Options{Auth: Token(sim.AppToken)}).Inbox(t.Context(), since)
	equal(t, []any{err, len(sessions), len(prompts), w.requests.Load()}, []any{nil, 61, 1, int32(3)})
	equal(t, []any{sessions[0].Body, sessions[0].Creator, sessions[0].TicketID}, []any{"why?", sim.Member, w.Issue(key).ID})
	equal(t, []any{prompts[0].Body, prompts[0].Signal, prompts[0].User, prompts[0].SessionID}, []any{"Stop", "stop", sim.Guest, first})
	sessions, prompts, err = w.client(Options{}).Inbox(t.Context(), since)
	equal(t, []any{err, len(sessions), len(prompts)}, []any{nil, 0, 0})
}

func TestLoginAndRefresh(t *testing.T) {
	w, path := start(t), t.TempDir()+"/login.json"
	visit := func(address string) int {
		resp, err := http.Get(address)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		return resp.StatusCode
	}
	equal(t, Login(t.Context(), LoginOptions{Path: path, URL: w.url, ClientID: sim.ClientID, Callback: "127.0.0.1:0", Show: func(page string) {
		equal(t, visit(ok(url.Parse(page)).Query().Get("redirect_uri")+"?code=stray&state=stray"), http.StatusBadRequest)
		equal(t, visit(page), http.StatusOK)
	}}), nil)
	// The app is installed by now. A login that got no code would wait for ever.
	again, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	equal(t, Login(again, LoginOptions{Path: path, URL: w.url, ClientID: sim.ClientID, Callback: "127.0.0.1:0", Show: func(page string) { visit(page) }}), nil)
	equal(t, ok(os.Stat(path)).Mode().Perm(), 0o600)
	spent := readFile(t, path)
	read := func() error {
		_, err := w.client(Options{Auth: Stored(path, TokenURL(w.url))}).Person(t.Context(), sim.App.ID)
		return err
	}

	// A refresh token works once, so a second refresh of it would fail.
	w.ExpireToken()
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() { equal(t, read(), nil) })
	}
	clients.Wait()
	equal(t, os.WriteFile(path, []byte(spent), 0o600), nil)
	fails(t, read(), fault.LinearDown, "run bureau auth linear")

	equal(t, os.WriteFile(path, []byte("damaged"), 0o600), nil)
	server := LoginOptions{Path: path, URL: w.url, ClientID: sim.ClientID, ClientSecret: "wrong"}
	fails(t, LoginAsServer(t.Context(), server), fault.LinearDown, "client id and secret")
	server.ClientSecret = sim.ClientSecret
	equal(t, LoginAsServer(t.Context(), server), nil)
	w.ExpireToken()
	equal(t, read(), nil)
}
