package e2e

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// These tests are of sessions where Linear tells less, later or in another order.

// hooksOnly serves with no poll to repair what the webhooks say.
func (w *world) hooksOnly() *serving {
	s := w.serve("--poll", "1h")
	s.idle()
	return s
}

func TestADelegationWithLittleToShowWhoMadeIt(t *testing.T) {
	w := newWorld(t).asApp()
	w.Configure(`{"agents": {"spec": false, "implement": false, "spec_review": false}}`)
	s := w.hooksOnly()
	member, guest, nobody := linearsim.Member, linearsim.Guest, ticket.Person{}
	for name, c := range map[string]struct {
		filer, delegator ticket.Person
		opener           string // as the webhook has it
		history          bool
		want             string
	}{
		"a member, on a guest's ticket":     {guest, member, member.ID, true, "Delegated by Member"},
		"a guest, on a member's ticket":     {member, guest, guest.ID, true, "Sorry"},
		"no opener":                         {guest, member, "", true, "Delegated by Member"},
		"an automation":                     {member, nobody, member.ID, true, "Sorry"},
		"no history, a member's ticket":     {member, member, member.ID, false, "Delegated by Member"},
		"no history, a guest's ticket":      {guest, member, member.ID, false, "cannot tell who"},
		"no history, and a guest":           {member, guest, guest.ID, false, "Sorry"},
		"no history, and an unknown opener": {member, guest, "00000000-0000-4000-8000-00000000dead", false, "Sorry"},
	} {
		key := w.Linear.AddIssue(linearsim.Issue{Title: name, State: "Backlog", Creator: c.filer})
		session, created := w.Linear.Delegate(key, c.delegator)
		if !c.history {
			w.Linear.DropHistory(key)
		}
		s.hook(regexp.MustCompile(`"creatorId":[^,]*`).ReplaceAll(created, fmt.Appendf(nil, `"creatorId":%q`, c.opener)))
		s.idle()
		if said := w.transcript(session); !strings.Contains(said, c.want) || (w.story(key) != "") != strings.HasPrefix(c.want, "Delegated") {
			t.Errorf("%s: the records are %q, and the session has:\n%s", name, w.story(key), said)
		}
	}
}

func TestAWebhookAheadOfItsTicket(t *testing.T) {
	w := newWorld(t).asApp().buildOnly()
	s := w.hooksOnly()
	key, session, created := w.delegated("Add a greeting")
	w.Linear.ShowDelegate(key, false)
	s.hook(created)
	s.idle()
	w.Linear.ShowDelegate(key, true)
	lacks(t, w.transcript(session), "nothing to start")
	w.hears(session, "elicitation: ")
	lacks(t, s.stderr.String(), "session of ticket")
}

func TestALateSessionDoesNotLiftAStop(t *testing.T) {
	w := newWorld(t).asApp()
	w.Configure(`{"agents": {"spec": false, "implement": false, "spec_review": false}}`)
	key, session, created := w.delegated("Add a greeting")
	w.Linear.HideSession(session)
	s := w.hooksOnly()
	w.reaches(key, "Build")
	w.leaveRecord(key, linearsim.App, ticket.Record{Outcome: ticket.Stopped, Title: "Stopped on the board"})
	s.hook(created)
	s.idle()
	equal(t, "story", w.story(key), "admitted stopped")
	contains(t, w.transcript(session), "Stopped on the board")
}

func TestTheLaterOfAStopAndAPromptWins(t *testing.T) {
	w := newWorld(t).asApp()
	w.Configure(`{"agents": {"spec": false, "implement": false, "spec_review": false}}`)
	s := w.hooksOnly()
	key, session, created := w.delegated("Add a greeting")
	s.hook(created)
	for _, signals := range [][2]string{{"", "stop"}, {"stop", ""}} {
		first, second := w.Linear.Prompt(session, linearsim.Member, "First", signals[0]), w.Linear.Prompt(session, linearsim.Member, "Second", signals[1])
		s.hook(second)
		s.hook(first)
		s.idle()
		equal(t, "stopped, after "+w.story(key), w.history(key).Stopped(), signals[1] == "stop")
	}
	equal(t, "follow-ups", len(w.history(key).FollowUps()), 2)
}

func TestAPromptThatAdmitsNeedsNoTwin(t *testing.T) {
	w := newWorld(t).asApp().buildOnly()
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Add a greeting", Description: `\[model=huge\]`, State: "Backlog"})
	session, _ := w.Linear.Delegate(key, linearsim.Guest)
	w.Linear.Prompt(session, linearsim.Member, "Go ahead, in French", "")
	w.Linear.DropLastComment(key)
	w.tick()
	contains(t, w.Runs(key, ticket.Build)[0].Prompt, "in French")
	contains(t, w.transcript(session), "`huge` is not in `agents.allowed_models`")
}

func TestAMentionFromAnotherThreadIsAQuestion(t *testing.T) {
	w := newWorld(t).asApp()
	s := w.hooksOnly()
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Slow checkout", State: "Backlog"})
	source := w.Linear.Say(key, linearsim.Member, "@bureau why is this slow?")
	session, created := w.Linear.Mention(key, linearsim.Member, "This thread is for an agent session with bureau.")
	s.hook(bytes.Replace(created, []byte(`"commentId":`), []byte(`"sourceCommentId":"`+source+`","commentId":`), 1))
	w.hears(session, "response: ")
	contains(t, w.transcript(session), "**Answer**")
	contains(t, w.history(key).Records[0].Summary, "why is this slow?")
}

func TestAPromptDuringTheMergeIsAnswered(t *testing.T) {
	w := newWorld(t).asApp()
	w.Configure(`{"agents": {"spec": false, "qa": false, "spec_review": false}}`)
	s := w.hooksOnly()
	key, session, created := w.delegated("Add a greeting")
	w.Intercept(func(req standin.Request, serve func()) bool {
		if strings.HasSuffix(req.Name, "/merge") {
			s.hook(w.Linear.Prompt(session, linearsim.Member, "Is it translated?", ""))
			standin.Eventually(func() bool { return strings.HasSuffix(w.story(key), "note") })
		}
		serve()
		return true
	})
	s.hook(created)
	w.hears(session, "response: **Answer**")
	contains(t, w.Runs(key, ticket.Answer)[0].Prompt, "Is it translated?")
}

func TestARevokedAppIsReportedAtOnce(t *testing.T) {
	w := newWorld(t).asApp()
	s := w.hooksOnly()
	event := func(kind, action string) []byte {
		return fmt.Appendf(nil, `{"type":%q,"action":%q,"webhookTimestamp":%d}`, kind, action, time.Now().UnixMilli())
	}
	before := len(w.Requests(""))
	s.hook(event("Issue", "update"))
	s.idle()
	equal(t, "requests for an echo", len(w.Requests("")), before)
	s.hook(event("PermissionChange", "teamAccessChanged"))
	s.idle()
	equal(t, "it looks again", len(w.Requests("")) > before, true)
	w.Linear.ExpireToken()
	s.hook(event("OAuthApp", "revoked"))
	s.idle()
	equal(t, "it alerts", slices.ContainsFunc(w.alerts(), func(alert string) bool { return strings.Contains(alert, "linear-down") }), true)
}
