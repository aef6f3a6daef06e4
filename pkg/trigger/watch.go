package trigger

import (
	"slices"
	"strings"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/ticket"
)

// lag is how late GitHub may show an act, and how far its clock may be from this machine's. Each look goes back that much further.
const lag = 10 * time.Minute

// watch is one GitHub trigger of one flight. A change to its filter makes it a new one.
type watch struct {
	flight.GitHubTrigger
	flight, key string
	since       time.Time
	isNew       bool // the ledger lacks it
}

// watches lists those for these events, or all.
func (p *poll) watches(events ...flight.Event) (all []watch) {
	for _, f := range p.flights {
		for _, t := range f.GitHub {
			isWanted := len(events) == 0 || slices.Contains(events, t.Event)
			if !isWanted || !t.AppliesIn(p.repo.Entry().Called) {
				continue
			}
			w := watch{GitHubTrigger: t, flight: f.Name, key: f.Name + ": " + t.String()}
			w.since = p.cache.Ledger.Since[w.key]
			if w.since.IsZero() {
				w.since, w.isNew = p.now.Add(-lag).UTC().Truncate(time.Second), true
			}
			all = append(all, w)
		}
	}
	return all
}

// ticketID is the same on every machine. Its parts must never change.
func (p *poll) ticketID(flightName string, cause ...string) string {
	return ticket.FiledID(ticket.FiledTrigger, append([]string{strings.ToLower(p.repo.Name), flightName}, cause...)...)
}

// cursor is how far this machine has read one of GitHub's feeds.
type cursor struct {
	Tag    string    `json:"tag"`
	Newest time.Time `json:"newest"` // by GitHub's clock
}

// since is the time before which all of the feed has been read.
func (c cursor) since() time.Time { return c.Newest.Add(-lag) }

// look is one reading of a feed, for all the watches that it serves.
type look struct {
	watches    []watch
	events     []event // oldest first
	cursor     cursor  // for the next look
	isComplete bool
	mustRepeat bool // GitHub has shown only a part of a recent act
}

// from is how far back the look has to read.
func (l *look) from(now time.Time) time.Time {
	earliest := slices.MinFunc(l.watches, func(a, b watch) int { return a.since.Compare(b.since) }).since
	return latest(earliest, l.cursor.since(), now.Add(-lookBack))
}

// complete moves the cursor past all that the look has read.
func (l *look) complete(tag string, newest time.Time) {
	l.cursor, l.isComplete = cursor{tag, latest(l.cursor.Newest, newest)}, true
	if l.mustRepeat {
		l.cursor.Tag = ""
	}
}

// isNews reports whether the watch has yet to deal with the event.
func (p *poll) isNews(w watch, e event) bool {
	return !e.At.Before(w.since) && p.now.Sub(e.At) < lookBack && !p.cache.Ledger.knows(e)
}

func (p *poll) isRecent(t time.Time) bool { return p.now.Sub(t) < lag }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
