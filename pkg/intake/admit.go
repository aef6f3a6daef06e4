package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/flight"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Admit gives a ticket to this repository at the operator's command, and lifts
// a stop. It adds the lane label, so that ticks carry on if the command dies.
// It moves the ticket to startAt or, with none, an unstarted ticket to Triage.
func Admit(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, actID string, startAt ticket.State) error {
	routedHere := slices.Equal(ticket.Owners(s.Ticket, r.Inboxes()), []string{r.Name})
	needsOwner := s.Repo == "" && !routedHere
	if needsOwner || s.Stopped() {
		admission := ticket.Record{Outcome: ticket.Admitted, Detail: currentFlight(s), Title: "Taken up in " + r.Name}
		if err := Post(ctx, r, s, actID, admission); err != nil {
			return err
		}
	}
	var change linear.Change
	movedWithoutLane := startAt != "" && !s.Has(ticket.Lane) // what admits it now may not hold in that state
	if !s.IsAdmitted() || movedWithoutLane {
		change.Add = []ticket.Label{ticket.Lane}
	}
	if startAt == "" && s.State == ticket.Unstarted {
		startAt = ticket.Triage
	}
	if startAt != s.State {
		change.To = startAt
	}
	if change.To == "" && change.Add == nil {
		return nil
	}
	_, err := r.Tickets.Update(ctx, s.ID, change)
	return err
}

// AdmitDelegated gives a delegated ticket to this repository, with its flight,
// and lifts a stop. Guidance is the workspace's advice to agents; with none,
// that of the last admission stays. It returns the record, to show the person.
func AdmitDelegated(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, actID, delegator, guidance string) (ticket.Record, error) {
	admission := ChooseFlight(r, s)
	admission.DelegatedBy = delegator
	record := ticket.Record{
		Outcome: ticket.Admitted, Detail: admission, Title: "Delegated by " + delegator + ", and taken up in " + r.Name,
		Summary: cmp.Or(guidance, s.Admission().Summary), Remedy: modelWarning(r, s),
	}
	if admission.Flight != "" {
		record.Title += " with the flight " + admission.Flight
	}
	if s.State == ticket.Unstarted {
		record.To, record.Visit = ticket.Triage, s.Visit
	}
	return record, Post(ctx, r, s, actID, record)
}

// modelWarning is empty unless the description asks for a model that the configuration does not allow.
func modelWarning(r *repo.Repo, s *ticket.Snapshot) string {
	model := flight.ModelTag(s.Orders())
	allowed := slices.ContainsFunc(r.Config.Agents.AllowedModels, func(name string) bool { return strings.EqualFold(name, model) })
	if model == "" || allowed {
		return ""
	}
	return fmt.Sprintf("The model `%s` is not in `agents.allowed_models`, so the usual one is used.", text.Line(text.Unmarked(text.Redact(model)), 300))
}
