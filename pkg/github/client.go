// Package github is bureau's client for one GitHub repository.
//
// A read is complete or it is an error, never a short list. Reads, and writes
// that are safe to repeat, are retried for a bounded time; a merge never is.
// Failures carry fault.GitHubFailed. Those that no retry can change also wrap
// fault.ErrRefused.
package github

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cli/go-gh/v2/pkg/api"
	"github.com/cli/go-gh/v2/pkg/auth"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Options configures a Client.
type Options struct {
	Repo     Repo
	Token    text.Secret
	App      App           // used if there is no Token
	APIURL   string        // the REST root, if it is not the host's usual one
	Patience time.Duration // how long a request is retried; 30 s if zero
}

// Client is safe for concurrent use.
type Client struct {
	repo                   Repo
	rest                   *api.RESTClient
	root, repoURL, graphQL string
	app                    *appLogin // nil for a person's token
	hasAppToken            bool      // also when that was made elsewhere, and given as GH_TOKEN
	patience               time.Duration

	settings atomic.Pointer[settings]       // as of the last pull request read
	writers  sync.Map                       // login to bool
	lacking  sync.Map                       // the names of those newerFields that the server lacks
	limit    atomic.Pointer[secondaryLimit] // the last secondary rate limit
	posted   atomic.Int64                   // when the last comment was sent, in Unix nanoseconds
}

const requestTimeout = 20 * time.Second

// New makes a client. It sends no request.
func New(o Options) (*Client, error) {
	root, graphQL := endpoints(cmp.Or(o.Repo.Host, "github.com"), strings.TrimRight(strings.TrimSpace(o.APIURL), "/"))
	u, err := url.Parse(root)
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https"}, u.Scheme) {
		return nil, fault.BadConfig.Errorf("BUREAU_GITHUB_API_URL is not a URL: give the REST root, such as https://api.github.com")
	}
	var app *appLogin
	transport := http.DefaultTransport
	switch {
	case o.Token != "":
	case o.App == App{}:
		return nil, noToken(o.Repo.Host)
	default:
		if app, err = newAppLogin(o.App, root, o.Repo); err != nil {
			return nil, err
		}
		o.Token, transport = "replaced by the transport", app
	}
	rest, err := api.NewRESTClient(api.ClientOptions{
		Host: u.Hostname(), AuthToken: o.Token.Reveal(), Transport: conditional{transport},
		Timeout: requestTimeout, LogIgnoreEnv: true,
		Headers: map[string]string{"User-Agent": "bureau", "Time-Zone": "UTC"},
		// A redirected write would turn into a GET that seems to succeed, and
		// the signed address of a log must not be sent the token.
		CheckRedirect: func(req *http.Request, via []*http.Request) error {
			if first := via[0]; first.Method != http.MethodGet || req.URL.Host != u.Host || len(via) > 3 || jobLog.MatchString(first.URL.Path) {
				return http.ErrUseLastResponse
			}
			return nil
		},
	})
	if err != nil {
		return nil, fault.BadConfig.Errorf("gh's configuration: %w", err)
	}
	return &Client{
		repo: o.Repo, rest: rest, graphQL: graphQL, patience: cmp.Or(o.Patience, 30*time.Second),
		app: app, root: root, repoURL: root + "/repos/" + o.Repo.String(),
		hasAppToken: app != nil || strings.HasPrefix(o.Token.Reveal(), "ghs_"),
	}, nil
}

func endpoints(host, override string) (rest, graphQL string) {
	switch {
	case override != "":
		return override, override + "/graphql"
	case auth.IsEnterprise(host):
		return "https://" + host + "/api/v3", "https://" + host + "/api/graphql"
	}
	return "https://api." + host, "https://api." + host + "/graphql"
}

// send makes one request, and decodes the answer into out unless that is nil.
func (c *Client) send(ctx context.Context, method, address string, in, out any) (http.Header, error) {
	var body io.Reader
	if in != nil {
		data, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(data)
	}
	if err := c.limit.Load().remaining(); err != nil {
		return nil, err
	}
	resp, err := c.rest.RequestWithContext(ctx, method, address, body)
	if err != nil {
		c.noteLimit(err)
		return nil, err
	}
	defer resp.Body.Close()
	if out == nil {
		return resp.Header, nil
	}
	return resp.Header, json.NewDecoder(resp.Body).Decode(out)
}

