package setup

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"bureau/pkg/fault"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// This file finds the states and labels that the team lacks, and offers to create them.

func (in *interview) offerToCreate() error {
	states, labels, err := in.missing()
	if err != nil || len(states)+len(labels) == 0 {
		return err
	}
	var names []string
	for _, state := range states {
		names = append(names, state.Name)
	}
	lacks := fmt.Sprintf("Team %s lacks these states: %s; and these labels: %s", in.team.Key, choices(names), choices(labels))
	if in.Create == nil && in.form == nil && !in.Yes && !in.cfg.DryRun {
		return fault.BadConfig.Errorf("%s. Pass --yes to create them, or --create=false to go on without", lacks)
	}
	if in.Create == nil {
		in.form.say("%s.", lacks)
		in.Create = new(in.form.confirm("Create them?"))
	}
	if !*in.Create {
		return nil
	}
	for _, label := range labels {
		in.workspace.Labels = append(in.workspace.Labels, linear.Label{Name: label}) // for the whole workspace, so the next team has it
		in.creations = append(in.creations, Step{"create the label " + label + " in Linear", func() error { return in.client.CreateLabel(in.ctx, label) }})
	}
	team := in.team
	for _, state := range states {
		in.creations = append(in.creations, Step{"create the state " + state.Name + " in Linear's team " + team.Key, func() error {
			if _, err := in.client.CreateState(in.ctx, team.ID, state); err != nil {
				return fault.Of(err).Errorf("%w; this takes the personal key of someone who may manage the team, or add the state in its workflow settings", err)
			}
			return nil
		}})
	}
	return nil
}

// missing lists what the stages in use need, with the states in the order of the route.
func (in *interview) missing() (states []linear.State, labels []string, err error) {
	gone := func(ref, key string) error {
		return fault.BadConfig.Errorf("team %s has nothing with the id %s; correct or remove it in %s", in.team.Key, ref, key)
	}
	index := in.indexOf(in.team)
	needed := repo.NeededStates(in.cfg)
	var position float64
	for _, state := range in.team.States {
		position = max(position, state.Position)
	}
	for _, state := range ticket.Route {
		ref := repo.StateRef(in.cfg.Teams()[index], state)
		// The Merge state is optional, and worth having if bureau merges.
		forMerging := state == ticket.InMerge && in.cfg.On(ticket.Merge)
		wanted := slices.Contains(needed, state) || forMerging
		if !wanted || in.team.State(ref) != nil {
			continue
		}
		if uuid.Validate(ref) == nil {
			return nil, nil, gone(ref, fmt.Sprintf("linear.teams[%d].states", index))
		}
		position++
		kind := map[ticket.State]string{ticket.Triage: "unstarted", ticket.Done: "completed"}[state]
		states = append(states, linear.State{Name: ref, Type: kind, Position: position})
	}
	for _, label := range append(repo.NeededLabels(in.cfg), ticket.Blocked, ticket.WIP, ticket.Small, ticket.NeedsPlanApproval) {
		switch ref := repo.LabelRef(in.cfg, label); {
		case in.workspace.Label(in.team.Key, ref) != nil:
		case ref.Name == "":
			return nil, nil, gone(ref.ID, "linear.labels")
		default:
			labels = append(labels, ref.Name)
		}
	}
	return states, labels, nil
}
