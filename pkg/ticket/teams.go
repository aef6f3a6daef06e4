package ticket

import "strings"

// Team is one of the teams that a repository serves.
type Team struct {
	Key        string
	MergeState bool   // it has a Merge state
	Trouble    string // what is wrong with its set-up, if anything
}

// forTeam gives the rules as they apply to a ticket of this team.
func (r *Rules) forTeam(key string) *Rules {
	for _, team := range r.Teams {
		if strings.EqualFold(team.Key, key) {
			own := *r
			own.Team, own.MergeState, own.TeamTrouble = team.Key, team.MergeState, team.Trouble
			return &own
		}
	}
	return r
}

// served names the teams, for a message.
func (r *Rules) served() string {
	keys := []string{r.Team}
	for _, team := range r.Teams {
		if team.Key != r.Team {
			keys = append(keys, team.Key)
		}
	}
	return strings.Join(keys, ", ")
}
