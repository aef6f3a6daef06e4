package linearsim

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWire(t *testing.T) {
	s := New()
	key := s.AddIssue(Issue{Labels: []string{"wip"}})
	s.AddIssue(Issue{})
	s.Say(key, Member, "old")
	s.Say(key, Member, "new")
	for _, c := range []struct {
		auth, query string
		status      int
		want        string
	}{
		{"", `{viewer{id}}`, 401, "AUTHENTICATION_ERROR"},
		{AppToken, `{viewer{id}}`, 401, "AUTHENTICATION_ERROR"},
		{"Bearer " + Key, `{viewer{id}}`, 400, "Bearer"},
		{Key, `{viewer{nope}}`, 400, "Cannot query field"},
		{Key, `{issues(first:250){nodes{comments{nodes{id}}}}}`, 400, "Query too complex"},
		{Key, `{issues(first:251){nodes{id}}}`, 200, "Argument Validation Error"},
		{Key, `{viewer{id} issue(id:"EXP-9"){id}}`, 200, `{"data":null,"errors"`},
		{Key, `{comments(first:1){nodes{body}}}`, 200, `[{"body":"new"}]`},
		{Key, `{comments(last:1){nodes{body}}}`, 200, `[{"body":"old"}]`},
		{Key, `{issues(filter:{labels:{some:{name:{eq:"wip"}}}}){nodes{identifier}}}`, 200, `[{"identifier":"EXP-1"}]`},
		{Key, `{issues(filter:{state:{type:{in:[]}}}){nodes{id}}}`, 200, `"nodes":[]`},
		{Key, `mutation{issueUpdate(id:"EXP-1",input:{stateId:null}){success}}`, 200, "Argument Validation Error"},
		{Key, `mutation{issueUpdate(id:"EXP-1",input:{removedLabelIds:["x"]}){success}}`, 200, "Label not on issue"},
		{Key, `mutation{commentCreate(input:{id:"00000000-0000-5000-8000-000000000001",issueId:"EXP-1",body:"x"}){success}}`, 200, "Argument Validation Error"},
	} {
		body, _ := json.Marshal(request{Query: c.query})
		req, got := httptest.NewRequest(http.MethodPost, "/graphql", bytes.NewReader(body)), httptest.NewRecorder()
		req.Header.Set("Authorization", c.auth)
		if s.ServeHTTP(got, req); got.Code != c.status || !strings.Contains(got.Body.String(), c.want) {
			t.Errorf("%s: got %d %s, want %d with %s", c.query, got.Code, got.Body, c.status, c.want)
		}
	}
}

func TestWebhooks(t *testing.T) {
	s := New()
	key := s.AddIssue(Issue{})
	id, created := s.Delegate(key, Member)
	for want, body := range map[string][]byte{
		`"creatorId":"` + Member.ID:                 created,
		`"content":{"body":"Stop","type":"prompt"}`: s.Prompt(id, Member, "Stop", "stop"),
		`"action":"issueUnassignedFromYou"`:         s.Undelegate(key, Member),
	} {
		if !strings.Contains(string(body), want) {
			t.Errorf("%s lacks %s", body, want)
		}
	}
	s.SetSessions(false)
	if id, body := s.Delegate(key, Member); id != "" || body != nil || !s.Issue(key).Delegated {
		t.Errorf("without sessions, delegation gave %q and %s", id, body)
	}
}
