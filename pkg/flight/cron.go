package flight

import (
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"go.yaml.in/yaml/v4"

	"bureau/pkg/schedule"
)

// Schedule is a cron trigger.
//
// It is worked out on the face of the clock, with no zone. So a due time has one
// name on machines in different zones, and comes once when daylight saving
// repeats its hour or skips it.
type Schedule struct {
	Spec  string
	zone  *time.Location // nil is the machine's own
	times *cron.SpecSchedule
}

// dueLayout names a due time. Such names sort by time.
const dueLayout = "2006-01-02 15:04"

// LastDue names the flight's latest due time. It is empty unless that was within a day of now.
func (f *Flight) LastDue(now time.Time) (name string) {
	for _, s := range f.Cron {
		name = max(name, s.lastDue(now))
	}
	return name
}

// NextDue gives the flight's first due time after now, or the zero time if it has no schedule.
func (f *Flight) NextDue(now time.Time) (first time.Time) {
	for _, s := range f.Cron {
		if next := s.next(now); first.IsZero() || next.Before(first) {
			first = next
		}
	}
	return first
}

func (s Schedule) lastDue(now time.Time) (name string) {
	face := s.face(now)
	for due := s.times.Next(face.Add(-24 * time.Hour)); !due.IsZero() && !due.After(face); due = s.times.Next(due) {
		name = due.Format(dueLayout)
	}
	return name
}

func (s Schedule) next(now time.Time) time.Time {
	face := s.face(now)
	due := s.times.Next(face)
	at := time.Date(due.Year(), due.Month(), due.Day(), due.Hour(), due.Minute(), 0, 0, s.in(now).Location())
	if isExact := at.After(now) && s.face(at).Equal(due); !isExact { // daylight saving skips or repeats that time
		return s.in(now).Add(due.Sub(face))
	}
	return at
}

func (s Schedule) in(now time.Time) time.Time {
	if s.zone == nil {
		return now
	}
	return now.In(s.zone)
}

// face is what the clock shows, as a time in UTC.
func (s Schedule) face(now time.Time) time.Time {
	_, offset := s.in(now).Zone()
	return now.UTC().Add(time.Duration(offset) * time.Second)
}

func parseSchedule(spec string) (Schedule, error) {
	s := Schedule{Spec: strings.Join(strings.Fields(spec), " ")}
	if s.Spec == "" || strings.Contains(s.Spec, "@every") { // machines could not agree on the times of an interval
		return s, fmt.Errorf(`cron %q has no fixed times: write five fields in quotes, such as "0 3 * * 1"`, spec)
	}
	parsed, err := schedule.Parse(0, s.Spec)
	if err != nil {
		return s, err
	}
	times := parsed.(*cron.SpecSchedule)
	if times.Location != time.Local {
		s.zone = times.Location
	}
	times.Location, s.times = time.UTC, times
	return s, nil
}

// schedules takes one spec, or a list of them. Commas belong to a spec.
func (p parser) schedules(into *[]Schedule) func(*yaml.Node) {
	return func(node *yaml.Node) {
		specs := []*yaml.Node{node}
		if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
			specs = node.Content
		}
		for _, node := range specs {
			var spec string
			p.word(&spec)(node)
			times, err := parseSchedule(spec)
			if err != nil {
				p.fail(node.Line, "%v", err)
			}
			*into = append(*into, times)
		}
	}
}
