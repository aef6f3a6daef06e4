package trigger

import (
	"slices"
	"time"

	"bureau/pkg/flight"
)

const (
	day = 24 * time.Hour
	// lookBack bounds how old an act may be when it is found, and how long it then waits for the daily limit.
	lookBack = 30 * day
)

// ledger is what all machines know of the triggers. Every release must read it: add fields, and change
// none. Whoever can read the repository can read it, so it holds no text. Its methods are safe to repeat.
type ledger struct {
	Since     map[string]time.Time `json:"since,omitempty"`      // by watch: earlier acts are history, or have been entered
	Events    []event              `json:"events,omitempty"`     // oldest first
	LimitTold map[string]time.Time `json:"limit_told,omitempty"` // by flight
}

// event is a cause for a ticket.
type event struct {
	Ticket  string       `json:"ticket"` // its id, which derives from the cause
	Flight  string       `json:"flight"`
	Trigger string       `json:"trigger"` // its key
	Kind    flight.Event `json:"kind"`
	At      time.Time    `json:"at"`
	By      string       `json:"by,omitempty"` // a login

	Due    string `json:"due,omitempty"`
	Number int    `json:"number,omitempty"`
	Branch string `json:"branch,omitempty"`
	Before string `json:"before,omitempty"` // empty for a new branch
	After  string `json:"after,omitempty"`

	State   state     `json:"state"`
	FiledAt time.Time `json:"filed_at,omitzero"`
}

type state string

const (
	waiting state = "waiting" // for room under the daily limit
	taken   state = "taken"   // it counts against the limit, and its ticket may be partly filed
	filed   state = "filed"
	passed  state = "passed" // it gets no ticket: it is history, or no longer matches
)

// counts reports whether the event uses up a place under its flight's daily limit.
func (e event) counts(now time.Time) bool {
	span := day
	if e.Kind == flight.Cron { // so that a nightly ticket that was filed a little late leaves room for the next
		span -= time.Hour
	}
	return e.State == taken || (e.State == filed && now.Sub(e.FiledAt).Abs() < span)
}

// knows reports whether the event needs no entry. A later act on an issue that was passed over is news.
func (l *ledger) knows(e event) bool {
	return slices.ContainsFunc(l.Events, func(known event) bool {
		return known.Ticket == e.Ticket && (known.State != passed || !e.At.After(known.At))
	})
}

// enterLook enters what a look has found. A watch starts with its first complete look.
func (l *ledger) enterLook(seen look) {
	isFirst := map[string]bool{}
	for _, w := range seen.watches {
		if _, isWatched := l.Since[w.key]; !isWatched {
			isFirst[w.key] = w.isNew
			if seen.isComplete || !w.isNew {
				l.Since = with(l.Since, w.key, w.since)
			}
		}
	}
	for _, e := range seen.events {
		since, isWatched := l.Since[e.Trigger]
		if !isWatched || e.At.Before(since) || l.knows(e) {
			continue
		}
		e.State = waiting
		if isFirst[e.Trigger] {
			e.State = passed
		}
		l.Events = append(l.Events, e)
	}
	// Moving on spares a machine with no cache from reading the same again. It costs a push, so it is done once a day.
	for _, w := range seen.watches {
		if settled := seen.cursor.since(); seen.isComplete && settled.Sub(l.Since[w.key]) > day {
			l.Since[w.key] = settled
		}
	}
}

// lastDue is the flight's newest scheduled event, or the zero event.
func (l *ledger) lastDue(flightName string) event {
	for _, e := range slices.Backward(l.Events) {
		if e.Flight == flightName && e.Kind == flight.Cron {
			return e
		}
	}
	return event{}
}

// enterDue takes a due time, unless another machine has meanwhile entered one, or reached the limit.
// It never waits, since only the latest due time is wanted.
func (l *ledger) enterDue(d dueEvent) {
	if l.lastDue(d.Flight).Ticket == d.previous && l.count(d.Flight, d.At) < d.limit {
		d.State = taken
		l.Events = append(l.Events, d.event)
	}
}

func (l *ledger) count(flightName string, now time.Time) (n int) {
	for _, e := range l.Events {
		if e.Flight == flightName && e.counts(now) {
			n++
		}
	}
	return n
}

// take gives the flight's free places to the events that have waited longest.
func (l *ledger) take(flightName string, limit int, now time.Time) {
	free := limit - l.count(flightName, now)
	for i, e := range l.Events {
		if free > 0 && e.Flight == flightName && e.State == waiting {
			l.Events[i].State = taken
			free--
		}
	}
}

func (l *ledger) hasWaiting(flightName string) bool {
	return slices.ContainsFunc(l.Events, func(e event) bool { return e.Flight == flightName && e.State == waiting })
}

func (l *ledger) hasToldLimit(flightName string, now time.Time) bool {
	return now.Sub(l.LimitTold[flightName]).Abs() < day
}

// settle ends a taken event.
func (l *ledger) settle(ticketID string, to state, now time.Time) {
	for i, e := range l.Events {
		if e.Ticket == ticketID && e.State == taken {
			l.Events[i].State, l.Events[i].FiledAt = to, now
		}
	}
}

// unwatch forgets triggers that were removed, so that one which is put back starts afresh.
func (l *ledger) unwatch(keys []string) {
	for _, key := range keys {
		delete(l.Since, key)
	}
	l.Events = slices.DeleteFunc(l.Events, func(e event) bool { return e.State == waiting && slices.Contains(keys, e.Trigger) })
}

// forget drops the events that no look can find again, and no limit needs.
func (l *ledger) forget(now time.Time) {
	lastDue := map[string]string{}
	for _, e := range l.Events {
		if e.Kind == flight.Cron {
			lastDue[e.Flight] = e.Ticket
		}
	}
	l.Events = slices.DeleteFunc(l.Events, func(e event) bool {
		switch {
		case e.counts(now):
			return false
		case e.Kind == flight.Cron:
			return e.Ticket != lastDue[e.Flight]
		case now.Sub(e.At) > lookBack:
			return true
		}
		return e.State != waiting && e.At.Before(l.Since[e.Trigger])
	})
}

func with(times map[string]time.Time, key string, t time.Time) map[string]time.Time {
	if times == nil {
		times = map[string]time.Time{}
	}
	times[key] = t
	return times
}
