package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"bureau/pkg/config"
	"bureau/pkg/flight"
	"bureau/pkg/repo"
	"bureau/pkg/text"
)

// triggersRow is the triggers that file a flight's tickets, as the commands print them.
type triggersRow struct {
	Flight    string    `json:"flight"`
	On        []string  `json:"on"`
	NextDue   time.Time `json:"next_due,omitzero"`
	MaxPerDay int       `json:"max_per_day"`
	Elsewhere bool      `json:"elsewhere,omitempty"` // none applies to this repository
}

func rowsOfTriggers(ctx context.Context, cfg *config.Config, flights []*flight.Flight) (rows []triggersRow) {
	isHere := func(string) bool { return true } // in a checkout with no remote, nothing is known to be elsewhere
	if r, err := repo.Keyless(ctx, cfg); err == nil {
		isHere = r.Entry().Called
	}
	for _, f := range flights {
		if on := f.TriggerNames(); len(on) > 0 {
			rows = append(rows, triggersRow{f.Name, on, f.NextDue(time.Now()), f.MaxPerDay, !f.FilesTicketsIn(isHere)})
		}
	}
	return rows
}

func printTriggers(w io.Writer, rows []triggersRow) {
	for _, row := range rows {
		line := fmt.Sprintf("%s files at most %d tickets a day, on %s.", row.Flight, row.MaxPerDay, strings.Join(row.On, "; "))
		switch {
		case row.Elsewhere:
			line += " It files none here, since its workspace or repos name another repository."
		case !row.NextDue.IsZero():
			line += " It is next due on " + row.NextDue.Format("Mon 2 Jan 2006 at 15:04 MST") + "."
		}
		fmt.Fprintln(w, text.Plain(line))
	}
}
