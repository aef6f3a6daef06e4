package runner

import (
	"context"
	"crypto/rand"
	"errors"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/linear"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// alerter calls a person about one ticket's records.
type alerter struct {
	repo   *repo.Repo
	log    *logger
	ticket *ticket.Snapshot
	pr     *gate.PR
}

func (r *run) alerter() alerter { return alerter{r.repo, r.log, r.ticket, r.pr} }

func (a alerter) alertFor(record ticket.Record) alert.Alert {
	message := alert.Alert{
		Ticket: a.ticket.Key, Title: a.ticket.Title, Stage: string(record.Stage), Fault: record.Fault,
		Reason: stages.Describe(record), Remedy: record.Remedy, Links: []string{a.ticket.URL},
	}
	isNewQuestion := record.AsksQuestion() && !a.ticket.Repeats(record)
	message.Unthrottled = isNewQuestion || record.RequestsPlanApproval()
	if record.RequestsPlanApproval() { // with as much of the plan as a message holds
		message.Reason = record.Title + "\n" + record.Summary
	}
	if a.pr != nil {
		message.Links = append(message.Links, a.pr.URL)
	}
	return message
}

// beforePosting alerts for a record that is not a park. It comes before the
// record, since a repeat is throttled and an omission would be for good.
func (a alerter) beforePosting(ctx context.Context, record ticket.Record) {
	message := a.alertFor(record)
	switch {
	case record.Cause == ticket.BusyBase:
		message.Fault = fault.Waiting
		a.log.warn(a.repo.Alerts.Once(ctx, merge.BusyBaseAlert, message))
	case record.Outcome == ticket.Deferred && record.Cause == ticket.Forbidden:
		message.Fault = fault.NeedsHuman
		a.log.warn(a.repo.Alerts.Once(ctx, "unfiled "+record.Visit, message))
	case record.Cause == ticket.PlanApproval: // the request has alerted
	case record.AwaitsPerson():
		message.Fault = fault.Waiting
		a.log.warn(a.repo.Alerts.Once(ctx, record.ID, message))
	case record.Outcome == ticket.Crashed && record.Stage == ticket.Deploy:
		a.log.warn(a.repo.Alerts.Once(ctx, record.ID, message))
	case record.Outcome == ticket.Crashed:
		message.Remedy = "Nothing yet: it is tried again the next time that bureau runs, and parks at the third crash."
		a.log.warn(a.repo.Alerts.Send(ctx, message))
	}
}

// park alerts, and notes in the record that it did. Until it has, every tick tries again.
func (a alerter) park(ctx context.Context, park ticket.Record) error {
	if !a.repo.Alerts.Enabled() {
		return nil
	}
	delivered, err := a.repo.Alerts.Deliver(ctx, park.ID, a.alertFor(park))
	a.log.warn(err)
	if !delivered {
		return nil
	}
	return a.noteAlerted(ctx, park)
}

// noteAlerted edits the park's comment if it can. Only its author may, and a
// person may have changed it past editing, so otherwise the park is said again.
func (a alerter) noteAlerted(ctx context.Context, park ticket.Record) error {
	marked := ticket.Comment{ID: park.ID, Body: park.MarkAlerted()}
	if reread, _ := ticket.ParseRecord(marked); reread.Alerted {
		err := a.repo.Tickets.EditComment(ctx, park.ID, marked.Body)
		if errors.Is(err, linear.ErrNotFound) { // a person has deleted it
			return nil
		}
		if !errors.Is(err, fault.ErrRefused) {
			return err
		}
	}
	park.ID, park.USD, park.Alerted = linear.ID(rand.Text()), 0, true
	_, err := a.repo.WriteRecord(ctx, a.ticket.ID, park)
	return err
}