// get reads a path below the repository.
func (c *Client) get(ctx context.Context, path string, out any) error {
	return c.retry(ctx, func() error {
		_, err := c.send(ctx, http.MethodGet, c.repoURL+path, nil, out)
		return err
	})
}

// post makes one attempt at a write below the repository.
func (c *Client) post(ctx context.Context, path string, in, out any) error {
	_, err := c.send(ctx, http.MethodPost, c.repoURL+path, in, out)
	return err
}

var (
	nextLink = regexp.MustCompile(`<[^>?]*\?([^>]*)>;\s*rel="next"`)
	jobLog   = regexp.MustCompile(`/actions/jobs/\d+/logs$`)
)

// list reads every page of a list. open gives a page's items and the total it
// claims, or nil if this kind of list has none. A list that changed between
// pages is read again.
func list[Page, Item any](ctx context.Context, c *Client, path, filter string, open func(Page) ([]Item, *int)) (all []Item, err error) {
	err = c.retry(ctx, func() error {
		all = nil
		var total *int
		for query := filter + "per_page=100"; query != ""; {
			var page Page
			header, err := c.send(ctx, http.MethodGet, c.repoURL+path+"?"+query, nil, &page)
			if err != nil {
				return err
			}
			items, claimed := open(page)
			shifted := len(items) > 0 && slices.ContainsFunc(all, func(seen Item) bool { return reflect.DeepEqual(seen, items[0]) })
			blank := items == nil && claimed == nil
			totalChanged := total != nil && (claimed == nil || *claimed != *total)
			if shifted || blank || totalChanged {
				return fmt.Errorf("%s was incomplete", path)
			}
			all, total, query = append(all, items...), claimed, ""
			if next := nextLink.FindStringSubmatch(header.Get("Link")); next != nil {
				query = next[1] // only the link's query is used, so a proxy is never bypassed
			} else if len(items) == 100 && (total == nil || *total > len(all)) { // a proxy may drop the link
				query = fmt.Sprintf("%sper_page=100&page=%d", filter, len(all)/100+1)
			}
			if query != "" && (len(items) == 0 || len(all) > maxItems) {
				return fmt.Errorf("the pages of %s do not end", path)
			}
		}
		if total != nil && *total != len(all) {
			return fmt.Errorf("%s listed %d of %d entries", path, len(all), *total)
		}
		return nil
	})
	return all, err
}

const maxItems = 50_000

// variables are the arguments of bureau's GraphQL operations.
type variables struct {
	Owner  string `json:"owner,omitempty"`
	Name   string `json:"name,omitempty"`
	Number int    `json:"number,omitempty"`
	ID     string `json:"id,omitempty"`
	After  string `json:"after,omitempty"`
	Head   string `json:"head,omitempty"`
	Body   string `json:"body,omitempty"`
}

// graph makes one attempt at a GraphQL operation. Data that comes with errors is dropped.
func (c *Client) graph(ctx context.Context, query string, vars variables, out any) error {
	asked := c.fitToServer(query)
	err := c.graphAsIs(ctx, asked, vars, out)
	if c.noteLacking(err); err != nil && c.fitToServer(query) != asked {
		return c.graph(ctx, query, vars, out)
	}
	return err
}

func (c *Client) graphAsIs(ctx context.Context, query string, vars variables, out any) error {
	request := struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{query, vars}
	var answer struct {
		Data   *json.RawMessage
		Errors []api.GraphQLErrorItem
	}
	header, err := c.send(ctx, http.MethodPost, c.graphQL, request, &answer)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(answer.Errors, isLimit):
		err = &api.HTTPError{StatusCode: http.StatusTooManyRequests, Headers: header, Message: answer.Errors[0].Message}
		c.noteLimit(err)
		return err
	case len(answer.Errors) > 0:
		return &api.GraphQLError{Errors: answer.Errors}
	case answer.Data == nil:
		return errors.New("the answer has no data")
	}
	return json.Unmarshal(*answer.Data, out)
}

func (c *Client) query(ctx context.Context, query string, vars variables, out any) error {
	return c.retry(ctx, func() error { return c.graph(ctx, query, vars, out) })
}

// escape makes a branch name safe in a path. Its slashes stay.
func escape(branch string) string { return strings.ReplaceAll(url.PathEscape(branch), "%2F", "/") }
