package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"bureau/pkg/agent"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Teams lists the teams whose tickets bureau works on. Their States hold only those that the operator named.
func (c *Config) Teams() []Team {
	if len(c.Linear.Teams) == 0 {
		return nil
	}
	return append([]Team{c.Team()}, c.Linear.Teams[1:]...)
}

// Team is the first of Teams. Variables name only its states, since a state's id belongs to one team.
func (c *Config) Team() (team Team) {
	if len(c.Linear.Teams) > 0 {
		team = c.Linear.Teams[0]
	}
	states := map[ticket.State]string{}
	for _, state := range ticket.Route {
		if ref := cmp.Or(c.stageVariable(statePrefix, string(state)), team.States[state]); ref != "" {
			states[state] = ref
		}
	}
	team.States = states
	return team
}

// LabelRefs gives the labels that the operator named.
func (c *Config) LabelRefs() map[ticket.Label]Ref {
	labels, refs := labelsByKey(), map[ticket.Label]Ref{}
	for key, ref := range c.Linear.Labels {
		if ref.ID == "" && uuid.Validate(ref.Name) == nil {
			ref = Ref{ID: ref.Name}
		}
		ref.ID = strings.ToLower(ref.ID)
		if ref != (Ref{}) {
			refs[labels[key]] = ref
		}
	}
	return refs
}

// labelsByKey gives the label for each key of linear.labels. A stage's label
// has its own name as its key, with _ for -.
func labelsByKey() map[string]ticket.Label {
	labels := map[string]ticket.Label{
		"lane2": ticket.Lane, "ai_implementable": ticket.Implementable, "needs_human": ticket.NeedsHuman,
		"blocked": ticket.Blocked, "wip": ticket.WIP, "small": ticket.Small,
	}
	for _, row := range ticket.Stages {
		if row.Label != "" {
			labels[strings.ReplaceAll(string(row.Label), "-", "_")] = row.Label
		}
	}
	return labels
}

// On reports whether a stage may run. One that has no switch always may.
func (c *Config) On(stage ticket.Stage) bool {
	row := stage.Info()
	if row.Key == "" {
		return row.Stage != "" // false for a stage that does not exist
	}
	return c.Agents.Stages[row.Key].Enabled
}

// Agent gives a stage's runner and model. An empty model is the runner's own default.
func (c *Config) Agent(stage ticket.Stage) (runner, model string) {
	key := stage.Info().Key
	runner = cmp.Or(c.Agents.Stages[key].Runner, c.Agents.Runner)
	return runner, c.model(key, runner)
}

// Effort gives a stage's reasoning effort. It is empty if none is set, or for
// a runner that lacks that level, as a reviewer on the panel may.
func (c *Config) Effort(stage ticket.Stage, runner string) string {
	effort := c.Agents.Stages[stage.Info().Key].ReasoningEffort
	if !slices.Contains(agent.About(runner).Efforts, effort) {
		return ""
	}
	return effort
}

// Deadlines gives the time for one agent run in a stage, and for the whole
// stage. A stage with a deadline of its own always has room for three runs.
func (c *Config) Deadlines(stage ticket.Stage) (run, whole time.Duration) {
	own := c.Agents.Stages[stage.Info().Key].TimeoutSeconds
	return time.Duration(cmp.Or(own, c.Agents.RunTimeoutSeconds)) * time.Second,
		time.Duration(max(3*own, c.Agents.StageTimeoutSeconds)) * time.Second
}

func (c *Config) model(key, runner string) string {
	if prefix := agent.About(runner).ModelPrefix; prefix != "" { // models in the file apply only to the runner that has no prefix
		inFile := ""
		if c.modelsReachCodex() {
			inFile = c.Agents.Stages[key].Model
		}
		return cmp.Or(c.stageVariable(prefix, key), inFile, c.stageVariable(prefix, "default"))
	}
	return cmp.Or(c.Agents.Stages[key].Model, c.Agents.Model)
}

// statePrefix begins the variables that name the team's states.
const statePrefix = "BUREAU_STATE"

// modelPrefixes begin the variables that choose the models of other runners than the default.
func modelPrefixes() (prefixes []string) {
	for _, runner := range agent.All() {
		if runner.ModelPrefix != "" {
			prefixes = append(prefixes, runner.ModelPrefix)
		}
	}
	return prefixes
}

func (c *Config) stageVariable(prefix, key string) string {
	return strings.TrimSpace(c.Getenv(prefix + "_" + strings.ToUpper(key)))
}

// Panel gives the three reviewers, or none if the panel is off. A reviewer
// with no runner or model of its own takes the code review stage's.
func (c *Config) Panel() []Reviewer {
	panel := c.Agents.ReviewPanel
	if !panel.Enabled {
		return nil
	}
	stageRunner, _ := c.Agent(ticket.CodeReview)
	reviewer := func(focus string, chosen Reviewer) Reviewer {
		runner := cmp.Or(chosen.Runner, stageRunner)
		return Reviewer{focus, runner, cmp.Or(chosen.Model, c.model(ticket.CodeReview.Info().Key, runner))}
	}
	return []Reviewer{reviewer("correctness", panel.Correctness), reviewer("security", panel.Security), reviewer("performance", panel.Performance)}
}

// Profile finds a service profile in any letter case, with its GitHub token.
func (c *Config) Profile(name string) (profile ServiceProfile, token text.Secret, ok bool) {
	profile, ok = c.ServiceProfiles[strings.ToLower(name)]
	return profile, text.NewSecret(c.Getenv(profile.GitHubTokenEnv)), ok
}

// RepoEnv gives repo.env as NAME=value. A listed name that is unset is left out.
func (c *Config) RepoEnv() (env []string) {
	for _, entry := range c.Repo.Env {
		if name, value := c.resolve(entry); value != "" || name != entry {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// resolve splits NAME=value, or looks up a bare NAME.
func (c *Config) resolve(entry string) (name, value string) {
	if name, value, assigned := strings.Cut(entry, "="); assigned {
		return name, value
	}
	return entry, c.Getenv(entry)
}

// HasGitHubApp reports whether bureau is to act as a GitHub App. Half a set-up counts, so that it fails loudly.
func (c *Config) HasGitHubApp() bool { return c.GitHubAppID != "" || c.GitHubAppKey != "" }
