package alert

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"bureau/pkg/home"
)

// A home that cannot be written is itself worth an alert, and only one. So the
// throttle has a spare file outside it, which outranks the usual one while it exists.

func (c *Client) file() home.File[state] {
	return home.File[state](filepath.Join(c.opts.Dir, "alerts.json"))
}

func (c *Client) spareDir() string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("bureau-alerts-%.8x", sha256.Sum256(fmt.Append(nil, os.Getuid(), c.opts.Dir))))
}

func (c *Client) spare() home.File[state] {
	return home.File[state](filepath.Join(c.spareDir(), "alerts.json"))
}

// readSpare passes over a file that another user has put there.
func (c *Client) readSpare() (s state, ok bool) {
	if _, err := os.Stat(string(c.spare())); err != nil || home.MakeWork(c.spareDir()) != nil {
		return s, false
	}
	s, err := c.spare().Read()
	return s, err == nil
}

// readState takes no lock, which keeps an idle tick from writing anything.
func (c *Client) readState() (state, error) {
	if !c.Enabled() {
		return state{}, nil
	}
	if s, ok := c.readSpare(); ok {
		return s, nil
	}
	return c.file().Read()
}

// updateState runs act once under a lock, and stores the state even if act fails.
func (c *Client) updateState(act func(*state) error) error {
	if !c.Enabled() {
		return nil
	}
	var actErr error
	var acted *state
	change := func(s *state) error {
		if acted != nil {
			*s = *acted
			return nil
		}
		if spare, ok := c.readSpare(); ok {
			*s = spare
		}
		s.Sent, s.Parks, s.Open = c.recent(s.Sent, throttleFor), c.recent(s.Parks, forgetAfter), c.recent(s.Open, forgetAfter)
		s.Limited = c.recent(s.Limited, 0)
		actErr, acted = act(s), s
		return nil
	}
	err := c.file().Update(change)
	if err == nil {
		_ = os.RemoveAll(c.spareDir())
		return actErr
	}
	spareErr := home.MakeWork(c.spareDir())
	if spareErr == nil {
		spareErr = c.spare().Update(change)
	}
	return errors.Join(actErr, err, spareErr)
}
