package board

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// card is a ticket.Card with what a page adds.
type card struct {
	ticket.Card
	Repo  *repo.Repo
	Run   *journal.Run // if a stage is at work on this machine
	Done  bool
	entry ticket.Entry
}

func newCard(r *repo.Repo, e ticket.Entry) card {
	return card{Card: e.Card(), Repo: r, Done: e.State == ticket.Done, entry: e}
}

// card shows a departed ticket as merged. The journal must have said so.
func (d departure) card(r *repo.Repo) card {
	c := newCard(r, d.Entry)
	if !c.Done {
		c.Done, c.NeedsYou, c.Hold, c.State, c.Since = true, false, "", ticket.Done.Name(), d.at
	}
	return c
}

// among finds the card's own run.
func (c card) among(runs []journal.Run) card {
	if i := slices.IndexFunc(runs, func(run journal.Run) bool { return run.Ticket == c.Ticket }); i >= 0 {
		c.Run = &runs[i]
		c.USD += c.Run.SpentUSD
	}
	return c
}

// Link is the ticket's page. Two Linear workspaces can share a key, so it names the repository.
func (c card) Link() string {
	return "/ticket/" + url.PathEscape(c.Ticket) + "?repo=" + url.QueryEscape(c.Repo.Name)
}

// Tone picks the card's colour.
func (c card) Tone() string {
	switch {
	case c.NeedsYou:
		return "you"
	case c.Run != nil:
		return "live"
	case c.Done:
		return "good"
	}
	return "idle"
}

// Status says in a line what is happening to the ticket, or what it waits for.
func (c card) Status() string {
	switch {
	case c.Run != nil && c.Run.Doing != "":
		return text.Line(c.Run.Doing, 200)
	case c.Done && c.Run == nil:
		return ""
	}
	return strings.TrimPrefix(c.Why, "it waits: ")
}

// Ask is the record that called for a person, or the zero record.
func (c card) Ask() (ask ticket.Record) {
	if latest := c.entry.Latest(); c.NeedsYou && (latest.Outcome == ticket.Awaiting && c.Hold == ticket.ForPR ||
		latest.Outcome == ticket.Parked && c.entry.Has(ticket.NeedsHuman)) {
		ask = latest
	}
	return ask
}

// Question is the gist of Ask.
func (c card) Question() string { return text.Line(text.Redact(c.Ask().Summary), 280) }

// column is the stage under which the card stands.
func (c card) column() ticket.Stage {
	if c.entry.AtGate() {
		return ticket.Merge
	}
	if stage := c.entry.State.Stage(); stage != "" {
		return stage
	}
	return ticket.Spec
}

// filter is the viewer's choice of tickets.
type filter struct{ Repo, Flight, Tag, Search string }

func (f filter) matches(c card) bool {
	return (f.Flight == "" || strings.EqualFold(f.Flight, c.Flight)) &&
		(f.Tag == "" || slices.ContainsFunc(c.Repo.Tags(c.entry.Snapshot), func(tag string) bool { return strings.EqualFold(tag, f.Tag) })) &&
		(f.Search == "" || strings.Contains(strings.ToLower(c.Ticket+" "+c.Title), strings.ToLower(f.Search)))
}

// Stamp is a time for a tooltip.
func (c card) Stamp() string { return c.Since.Local().Format(time.DateTime) }
