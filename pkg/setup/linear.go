package setup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// logIn prefers a personal key, since an app may not create states.
func (in *interview) logIn() error {
	auth, err := repo.LinearAuth(in.cfg)
	if in.cfg.LinearAPIKey != "" {
		auth = linear.Key(in.cfg.LinearAPIKey)
	}
	if err == nil {
		in.client, in.workspace, err = repo.ReadWorkspace(in.ctx, in.cfg, auth)
	} else {
		in.form.say("Make a personal API key in Linear under Settings, Security & access. It is saved in .env.")
		for err != nil {
			key := in.form.secret("Linear API key")
			if key == "" {
				break
			}
			in.cfg.LinearAPIKey, in.secrets["LINEAR_API_KEY"] = key, key.Reveal()
			in.client, in.workspace, err = repo.ReadWorkspace(in.ctx, in.cfg, linear.Key(key))
			if err != nil {
				in.form.say("  %v", err)
			}
		}
	}
	return err
}

// trustViewer makes markers written with this login count after a switch to another.
func (in *interview) trustViewer() error {
	viewer := in.workspace.Viewer
	if viewer.App || viewer.Email == "" {
		viewer.Email = viewer.ID
	}
	if !slices.Contains(in.cfg.Linear.TrustedAuthors, viewer.ID) {
		in.changes = append(in.changes, config.Append("linear.trusted_authors", viewer.Email))
	}
	return nil
}

func choices(names []string) string {
	return cmp.Or(text.Line(strings.Join(names, ", "), 600), "(none)")
}

func (in *interview) chooseProjects() error {
	const all = "all"
	var names []string
	for _, team := range in.teams {
		for _, project := range team.Projects {
			names = append(names, project.Name)
		}
	}
	choose := func(projects ...string) error {
		for _, project := range projects {
			if !slices.ContainsFunc(in.teams, func(team *linear.Team) bool { return team.HasProject(project) }) {
				return fault.BadConfig.Errorf("there is no project %q; choose from: %s", project, choices(names))
			}
		}
		in.set("linear.projects", []string{})
		in.changes = append(in.changes, config.Append("linear.projects", projects...))
		in.cfg.Linear.Projects = projects
		return nil
	}
	if len(in.Projects) > 0 {
		return choose(in.Projects...)
	}
	if !in.firstRun || len(names) == 0 || len(in.cfg.Linear.Projects) > 0 {
		return nil
	}
	in.form.say("Projects: %s", choices(names))
	return in.form.ask("Take tickets from which project", all, func(project string) error {
		if strings.EqualFold(project, all) {
			return nil
		}
		return choose(project)
	})
}

// mapStates names the states that do not go by their usual names.
func (in *interview) mapStates() error {
	index := in.indexOf(in.team)
	name := func(state ticket.State, ref string) {
		team := &in.cfg.Linear.Teams[index]
		if team.States == nil {
			team.States = map[ticket.State]string{}
		}
		team.States[state] = ref
		in.set(fmt.Sprintf("linear.teams.%d.states.%s", index, state), ref)
	}
	for _, key := range slices.Sorted(maps.Keys(in.States)) {
		state, ref := ticket.State(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "-", "_")), strings.TrimSpace(in.States[key])
		if !slices.Contains(ticket.Route, state) || ref == "" {
			return fault.BadConfig.Errorf("write --state as KEY=NAME, where KEY is one of %v", ticket.Route)
		}
		name(state, ref)
	}
	open := func(state ticket.State) bool {
		return in.cfg.Teams()[index].States[state] == "" && in.team.State(state.Name()) == nil
	}
	if done := in.team.FirstState("completed"); open(ticket.Done) && done != nil {
		name(ticket.Done, done.Name)
	}
	if open(ticket.Triage) {
		// Triage cannot be created, so with it off an ordinary state takes its place.
		entry := cmp.Or(in.team.FirstState("triage"), in.team.FirstState("unstarted"), &linear.State{Name: "Todo"})
		if err := in.form.ask("Triage is off in "+in.team.Key+". In which state do new tickets wait", entry.Name, func(ref string) error {
			name(ticket.Triage, ref)
			return nil
		}); err != nil {
			return err
		}
	}
	taken := map[string]ticket.State{}
	for _, state := range repo.NeededStates(in.cfg) {
		ref := repo.StateRef(in.cfg.Teams()[index], state)
		id := cmp.Or(in.team.State(ref), &linear.State{ID: strings.ToLower(ref)}).ID
		if other := taken[id]; other != "" {
			return fault.BadConfig.Errorf("%s and %s would both be the state %s; give one its own with --state %s=NAME", other, state, ref, state)
		}
		taken[id] = state
	}
	return nil
}

func (in *interview) chooseLabel() error {
	open := in.firstRun && in.cfg.LabelRefs()[ticket.Lane] == config.Ref{}
	return in.flagOrAsk(in.Label, open, "Label that hands a ticket to bureau", string(ticket.Lane), func(label string) error {
		if in.cfg.Linear.Labels == nil {
			in.cfg.Linear.Labels = map[string]config.Ref{}
		}
		in.cfg.Linear.Labels["lane2"] = config.Ref{Name: label}
		in.set("linear.labels.lane2", label)
		return nil
	})
}
