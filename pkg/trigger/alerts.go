package trigger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/flight"
	"bureau/pkg/runner"
	"bureau/pkg/ticket"
)

// The keys of alerts. Each goes out once, until a poll is free of that trouble.
const (
	findingAlert = "trigger events"
	filingAlert  = "trigger tickets"
)

// report alerts for a poll's error, and gives it with its subject.
func (p *poll) report(ctx context.Context, key, subject string, err error) error {
	switch {
	case ctx.Err() != nil:
		return err
	case err == nil:
		return p.repo.Alerts.Clear(key)
	}
	err = fmt.Errorf("%s: %w", subject, err)
	if fault.Is(err, fault.LinearDown) {
		if outage := p.repo.Tickets.Ping(ctx); outage != nil { // the tick meets it too, and one alert is enough
			return errors.Join(err, runner.ReportOutage(ctx, p.repo, outage))
		}
	}
	return errors.Join(err, p.repo.Alerts.Once(ctx, key, alert.Alert{
		Fault: fault.Of(err), Reason: err.Error(),
		Remedy: "If it lasts, run `bureau doctor`. Each tick tries again, so nothing is missed, and other tickets go on.",
	}))
}

// reportUnread says that a ticket was filed to wait for a person.
func (p *poll) reportUnread(ctx context.Context, e event, s *ticket.Snapshot) error {
	return p.repo.Alerts.Once(ctx, "trigger unread "+s.ID, alert.Alert{
		Ticket: s.Key, Title: s.Title, Fault: fault.Waiting, Reason: unreadReason(e), Remedy: unreadRemedy, Links: []string{s.URL},
	})
}

// reportLimits says that a flight has reached its daily limit, once in a day among all machines.
func (p *poll) reportLimits(ctx context.Context) (err error) {
	for _, f := range p.flights {
		isHeldBack := p.cache.Ledger.hasWaiting(f.Name) || slices.Contains(p.overLimit, f.Name)
		isFull := p.cache.Ledger.count(f.Name, p.now) >= f.MaxPerDay
		if isHeldBack && isFull && !p.cache.Ledger.hasToldLimit(f.Name, p.now) {
			err = errors.Join(err, p.reportLimit(ctx, f))
		}
	}
	return err
}

// reportLimit alerts before it tells the other machines, so that a kill in between cannot lose the alert.
func (p *poll) reportLimit(ctx context.Context, f *flight.Flight) error {
	fresh, _, err := p.readLedger(ctx)
	if err != nil {
		return err
	}
	if fresh.hasToldLimit(f.Name, p.now) {
		p.cache.Ledger.LimitTold = fresh.LimitTold
		return nil
	}
	reason := fmt.Sprintf("The flight %s has reached its daily limit of tickets, which is %d.", f.Name, f.MaxPerDay)
	fmt.Fprintln(p.Progress, reason)
	alertErr := p.repo.Alerts.Once(ctx, "trigger limit "+f.Name+" "+p.now.Format(time.DateOnly), alert.Alert{
		Fault: fault.Waiting, Reason: reason,
		Remedy: "Nothing, or raise max_per_day in the flight. Further acts on GitHub wait their turn, and further scheduled times are skipped.",
	})
	return errors.Join(alertErr, p.changeLedger(ctx, func(l *ledger) { l.LimitTold = with(l.LimitTold, f.Name, p.now.UTC()) }))
}
