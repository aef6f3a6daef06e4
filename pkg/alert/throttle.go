package alert

import (
	"context"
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
}

type message struct {
	Key  string `json:"key"`
	Text string `json:"text"`
}

const onceKey = "once|"

func (c *Client) message(a Alert) message {
	return message{a.Ticket + "|" + exit.For(a.Fault).Class(), a.render(c.opts.Repo)}
}

// Send raises an alert, at most once an hour for its ticket and class. If
// Telegram does not take it, Send says so and keeps it for Flush.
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
		if err := c.send(ctx, s, m); err != nil {
			return err
		}
		s.Parks[id], delivered = c.opts.Now(), true
		return nil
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
			m := message{key, a.render(c.opts.Repo)}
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

// Flush retries the undelivered alerts, and stops at the first failure.
func (c *Client) Flush(ctx context.Context) error {
	before, err := c.readState()
	for n := len(before.Kept); n > 0 && err == nil && !c.deferring(); n-- {
		// One change each, so that a kill repeats at most one message.
		err = c.updateState(func(s *state) error {
			if len(s.Kept) == 0 {
				return nil // another process was quicker
			}
			return c.send(ctx, s, s.Kept[0])
		})
	}
	return err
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

func (c *Client) send(ctx context.Context, s *state, m message) error {
	if err := c.post(ctx, m.Text); err != nil {
		return err
	}
	s.Sent[m.Key] = c.opts.Now()
	s.drop(m.Key)
	return nil
}

func (c *Client) sendOrKeep(ctx context.Context, s *state, m message) error {
	s.drop(m.Key)
	s.Kept = append(s.Kept, m)
	err := c.send(ctx, s, m)
	if len(s.Kept) > maxKept {
		delete(s.Open, s.Kept[0].Key) // never delivered, so it may be raised again
		s.Kept = s.Kept[1:]
	}
	return err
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
