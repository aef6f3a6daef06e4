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

// An exported field answers the schema's field of that name. A slice stands
// for a connection, oldest first, and a zero value for null.

type root struct {
	Viewer          *user
	Issues          []*issue
	Comments        []*comment
	Teams           []*team
	WorkflowStates  []*state
	IssueLabels     []*label
	AgentSessions   []*session
	AgentActivities []*activity
}

type user struct {
	ticket.Person
	SupportsAgentSessions bool
	IsAssignable          bool
}

type team struct {
	ID, Key, Name                               string
	TriageEnabled, RequirePriorityToLeaveTriage bool
	States                                      []*state
	Projects                                    []*ticket.Project
	GitAutomationStates                         []*automation
	lastNumber                                  int
}

type state struct {
	ID, Name, Type string
	Position       float64
	Team           *team
}

type label struct {
	ID, Name string
	IsGroup  bool
	Team     *team
	Parent   *label
}

type automation struct {
	Event        string
	State        *state
	TargetBranch *struct{ BranchPattern string }
}

type issue struct {
	ID, Identifier, Title, Description, URL string
	Priority                                int
	CreatedAt, CompletedAt, ArchivedAt      time.Time
	UpdatedAt                               time.Time // only a move changes it
	Trashed                                 bool
	Team                                    *team
	Project                                 *ticket.Project
	State                                   *state
	Creator, Assignee, Delegate             *user
	Labels                                  []*label
	LabelIDs                                []string
	Comments                                []*comment
	Parent                                  *issue
	Children                                []*issue
	InverseRelations                        []*relation
	StateHistory                            []*span
	History                                 []*change
	Attachments                             []*integrationLink
	DocumentContent                         *document
	BotActor                                *struct{ Type string }
	ExternalUserCreator                     *struct{ ID string }
	links                                   []Attachment
	lagging                                 lagging
	poisoned, pinned                        bool
}

type comment struct {
	ID, Body     string
	ParentID     *string
	CreatedAt    time.Time
	Issue        *issue
	User         *user
	BotActor     *struct{ Type string }
	ExternalUser *struct{ ID string }
}

type relation struct {
	ID, Type string
	Issue    *issue
}

type span struct {
	ID, StateID        string
	StartedAt, EndedAt time.Time
}

type change struct {
	ID                   string
	CreatedAt            time.Time
	Actor, ToDelegate    *user
	UpdatedDescription   bool
	DescriptionUpdatedBy []*user
}

type session struct {
	ID, Status                        string
	CreatedAt, UpdatedAt, DismissedAt time.Time
	AppUser, Creator                  *user
	Issue                             *issue
	Comment, SourceComment            *comment
	plan                              []PlanStep
	links                             []Link
}

type activity struct {
	Activity
	CreatedAt    time.Time
	User         *user
	AgentSession *session
	Content      *Activity
}

func (s *Server) user(person ticket.Person) *user {
	if person.ID != "" && s.users[person.ID] == nil {
		s.users[person.ID] = &user{Person: person, IsAssignable: true}
	}
	return s.users[person.ID]
}

func (u *user) person() ticket.Person {
	if u == nil {
		return ticket.Person{}
	}
	return u.Person
}

func (s *Server) move(i *issue, to *state) {
	if i.State == to {
		return
	}
	now := s.now()
	if n := len(i.StateHistory); n > 0 {
		i.StateHistory[n-1].EndedAt = now
	}
	i.State, i.CompletedAt, i.UpdatedAt = to, time.Time{}, now
	i.StateHistory = append(i.StateHistory, &span{ID: uuid.NewString(), StateID: to.ID, StartedAt: now})
	if to.Type == "completed" {
		i.CompletedAt = now
	}
}

func (i *issue) setLabel(l *label, on bool) {
	i.Labels = without(i.Labels, l)
	i.LabelIDs = without(i.LabelIDs, l.ID)
	if on {
		i.Labels, i.LabelIDs = append(i.Labels, l), append(i.LabelIDs, l.ID)
	}
}

func (l *label) fits(t *team) bool { return !l.IsGroup && (l.Team == nil || l.Team == t) }

func (s *Server) comment(i *issue, id string, by *user, body string) *comment {
	c := &comment{ID: id, Body: body, CreatedAt: s.now(), Issue: i, User: by}
	if by == nil {
		c.BotActor = &struct{ Type string }{"integration"}
	}
	i.Comments, s.root.Comments = append(i.Comments, c), append(s.root.Comments, c)
	return c
}

func (s *Server) record(i *issue, c change) {
	c.ID, c.CreatedAt = uuid.NewString(), s.now()
	i.History = append(i.History, &c)
}

func (s *Server) issue(key string) *issue { return must(s.issues[strings.ToUpper(key)], key) }

func (s *Server) team(key string) *team {
	return must(find(s.root.Teams, func(t *team) bool { return t.Key == cmp.Or(key, Team) }), key)
}

func (t *team) state(name string) *state {
	return must(find(t.States, func(s *state) bool { return strings.EqualFold(s.Name, name) }), name)
}

func find[T any](rows []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(rows, match); i >= 0 {
		return rows[i]
	}
	return nil
}

func must[T any](found *T, name string) *T {
	if found == nil {
		panic(fmt.Sprintf("linearsim: no %T named %q", found, name))
	}
	return found
}

func without[T comparable](rows []T, row T) []T {
	return slices.DeleteFunc(rows, func(other T) bool { return other == row })
}
