package linearsim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"bureau/pkg/ticket"
)

// Issue is a ticket as people see it. Every field is optional for AddIssue.
type Issue struct {
	Title, Description string
	State              string   // a name; Triage, or Todo in a team without it
	Labels             []string // names; a new one is created
	Priority           int
	Project            string        // a name; a new one is created
	Team               string        // a key
	Parent             string        // a key
	Creator            ticket.Person // the Operator
	Assignee           ticket.Person // nobody; only AddIssue uses it
	Number             int           // the next free one
	CreatedAt          time.Time

	// Only Server.Issue fills these.
	ID, Key     string
	Delegated   bool
	Trashed     bool
	Comments    []ticket.Comment // oldest first
	Attachments []Attachment

	Blockers, Related []string // keys
}

// Attachment is a link on a ticket.
type Attachment struct{ URL, Title string }

// AddIssue files a ticket and gives its key.
func (s *Server) AddIssue(in Issue) string {
	defer s.lock()()
	t := s.team(in.Team)
	number := cmp.Or(in.Number, t.lastNumber+1)
	t.lastNumber = max(t.lastNumber, number)
	key := fmt.Sprintf("%s-%d", t.Key, number)
	i := &issue{
		ID: uuid.NewString(), Identifier: key, Title: in.Title, Description: in.Description, URL: "https://linear.app/example/issue/" + key,
		Priority: in.Priority, CreatedAt: cmp.Or(in.CreatedAt, s.now()), Team: t, Creator: s.user(cmp.Or(in.Creator, Operator)),
	}
	i.DocumentContent = &document{ID: i.ID, CreatedAt: i.CreatedAt, UpdatedAt: i.CreatedAt}
	if in.State == "" && t.TriageEnabled {
		in.State = "Triage"
	}
	s.move(i, t.state(cmp.Or(in.State, "Todo")))
	i.StateHistory[0].StartedAt = i.CreatedAt
	for _, name := range in.Labels {
		i.setLabel(s.label(t, name), true)
	}
	if in.Assignee.ID != "" {
		i.Assignee = s.user(in.Assignee)
	}
	if in.Project != "" {
		i.Project = t.project(ticket.Project{Name: in.Project})
	}
	if in.Parent != "" {
		parent := s.issue(in.Parent)
		i.Parent, parent.Children = parent, append(parent.Children, i)
	}
	s.issues[key], s.issues[strings.ToUpper(i.ID)] = i, i
	s.file(i)
	return key
}

// file keeps the tickets in the order of creation.
func (s *Server) file(i *issue) {
	at, _ := slices.BinarySearchFunc(s.root.Issues, i, func(a, b *issue) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), -1) })
	s.root.Issues = slices.Insert(s.root.Issues, at, i)
}

// Issue gives a ticket as it is now, by key or UUID.
func (s *Server) Issue(key string) Issue {
	defer s.lock()()
	i := s.issue(key)
	out := Issue{
		ID: i.ID, Key: i.Identifier, Title: i.Title, Description: i.Description, State: i.State.Name, Priority: i.Priority, Team: i.Team.Key,
		Creator: i.Creator.person(), CreatedAt: i.CreatedAt, Delegated: i.Delegate != nil, Trashed: i.Trashed, Attachments: slices.Clone(i.links),
	}
	_, _ = fmt.Sscanf(i.Identifier, i.Team.Key+"-%d", &out.Number)
	if i.Project != nil {
		out.Project = i.Project.Name
	}
	if i.Parent != nil {
		out.Parent = i.Parent.Identifier
	}
	for _, r := range i.InverseRelations {
		if r.Type == "blocks" {
			out.Blockers = append(out.Blockers, r.Issue.Identifier)
		} else {
			out.Related = append(out.Related, r.Issue.Identifier)
		}
	}
	for _, l := range i.Labels {
		out.Labels = append(out.Labels, l.Name)
	}
	for _, c := range i.Comments {
		out.Comments = append(out.Comments, ticket.Comment{ID: c.ID, Body: c.Body, At: c.CreatedAt, Author: c.User.person()})
	}
	return out
}

// Keys lists every ticket, oldest first.
func (s *Server) Keys() (keys []string) {
	defer s.lock()()
	for _, i := range s.root.Issues {
		keys = append(keys, i.Identifier)
	}
	return keys
}

