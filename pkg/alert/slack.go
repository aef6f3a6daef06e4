package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// slack posts to an incoming webhook. Its URL is all that anyone needs to post there.
type slack struct{ url text.Secret }

// slackMessage turns off all that Slack would do to a text: markup, links made of addresses, and previews.
type slackMessage struct {
	Text        string `json:"text,omitempty"`
	Markup      bool   `json:"mrkdwn"`
	Parse       string `json:"parse"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

// slackRefusal is an answer other than "ok".
type slackRefusal struct {
	status int
	code   string // such as channel_is_archived
	wait   time.Duration
}

func (r *slackRefusal) Error() string { return fmt.Sprintf("got %d from Slack (%s)", r.status, r.code) }

func newSlack(webhook text.Secret) slack {
	webhook = text.NewSecret(webhook.Reveal())
	if u, err := url.Parse(webhook.Reveal()); err == nil {
		text.NewSecret(u.Path) // a proxy's error page may show the path alone
	}
	return slack{webhook}
}

func (slack) name() string { return "slack" }

// post waits out a short rate limit. It does not retry a timeout, which may have sent.
func (s slack) post(ctx context.Context, m message) error {
	for try := 1; ; try++ {
		err := s.call(ctx, slackText(m))
		refusal, refused := errors.AsType[*slackRefusal](err)
		isBrief := refused && refusal.status == http.StatusTooManyRequests && refusal.wait <= maxRetryAfter*time.Second
		if !isBrief || try == 3 || !clock.Sleep(ctx, refusal.wait) {
			return explainSlack(err)
		}
	}
}

// check posts a message with no text, which a working webhook refuses as such.
func (s slack) check(ctx context.Context) error {
	err := s.call(ctx, "")
	refusal, refused := errors.AsType[*slackRefusal](err)
	if refused && slices.Contains([]string{"no_text", "missing_text_or_fallback_or_attachments"}, refusal.code) {
		return nil
	}
	return explainSlack(err)
}

// slackText escapes the characters with which a text could mention or link, and then links bureau's own addresses.
func slackText(m message) string {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	words := escape(m.Text)
	for _, link := range m.Links {
		if before, after, found := strings.CutLast(words, "\n"+escape(link)); found && strings.HasPrefix(link, "https://") {
			words = before + "\n<" + escape(link) + ">" + after
		}
	}
	return words
}

// call makes one request. Its error never holds the URL.
func (s slack) call(ctx context.Context, words string) error {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	body, _ := json.Marshal(slackMessage{Text: words, Parse: "none"})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url.Reveal(), bytes.NewReader(body))
	if err != nil || !isPrivate(request.URL) {
		return fault.BadConfig.Errorf("BUREAU_SLACK_WEBHOOK_URL is not an https URL; copy it whole from the Slack app's Incoming Webhooks page")
	}
	request.Header.Set("Content-Type", "application/json")
	// A redirect would turn the post into a GET of some page, which seems to succeed.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	answer, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no answer from Slack (%s); check the network", text.Line(clean(failed.Err.Error()), 300))
	}
	defer answer.Body.Close()
	if answer.StatusCode == http.StatusOK {
		return nil
	}
	code, _ := io.ReadAll(io.LimitReader(answer.Body, 64<<10))
	refusal := &slackRefusal{answer.StatusCode, text.Line(clean(string(code)), 100), time.Minute}
	if seconds, err := strconv.ParseUint(answer.Header.Get("Retry-After"), 10, 16); err == nil {
		refusal.wait = time.Duration(seconds) * time.Second
	}
	return refusal
}

// isPrivate reports whether nobody on the network can read a request to u.
func isPrivate(u *url.URL) bool {
	onLoopback := u.Scheme == "http" && net.ParseIP(u.Hostname()).IsLoopback()
	return onLoopback || (u.Scheme == "https" && u.Host != "")
}

func explainSlack(err error) error {
	refusal, refused := errors.AsType[*slackRefusal](err)
	switch {
	case !refused:
		return err
	case refusal.status == http.StatusTooManyRequests:
		return &rateLimit{fmt.Errorf("%w; it takes messages again in %s", err, refusal.wait), refusal.wait}
	case refusal.status >= http.StatusInternalServerError:
		return fmt.Errorf("%w; try again later", err)
	}
	remedy := "make a new webhook on the Slack app's Incoming Webhooks page, and set BUREAU_SLACK_WEBHOOK_URL to it"
	switch refusal.code {
	case "channel_is_archived":
		remedy = "unarchive the channel, or " + remedy
	case "action_prohibited", "posting_to_general_channel_denied":
		remedy = "ask a Slack admin to let the app post in that channel, or " + remedy
	}
	return fault.BadConfig.Errorf("%w; %s", err, remedy)
}
