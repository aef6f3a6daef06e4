package board

import (
	"net/url"
	"slices"
	"strings"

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

// mergedCard is for a ticket that the journal says has merged.
func (e formerEntry) mergedCard(r *repo.Repo) card {
	c := newCard(r, e.Entry)
	if !c.Done {
		c.Done, c.NeedsYou, c.Hold, c.State, c.Since = true, false, "", ticket.Done.Name(), e.leftAt
	}
	return c
}

// withRun adds the ticket's running stage, if it is one of these.
func (c card) withRun(runs []journal.Run) card {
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
func (c card) Ask() ticket.Record {
	if request := c.entry.PlanRequest(); c.NeedsYou && request.Exists() {
		return request
	}
	latest := c.entry.Latest()
	awaitsPR := latest.AwaitsPerson() && c.Hold == ticket.ForPR
	parked := latest.Outcome == ticket.Parked && c.entry.Has(ticket.NeedsHuman)
	if c.NeedsYou && (awaitsPR || parked) {
		return latest
	}
	return ticket.Record{}
}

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