// Move drags a ticket to the state of that name.
func (s *Server) Move(key, state string) {
	defer s.lock()()
	i := s.issue(key)
	s.move(i, i.Team.state(state))
}

// Archive archives a ticket, which hides it from lists.
func (s *Server) Archive(key string) {
	defer s.lock()()
	s.issue(key).ArchivedAt = s.now()
}

// AddLabel puts a label on a ticket.
func (s *Server) AddLabel(key, name string) {
	defer s.lock()()
	i := s.issue(key)
	i.setLabel(s.label(i.Team, name), true)
}

// RemoveLabel takes a label off a ticket, if it is there.
func (s *Server) RemoveLabel(key, name string) {
	defer s.lock()()
	i := s.issue(key)
	if l := find(i.Labels, func(l *label) bool { return l.Name == name }); l != nil {
		i.setLabel(l, false)
	}
}

// Say writes a comment and gives its id.
func (s *Server) Say(key string, by ticket.Person, body string) string {
	defer s.lock()()
	return s.comment(s.issue(key), uuid.NewString(), s.user(by), body).ID
}

// Reply writes a comment in the thread of another, and gives its id.
func (s *Server) Reply(thread string, by ticket.Person, body string) string {
	defer s.lock()()
	reply := s.comment(s.commentByID(thread).Issue, uuid.NewString(), s.user(by), body)
	reply.ParentID = &thread
	return reply.ID
}

// Restore gives a ticket the comments and the visits that it had on another
// server, with their ids. Every comment moves to now, in the same order.
func (s *Server) Restore(key string, from *ticket.Ticket) {
	defer s.lock()()
	i := s.issue(key)
	for _, c := range from.Comments {
		s.comment(i, c.ID, s.user(c.Author), c.Body)
	}
	i.StateHistory = []*span{{ID: from.Visit, StartedAt: s.now()}}
	if from.LastVisit != "" {
		i.StateHistory = slices.Insert(i.StateHistory, 0, &span{ID: from.LastVisit, StartedAt: i.CreatedAt, EndedAt: i.StateHistory[0].StartedAt})
	}
}

// EditDescription replaces a description. Unlike Linear's, the history also
// shows the changes of a ticket's first three minutes.
func (s *Server) EditDescription(key string, by ticket.Person, description string) {
	defer s.lock()()
	i, edit := s.issue(key), change{Actor: s.user(by), UpdatedDescription: true}
	if edit.Actor != nil {
		edit.DescriptionUpdatedBy = []*user{edit.Actor}
	}
	i.Description = description
	i.DocumentContent.edit(edit.Actor, s.now())
	s.record(i, edit)
}

// EditTitle replaces a title.
func (s *Server) EditTitle(key, title string) {
	defer s.lock()()
	s.issue(key).Title = title
}

// Block makes one ticket block another.
func (s *Server) Block(blocker, blocked string) { s.Relate(blocker, "blocks", blocked) }

// Relate adds a relation of any type, such as "related".
func (s *Server) Relate(from, kind, to string) {
	defer s.lock()()
	i := s.issue(to)
	i.InverseRelations = append(i.InverseRelations, &relation{uuid.NewString(), kind, s.issue(from)})
}

// Age moves everything that has happened to a ticket into the past.
func (s *Server) Age(key string, d time.Duration) {
	defer s.lock()()
	back := func(times ...*time.Time) {
		for _, t := range times {
			if !t.IsZero() {
				*t = t.Add(-d)
			}
		}
	}
	i := s.issue(key)
	back(&i.CreatedAt, &i.UpdatedAt, &i.CompletedAt, &i.ArchivedAt, &i.DocumentContent.CreatedAt, &i.DocumentContent.UpdatedAt)
	for n := range i.DocumentContent.History {
		back(&i.DocumentContent.History[n].ContentDataSnapshotAt)
	}
	for _, c := range i.Comments {
		back(&c.CreatedAt)
	}
	for _, visit := range i.StateHistory {
		back(&visit.StartedAt, &visit.EndedAt)
	}
	for _, c := range i.History {
		back(&c.CreatedAt)
	}
	for _, session := range s.root.AgentSessions {
		if session.Issue == i {
			back(&session.CreatedAt, &session.UpdatedAt, &session.DismissedAt)
		}
	}
	for _, a := range s.root.AgentActivities {
		if a.AgentSession.Issue == i {
			back(&a.CreatedAt)
		}
	}
	s.root.Issues = without(s.root.Issues, i)
	s.file(i)
}
