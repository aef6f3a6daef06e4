package alert

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// channel is one messenger.
type channel interface {
	name() string // stored with the messages that it has yet to take
	post(context.Context, message) error
}

// rateLimit is a channel's refusal of all messages for a while.
type rateLimit struct {
	error
	wait time.Duration
}

// failures holds, by name, the channels that have failed in this call and are not asked again.
type failures map[string]error

func (f failures) err() (err error) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		err = errors.Join(err, f[name])
	}
	return err
}

// send offers a message to the channels that lack it, and reports whether any
// took it. If so, a copy is kept for each of the others.
func (c *Client) send(ctx context.Context, s *state, m message, failed failures) (taken bool) {
	var copies []message
	for _, ch := range c.channels {
		switch {
		case m.isCopy() && m.Channel != ch.name():
		case c.offer(ctx, s, ch, m, failed):
			taken = true
		default:
			copies = append(copies, message{Key: m.Key, Text: m.Text, Links: m.Links, Channel: ch.name()})
		}
	}
	switch {
	case m.isCopy() && len(copies) == 0: // delivered, or its channel is no longer set up
		s.Kept = slices.DeleteFunc(s.Kept, m.is)
	case taken:
		s.Sent[m.Key] = c.opts.Now()
		s.drop(m.Key)
		s.keep(copies...)
	}
	return taken
}

func (c *Client) offer(ctx context.Context, s *state, ch channel, m message, failed failures) bool {
	name := ch.name()
	if wait := s.Limited[name].Sub(c.opts.Now()); failed[name] == nil && wait > 0 && wait <= day {
		failed[name] = fmt.Errorf("%s takes no message for another %s; it is sent after that", name, wait.Round(time.Second))
	}
	if failed[name] != nil {
		return false
	}
	err := ch.post(ctx, m)
	if limit, ok := errors.AsType[*rateLimit](err); ok {
		s.Limited[name] = c.opts.Now().Add(limit.wait)
	}
	failed[name] = err
	return err == nil
}

// Announce sends a digest to every channel, with no throttle. It fails only if
// none took it, and Flush retries the others.
func (c *Client) Announce(ctx context.Context, words string) error {
	return c.updateState(func(s *state) error {
		if failed := (failures{}); !c.send(ctx, s, message{Key: "digest", Text: clip(clean(words), maxUnits)}, failed) {
			return failed.err()
		}
		return nil
	})
}
