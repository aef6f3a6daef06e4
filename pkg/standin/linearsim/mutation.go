package linearsim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// input has the fields of every mutation's input.
type input struct {
	ID, IssueID, ParentID, TeamID, StateID, AgentSessionID string
	ProjectID, RelatedIssueID                              string
	Description                                            string
	Priority                                               int
	Name, Type, Title, URL, Body, Signal                   string
	Position                                               float64
	LabelIDs, AddedLabelIDs, RemovedLabelIDs               []string
	Ephemeral                                              bool
	Content                                                Activity
	SignalMetadata                                         struct{ Options []struct{ Value string } }
	Plan                                                   []PlanStep
	AddedExternalURLs                                      []Link
}

type payload struct {
	Success      bool
	Issue        *issue
	Comment      *comment
	AgentSession *session
}

// call answers the root fields that look something up or change it.
func (e *execution) call(name string, args object) any {
	id, _ := args["id"].(string)
	in, viewer := decode[input](args["input"]), e.root.Viewer
	fields, _ := args["input"].(object)
	for _, value := range fields {
		require(value != nil, badArgument)
	}
	done := payload{Success: true}
	switch name {
	case "issue":
		return e.lookUp(id)
	case "documentContentHistory":
		return e.lookUp(id).DocumentContent // it has its ticket's id
	case "user":
		return exists(e.users[id], "User")
	case "team":
		return e.teamByID(id)
	case "commentCreate":
		on := e.lookUp(in.IssueID)
		require(strings.TrimSpace(in.Body) != "", badArgument)
		done.Comment = e.comment(on, e.insertComment(in.ID), viewer, e.rewritten(in.Body))
		if in.ParentID != "" {
			done.Comment.ParentID = &in.ParentID
		}
	case "commentUpdate":
		done.Comment = exists(find(e.root.Comments, func(c *comment) bool { return c.ID == id }), "Comment")
		require(done.Comment.User == viewer, forbidden)
		done.Comment.Body = e.rewritten(in.Body)
	case "issueUpdate":
		done.Issue = e.lookUp(id)
		e.updateIssue(done.Issue, in)
	case "issueCreate":
		done.Issue = e.createIssue(in)
	case "issueRelationCreate":
		e.createRelation(in)
	case "issueDelete":
		e.trash(e.lookUp(id))
	case "commentDelete":
		e.deleteComment(id)
	case "agentSessionCreateOnIssue":
		done.AgentSession = e.createSession(e.lookUp(in.IssueID))
	case "attachmentCreate":
		on := e.lookUp(in.IssueID)
		on.links = append(slices.DeleteFunc(on.links, func(a Attachment) bool { return a.URL == in.URL }), Attachment{in.URL, in.Title})
	case "issueLabelCreate":
		require(in.Name != "" && len([]rune(in.Name)) <= 80, badArgument)
		require(find(e.root.IssueLabels, func(l *label) bool { return l.Team == nil && strings.EqualFold(l.Name, in.Name) }) == nil, badInput("duplicate label name"))
		e.root.IssueLabels = append(e.root.IssueLabels, &label{ID: e.insert(in.ID, "IssueLabel"), Name: in.Name})
	case "workflowStateCreate":
		t := e.teamByID(in.TeamID)
		require(!viewer.App, forbidden)
		require(slices.Contains([]string{"backlog", "unstarted", "started", "completed", "canceled"}, in.Type), badArgument)
		require(e.used[in.ID] || find(t.States, func(s *state) bool { return strings.EqualFold(s.Name, in.Name) }) == nil, badInput("duplicate workflow state name"))
		e.addState(&state{e.insert(in.ID, "WorkflowState"), in.Name, in.Type, in.Position, t})
	case "agentActivityCreate":
		e.createActivity(e.ownSession(in.AgentSessionID), in)
	case "agentSessionUpdate":
		e.updateSession(e.ownSession(id), in)
	default:
		panic("linearsim: the model lacks the field " + name)
	}
	return done
}

func require(ok bool, otherwise *failure) {
	if !ok {
		panic(otherwise)
	}
}

