package journal

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Closing is how a ticket ended.
type Closing struct {
	Ticket, Title string // the title is empty in an event of an older release
	State         string
	At            time.Time
	Merged        bool
	PR            int
	USD           float64
	Flight        string
	Tags          []string
}

// Follower keeps up with a journal, and reads each event once. It is safe for concurrent use.
type Follower struct {
	journal *Journal

	mu       sync.Mutex
	file     os.FileInfo // of events.jsonl, when it was last read
	offset   int64
	closings map[string]Closing // by key
	sorted   []Closing
}

// Follow does no I/O.
func (j *Journal) Follow() *Follower { return &Follower{journal: j} }

// News is what a Follower has read.
type News struct {
	Closings []Closing // of the last 90 days, newest first; shared, so not to be changed
	Worked   []string  // the keys of the tickets on which a stage began or ended
	Closed   []string  // the keys of those that a tick has found closed, except at the first call
	Size     int64     // changes with every event
}

// CatchUp reads the events that have come since its last call. Worked leaves out those before since.
func (f *Follower) CatchUp(since time.Time) (news News, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	since, changed := since.Truncate(time.Second), false // as the events' own times are
	isFirstCall := f.closings == nil
	visit := func(e Event) {
		if e.Kind == Closed && !isFirstCall {
			news.Closed = append(news.Closed, e.Issue)
		}
		if e.Kind != Closed && e.Issue != "" && !e.Time.Before(since) {
			news.Worked = append(news.Worked, e.Issue)
		}
		changed = f.noteClosing(e) || changed
	}
	path := filepath.Join(f.journal.dir, eventsFile)
	file, _ := os.Stat(path)
	wasReplaced := f.file != nil && (file == nil || !os.SameFile(f.file, file) || file.Size() < f.offset)
	if isFirstCall || wasReplaced {
		f.closings, f.offset, changed = map[string]Closing{}, 0, true
		_, err = readEvents(path+older, 0, visit)
	}
	if file != nil && file.Size() > f.offset {
		end, readErr := readEvents(path, f.offset, visit)
		f.offset, err = end, errors.Join(err, readErr)
	}
	f.file = file
	if changed {
		maps.DeleteFunc(f.closings, func(_ string, c Closing) bool { return time.Since(c.At) > keepFor })
		f.sorted = slices.SortedFunc(maps.Values(f.closings), func(a, b Closing) int {
			return cmp.Or(b.At.Compare(a.At), cmp.Compare(b.Ticket, a.Ticket))
		})
	}
	news.Closings, news.Size = f.sorted, f.offset
	return news, err
}

// noteClosing keeps the event if it ended its ticket. What has merged stays merged, as it does in Stats.
func (f *Follower) noteClosing(e Event) (kept bool) {
	merged, earlier := e.Outcome == Merged, f.closings[e.Issue]
	closes := merged || (e.Kind == Closed && !earlier.Merged)
	if !closes || e.Issue == "" || time.Since(e.Time) > keepFor {
		return false
	}
	// Copies, since each string of an event holds on to its whole line.
	c := Closing{
		Ticket: strings.Clone(e.Issue), Title: strings.Clone(cmp.Or(e.Title, earlier.Title)), State: strings.Clone(e.State),
		At: e.Time, Merged: merged, PR: e.PR, USD: max(e.TotalUSD, e.CostUSD), Flight: strings.Clone(e.Flight),
	}
	for _, tag := range e.Tags {
		c.Tags = append(c.Tags, strings.Clone(tag))
	}
	f.closings[c.Ticket] = c
	return true
}
