package linear

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"bureau/pkg/ticket"
)

// Workspace is what set-up needs to know.
type Workspace struct {
	Viewer   ticket.Person
	Sessions bool // the viewer is an app that has agent sessions
	Teams    []Team
	Labels   []Label
}

// Team is a team that the key can see.
type Team struct {
	ID, Key, Name       string
	TriageEnabled       bool
	TriageNeedsPriority bool // a ticket cannot leave Triage without one
	States              []State
	Automations         []Automation
	Projects            []ticket.Project
}

// State is a workflow state.
type State struct {
	ID, Name string
	Type     string                   // triage, backlog, unstarted, started, completed, canceled or duplicate
	Position float64                  // orders the states of one type
	Team     struct{ ID, Key string } // read only for the catalogue
}

// Label is a label that tickets can carry.
type Label struct {
	ID, Name string
	Team     string // the key of its team; empty for a workspace label
	Group    string // the name of its group, if any
}

// Automation is a rule by which Linear's GitHub integration moves tickets.
type Automation struct {
	Event  string // draft, start, review, mergeable or merge
	State  string // the name of the state that it moves to
	Branch string // the pattern of target branches; empty for all
}

type abilities struct{ SupportsAgentSessions bool }

type automationRow struct {
	Event        string
	State        State
	TargetBranch struct{ BranchPattern string }
}

// Workspace reads every team and label. It ignores the configured team, states and labels.
func (c *Client) Workspace(ctx context.Context) (*Workspace, error) {
	var (
		w      Workspace
		teams  pages[teamRow]
		labels pages[labelRow]
	)
	for !teams.done || !labels.done {
		resp, err := readWorkspace(ctx, c.api(), teams.after, labels.after)
		if err = cmp.Or(err, teams.add(resp.Teams.Nodes, resp.Teams.PageInfo), labels.add(resp.IssueLabels.Nodes, resp.IssueLabels.PageInfo)); err != nil {
			return nil, err
		}
		w.Viewer, w.Sessions = resp.Viewer, resp.Abilities.SupportsAgentSessions
	}
	for _, l := range labels.rows {
		if !l.IsGroup {
			w.Labels = append(w.Labels, Label{l.ID, l.Name, l.Team.Key, l.Parent.Name})
		}
	}
	for _, row := range teams.rows {
		team, err := c.team(ctx, row)
		if err != nil {
			return nil, err
		}
		w.Teams = append(w.Teams, team)
	}
	slices.SortFunc(w.Teams, func(a, b Team) int { return cmp.Compare(a.Key, b.Key) })
	return &w, nil
}

func (c *Client) team(ctx context.Context, row teamRow) (Team, error) {
	var projects pages[ticket.Project]
	err := projects.add(row.Projects.Nodes, row.Projects.PageInfo)
	for err == nil && !projects.done {
		resp, failed := readProjects(ctx, c.api(), row.Id, projects.after)
		err = cmp.Or(failed, projects.add(resp.Team.Projects.Nodes, resp.Team.Projects.PageInfo))
	}
	team := Team{row.Id, row.Key, row.Name, row.TriageEnabled, row.RequirePriorityToLeaveTriage, row.States.Nodes, nil, projects.rows}
	slices.SortStableFunc(team.States, func(a, b State) int { return cmp.Compare(a.Position, b.Position) })
	for _, rule := range row.GitAutomationStates.Nodes {
		if rule.State.Name != "" { // a rule without a state is switched off
			team.Automations = append(team.Automations, Automation{rule.Event, rule.State.Name, rule.TargetBranch.BranchPattern})
		}
	}
	return team, err
}

// CreateState adds a state to a team, and gives it back with its ID. It needs
// a personal key. The type defaults to started, and cannot be triage.
func (c *Client) CreateState(ctx context.Context, teamID string, state State) (State, error) {
	defer c.expire()
	state.ID, state.Type = uuid.NewString(), cmp.Or(state.Type, "started")
	_, err := createState(ctx, c.api(), state.ID, teamID, state.Name, state.Type, "#5e6ad2", state.Position)
	return state, stored(err)
}

// CreateLabel adds a workspace label, the one kind that an app may create too.
// It is no error if the name is taken.
func (c *Client) CreateLabel(ctx context.Context, name string) error {
	defer c.expire()
	if _, err := createLabel(ctx, c.api(), uuid.NewString(), name); !says(err, "duplicate label name") {
		return stored(err)
	}
	return nil
}
