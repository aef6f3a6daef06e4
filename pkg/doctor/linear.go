package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

func (e *exam) readWorkspace() (*linear.Workspace, error) {
	auth, err := repo.LinearAuth(e.cfg)
	if err != nil {
		return nil, err
	}
	_, found, err := repo.Survey(e.ctx, e.cfg, auth)
	return found, err
}

func onTeam(run func(*exam, *linear.Workspace, *linear.Team) Result) func(*exam) Result {
	return func(e *exam) Result {
		w, err := e.workspace()
		if err != nil {
			return skip("linear")
		}
		if team := w.Team(e.cfg.Team().Key); team != nil {
			return run(e, w, team)
		}
		return skip("team")
	}
}

func (e *exam) linear() Result {
	if _, err := repo.LinearAuth(e.cfg); err != nil {
		return skip("keys")
	}
	w, err := e.workspace()
	switch {
	case err != nil:
		return failed(err, "check the network, and LINEAR_API_KEY")
	case w.Viewer.App:
		return ok("bureau writes as the app %s", w.Viewer.Name)
	}
	return ok("bureau writes as %s <%s>", w.Viewer.Name, w.Viewer.Email)
}

func (e *exam) team() Result {
	w, err := e.workspace()
	key := e.cfg.Team().Key
	if key == "" {
		return skip("config")
	} else if err != nil {
		return skip("linear")
	}
	team := w.Team(key)
	if team == nil {
		return fail("Linear has no team "+key+" that this key can see", "run `bureau init --team KEY`")
	}
	for _, project := range e.cfg.Linear.Projects {
		if !team.HasProject(project) {
			return fail(fmt.Sprintf("team %s has no project %q", key, project), "correct linear.projects, or run `bureau init --project NAME`")
		}
	}
	return ok("%s (%s), projects: %s", team.Key, team.Name, cmp.Or(list(e.cfg.Linear.Projects), "all"))
}

func (e *exam) states(_ *linear.Workspace, team *linear.Team) Result {
	var found, missing []string
	taken := map[string]ticket.State{}
	for _, state := range repo.NeededStates(e.cfg) {
		ref := repo.StateRef(e.cfg, state)
		switch s := team.State(ref); {
		case s == nil:
			missing = append(missing, ref)
		case taken[s.ID] != "":
			return fail(fmt.Sprintf("%s and %s are both the state %s", taken[s.ID], state, s.Name), "give each its own in linear.teams[0].states")
		default:
			taken[s.ID], found = state, append(found, s.Name)
		}
	}
	if len(missing) > 0 {
		return fail("team "+team.Key+" lacks "+list(missing), "run `bureau init`, which creates them")
	}
	if team.TriageNeedsPriority {
		return warn("the team lets no ticket leave Triage without a priority", "give tickets a priority, or turn that off in the team's Triage settings")
	}
	return ok("%s", list(found))
}

func (e *exam) labels(w *linear.Workspace, team *linear.Team) Result {
	for label, ref := range e.cfg.LabelRefs() {
		if !strings.EqualFold(ref.Name, string(label)) && w.Label(team.Key, linear.Ref(ref)) == nil {
			return fail(fmt.Sprintf("team %s has no label %q", team.Key, cmp.Or(ref.Name, ref.ID)), "correct linear.labels, or create the label in Linear")
		}
	}
	for _, name := range e.cfg.Linear.RoutingLabels {
		if w.Label(team.Key, linear.Ref{Name: name}) == nil {
			return warn(fmt.Sprintf("team %s has no label %q", team.Key, name), "correct linear.routing_labels, or create the label in Linear")
		}
	}
	var found, missing []string
	for _, label := range repo.NeededLabels(e.cfg) {
		switch l := w.Label(team.Key, repo.LabelRef(e.cfg, label)); {
		case l == nil:
			missing = append(missing, string(label))
		case label == ticket.NeedsHuman && l.Group != "":
			return warn(l.Name+" is in the group "+l.Group+", so a ticket with another of its labels cannot park", "move the label out of the group")
		default:
			found = append(found, l.Name)
		}
	}
	if len(missing) > 0 {
		return warn("team "+team.Key+" lacks "+list(missing), "run `bureau init`, which creates them")
	}
	return ok("%s", list(found))
}

func (e *exam) automations(_ *linear.Workspace, team *linear.Team) Result {
	var rules []string
	for _, rule := range team.Automations {
		if to := team.State(rule.State); rule.Event != "merge" || to == nil || to.Type != "completed" {
			rules = append(rules, fmt.Sprintf("to %s on %s", rule.State, rule.Event))
		}
	}
	if len(rules) > 0 {
		return warn("a pull request that a person links to a ticket drags it off the route: "+list(rules),
			`set these to "No action" in the team's workflow settings`)
	}
	return ok("none fights the route")
}

func (e *exam) approvers(w *linear.Workspace, _ *linear.Team) Result {
	if w.Viewer.App && len(e.cfg.Linear.Approvers) == 0 {
		return warn("bureau runs as an app and has no approvers, so nobody can reply `merge` or `deploy`", "list their emails in linear.approvers")
	}
	return ok("%s may reply `merge`", cmp.Or(list(e.cfg.Linear.Approvers), w.Viewer.Email))
}
