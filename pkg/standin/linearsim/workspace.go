package linearsim

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"bureau/pkg/ticket"
)

// Throughout, an empty team means EXP and an empty ID a new one.

// AddTeam adds a team with the states that Linear gives a new one.
func (s *Server) AddTeam(key string) {
	defer s.lock()()
	t := &team{ID: uuid.NewString(), Key: key, Name: "Team " + key}
	s.root.Teams = append(s.root.Teams, t)
	for i, row := range [][2]string{
		{"Backlog", "backlog"}, {"Todo", "unstarted"}, {"In Progress", "started"},
		{"Done", "completed"}, {"Canceled", "canceled"}, {"Duplicate", "duplicate"},
	} {
		s.addState(&state{uuid.NewString(), row[0], row[1], float64(i), t})
	}
}

// State is a workflow state. Its type defaults to started.
type State struct{ ID, Name, Type, Team string }

// AddState adds a state and gives its id. For a name that exists, it changes
// that state's id and type to those given.
func (s *Server) AddState(st State) string {
	defer s.lock()()
	t := s.team(st.Team)
	row := find(t.States, func(old *state) bool { return old.Name == st.Name })
	if row == nil {
		row = &state{uuid.NewString(), st.Name, cmp.Or(st.Type, "started"), float64(len(t.States)), t}
		s.addState(row)
	}
	row.ID, row.Type = cmp.Or(st.ID, row.ID), cmp.Or(st.Type, row.Type)
	return row.ID
}

func (s *Server) addState(st *state) {
	st.Team.States, s.root.WorkflowStates = append(st.Team.States, st), append(s.root.WorkflowStates, st)
	st.Team.TriageEnabled = st.Team.TriageEnabled || st.Type == "triage"
}

// RemoveState removes a state. Removing Triage switches the inbox off.
func (s *Server) RemoveState(team, name string) {
	defer s.lock()()
	t := s.team(team)
	st := t.state(name)
	t.States, s.root.WorkflowStates = without(t.States, st), without(s.root.WorkflowStates, st)
	t.TriageEnabled = t.TriageEnabled && st.Type != "triage"
}

// Label is a label. Here an empty Team means the whole workspace.
type Label struct{ ID, Name, Team string }

// DefineLabel adds a label and gives its id.
func (s *Server) DefineLabel(l Label) string {
	defer s.lock()()
	row := &label{ID: cmp.Or(l.ID, uuid.NewString()), Name: l.Name}
	if l.Team != "" {
		row.Team = s.team(l.Team)
	}
	s.root.IssueLabels = append(s.root.IssueLabels, row)
	return row.ID
}

// RenameLabel renames every label of that name. Each keeps its id and its tickets.
func (s *Server) RenameLabel(name, newName string) {
	defer s.lock()()
	for _, l := range s.root.IssueLabels {
		if l.Name == name {
			l.Name = newName
		}
	}
}

// DeleteLabel removes every label of that name, from tickets too.
func (s *Server) DeleteLabel(name string) {
	defer s.lock()()
	s.root.IssueLabels = slices.DeleteFunc(s.root.IssueLabels, func(l *label) bool {
		for _, i := range s.root.Issues {
			if l.Name == name {
				i.setLabel(l, false)
			}
		}
		return l.Name == name
	})
}

// label finds the newest label of that name that fits the team, or makes one.
func (s *Server) label(t *team, name string) *label {
	for _, l := range slices.Backward(s.root.IssueLabels) {
		if l.Name == name && l.fits(t) {
			return l
		}
	}
	l := &label{ID: uuid.NewString(), Name: name}
	s.root.IssueLabels = append(s.root.IssueLabels, l)
	return l
}

// AddProject adds a project, unless the team has it, and gives its id.
func (s *Server) AddProject(team string, project ticket.Project) string {
	defer s.lock()()
	return s.team(team).project(project).ID
}

func (t *team) project(want ticket.Project) *ticket.Project {
	if found := find(t.Projects, func(p *ticket.Project) bool { return p.Name == want.Name }); found != nil {
		return found
	}
	want.ID = cmp.Or(want.ID, uuid.NewString())
	t.Projects = append(t.Projects, &want)
	return &want
}

// SetAutomation lists a git automation for an event such as "start", or
// removes it if state is empty. It moves no tickets.
func (s *Server) SetAutomation(team, event, state string) {
	defer s.lock()()
	t := s.team(team)
	t.GitAutomationStates = slices.DeleteFunc(t.GitAutomationStates, func(a *automation) bool { return a.Event == event })
	if state != "" {
		t.GitAutomationStates = append(t.GitAutomationStates, &automation{Event: event, State: t.state(state)})
	}
}
