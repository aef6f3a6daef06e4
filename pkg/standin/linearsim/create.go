package linearsim

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"bureau/pkg/ticket"
)

// This file creates and deletes through the API, and plays what only a live account can show.

// DeletedID is what Linear does when a deleted comment's id is used again.
type DeletedID int

// Which of these is true is unknown.
const (
	StaysTaken DeletedID = iota
	IsFreed
	IsForbidden
)

// TriageRule moves a ticket on, or labels it. Each part is optional.
type TriageRule struct{ State, Label string }

// integrationLink is an attachment that an integration made.
type integrationLink struct{ ID, SourceType string }

func (e *execution) createIssue(in input) *issue {
	t := e.teamByID(in.TeamID)
	to := exists(find(t.States, func(s *state) bool { return s.ID == in.StateID }), "WorkflowState")
	i := &issue{Team: t}
	for _, id := range in.LabelIDs {
		i.setLabel(exists(find(e.root.IssueLabels, func(l *label) bool { return l.ID == id && l.fits(t) }), "IssueLabel"), true)
	}
	if in.ProjectID != "" {
		i.Project = exists(find(t.Projects, func(p *ticket.Project) bool { return p.ID == in.ProjectID }), "Project")
	}
	if in.ParentID != "" {
		i.Parent = e.lookUp(in.ParentID)
	}
	require(strings.TrimSpace(in.Title) != "" && len([]rune(in.Title)) <= 255, badArgument)
	require(!e.isFull, usageLimit)
	id := e.insert(in.ID, "Issue")
	t.lastNumber++
	key := fmt.Sprintf("%s-%d", t.Key, t.lastNumber)
	i.ID, i.Identifier, i.URL = id, key, "https://linear.app/example/issue/"+key
	i.Title, i.Description, i.Priority = in.Title, e.rewritten(in.Description), in.Priority
	i.CreatedAt, i.Creator = e.now(), e.root.Viewer
	if i.Parent != nil {
		i.Parent.Children = append(i.Parent.Children, i)
	}
	i.DocumentContent = &document{ID: id, CreatedAt: i.CreatedAt, UpdatedAt: i.CreatedAt}
	e.move(i, to)
	e.issues[key], e.issues[strings.ToUpper(id)] = i, i
	e.file(i)
	return i
}

var usageLimit = &failure{http.StatusBadRequest, "usage limit exceeded", "USAGE_LIMIT_EXCEEDED", "usage limit exceeded"}

// SetFull makes the workspace refuse new tickets, as a free one does at its cap.
func (s *Server) SetFull(full bool) {
	defer s.lock()()
	s.isFull = full
}

func (e *execution) createRelation(in input) {
	from, to := e.lookUp(in.IssueID), e.lookUp(in.RelatedIssueID)
	require(from != to, badArgument)
	to.InverseRelations = append(to.InverseRelations, &relation{e.insert(in.ID, "IssueRelation"), in.Type, from})
}

func (e *execution) trash(i *issue) { i.Trashed, i.ArchivedAt = true, e.now() }

func (e *execution) deleteComment(id string) {
	c := exists(find(e.root.Comments, func(c *comment) bool { return c.ID == id }), "Comment")
	require(c.User == e.root.Viewer, forbidden)
	c.Issue.Comments, e.root.Comments = without(c.Issue.Comments, c), without(e.root.Comments, c)
	e.deleted[id], e.used[id] = true, e.quirks.DeletedID != IsFreed
}

func (e *execution) insertComment(id string) string {
	switch {
	case e.deleted[id]:
		require(e.quirks.DeletedID != IsForbidden, forbidden)
	case e.used[id] && e.quirks.RepeatCopies:
		return uuid.NewString()
	case e.used[id]:
		require(e.quirks.RepeatError == "", badInput("%s", e.quirks.RepeatError))
	}
	return e.insert(id, "Comment")
}

func (e *execution) createSession(on *issue) *session {
	app := e.root.Viewer
	require(app.SupportsAgentSessions && !e.quirks.RefuseSessions, badInput("agent sessions disabled"))
	id, _ := e.open(e.comment(on, uuid.NewString(), nil, "This thread is for an agent session with bureau."), nil)
	return e.session(id)
}

func (e *execution) lacksPriority(i *issue) bool {
	return e.quirks.NeedsPriority && i.State.Type == "triage" && i.Priority == 0
}

// afterMove plays the quirks that follow an update through the API.
func (e *execution) afterMove(i *issue, in input) {
	if in.StateID == "" {
		return
	}
	if e.quirks.NoNewVisit {
		current := i.StateHistory[len(i.StateHistory)-1]
		current.ID = i.StateHistory[0].ID
		i.StateHistory = []*span{current}
	}
	if rule := e.quirks.TriageRule; i.State.Type == "triage" {
		if rule.Label != "" {
			i.setLabel(e.label(i.Team, rule.Label), true)
		}
		e.move(i, i.Team.state(cmp.Or(rule.State, i.State.Name)))
	}
}

// SetAssignable says whether the App has the scope app:assignable.
func (s *Server) SetAssignable(assignable bool) {
	defer s.lock()()
	s.user(App).IsAssignable = assignable
}

// LinkPR is the GitHub integration attaching a pull request to a ticket.
func (s *Server) LinkPR(key string) {
	defer s.lock()()
	i := s.issue(key)
	i.Attachments = append(i.Attachments, &integrationLink{uuid.NewString(), "github"})
}

// MergeVisits leaves a ticket only its current visit, under a new id, as if Linear merged quick moves afterwards.
func (s *Server) MergeVisits(key string) {
	defer s.lock()()
	i := s.issue(key)
	i.StateHistory = i.StateHistory[len(i.StateHistory)-1:]
	i.StateHistory[0].ID = uuid.NewString()
}
