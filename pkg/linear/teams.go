package linear

import (
	"cmp"
	"context"
	"slices"

	"bureau/pkg/ticket"
)

// This file tells the served teams apart. Each has its own states and labels.

// TeamOptions is one team to serve.
type TeamOptions struct {
	Key    string
	States map[ticket.State]string // an id or a name; left out, the usual name
}

func (o Options) teamKeys() []string {
	keys := []string{} // Linear takes no null for a list
	for _, team := range o.Teams {
		keys = append(keys, team.Key)
	}
	return keys
}

// teamCatalogue maps one team's states and labels to bureau's.
type teamCatalogue struct {
	TeamOptions
	all    []State
	states map[ticket.State]string // to ids
	labels []labelRow              // those that fit the team's tickets, its own first
	refs   map[ticket.Label]Ref    // bureau's labels; an ID only where a configured one exists
	holds  Holds

	trouble error // what is wrong with its set-up, if anything
}

// learnTeam fails only for what is not this team's own trouble.
func (c *Client) learnTeam(ctx context.Context, team TeamOptions, states []State, labels []labelRow) (*teamCatalogue, error) {
	k := &teamCatalogue{TeamOptions: team}
	k.all = slices.DeleteFunc(slices.Clone(states), func(s State) bool { return s.Team.Key != team.Key })
	if len(k.all) == 0 {
		k.trouble = unknownTeam(team.Key, "correct its key in linear.teams, or let this Linear account see it")
		return k, nil
	}
	k.labels = slices.DeleteFunc(slices.Clone(labels), func(l labelRow) bool {
		isAnotherTeams := l.Team.Key != "" && l.Team.Key != team.Key
		return l.IsGroup || isAnotherTeams
	})
	slices.SortStableFunc(k.labels, func(a, b labelRow) int { return cmp.Compare(b.Team.Key, a.Team.Key) })
	k.trouble = cmp.Or(k.findStates(c.opts), k.findLabels(c.opts))
	return k, k.findHolds(ctx, c.opts)
}

func (k *teamCatalogue) works() bool { return k.trouble == nil }

func (k *teamCatalogue) canAdmit() bool {
	return len(k.labelIDs(ticket.Lane))+len(k.labelIDs(ticket.Implementable)) > 0
}

// team is the team with this key. For a ticket of one that is not served, it
// is the first that works, which knows the workspace's labels.
func (k *catalogue) team(key string) *teamCatalogue {
	return k.find(func(team *teamCatalogue) bool { return same(team.Key, key) })
}

// teamOf is team, for the team that has this state.
func (k *catalogue) teamOf(state State) *teamCatalogue {
	return k.find(func(team *teamCatalogue) bool {
		return slices.ContainsFunc(team.all, func(s State) bool { return s.ID == state.ID })
	})
}

func (k *catalogue) find(is func(*teamCatalogue) bool) *teamCatalogue {
	for _, test := range []func(*teamCatalogue) bool{is, (*teamCatalogue).works} {
		if i := slices.IndexFunc(k.teams, test); i >= 0 {
			return k.teams[i]
		}
	}
	return &teamCatalogue{}
}

// teamOfTicket costs a request only if there are several teams, and the ticket has not been read.
func (c *Client) teamOfTicket(ctx context.Context, k *catalogue, ticketID string) (*teamCatalogue, error) {
	if state, seen := c.lastStates.Load(ticketID); seen {
		return k.teamOf(state.(State)), nil
	}
	if len(k.teams) == 1 {
		return k.teams[0], nil
	}
	resp, err := readPlace(ctx, c.api(), ticketID)
	if err != nil {
		return nil, err
	}
	return k.teamOf(resp.Issue.State), nil
}

// HasState reports whether the team has the state.
func (c *Client) HasState(team string, state ticket.State) bool {
	return c.known.Load().team(team).states[state] != ""
}

// TeamTrouble says why a team cannot be served while others can, or is nil.
func (c *Client) TeamTrouble(team string) error { return c.known.Load().team(team).trouble }