func exists[T any](found *T, entity string) *T {
	require(found != nil, notFound(entity))
	return found
}

func (e *execution) lookUp(idOrKey string) *issue {
	return exists(e.issues[strings.ToUpper(idOrKey)], "Issue")
}

func (e *execution) teamByID(id string) *team {
	return exists(find(e.root.Teams, func(t *team) bool { return t.ID == id }), "Team")
}

// insert accepts a client's id once, and only in the shape of a version 4 UUID.
func (e *execution) insert(id, entity string) string {
	id = cmp.Or(id, uuid.NewString())
	parsed, err := uuid.Parse(id)
	require(err == nil && parsed.Version() == 4 && parsed.Variant() == uuid.RFC4122, badArgument)
	require(!e.used[id], badInput("conflict on insert of %s", entity))
	e.used[id] = true
	return id
}

// updateIssue checks everything before it changes anything.
func (e *execution) updateIssue(i *issue, in input) {
	to := i.State
	if in.StateID != "" {
		require(!i.pinned && !e.lacksPriority(i), badInput("A priority is required to leave triage"))
		to = exists(find(i.Team.States, func(s *state) bool { return s.ID == in.StateID }), "WorkflowState")
	}
	labels := map[*label]bool{}
	for _, id := range in.AddedLabelIDs {
		labels[exists(find(e.root.IssueLabels, func(l *label) bool { return l.ID == id && l.fits(i.Team) }), "IssueLabel")] = true
	}
	for _, id := range in.RemovedLabelIDs {
		l := find(i.Labels, func(l *label) bool { return l.ID == id })
		require(l != nil, badInput("Label not on issue"))
		labels[l] = false
	}
	for _, l := range e.root.IssueLabels {
		if on, changed := labels[l]; changed {
			i.setLabel(l, on)
		}
	}
	i.Priority = cmp.Or(in.Priority, i.Priority)
	if to != i.State {
		e.beginLag(i)
	}
	e.move(i, to)
	e.afterMove(i, in)
}

func (e *execution) ownSession(id string) *session {
	found := exists(find(e.root.AgentSessions, func(s *session) bool { return s.ID == id }), "AgentSession")
	require(found.AppUser == e.root.Viewer, forbidden)
	return found
}

var statusAfter = map[string]string{"thought": "active", "action": "active", "elicitation": "awaitingInput", "response": "complete", "error": "error"}

func (e *execution) createActivity(in *session, given input) {
	a := given.Content
	a.Ephemeral, a.Signal, a.Continue = given.Ephemeral, given.Signal, given.Signal == "continue"
	for _, option := range given.SignalMetadata.Options {
		require(len([]rune(option.Value)) <= 256, badArgument)
		a.Options = append(a.Options, option.Value)
	}
	require(len([]rune(a.Body)) <= 250_000 && len(a.Options) <= 100, badArgument)
	status := statusAfter[a.Type]
	require(status != "" && a.Body+a.Action != "" && (!a.Ephemeral || status == "active"), badArgument)
	require(!a.Continue || a.Type == "response", badArgument)
	require(a.Signal != "select" || (a.Type == "elicitation" && len(a.Options) > 0), badArgument)
	a.ID = e.insert(given.ID, "AgentActivity")
	e.addActivity(in, in.AppUser, a)
	if status != "active" {
		e.comment(in.Issue, uuid.NewString(), in.AppUser, a.Body)
	}
	in.Status = status
	if a.Continue {
		in.Status = "active"
	}
	if status == "error" {
		in.plan = nil
	}
}

func (e *execution) updateSession(s *session, in input) {
	require(in.Plan == nil || (len(in.Plan) >= 1 && len(in.Plan) <= 100), badArgument)
	for _, step := range in.Plan {
		require(slices.Contains([]string{"pending", "inProgress", "completed", "canceled"}, step.Status), badArgument)
	}
	if in.Plan != nil && s.Status != "error" {
		s.plan = in.Plan
	}
	for _, link := range in.AddedExternalURLs {
		s.links = append(slices.DeleteFunc(s.links, func(l Link) bool { return l.URL == link.URL }), link)
	}
	s.UpdatedAt = e.now()
}
