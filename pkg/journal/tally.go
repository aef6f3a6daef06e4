package journal

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/ticket"
)

// This file adds events up into Stats.

type tally struct {
	tickets map[string]*ticketTally
	stages  map[ticket.Stage]*stageTally
	days    map[time.Time]*dayTally
}

// ticketTally follows a ticket from its first event, which may precede the period.
type ticketTally struct {
	TicketStats
	began              time.Time
	usd                float64
	parkedOn, mergedOn *dayTally
}

func (l *ticketTally) endedOn(day *dayTally) bool { return l.parkedOn == day || l.mergedOn == day }

type stageTally struct {
	usd    float64
	tokens Tokens
	times  []float64
}

type dayTally struct {
	DayStats
	ended int // tickets that merged or parked
	leads []float64
}

func (t tally) add(e Event, l *ticketTally, day *dayTally) {
	t.tickets[e.Issue] = l
	l.CostUSD += e.CostUSD
	l.Add(e.Tokens)
	day.CostUSD += e.CostUSD
	// A step that found nothing to do is not a run, and would drag the times down.
	idle := e.Code == exit.QueueEmpty || e.Code == exit.Waiting
	worked := e.Kind == StageEnd && !idle
	if worked || e.CostUSD > 0 {
		stage := getOrAdd(t.stages, e.Stage)
		stage.usd += e.CostUSD
		stage.tokens.Add(e.Tokens)
		stage.times = append(stage.times, e.Duration.Seconds())
		l.Runs++
	}
	counted := l.endedOn(day)
	isPark := e.Outcome == Parked || e.Kind == Escalation // one park may log both
	switch {
	case e.Outcome == Merged && !l.Merged:
		l.Merged, l.mergedOn, l.Proof = true, day, e.Proof
		day.Merged++
		if !l.began.IsZero() {
			l.LeadSeconds = max(0, e.Time.Sub(l.began).Seconds())
			day.leads = append(day.leads, l.LeadSeconds)
		}
	case isPark && l.parkedOn != day:
		l.Parked, l.parkedOn = true, day
		day.Parked++
	case e.Outcome == Rework:
		l.Reworks++
	}
	if !counted && l.endedOn(day) {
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
		s.Add(l.Tokens)
		s.Reworked += min(l.Reworks, 1)
		if l.Merged {
			s.Merged++
			mergedUSD += l.usd
		}
		switch l.Proof {
		case ticket.Proven:
			s.Proven++
		case ticket.NoneNeeded:
			s.NoProofNeeded++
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
	s.ProvenRate = per(float64(s.Proven), s.Merged-s.NoProofNeeded)

	var leads []float64
	for _, day := range t.days {
		leads = append(leads, day.leads...)
	}
	s.LeadTime = spread(leads)

	for name, stage := range t.stages {
		s.Stages = append(s.Stages, StageStats{name, len(stage.times), spread(stage.times), stage.usd, stage.tokens})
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

func getOrAdd[K comparable, V any](m map[K]*V, key K) *V {
	value := m[key]
	if value == nil {
		value = new(V)
		m[key] = value
	}
	return value
}
