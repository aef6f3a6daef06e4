package linearsim

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"bureau/pkg/ticket"
)

// Session is an agent session as people see it.
type Session struct {
	ID, Status string
	Activities []Activity // oldest first, with prompts and ephemeral ones
	Plan       []PlanStep
	Links      []Link
}

// Activity is a line in a session.
type Activity struct {
	ID, Type, Body, Action, Parameter, Signal string
	Ephemeral, Continue                       bool
	Options                                   []string
}

// PlanStep is one line of a session's plan.
type PlanStep struct{ Content, Status string }

// Link is a link on a session.
type Link struct{ Label, URL string }

// SetSessions says whether the App has agent sessions. Without them Delegate
// and Mention still act, but open no session and give no webhook.
func (s *Server) SetSessions(on bool) {
	defer s.lock()()
	s.user(App).SupportsAgentSessions = on
}

// Delegate hands a ticket to the App. It gives the new session's id and the
// body of the webhook that Linear would send.
func (s *Server) Delegate(key string, by ticket.Person) (session string, webhook []byte) {
	defer s.lock()()
	i := s.issue(key)
	i.Delegate = s.user(App)
	s.record(i, change{Actor: s.user(by), ToDelegate: i.Delegate})
	if !i.Delegate.SupportsAgentSessions {
		return "", nil
	}
	return s.open(s.comment(i, uuid.NewString(), nil, "This thread is for an agent session with bureau."), s.user(by))
}

// Mention writes a comment that mentions the App, with results as for Delegate.
func (s *Server) Mention(key string, by ticket.Person, body string) (session string, webhook []byte) {
	defer s.lock()()
	c := s.comment(s.issue(key), uuid.NewString(), s.user(by), body)
	if !s.user(App).SupportsAgentSessions {
		return "", nil
	}
	return s.open(c, c.User)
}

func (s *Server) open(c *comment, by *user) (id string, webhook []byte) {
	i, now := c.Issue, s.now()
	opened := &session{ID: uuid.NewString(), Status: "pending", CreatedAt: now, UpdatedAt: now, AppUser: s.user(App), Creator: by, Issue: i, Comment: c}
	s.root.AgentSessions = append(s.root.AgentSessions, opened)
	return opened.ID, s.webhook("AgentSessionEvent", "created", object{
		"agentSession": opened.event(), "guidance": []object{}, "previousComments": nil,
		"promptContext": fmt.Sprintf("<issue identifier=%q>\n<title>%s</title>\n<description>%s</description>\n</issue>", i.Identifier, i.Title, i.Description),
	})
}

// Prompt replies in a session, with the signal "stop" or none, and gives the webhook's body.
func (s *Server) Prompt(session string, by ticket.Person, body, signal string) []byte {
	defer s.lock()()
	in := s.session(session)
	a := s.addActivity(in, s.user(by), Activity{ID: uuid.NewString(), Type: "prompt", Body: body, Signal: signal})
	event := object{
		"id": a.ID, "createdAt": a.CreatedAt, "updatedAt": a.CreatedAt, "agentSessionId": in.ID, "userId": by.ID, "user": a.User.event(),
		"content": object{"type": "prompt", "body": body}, "signal": nil, "sourceCommentId": nil,
	}
	if signal == "" {
		in.Status, event["sourceCommentId"] = "active", s.comment(in.Issue, uuid.NewString(), a.User, body).ID
	} else {
		event["signal"] = signal
	}
	return s.webhook("AgentSessionEvent", "prompted", object{"agentSession": in.event(), "agentActivity": event})
}

// Undelegate takes a ticket from the App, and gives the webhook's body.
func (s *Server) Undelegate(key string, by ticket.Person) []byte {
	defer s.lock()()
	i, now := s.issue(key), s.now()
	i.Delegate = nil
	return s.webhook("AppUserNotification", "issueUnassignedFromYou", object{"notification": object{
		"id": uuid.NewString(), "type": "issueUnassignedFromYou", "createdAt": now, "updatedAt": now, "userId": App.ID,
		"actorId": by.ID, "actor": s.user(by).event(), "issueId": i.ID, "issue": i.event(),
	}})
}

// Dismiss dismisses a session. Only polling shows that.
func (s *Server) Dismiss(session string) {
	defer s.lock()()
	in, now := s.session(session), s.now()
	in.DismissedAt, in.UpdatedAt = now, now
}

// Session gives a session as it is now.
func (s *Server) Session(id string) Session {
	defer s.lock()()
	in := s.session(id)
	out := Session{ID: id, Status: in.Status, Plan: slices.Clone(in.plan), Links: slices.Clone(in.links)}
	for _, a := range s.root.AgentActivities {
		if copied := a.Activity; a.AgentSession == in {
			copied.Options = slices.Clone(a.Options)
			out.Activities = append(out.Activities, copied)
		}
	}
	return out
}

func (s *Server) session(id string) *session {
	return must(find(s.root.AgentSessions, func(in *session) bool { return in.ID == id }), id)
}

func (s *Server) addActivity(in *session, by *user, content Activity) *activity {
	in.UpdatedAt = s.now()
	a := &activity{content, in.UpdatedAt, by, in, &content}
	s.root.AgentActivities = append(s.root.AgentActivities, a)
	return a
}

const organizationID = "00000000-0000-4000-8000-0000000000a1"

func (s *Server) webhook(kind, action string, body object) []byte {
	now := s.now()
	body["type"], body["action"], body["createdAt"], body["webhookTimestamp"] = kind, action, now, now.UnixMilli()
	body["organizationId"], body["appUserId"], body["oauthClientId"] = organizationID, App.ID, ClientID
	body["webhookId"] = "00000000-0000-4000-8000-0000000000a2"
	data, _ := json.Marshal(body)
	return data
}

func (s *session) event() object {
	event := object{
		"id": s.ID, "status": s.Status, "type": "commentThread", "createdAt": s.CreatedAt, "updatedAt": s.UpdatedAt,
		"organizationId": organizationID, "appUserId": s.AppUser.ID, "creator": s.Creator.event(), "creatorId": nil,
		"commentId": s.Comment.ID, "comment": object{"id": s.Comment.ID, "body": s.Comment.Body, "issueId": s.Issue.ID},
		"issueId": s.Issue.ID, "issue": s.Issue.event(),
	}
	if s.Creator != nil {
		event["creatorId"] = s.Creator.ID
	}
	return event
}

func (i *issue) event() object {
	return object{
		"id": i.ID, "identifier": i.Identifier, "title": i.Title, "description": i.Description, "url": i.URL,
		"teamId": i.Team.ID, "team": object{"id": i.Team.ID, "key": i.Team.Key, "name": i.Team.Name},
	}
}

func (u *user) event() object {
	if u == nil {
		return nil
	}
	return object{"id": u.ID, "name": u.Name, "email": u.Email, "url": "https://linear.app/example/profiles/" + u.Name}
}

// Sessions lists the id of every session, oldest first.
func (s *Server) Sessions() (ids []string) {
	defer s.lock()()
	for _, session := range s.root.AgentSessions {
		ids = append(ids, session.ID)
	}
	return ids
}
