package linear

import (
	"context"
	"fmt"
	"slices"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
)

// NewTicket is what Create files. Only the id, the team and the title are needed.
type NewTicket struct {
	ID                  string // from ticket.FiledID
	Team                string // a key
	Title, Description  string
	Labels              []ticket.Label
	ParentID, ProjectID string
	Priority            int
}

// Create files a ticket in its team's backlog, unless its id is in use.
func (c *Client) Create(ctx context.Context, t NewTicket) error {
	k, err := c.catalogue(ctx)
	if err != nil {
		return err
	}
	team := k.team(t.Team)
	switch {
	case !same(team.Key, t.Team):
		return unknownTeam(t.Team, "name a team that this repository serves")
	case !team.works():
		return team.trouble
	}
	backlog, err := team.backlog()
	if err != nil {
		return err
	}
	if _, team, err = c.withLabels(ctx, k, team, t.Labels); err != nil {
		return err
	}
	var labels []string
	for _, label := range t.Labels {
		labels = append(labels, team.labelIDs(label)[0])
	}
	slices.Sort(labels)
	_, err = createIssue(ctx, c.api(), t.ID, backlog.Team.ID, backlog.ID, t.Title, t.Description, slices.Compact(labels), t.ParentID, t.ProjectID, t.Priority)
	if says(err, "usage limit exceeded") {
		return fmt.Errorf("the Linear workspace has as many tickets as its plan allows; archive closed ones, or upgrade it: %w", err)
	}
	if stored(err) != nil {
		c.expire() // a state or label may have been deleted
	}
	return stored(err)
}

// backlog is a state in which no ticket starts.
func (k *teamCatalogue) backlog() (State, error) {
	for _, kind := range []string{"backlog", "unstarted"} {
		for _, state := range k.all {
			isOnRoute := slices.ContainsFunc(ticket.Route, func(s ticket.State) bool { return k.states[s] == state.ID })
			if state.Type == kind && !isOnRoute {
				return state, nil
			}
		}
	}
	return State{}, fault.BadConfig.Errorf("team %s has no backlog state outside bureau's route, so no ticket can be filed; add one in Linear", k.Key)
}

// Relation is how one ticket stands to another.
type Relation string

// The relations that bureau makes.
const (
	Blocks    Relation = "blocks"
	RelatesTo Relation = "related"
)

// Relate links two tickets, once however often it is called.
func (c *Client) Relate(ctx context.Context, fromID string, relation Relation, toID string) error {
	_, err := createRelation(ctx, c.api(), ID(fromID, string(relation), toID), fromID, string(relation), toID)
	return stored(err)
}
