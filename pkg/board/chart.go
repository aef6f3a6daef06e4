package board

import (
	"fmt"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/text"
)

// chart is one figure for the period, and a bar for each day.
type chart struct {
	Name, Tone   string
	Figure, Note string
	Peak         string
	From         string
	Bars         []bar
}

// bar is placed in percent of the plot.
type bar struct {
	X, Y, Width, Height float64
	Label               string
}

func charts(stats journal.Stats, since time.Time, days int) []chart {
	byDay := map[string]journal.DayStats{}
	for _, day := range stats.Days {
		byDay[day.Day] = day
	}
	plot := func(c chart, value func(journal.DayStats) float64, format func(float64) string) chart {
		values, peak := make([]float64, days+1), 0.0 // the period begins and ends within a day
		for i := range values {
			values[i] = value(byDay[since.AddDate(0, 0, i).Format(time.DateOnly)])
			peak = max(peak, values[i])
		}
		slot := 100 / float64(len(values))
		for i, v := range values {
			height := 0.0
			if v > 0 {
				height = max(100*v/peak, 3)
			}
			c.Bars = append(c.Bars, bar{slot * (float64(i) + 0.14), 100 - height, slot * 0.72, height, since.AddDate(0, 0, i).Format("Mon 2 Jan: ") + format(v)})
		}
		c.From = since.Format("2 Jan")
		if peak > 0 {
			c.Peak = format(peak)
		}
		return c
	}
	count := func(v float64) string { return fmt.Sprint(v) }
	percent := func(v float64) string { return fmt.Sprintf("%.0f%%", 100*v) }
	lead := chart{Name: "Lead time", Tone: "live", Figure: "–"}
	spend := chart{Name: "Spend", Tone: "cash", Figure: dollars(stats.CostUSD)}
	if stats.Merged > 0 {
		lead.Figure, lead.Note = text.Seconds(stats.LeadTime.P50), "median; 90% in "+text.Seconds(stats.LeadTime.P90)
		spend.Note = dollars(stats.PerMergedUSD) + " a merge"
	}
	return []chart{
		plot(chart{Name: "Merges a day", Tone: "good", Figure: fmt.Sprintf("%.1f", float64(stats.Merged)/float64(days)), Note: fmt.Sprint(stats.Merged, " merged")},
			func(d journal.DayStats) float64 { return float64(d.Merged) }, count),
		plot(lead, func(d journal.DayStats) float64 { return d.LeadTime.P50 }, text.Seconds),
		plot(chart{Name: "Park rate", Tone: "you", Figure: percent(stats.ParkRate), Note: fmt.Sprint(stats.Parked, " parked")},
			func(d journal.DayStats) float64 { return d.ParkRate }, percent),
		plot(spend, func(d journal.DayStats) float64 { return d.CostUSD }, dollars),
	}
}
