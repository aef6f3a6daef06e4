package journal

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"bureau/pkg/ticket"
)

// Filter narrows Stats to the events of a flight or a tag. Empty means any.
type Filter struct{ Flight, Tag string }

// Stats sums a period. Its counts are of tickets, so one that parked twice is one.
type Stats struct {
	Merged       int           `json:"merged"`
	Parked       int           `json:"parked"`
	Reworked     int           `json:"reworked"`
	ParkRate     float64       `json:"park_rate"` // of the tickets that merged or parked, from 0 to 1
	LeadTime     Spread        `json:"lead_time"` // from the first stage's start to the merge
	CostUSD      float64       `json:"cost_usd"`
	PerMergedUSD float64       `json:"cost_per_merged_pr_usd"` // their mean, with spend before the period
	Stages       []StageStats  `json:"stages"`                 // in the order of the route
	Tickets      []TicketStats `json:"tickets"`                // most expensive first
	Days         []DayStats    `json:"days"`                   // every day from the first event to the last
	Tokens

	Proven        int     `json:"proven"`          // of the merged
	NoProofNeeded int     `json:"no_proof_needed"` // of the merged
	ProvenRate    float64 `json:"proven_rate"`     // of the merges that needed a proof, from 0 to 1
}

// Spread is the median and the 90th percentile of some times, in seconds.
type Spread struct {
	P50 float64 `json:"p50_s"`
	P90 float64 `json:"p90_s"`
}

// StageStats is one stage's share of a period.
type StageStats struct {
	Stage   ticket.Stage `json:"stage"`
	Runs    int          `json:"runs"`
	Time    Spread       `json:"time"`
	CostUSD float64      `json:"cost_usd"`
	Tokens
}

// TicketStats is one ticket's share of a period.
type TicketStats struct {
	Ticket      string  `json:"ticket"`
	PR          int     `json:"pr,omitempty"`
	Runs        int     `json:"runs"`
	Reworks     int     `json:"reworks"`
	Merged      bool    `json:"merged"`
	Parked      bool    `json:"parked"`
	LeadSeconds float64 `json:"lead_time_s,omitempty"`
	CostUSD     float64 `json:"cost_usd"`
	Tokens

	Proof ticket.Verdict `json:"proof,omitempty"` // of the merge
}

// DayStats is a point on a chart.
type DayStats struct {
	Day      string  `json:"day"` // such as 2026-05-11, in the zone of since
	Merged   int     `json:"merged"`
	Parked   int     `json:"parked"`
	ParkRate float64 `json:"park_rate"`
	LeadTime Spread  `json:"lead_time"`
	CostUSD  float64 `json:"cost_usd"`
}

const maxDays = 3660 // a wild timestamp must not make an endless series

// DaysAgo is where a period of so many days begins.
func DaysAgo(days int) time.Time { return time.Now().AddDate(0, 0, -days) }

// Stats sums the events from since up to until. A zero time leaves that end open.
func (j *Journal) Stats(since, until time.Time, filter Filter) (Stats, error) {
	return Sum([]*Journal{j}, since, until, filter)
}

// Sum is Stats over several checkouts, since medians cannot be added afterwards.
func Sum(journals []*Journal, since, until time.Time, filter Filter) (Stats, error) {
	all := map[string]*ticketTally{}
	t := tally{map[string]*ticketTally{}, map[ticket.Stage]*stageTally{}, map[time.Time]*dayTally{}}
	visit := func(e Event) {
		tooLate := !until.IsZero() && !e.Time.Before(until)
		closedUnmerged := e.Kind == Closed && e.Outcome != Merged
		if e.Issue == "" || tooLate || closedUnmerged {
			return
		}
		l := getOrAdd(all, e.Issue)
		if l.began.IsZero() && (e.Kind == StageStart || e.Kind == StageEnd) {
			l.began = e.Time.Add(-e.Duration)
		}
		if beganElsewhere := !e.Began.IsZero() && (l.began.IsZero() || e.Began.Before(l.began)); beganElsewhere {
			l.began = e.Began
		}
		l.usd = max(l.usd+e.CostUSD, e.TotalUSD)
		l.PR = cmp.Or(e.PR, l.PR)
		if e.Kind != StageStart && !e.Time.Before(since) && filter.matches(e) {
			year, month, day := e.Time.In(since.Location()).Date()
			t.add(e, l, getOrAdd(t.days, time.Date(year, month, day, 0, 0, 0, 0, time.UTC)))
		}
	}
	var err error
	for _, j := range journals {
		err = cmp.Or(err, j.each(visit))
	}
	return t.sum(), err
}

func (f Filter) matches(e Event) bool {
	return (f.Flight == "" || strings.EqualFold(f.Flight, e.Flight)) &&
		(f.Tag == "" || slices.ContainsFunc(e.Tags, func(tag string) bool { return strings.EqualFold(tag, f.Tag) }))
}
