package journal

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"bureau/pkg/exit"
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
	Tickets      []TicketStats `json:"tickets"`                // dearest first
	Days         []DayStats    `json:"days"`                   // every day from the first event to the last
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

// Stats sums the events from since up to until. A zero time leaves that end open.
func (j *Journal) Stats(since, until time.Time, filter Filter) (Stats, error) {
	return Sum([]*Journal{j}, since, until, filter)
}

// Sum is Stats over several checkouts, since medians cannot be added afterwards.
func Sum(journals []*Journal, since, until time.Time, filter Filter) (Stats, error) {
	all := map[string]*life{}
	t := tally{map[string]*life{}, map[ticket.Stage]*stageTally{}, map[time.Time]*dayTally{}}
	visit := func(e Event) {
		if e.Issue == "" || !until.IsZero() && !e.Time.Before(until) {
			return
		}
		l := entry(all, e.Issue)
		if l.began.IsZero() && (e.Kind == StageStart || e.Kind == StageEnd) {
			l.began = e.Time.Add(-e.Duration)
		}
		l.usd += e.CostUSD
		l.PR = cmp.Or(e.PR, l.PR)
		if e.Kind != StageStart && !e.Time.Before(since) && filter.matches(e) {
			year, month, day := e.Time.In(since.Location()).Date()
			t.add(e, l, entry(t.days, time.Date(year, month, day, 0, 0, 0, 0, time.UTC)))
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

type tally struct {
	tickets map[string]*life
	stages  map[ticket.Stage]*stageTally
	days    map[time.Time]*dayTally
}

// life follows a ticket from its first event, which may precede the period.
type life struct {
	TicketStats
	began              time.Time
	usd                float64
	parkedOn, mergedOn *dayTally
}

type stageTally struct {
	usd   float64
	times []float64
}

type dayTally struct {
	DayStats
	ended int // tickets that merged or parked
	leads []float64
}

func (t tally) add(e Event, l *life, day *dayTally) {
	t.tickets[e.Issue] = l
	l.CostUSD += e.CostUSD
	day.CostUSD += e.CostUSD
	// A look that found nothing to do is not a run, and would drag the times down.
	if idle := e.Code == exit.QueueEmpty || e.Code == exit.Waiting; e.CostUSD > 0 || e.Kind == StageEnd && !idle {
		stage := entry(t.stages, e.Stage)
		stage.usd += e.CostUSD
		stage.times = append(stage.times, e.Duration.Seconds())
		l.Runs++
	}
	counted := l.parkedOn == day || l.mergedOn == day
	switch {
	case e.Outcome == Merged && !l.Merged:
		l.Merged, l.mergedOn = true, day
		day.Merged++
		if !l.began.IsZero() {
			l.LeadSeconds = e.Time.Sub(l.began).Seconds()
			day.leads = append(day.leads, l.LeadSeconds)
		}
	case (e.Outcome == Parked || e.Kind == Escalation) && l.parkedOn != day: // one park may log both
		l.Parked, l.parkedOn = true, day
		day.Parked++
	case e.Outcome == Rework:
		l.Reworks++
	}
	if !counted && (l.parkedOn == day || l.mergedOn == day) {
		day.ended++
	}
}

func (t tally) sum() Stats {
	s := Stats{Stages: []StageStats{}, Tickets: []TicketStats{}, Days: t.series()}
	var ended int
	var mergedUSD float64
	for _, key := range slices.Sorted(maps.Keys(t.tickets)) {
		l := t.tickets[key]
		l.Ticket = key
		s.Tickets = append(s.Tickets, l.TicketStats)
		s.CostUSD += l.CostUSD
		s.Reworked += min(l.Reworks, 1)
		if l.Merged {
			s.Merged++
			mergedUSD += l.usd
		}
		if l.Parked {
			s.Parked++
		}
		if l.Merged || l.Parked {
			ended++
		}
	}
	slices.SortStableFunc(s.Tickets, func(a, b TicketStats) int { return cmp.Compare(b.CostUSD, a.CostUSD) })
	s.ParkRate, s.PerMergedUSD = per(float64(s.Parked), ended), per(mergedUSD, s.Merged)

	var leads []float64
	for _, day := range t.days {
		leads = append(leads, day.leads...)
	}
	s.LeadTime = spread(leads)

	for name, stage := range t.stages {
		s.Stages = append(s.Stages, StageStats{name, len(stage.times), spread(stage.times), stage.usd})
	}
	slices.SortFunc(s.Stages, func(a, b StageStats) int {
		return cmp.Or(slices.Index(ticket.Stages, a.Stage.Info())-slices.Index(ticket.Stages, b.Stage.Info()), cmp.Compare(a.Stage, b.Stage))
	})
	return s
}

func (t tally) series() []DayStats {
	series := []DayStats{}
	dates := slices.SortedFunc(maps.Keys(t.days), time.Time.Compare)
	for i, date := range dates {
		for {
			day := cmp.Or(t.days[date], &dayTally{})
			day.Day, day.LeadTime, day.ParkRate = date.Format(time.DateOnly), spread(day.leads), per(float64(day.Parked), day.ended)
			series = append(series, day.DayStats)
			if date = date.AddDate(0, 0, 1); i == len(dates)-1 || date.Equal(dates[i+1]) || len(series) >= maxDays {
				break
			}
		}
	}
	return series
}

// spread takes the nearest rank, so each figure is a time that really occurred.
func spread(seconds []float64) Spread {
	if len(seconds) == 0 {
		return Spread{}
	}
	slices.Sort(seconds)
	rank := func(percent int) float64 { return seconds[(len(seconds)*percent+99)/100-1] }
	return Spread{rank(50), rank(90)}
}

func per(total float64, count int) float64 { return total / float64(max(count, 1)) }

func entry[K comparable, V any](m map[K]*V, key K) *V {
	value := m[key]
	if value == nil {
		value = new(V)
		m[key] = value
	}
	return value
}
