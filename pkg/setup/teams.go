package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/linear"
)

// chooseTeams settles which teams this run sets up: those that are named, else all that the file lists.
func (in *interview) chooseTeams() error {
	var keys []string
	for _, team := range in.workspace.Teams {
		keys = append(keys, team.Key)
	}
	if !in.firstRun && strings.TrimSpace(in.Team) == "" {
		for _, listed := range in.cfg.Teams() {
			if team := in.workspace.Team(listed.Key); team != nil { // the closing checks report the others
				in.teams = append(in.teams, team)
			}
		}
		if len(in.teams) > 0 {
			return nil
		}
	}
	suggestion := ""
	if len(keys) == 1 {
		suggestion = keys[0]
	} else if in.firstRun && in.Team == "" {
		in.form.say("Teams: %s (for several, put commas between them)", choices(keys))
	}
	err := in.flagOrAsk(cmp.Or(in.Team, in.cfg.Team().Key), true, "Linear team", suggestion, func(answer string) error {
		in.teams = nil
		for key := range strings.SplitSeq(answer, ",") {
			switch team := in.workspace.Team(key); {
			case team == nil:
				return fault.BadConfig.Errorf("choose a team that this key can see (--team): %s", choices(keys))
			case !slices.Contains(in.teams, team):
				in.teams = append(in.teams, team)
			}
		}
		return nil
	})
	if err == nil && slices.ContainsFunc(in.teams, func(team *linear.Team) bool { return in.indexOf(team) < 0 }) {
		in.listTeams()
	}
	return err
}

// listTeams makes the chosen teams the file's list. One that was in it keeps its settings.
func (in *interview) listTeams() {
	var teams []config.Team
	for _, team := range in.teams {
		entry := config.Team{Key: team.Key}
		if i := in.indexOf(team); i >= 0 {
			entry = in.cfg.Linear.Teams[i]
		}
		teams = append(teams, entry)
	}
	if in.firstRun {
		teams[0].States = in.cfg.Team().States
	} else {
		in.set("linear.teams", nil)
	}
	for i, team := range teams {
		at := fmt.Sprint("linear.teams.", i)
		in.set(at+".key", team.Key)
		if !in.firstRun {
			in.restore(at, team)
		}
	}
	in.cfg.Linear.Teams = teams
}

func (in *interview) restore(at string, team config.Team) {
	if team.ID != "" {
		in.set(at+".id", team.ID)
	}
	if team.Name != "" {
		in.set(at+".name", team.Name)
	}
	if len(team.States) > 0 {
		in.set(at+".states", team.States)
	}
}

// indexOf is the team's place in linear.teams, or -1.
func (in *interview) indexOf(team *linear.Team) int {
	return slices.IndexFunc(in.cfg.Linear.Teams, func(listed config.Team) bool { return listed.Key == team.Key })
}

// eachTeam makes a part of the interview that runs once for every team, with in.team set.
func (in *interview) eachTeam(part func() error) func() error {
	return func() error {
		for _, team := range in.teams {
			in.team = team
			if err := part(); err != nil {
				return err
			}
		}
		return nil
	}
}
