package alert

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bureau/pkg/standin/slacksim"
	"bureau/pkg/text"
)

func withSlack(t *testing.T, c *Client) (*Client, *slacksim.Server) {
	sim := &slacksim.Server{}
	server := httptest.NewServer(sim)
	t.Cleanup(server.Close)
	opts := c.opts
	opts.SlackURL = text.Secret(server.URL + slacksim.Path)
	return New(opts), sim
}

func posted(t *testing.T, sim *slacksim.Server, want int) {
	t.Helper()
	if got := len(sim.Messages()); got != want {
		t.Fatalf("%d messages in Slack, want %d", got, want)
	}
}

func TestSlackShowsTextAsText(t *testing.T) {
	c, slack := withSlack(t, New(Options{Dir: t.TempDir()}))
	const hostile, link = "<!channel> <@U1> <https://example.com|here> *a* &lt;", "https://linear.app/a/issue/EXP-1"
	reason := hostile + "\n" + link + "\nhttps://example.com\n" + c.opts.SlackURL.Reveal()
	if err := c.Send(t.Context(), Alert{Ticket: "<!here>", Title: hostile, Reason: reason, Links: []string{link}}); err != nil {
		t.Fatal(err)
	}
	m := slack.Messages()[0]
	if m.Unfurls || !slices.Equal(m.Active, []string{link}) || strings.Count(m.Text, hostile) != 2 || strings.Contains(m.Text, slacksim.Path) {
		t.Fatalf("%+v", m)
	}
}

func TestOneChannelsFailureLosesAndDoublesNothing(t *testing.T) {
	c, telegram, _ := setup(t, "5")
	c, slack := withSlack(t, c)
	slack.Refuse(500, "rollup_error")
	if delivered, err := c.Deliver(t.Context(), "a", failed); !delivered || err == nil {
		t.Fatal(delivered, err)
	}
	_ = c.Once(t.Context(), "outage", failed)
	sent(t, telegram, 3, c.Announce(t.Context(), "a digest"))
	telegram.SetDown(true)
	_ = c.Send(t.Context(), Alert{Ticket: "EXP-2"})
	slack.Refuse(0, "")
	_ = c.Flush(t.Context())
	posted(t, slack, 4)
	telegram.SetDown(false)
	sent(t, telegram, 4, c.Flush(t.Context()), c.Flush(t.Context()), c.Send(t.Context(), failed))
	posted(t, slack, 4)
}

func TestADeadChannelCrowdsNothingOut(t *testing.T) {
	c, telegram, _ := setup(t, "5")
	c, slack := withSlack(t, c)
	slack.Refuse(410, "channel_is_archived")
	telegram.SetDown(true)
	_ = c.Send(t.Context(), failed)
	telegram.SetDown(false)
	for range 2 {
		for i := range maxKept + 5 {
			_ = c.Once(t.Context(), fmt.Sprint(i), failed)
		}
	}
	_ = c.Flush(t.Context())
	sent(t, telegram, maxKept+6)
}

func TestSlackRateLimit(t *testing.T) {
	c, _, now := setup(t, "")
	c, slack := withSlack(t, c)
	slack.RateLimit(1, 0)
	_ = c.Send(t.Context(), failed)
	posted(t, slack, 1)
	slack.RateLimit(1, 30)
	_ = c.Send(t.Context(), Alert{Ticket: "EXP-2"})
	_ = c.Flush(t.Context())
	posted(t, slack, 1)
	*now = now.Add(30 * time.Second)
	_ = c.Flush(t.Context())
	posted(t, slack, 2)
}

func TestSlackErrorsHideTheURL(t *testing.T) {
	c, slack := withSlack(t, New(Options{}))
	if err := c.CheckSlack(t.Context()); err != nil {
		t.Fatal(err)
	}
	posted(t, slack, 0)
	closed := httptest.NewServer(slack)
	closed.Close()
	slack.Refuse(410, "channel_is_archived")
	webhook := c.opts.SlackURL
	for remedy, url := range map[string]text.Secret{
		"unarchive": webhook, "new webhook": webhook + "x", "network": text.Secret(closed.URL + slacksim.Path), "https": slacksim.Path,
	} {
		err := New(Options{SlackURL: url}).CheckSlack(t.Context())
		if err == nil || !strings.Contains(err.Error(), remedy) || strings.Contains(err.Error(), slacksim.Path) {
			t.Errorf("%s: %v", remedy, err)
		}
	}
}

func TestTheFirstReleasesThrottleOpens(t *testing.T) {
	c, telegram, now := setup(t, "5")
	c, slack := withSlack(t, c)
	stored := fmt.Sprintf(`{"sent":{%q:%q},"parks":{},"open":{},"kept":[{"key":"EXP-2|crash","text":"kept"}]}`, c.message(failed).Key, now.Format(time.RFC3339))
	sent(t, telegram, 1, os.WriteFile(filepath.Join(c.opts.Dir, "alerts.json"), []byte(stored), 0o600), c.Send(t.Context(), failed), c.Flush(t.Context()))
	posted(t, slack, 1)
}
