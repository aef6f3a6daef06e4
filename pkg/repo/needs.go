package repo

import (
	"cmp"

	"bureau/pkg/config"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// StateRef is the name or id by which a state is looked for.
func StateRef(team config.Team, state ticket.State) string {
	return cmp.Or(team.States[state], state.Name())
}

// LabelRef is the name or id by which a label is looked for.
func LabelRef(cfg *config.Config, label ticket.Label) linear.Ref {
	return cmp.Or(linear.Ref(cfg.LabelRefs()[label]), linear.Ref{Name: string(label)})
}

// NeededLabels lists the labels by which people steer the stages in use.
func NeededLabels(cfg *config.Config) []ticket.Label {
	labels := []ticket.Label{ticket.Lane, ticket.NeedsHuman}
	for _, row := range ticket.Stages {
		if row.Label != "" && cfg.On(row.Stage) {
			labels = append(labels, row.Label)
		}
	}
	return labels
}

// NeededStates lists the states that the stages in use pass through.
func NeededStates(cfg *config.Config) (needed []ticket.State) {
	for _, state := range ticket.Route {
		always := state == ticket.Triage || state == ticket.InBuild || state == ticket.BuildReview || state == ticket.Done
		inUse := state != ticket.InMerge && cfg.On(state.Stage()) // without a Merge state, tickets wait in Build Review
		if always || inUse {
			needed = append(needed, state)
		}
	}
	return needed
}
