package ticket

import (
	"time"

	"bureau/pkg/text"
)

// Card is a ticket at a glance, as commands, the board and Telegram show it.
type Card struct {
	Ticket   string    `json:"ticket"`
	Title    string    `json:"title"`
	URL      string    `json:"url"`
	State    string    `json:"state"`
	Since    time.Time `json:"since"` // when it came to that state
	Stage    Stage     `json:"stage"`
	Action   Action    `json:"action"`
	Hold     Hold      `json:"waits_for,omitempty"`
	Why      string    `json:"why"`
	NeedsYou bool      `json:"needs_you"`
	USD      float64   `json:"cost_usd"`
	Branch   string    `json:"branch,omitempty"`
	PR       int       `json:"pr,omitempty"`
	Flight   string    `json:"flight,omitempty"`
}

// Card sums the entry up.
func (e Entry) Card() Card {
	return Card{
		Ticket: e.Key, Title: text.Line(text.Redact(e.Title), 200), URL: e.URL, State: text.Line(e.StateName, 40), Since: e.Since,
		Stage: e.Stage, Action: e.Do, Hold: e.Hold, Why: text.Line(text.Redact(e.Why), 300),
		NeedsYou: e.needsPerson(), USD: e.Records.USD(), Branch: e.Branch, PR: e.PR, Flight: e.Flight,
	}
}

func (e Entry) needsPerson() bool {
	waitsForOne := e.Hold == ForPerson || e.Hold == ForPR || e.Hold == ForRouting
	parked := e.Do != Ignore && e.Has(NeedsHuman)
	return waitsForOne || parked
}
