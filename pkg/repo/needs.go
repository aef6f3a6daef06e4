package repo

import (
	"cmp"
	"context"

	"bureau/pkg/config"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// Survey reads all of Linear that set-up needs. The configuration may name no team yet.
func Survey(ctx context.Context, cfg *config.Config, auth linear.Auth) (*linear.Client, *linear.Workspace, error) {
	client := linear.New(linearOptions(cfg, auth))
	found, err := client.Workspace(ctx)
	return client, found, err
}

// StateRef is the name or id by which a state is looked for.
func StateRef(cfg *config.Config, state ticket.State) string {
	return cmp.Or(cfg.Team().States[state], state.Name())
}

// LabelRef is the same for a label.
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
