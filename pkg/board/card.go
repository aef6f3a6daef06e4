package board

import (
	"cmp"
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
	Done  bool         // it has merged
	entry ticket.Entry

	// For a ticket that has left the plan.
	closing *journal.Closing
	unread  error // why entry is only an outline
}

func newCard(r *repo.Repo, e ticket.Entry) card {
	return card{Card: e.Card(), Repo: r, Done: e.State == ticket.Done, entry: e}
}

// cardOf is the card of a ticket that was read alone, and so without a plan.
func cardOf(r *repo.Repo, s *ticket.Snapshot) card { return newCard(r, entryOf(s)) }

func entryOf(s *ticket.Snapshot) ticket.Entry {
	return ticket.Entry{Snapshot: s, Step: ticket.Next(s, time.Now())}
}

// isOpen reports whether the ticket can be steered.
func (c card) isOpen() bool {
	return c.entry.Snapshot != nil && !c.entry.State.Closed() && c.Action != ticket.Ignore
}

// isResumable reports whether a park or a stop holds the ticket, which a note lifts.
func isResumable(s *ticket.Snapshot) bool { return s.Has(ticket.NeedsHuman) || s.Stopped() }

// withRun adds the ticket's running stage, if it is one of these.
func (c card) withRun(runs []journal.Run) card {
	c.Run = findRun(runs, c.Ticket)
	if c.Run != nil {
		c.USD += c.Run.SpentUSD
	}
	return c
}

func findRun(runs []journal.Run, key string) *journal.Run {
	if i := slices.IndexFunc(runs, func(run journal.Run) bool { return run.Ticket == key }); i >= 0 {
		return &runs[i]
	}
	return nil
}

func (c card) tags() []string {
	if c.closing != nil {
		return c.closing.Tags
	}
	return c.Repo.Tags(c.entry.Snapshot)
}

// Link is the ticket's page. Two Linear workspaces can share a key, so it names the repository.
func (c card) Link() string { return ticketLink(c.Ticket, c.Repo.Name) }

func ticketLink(key, repoName string) string {
	return "/ticket/" + url.PathEscape(key) + "?repo=" + url.QueryEscape(repoName)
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
	case c.Run != nil:
		return string(c.Run.Stage) + " is running"
	case c.Done:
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

// reached is the stage of the route at which the ticket stands; empty if it has reached none.
func (c card) reached() ticket.Stage {
	if c.Run != nil && c.Run.Stage.Info().State != "" { // the plan may be a moment older
		return c.Run.Stage
	}
	stage := c.entry.Reached()
	if waitsInTriage := stage == ticket.Spec && c.entry.State == ticket.Triage; waitsInTriage {
		return c.firstStage()
	}
	return stage
}

// firstStage is where the ticket's route begins, since Spec may be off.
func (c card) firstStage() ticket.Stage {
	for _, row := range ticket.Stages {
		if row.State != "" && c.entry.On(row.Stage) {
			return row.Stage
		}
	}
	return ticket.Spec
}

// column is the stage under which the card stands.
func (c card) column() ticket.Stage { return cmp.Or(c.reached(), ticket.Spec) }
