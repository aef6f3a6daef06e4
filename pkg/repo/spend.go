package repo

import (
	"context"
	"path/filepath"
	"time"

	"bureau/pkg/home"
	"bureau/pkg/ticket"
)

// seenSpend is the most that each ticket's records have shown for one day.
// People can delete records, and that gives no money back.
type seenSpend struct {
	Date     string             `json:"date"`
	ByTicket map[string]float64 `json:"by_ticket"` // by id, since a move to another team changes the key
}

// SpentToday is the recorded spend since local midnight, on every machine.
func (r *Repo) SpentToday(ctx context.Context) (float64, error) {
	today := Midnight(time.Now())
	threads, err := r.Tickets.ThreadsSince(ctx, today, ticket.InEverySpend)
	if err != nil {
		return 0, err
	}
	rules, byTicket := r.Rules(), map[string]float64{}
	for _, t := range threads {
		byTicket[t.ID] = ticket.Read(t, rules).Records.InRepo(r.Name).USD()
	}
	return r.seeSpend(today, byTicket)
}

// NoteSpend counts a record that has just been posted, in case it is deleted before anyone reads it.
func (r *Repo) NoteSpend(s *ticket.Snapshot, posted ticket.Record) error {
	if posted.USD == 0 {
		return nil
	}
	today := Midnight(time.Now())
	earlier := s.Records.InRepo(r.Name).NewerThan(today.UnixMilli()).Where(func(other ticket.Record) bool { return other.ID != posted.ID })
	_, err := r.seeSpend(today, map[string]float64{s.ID: earlier.USD() + posted.USD})
	return err
}

// seeSpend adds a reading to what this machine has seen of the day, and gives the day's total.
func (r *Repo) seeSpend(day time.Time, byTicket map[string]float64) (total float64, err error) {
	date := day.Format(time.DateOnly)
	err = home.File[seenSpend](filepath.Join(r.Dir, "spend.json")).Update(func(seen *seenSpend) error {
		if seen.Date != date || seen.ByTicket == nil {
			*seen = seenSpend{date, map[string]float64{}}
		}
		for id, usd := range byTicket {
			seen.ByTicket[id] = max(seen.ByTicket[id], usd)
		}
		for _, usd := range seen.ByTicket {
			total += usd
		}
		return nil
	})
	return total, err
}
