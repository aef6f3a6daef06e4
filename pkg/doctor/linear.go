package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

func (c *checker) readWorkspace() (*linear.Workspace, error) {
	auth, err := repo.LinearAuth(c.cfg)
	if err != nil {
		return nil, err
	}
	_, found, err := repo.ReadWorkspace(c.ctx, c.cfg, auth)
	return found, err
}

// onTeams runs a check for each team that Linear has.
func onTeams(run func(*checker, *linear.Workspace, *linear.Team) Result) func(*checker) Result {
	return func(c *checker) Result {
		w, err := c.workspace()
		if err != nil {
			return skip("linear")
		}
		var results []Result
		for _, listed := range c.cfg.Teams() {
			if team := w.Team(listed.Key); team != nil {
				results = append(results, run(c, w, team))
			}
		}
		return worst(results)
	}
}

// worst joins the results that have the worst status among them.
func worst(results []Result) Result {
	for _, status := range []Status{Fail, Warn, OK} {
		var details, fixes []string
		for _, r := range results {
			if r.Status == status {
				details, fixes = append(details, r.Detail), append(fixes, r.Fix)
			}
		}
		if len(details) > 0 {
			return Result{Status: status, Detail: strings.Join(slices.Compact(details), "; "), Fix: strings.Join(slices.Compact(fixes), "; ")}
		}
	}
	return skip("team")
}

func (c *checker) linear() Result {
	if _, err := repo.LinearAuth(c.cfg); err != nil {
		return skip("keys")
	}
	w, err := c.workspace()
	switch {
	case err != nil:
		return failed(err, "check the network, and LINEAR_API_KEY")
	case w.Viewer.App:
		return ok("bureau writes as the app %s", w.Viewer.Name)
	}
	return ok("bureau writes as %s <%s>", w.Viewer.Name, w.Viewer.Email)
}

func (c *checker) team() Result {
	w, err := c.workspace()
	if c.cfg.Team().Key == "" {
		return skip("config")
	} else if err != nil {
		return skip("linear")
	}
	var teams []*linear.Team
	var found, missing []string
	for _, listed := range c.cfg.Teams() {
		if team := w.Team(listed.Key); team != nil {
			teams, found = append(teams, team), append(found, fmt.Sprintf("%s (%s)", team.Key, team.Name))
		} else {
			missing = append(missing, listed.Key)
		}
	}
	if len(missing) > 0 {
		return fail("Linear has no team "+list(missing)+" that this key can see", "correct linear.teams, or run `bureau init --team KEY`")
	}
	for _, project := range c.cfg.Linear.Projects {
		if !slices.ContainsFunc(teams, func(team *linear.Team) bool { return team.HasProject(project) }) {
			return fail(fmt.Sprintf("there is no project %q in %s", project, list(found)), "correct linear.projects, or run `bureau init --project NAME`")
		}
	}
	return ok("%s, projects: %s", list(found), cmp.Or(list(c.cfg.Linear.Projects), "all"))
}

func (c *checker) states(_ *linear.Workspace, team *linear.Team) Result {
	var found, missing []string
	index := slices.IndexFunc(c.cfg.Teams(), func(listed config.Team) bool { return strings.EqualFold(listed.Key, team.Key) })
	taken := map[string]ticket.State{}
	for _, state := range repo.NeededStates(c.cfg) {
		ref := repo.StateRef(c.cfg.Teams()[index], state)
		switch s := team.State(ref); {
		case s == nil:
			missing = append(missing, state.Name()) // ref may be an id, which tells a person nothing
		case taken[s.ID] != "":
			return fail(fmt.Sprintf("%s and %s are both the state %s", taken[s.ID], state, s.Name), fmt.Sprintf("give each its own in linear.teams[%d].states", index))
		default:
			taken[s.ID], found = state, append(found, s.Name)
		}
	}
	if len(missing) > 0 {
		return fail("team "+team.Key+" lacks "+list(missing), "run `bureau init`, which creates them")
	}
	if team.TriageNeedsPriority {
		return warn("team "+team.Key+" lets no ticket leave Triage without a priority", "give tickets a priority, or turn that off in the team's Triage settings")
	}
	return ok("%s", list(found))
}

func (c *checker) labels(w *linear.Workspace, team *linear.Team) Result {
	for label, ref := range c.cfg.LabelRefs() {
		if !strings.EqualFold(ref.Name, string(label)) && w.Label(team.Key, linear.Ref(ref)) == nil {
			return fail(fmt.Sprintf("team %s has no label %q", team.Key, cmp.Or(ref.Name, ref.ID)), "correct linear.labels, or create the label in Linear")
		}
	}
	for _, name := range c.cfg.Linear.RoutingLabels {
		if w.Label(team.Key, linear.Ref{Name: name}) == nil {
			return warn(fmt.Sprintf("team %s has no label %q", team.Key, name), "correct linear.routing_labels, or create the label in Linear")
		}
	}
	var found, missing []string
	for _, label := range repo.NeededLabels(c.cfg) {
		switch l := w.Label(team.Key, repo.LabelRef(c.cfg, label)); {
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

func (c *checker) automations(_ *linear.Workspace, team *linear.Team) Result {
	var rules []string
	for _, rule := range team.Automations {
		if to := team.State(rule.State); rule.Event != "merge" || to == nil || to.Type != "completed" {
			rules = append(rules, fmt.Sprintf("to %s on %s", rule.State, rule.Event))
		}
	}
	if len(rules) > 0 {
		return warn("a pull request that a person links to a ticket of "+team.Key+" drags it off the route: "+list(rules),
			`set these to "No action" in the team's workflow settings`)
	}
	return ok("none moves a ticket off the route")
}

func (c *checker) approvers(w *linear.Workspace, _ *linear.Team) Result {
	if w.Viewer.App && len(c.cfg.Linear.Approvers) == 0 {
		return warn("bureau runs as an app and has no approvers, so nobody can reply `merge` or `deploy`", "list their emails in linear.approvers")
	}
	return ok("%s may reply `merge`", cmp.Or(list(c.cfg.Linear.Approvers), w.Viewer.Email))
}
