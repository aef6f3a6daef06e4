package repo

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// Records are bureau's only memory, so each is read back as it is written. If
// Linear has changed what one says, no stage starts and no other record is
// posted until that comment can be written properly: work would be paid for,
// forgotten and paid for again.

// recordsOutage is the key of the alert for a damaged record.
const recordsOutage = "records"

// damagedRecord is a record that Linear did not keep.
type damagedRecord struct {
	Sent string `json:"sent"` // the comment as it should be
	Lost string `json:"lost"` // the part that Linear changed
}

// damagedRecords holds them by their comments' ids.
func (r *Repo) damagedRecords() home.File[map[string]damagedRecord] {
	return home.File[map[string]damagedRecord](filepath.Join(r.Dir, "damaged-records.json"))
}

// WriteRecord stores a record as a comment with the record's id, and tells
// where the ticket stands. Every record is written here.
func (r *Repo) WriteRecord(ctx context.Context, ticketID string, record ticket.Record) (ticket.Place, error) {
	if err := r.MendRecords(ctx); err != nil {
		return ticket.Place{}, err
	}
	sent := ticket.Comment{ID: record.ID, Body: record.Render()}
	posted, err := r.Tickets.Comment(ctx, ticketID, sent.ID, sent.Body)
	if err != nil {
		return ticket.Place{}, err
	}
	stored := ticket.Comment{ID: sent.ID, Body: posted.Body}
	// An earlier write under this id may rightly differ, in its cost for one, or have been deleted by a person.
	earlierStands := posted.Repeat && (stored.Body == "" || ticket.IsRecord(stored))
	lost := ticket.Lost(sent, stored)
	if lost == "" || earlierStands {
		return posted.Place, nil
	}
	damaged := damagedRecord{sent.Body, lost}
	return ticket.Place{}, errors.Join(damaged.outage(), r.damagedRecords().Update(func(all *map[string]damagedRecord) error {
		if *all == nil {
			*all = map[string]damagedRecord{}
		}
		(*all)[sent.ID] = damaged
		return nil
	}))
}

// RecordsOutage is the outage if a record is known to be damaged. It sends no request.
func (r *Repo) RecordsOutage() error {
	all, err := r.damagedRecords().Read()
	if err != nil {
		return fault.BadConfig.Wrap(err)
	}
	if len(all) == 0 {
		return nil
	}
	return all[slices.Min(slices.Collect(maps.Keys(all)))].outage()
}

// MendRecords writes each damaged record again over its own comment, so no copy
// is posted. It gives the outage unless Linear keeps them all this time.
func (r *Repo) MendRecords(ctx context.Context) error {
	all, err := r.damagedRecords().Read()
	if err != nil {
		return fault.BadConfig.Wrap(err)
	}
	if len(all) == 0 {
		return nil
	}
	for id, damaged := range all {
		if err := r.mend(ctx, id, damaged); err != nil {
			return err
		}
	}
	return r.Alerts.Clear(recordsOutage)
}

func (r *Repo) mend(ctx context.Context, id string, damaged damagedRecord) error {
	// Rendered afresh, since a later release may have learnt what Linear does.
	record, _ := ticket.ParseRecord(ticket.Comment{ID: id, Body: damaged.Sent})
	sent := ticket.Comment{ID: id, Body: record.Render()}
	stored, err := r.Tickets.RewriteComment(ctx, id, sent.Body)
	switch {
	case errors.Is(err, linear.ErrNotFound), errors.Is(err, fault.ErrRefused): // deleted, or no longer this identity's to edit
	case err != nil:
		return err
	case ticket.Lost(sent, ticket.Comment{ID: id, Body: stored}) != "":
		return damaged.outage()
	}
	return r.damagedRecords().Update(func(all *map[string]damagedRecord) error {
		delete(*all, id)
		return nil
	})
}

func (d damagedRecord) outage() error {
	record, _ := ticket.ParseRecord(ticket.Comment{Body: d.Sent})
	return &fault.Outage{
		Err: fault.BadConfig.Errorf("Linear changed the %s of bureau's comment %q, so bureau cannot keep its records there and starts no work", d.Lost, record.Title),
		Key: recordsOutage,
		Remedy: "Turn off anything that rewrites comments in Linear, or upgrade bureau. " +
			"Each tick writes that comment again, and work resumes by itself once Linear keeps it.",
	}
}
