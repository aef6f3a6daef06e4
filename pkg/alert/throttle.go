package alert

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bureau/pkg/exit"
)

const (
	throttleFor = time.Hour
	day         = 24 * time.Hour
	forgetAfter = 30 * day // how long an unused key or id is remembered
	maxKept     = 50
)

// state is the throttle's file. The keys of Once begin with onceKey.
type state struct {
	Sent  map[string]time.Time `json:"sent"`  // throttle key: its last delivery
	Parks map[string]time.Time `json:"parks"` // Deliver's id: its delivery
	Open  map[string]time.Time `json:"open"`  // key of Once: when it was last raised
	Kept  []message            `json:"kept"`  // undelivered, oldest first

	Limited map[string]time.Time `json:"limited,omitempty"` // channel: the end of its rate limit
}

type message struct {
	Key     string   `json:"key"`
	Text    string   `json:"text"`
	Links   []string `json:"links,omitempty"`   // the lines of Text that are bureau's own links
	Channel string   `json:"channel,omitempty"` // set on a copy, for a channel that failed while another took it
}

func (m message) isCopy() bool { return m.Channel != "" }

func (m message) is(other message) bool { return m.Key == other.Key && m.Channel == other.Channel }

const onceKey = "once|"

func (c *Client) message(a Alert) message {
	return message{Key: a.Ticket + "|" + exit.For(a.Fault).Class(), Text: a.render(c.opts.Repo), Links: a.Links}
}

// Send raises an alert, at most once an hour for its ticket and class. If
// a channel does not take it, Send says so and keeps it for Flush.
func (c *Client) Send(ctx context.Context, a Alert) error {
	return c.updateState(func(s *state) error {
		if m := c.message(a); !c.throttled(s, m.Key) {
			return c.sendOrKeep(ctx, s, m)
		}
		return nil
	})
}

// Deliver is Send for a caller that does its own retrying. It reports whether
// the alert with this id has been delivered, now or before.
func (c *Client) Deliver(ctx context.Context, id string, a Alert) (delivered bool, err error) {
	err = c.updateState(func(s *state) error {
		m := c.message(a)
		heldBack := !a.Unthrottled && c.throttled(s, m.Key)
		if _, delivered = s.Parks[id]; delivered || heldBack {
			return nil
		}
		failed := failures{}
		if c.send(ctx, s, m, failed) {
			s.Parks[id], delivered = c.opts.Now(), true
		}
		return failed.err()
	})
	return delivered, err
}

// Once raises an alert, and no other with this key until Clear. A trouble that
// returns within the hour is reported by the first call after that hour.
func (c *Client) Once(ctx context.Context, key string, a Alert) error {
	key = onceKey + key
	return c.updateState(func(s *state) error {
		raised, open := s.Open[key]
		switch now := c.opts.Now(); {
		case open && now.Sub(raised) > day:
			s.Open[key] = now // still going on, so not to be pruned
		case !open && !c.throttled(s, key):
			s.Open[key] = now
			m := message{Key: key, Text: a.render(c.opts.Repo), Links: a.Links}
			if a.Ticket == "" && c.deferring() {
				s.Kept = append(s.Kept, m)
				return nil
			}
			return c.sendOrKeep(ctx, s, m)
		}
		return nil
	})
}

// Clear says that the trouble behind a key of Once is over. An alert for it
// that is still undelivered is dropped, being no longer true.
func (c *Client) Clear(key string) error {
	return c.ClearFunc(func(open string) bool { return open == key })
}

// ClearFunc is Clear for every key that is over.
func (c *Client) ClearFunc(isOver func(key string) bool) error {
	s, err := c.readState()
	over := slices.DeleteFunc(slices.Collect(maps.Keys(s.Open)), func(key string) bool { return !isOver(strings.TrimPrefix(key, onceKey)) })
	if err != nil || len(over) == 0 {
		return err
	}
	return c.updateState(func(s *state) error {
		for _, key := range over {
			delete(s.Open, key)
			s.drop(key)
		}
		return nil
	})
}

// Flush retries the undelivered alerts. It leaves a channel alone after its first failure.
func (c *Client) Flush(ctx context.Context) error {
	before, err := c.readState()
	failed := failures{}
	for _, m := range before.Kept {
		if err != nil || c.deferring() {
			break
		}
		// One change each, so that a kill repeats at most one message.
		err = c.updateState(func(s *state) error {
			if i := slices.IndexFunc(s.Kept, m.is); i >= 0 { // or another process was quicker
				c.send(ctx, s, s.Kept[i], failed)
			}
			return nil
		})
	}
	return errors.Join(err, failed.err())
}

// deferring reports whether this is one of several parallel GitHub Actions jobs.
// Each would send the same outage alert, so they keep it for the last job's Flush.
func (c *Client) deferring() bool {
	_, err := os.Stat(filepath.Join(c.opts.Home, "hold-alerts"))
	return err == nil
}

func (c *Client) throttled(s *state, key string) bool {
	// Abs, so that a clock that was once far ahead cannot silence a key for good.
	return c.opts.Now().Sub(s.Sent[key]).Abs() < throttleFor
}

func (c *Client) sendOrKeep(ctx context.Context, s *state, m message) error {
	s.drop(m.Key)
	failed := failures{}
	if !c.send(ctx, s, m, failed) {
		s.keep(m)
	}
	return failed.err()
}

// keep makes room by dropping the oldest copy or, with none, the oldest message.
func (s *state) keep(messages ...message) {
	s.Kept = append(s.Kept, messages...)
	for len(s.Kept) > maxKept {
		i := max(0, slices.IndexFunc(s.Kept, message.isCopy))
		if !s.Kept[i].isCopy() {
			delete(s.Open, s.Kept[i].Key) // never delivered, so it may be raised again
		}
		s.Kept = slices.Delete(s.Kept, i, i+1)
	}
}

func (s *state) drop(key string) {
	s.Kept = slices.DeleteFunc(s.Kept, func(m message) bool { return m.Key == key })
}

func (c *Client) recent(times map[string]time.Time, age time.Duration) map[string]time.Time {
	if times == nil {
		return map[string]time.Time{}
	}
	maps.DeleteFunc(times, func(_ string, at time.Time) bool { return c.opts.Now().Sub(at) > age })
	return times
}
