package board

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"bureau/pkg/dispatch"
	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// frame is what every page has around its content: what is wrong, and how old the facts are.
type frame struct {
	Title   string
	Banners []string

	ReadAt   time.Time // of the oldest repository's tickets; zero if none has been read
	Stale    bool
	NextTick time.Time // zero while one runs
	Receipt  receipt   // of the action that led here
}

func (b *Board) frame(title string) frame {
	f, now := frame{Title: title}, time.Now()
	b.mu.Lock()
	banners := maps.Clone(b.banners)
	b.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(banners)) {
		f.warn(topic, banners[topic])
	}
	states := b.states()
	for _, s := range states {
		if s.Trouble != nil {
			f.warn(s.repo.Name, errorLine(s.Trouble))
		}
		if s.readErr != nil {
			f.warn(s.repo.Name, errorLine(s.readErr))
		}
		for _, pause := range dispatch.Pauses(s.repo) {
			f.warn(s.repo.Name, clean(pause))
		}
		if s.isStale(now) {
			f.Stale = true
			f.warn(s.repo.Name, fmt.Sprintf("the tickets were last read %s ago, so this page may be out of date", text.Duration(now.Sub(s.ReadAt.Round(0)))))
		}
		f.Stale = f.Stale || s.readErr != nil || fault.Is(s.Trouble, fault.LinearDown)
		f.ReadAt, f.NextTick = earlier(f.ReadAt, s.ReadAt), earlier(f.NextTick, s.nextTick)
	}
	if slices.ContainsFunc(states, func(s repoState) bool { return s.ticking }) {
		f.NextTick = time.Time{}
	}
	return f
}

// earlier passes over a zero time.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// warn adds a banner, unless one says the same: a tick and the board can meet one outage.
func (f *frame) warn(topic, words string) {
	if !slices.ContainsFunc(f.Banners, func(banner string) bool { return strings.HasPrefix(banner, topic) && strings.Contains(banner, words) }) {
		f.Banners = append(f.Banners, topic+": "+words)
	}
}

// warnUnread shows what could not be read, so that an error never looks like an empty result.
func (f *frame) warnUnread(what string, err error) {
	if err != nil {
		f.Banners = append(f.Banners, what+" could not be read: "+errorLine(err))
	}
}
