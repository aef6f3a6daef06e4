package github

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cli/go-gh/v2/pkg/api"
)

// rateLimit says whether err is a rate limit, and how long it lasts.
func rateLimit(err error) (time.Duration, bool) {
	if says(err, "submitted too quickly") { // the limit on new content, which comes as a 422
		return time.Minute, true
	}
	e, ok := errors.AsType[*api.HTTPError](err)
	if !ok || (e.StatusCode != http.StatusForbidden && e.StatusCode != http.StatusTooManyRequests) {
		return 0, false
	}
	if seconds, err := strconv.Atoi(e.Headers.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if reset, err := strconv.ParseInt(e.Headers.Get("X-Ratelimit-Reset"), 10, 64); err == nil && e.Headers.Get("X-Ratelimit-Remaining") == "0" {
		return max(0, time.Until(time.Unix(reset, 0))), true
	}
	if e.StatusCode == http.StatusTooManyRequests || says(err, "rate limit") {
		return time.Minute, true
	}
	return 0, false
}

// isLimit finds a rate limit inside a GraphQL answer. A secondary one may have no type.
func isLimit(e api.GraphQLErrorItem) bool {
	return strings.HasPrefix(e.Type, "RATE_LIMIT") || strings.Contains(strings.ToLower(e.Message), "rate limit")
}

// secondaryLimit is a time in which nothing is sent: GitHub may ban a client that goes on asking.
type secondaryLimit struct{ until time.Time }

func (c *Client) noteLimit(err error) {
	if wait, limited := rateLimit(err); limited && says(err, "secondary rate limit") {
		c.limit.Store(&secondaryLimit{time.Now().Add(wait)})
	}
}

// remaining gives what GitHub would answer, or nil once the limit has lifted.
func (l *secondaryLimit) remaining() error {
	if l == nil || time.Now().After(l.until) {
		return nil
	}
	headers := http.Header{"Retry-After": {fmt.Sprint(math.Ceil(time.Until(l.until).Seconds()))}}
	return &api.HTTPError{StatusCode: http.StatusTooManyRequests, Headers: headers, Message: "a secondary rate limit is in force"}
}
