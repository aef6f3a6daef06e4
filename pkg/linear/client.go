// Package linear reads and writes tickets in Linear, in the terms of pkg/ticket.
//
// The catalogue maps each team's states and labels to bureau's. It rides along
// with a read, so most calls cost one request. Reads give whole tickets, an
// error, or an outline that is marked as unreadable (unreadable.go). Every write is safe to repeat, so all calls retry.
//
// An outage or a rejected key is fault.LinearDown. A name that Linear does not
// know is fault.BadConfig. A write that Linear will never accept also wraps
// fault.ErrRefused.
//
// The requests are in operations.graphql; run go generate after changing them.
package linear

//go:generate go tool genqlient

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// DefaultURL is Linear's own endpoint.
const DefaultURL = "https://api.linear.app/graphql"

// Options configures a Client.
type Options struct {
	URL      string // the GraphQL endpoint; empty for DefaultURL
	Auth     Auth
	Teams    []TeamOptions
	Needed   []ticket.State       // states that each team must have
	Labels   map[ticket.Label]Ref // left out, the usual name
	Patience time.Duration        // for one request with its retries; 30 s if zero

	Holds    home.File[Holds] // where the holding labels are remembered; empty for nowhere
	ReadOnly bool             // Holds is not written

	// RecordedHolds gives the words of HoldWords that records hold. It may be nil.
	RecordedHolds func(context.Context) ([]string, error)
}

// Ref names a label. An ID that exists wins over the name.
type Ref struct{ ID, Name string }

// Client talks to Linear for the teams of one repository. It is safe for concurrent use.
type Client struct {
	opts   Options
	http   *http.Client
	known  atomic.Pointer[catalogue]
	moves  sync.Map // ticket id to the start of the visit that Update left it in
	trails atomic.Int64
	visits sync.Map // ticket id to the visit last seen, for Update

	lastStates sync.Map // ticket id to the State last seen, which shows its team

	ownScratch sync.Map // the ids of the scratch tickets that this client created

	unreadable sync.Map // ticket id to its failedRead

	lastSessionEvent atomic.Int64 // for LastSessionEvent, in Unix milliseconds

	lastClosed atomic.Pointer[closedList] // for LastClosed
}

// New makes a client. It sends nothing.
func New(opts Options) *Client {
	opts.URL = cmp.Or(opts.URL, DefaultURL)
	opts.Patience = cmp.Or(opts.Patience, 30*time.Second)
	if opts.Auth == nil {
		opts.Auth = Key("")
	}
	c := &Client{opts: opts, http: &http.Client{CheckRedirect: keepTokenHome}}
	c.known.Store(&catalogue{})
	return c
}

// keepTokenHome is stricter than net/http, which trusts subdomains and other ports.
func keepTokenHome(req *http.Request, via []*http.Request) error {
	if origin(req.URL.String()) != origin(via[0].URL.String()) {
		req.Header.Del("Authorization")
	}
	if len(via) >= 5 {
		return http.ErrUseLastResponse
	}
	return nil
}

// origin is the scheme, host and port of an address, or "" if it is not one.
func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || !slices.Contains([]string{"http", "https"}, u.Scheme) {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

// ID derives a write's id from what the write means, so that a repeat stores
// nothing. Linear accepts only ids shaped like a version 4 UUID.
func ID(parts ...string) string {
	return uuid.NewHash(sha256.New(), uuid.Nil, fmt.Appendf(nil, "%q", parts), 4).String()
}

var keyShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:(?:https?://)?linear\.app/[^/]+/issue/([a-z0-9]+-\d+)(?:[/?#].*)?|([a-z0-9]+-\d+))$`)
})

// ParseKey turns what a person typed (exp-123, a Linear URL or a UUID) into
// what Ticket takes.
func ParseKey(arg string) (string, error) {
	arg = strings.Trim(arg, " \t\r\n\ufeff")
	if match := keyShape().FindStringSubmatch(arg); match != nil {
		return strings.ToUpper(match[1] + match[2]), nil
	}
	if id, err := uuid.Parse(arg); err == nil {
		return id.String(), nil
	}
	return "", fault.BadConfig.Errorf("%q is not a ticket: give a key such as EXP-123, or the ticket's Linear URL", text.Line(arg, 80))
}
