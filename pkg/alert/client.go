package alert

import (
	"cmp"
	"context"
	"strings"
	"time"

	"bureau/pkg/text"
)

// Options configures a Client.
type Options struct {
	SlackURL text.Secret // an incoming webhook

	Token   text.Secret // Telegram's
	Chat    string      // a number or @name
	Senders []int64     // who is obeyed; by default the owner of a private chat, and nobody in a group
	APIURL  string      // the part before /bot<token>/; Telegram's own by default

	Home string // $BUREAU_HOME, since repositories may share a bot; Dir by default
	Dir  string // this repository's folder under Home
	Repo string // shown in each alert
	Now  func() time.Time
}

// Client talks to a Telegram chat, a Slack channel or both. It is safe for concurrent use.
type Client struct {
	opts     Options
	channels []channel
}

const (
	deadline      = 10 * time.Second // short, because other processes wait on the throttle's lock
	maxRetryAfter = 3                // the longest rate limit to wait for, in seconds
)

// New does no I/O, so a messenger's outage never stops bureau from starting.
func New(opts Options) *Client {
	opts.Token = text.NewSecret(opts.Token.Reveal())
	opts.Chat = strings.TrimSpace(opts.Chat)
	opts.APIURL = strings.TrimRight(cmp.Or(opts.APIURL, "https://api.telegram.org"), "/")
	opts.Home = cmp.Or(opts.Home, opts.Dir)
	if opts.Now == nil {
		opts.Now = time.Now
	}
	c := &Client{opts: opts}
	if c.HasTelegram() {
		c.channels = append(c.channels, telegram{c})
	}
	if opts.SlackURL != "" {
		c.channels = append(c.channels, newSlack(opts.SlackURL))
	}
	return c
}

// Enabled reports whether any messenger is set up.
func (c *Client) Enabled() bool { return len(c.channels) > 0 }

// CheckSlack proves the webhook without sending a message.
func (c *Client) CheckSlack(ctx context.Context) error { return newSlack(c.opts.SlackURL).check(ctx) }
