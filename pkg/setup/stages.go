package setup

import (
	"slices"
	"strings"

	"bureau/pkg/agent"
	"bureau/pkg/config"
	"bureau/pkg/ticket"
)

func (in *interview) chooseStages() error {
	var usual []ticket.Stage
	for _, row := range ticket.Stages {
		if row.Usual {
			usual = append(usual, row.Stage)
		}
	}
	open := !slices.ContainsFunc(usual, func(s ticket.Stage) bool { return in.cfg.Source("agents."+s.Info().Key+".enabled") != "" })
	if open && in.QA == nil {
		in.QA = new(in.form.confirm("Have a QA stage add missing tests?"))
	}
	if open && in.Merge == nil {
		in.Merge = new(in.form.optIn("Merge approved pull requests once CI is green?"))
	}
	merges := in.Merge != nil && *in.Merge
	if merges && in.cfg.HasManualMergeMode() {
		in.set("agents.merge_mode", "auto")
	}
	for _, stage := range usual {
		switch {
		case stage == ticket.QA && in.QA != nil:
			in.setStage(stage, *in.QA)
		case stage == ticket.Merge && in.Merge != nil:
			in.setStage(stage, *in.Merge)
		case open, stage == ticket.CodeReview && merges: // nothing merges unreviewed
			in.setStage(stage, true)
		}
	}
	return in.flagOrAsk(in.Runner, in.firstRun && in.cfg.Source("agents.runner") == "", "Agent, "+strings.Join(agent.Names(), " or "), in.cfg.Agents.Runner, func(runner string) error {
		return in.setChecked("agents.runner", strings.ToLower(runner))
	})
}

func (in *interview) setStage(stage ticket.Stage, on bool) {
	name := stage.Info().Key
	current := in.cfg.Agents.Stages[name]
	if in.cfg.Agents.Stages == nil {
		in.cfg.Agents.Stages = map[string]config.Switch{}
	}
	current.Enabled = on
	in.cfg.Agents.Stages[name] = current
	in.changes = append(in.changes, config.Turn("agents."+name, on))
}
