package trigger

import (
	"context"
	"errors"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/linear"
)

// recheckOpen is how long a Poller takes a ticket that was open to be open still.
const recheckOpen = 10 * time.Minute

// dueEvent is a due time, with what must still hold when it is entered.
type dueEvent struct {
	event
	previous string // the id of the schedule's last ticket, which is closed
	limit    int
}

func cronKey(f *flight.Flight) string { return f.Name + ": " + string(flight.Cron) }

// findDue gives each flight's latest due time, if that is to have a ticket.
func (p *poll) findDue(ctx context.Context) (found []dueEvent, err error) {
	for _, f := range p.flights {
		last, due := p.cache.Ledger.lastDue(f.Name), f.LastDue(p.now)
		// A machine in a zone further east may have filed a later time. After some days, that is a clock which was wrong.
		isOvertaken := last.Due > due && p.now.Sub(last.At).Abs() < 3*day
		if due == "" || due == last.Due || isOvertaken || last.State == taken {
			continue
		}
		isOpen, readErr := p.isOpen(ctx, last.Ticket)
		if err = errors.Join(err, readErr); isOpen || readErr != nil {
			continue
		}
		if p.cache.Ledger.count(f.Name, p.now) >= f.MaxPerDay {
			p.overLimit = append(p.overLimit, f.Name)
			continue
		}
		e := event{Ticket: p.ticketID(f.Name, "cron", due), Flight: f.Name, Trigger: cronKey(f), Kind: flight.Cron, At: p.now.UTC(), Due: due}
		found = append(found, dueEvent{e, last.Ticket, f.MaxPerDay})
	}
	return found, err
}

// isOpen is false for a ticket that was deleted.
func (p *poll) isOpen(ctx context.Context, ticketID string) (bool, error) {
	if ticketID == "" {
		return false, nil
	}
	if p.now.Sub(p.seenOpen[ticketID]) < recheckOpen {
		return true, nil
	}
	s, err := p.repo.Ticket(ctx, ticketID)
	switch {
	case errors.Is(err, linear.ErrNotFound):
		return false, nil
	case err != nil || s.State.Closed():
		return false, err
	}
	p.seenOpen = with(p.seenOpen, ticketID, p.now)
	return true, nil
}
