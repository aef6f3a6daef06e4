package linear

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Khan/genqlient/graphql"
	"github.com/cenkalti/backoff/v6"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// ErrNotFound marks a ticket, comment, user or session that Linear does not have.
var ErrNotFound = errors.New("not found in Linear")

// ErrTooLong marks a list that is longer than bureau reads.
var ErrTooLong = fmt.Errorf("a list in Linear has more than %d rows", maxRows)

// refusal is an answer that a retry cannot change.
type refusal struct {
	message string // what tells one case from another
	detail  string // what Linear would show a person
	write   bool
}

func (r *refusal) Error() string {
	return text.Redact(text.Line(strings.TrimSuffix(r.message+": "+r.detail, ": "), 300))
}

func (r *refusal) Is(target error) bool {
	switch target {
	case fault.ErrRefused:
		return r.write
	case ErrNotFound:
		return says(r, "entity not found")
	}
	return false
}

// says reports whether Linear refused with these words. Many cases share one
// error code, so the message decides.
func says(err error, words string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && strings.Contains(strings.ToLower(r.message+" "+r.detail), words)
}

// requester lets a function serve the generated operations.
type requester func(context.Context, *graphql.Request, *graphql.Response) error

func (f requester) MakeRequest(ctx context.Context, req *graphql.Request, resp *graphql.Response) error {
	return f(ctx, req, resp)
}

// api sends operations with retries.
func (c *Client) api() requester {
	return func(ctx context.Context, req *graphql.Request, resp *graphql.Response) error {
		return c.retry(ctx, func(ctx context.Context) error { return c.send(ctx, req, resp) })
	}
}

// retry repeats try until patience ends. A refusal, or an error that has an
// exit code already, is final.
func (c *Client) retry(ctx context.Context, try func(context.Context) error) error {
	const least = 2 * time.Second // that a request gets, however short the patience
	patient, cancel := context.WithTimeout(ctx, max(c.opts.Patience, least))
	defer cancel()

	var last error
	pauses := &backoff.ExponentialBackOff{InitialInterval: 25 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 2.5, MaxInterval: 5 * time.Second}
	_, _ = backoff.Retry(patient, func() (struct{}, error) {
		attempt, cancel := context.WithTimeout(patient, max(c.opts.Patience/2, least))
		defer cancel()
		last = try(attempt)
		if _, refused := errors.AsType[*refusal](last); refused || !fault.Is(last, fault.Crash) {
			return struct{}{}, nil
		}
		return struct{}{}, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(c.opts.Patience))

	_, refused := errors.AsType[*refusal](last)
	switch {
	case !fault.Is(last, fault.Crash):
		return last
	case ctx.Err() != nil:
		return fault.LinearDown.Errorf("stopped waiting for Linear: %w", context.Cause(ctx))
	case errors.Is(last, ErrNotFound):
		return fault.BadConfig.Errorf("Linear refused the request: %w; check the id, and that the key can see its team", last)
	case refused:
		return fault.LinearDown.Errorf("Linear refused the request: %w", last)
	}
	// The cause is not wrapped: a request's own deadline must not read as the caller's.
	return fault.LinearDown.Errorf("Linear is unavailable: %s; try again later", text.Redact(last.Error()))
}

// authorized posts a request, and once more with a new token if Linear rejects the first.
func (c *Client) authorized(ctx context.Context, body []byte) (*http.Response, error) {
	var rejected text.Secret
	for {
		header, err := c.opts.Auth.header(ctx, rejected)
		if err != nil {
			return nil, err
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.opts.URL, bytes.NewReader(body))
		if err != nil || origin(c.opts.URL) == "" {
			return nil, fault.BadConfig.Errorf("%q is not an http or https URL: correct BUREAU_LINEAR_URL, or unset it", c.opts.URL)
		}
		req.Header.Set("Authorization", header.Reveal())
		req.Header.Set("Content-Type", "application/json")
		resp, err := c.http.Do(req)
		if err != nil || resp.StatusCode != http.StatusUnauthorized {
			return resp, err
		}
		resp.Body.Close()
		if rejected != "" {
			return nil, fault.LinearDown.Errorf("Linear rejects the app's new token too: run bureau auth linear")
		}
		rejected = header
	}
}

// send makes one attempt at an operation.
func (c *Client) send(ctx context.Context, req *graphql.Request, into *graphql.Response) error {
	body, err := json.Marshal(req)
	if err != nil {
		return err
	}
	resp, err := c.authorized(ctx, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(resp.Body, 256<<20)); err != nil {
		return err
	}
	var answer struct {
		Data   json.RawMessage
		Errors []wireError
	}
	malformed := json.Unmarshal(body, &answer)
	write := strings.HasPrefix(strings.TrimSpace(req.Query), "mutation")
	switch {
	case resp.StatusCode == http.StatusTooManyRequests || slices.ContainsFunc(answer.Errors, wireError.limited):
		return rateLimit(resp.Header)
	case resp.StatusCode < 500 && len(answer.Errors) > 0:
		return answer.Errors[0].classify(write)
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("HTTP %s", resp.Status)
	case malformed != nil || len(answer.Data) <= len("null"):
		return errors.New("the answer holds no data")
	case write && !succeeded(answer.Data):
		return &refusal{message: req.OpName + " did not succeed", write: true}
	}
	return json.Unmarshal(answer.Data, into.Data)
}

// succeeded reads the flag of a request's one mutation.
func succeeded(data []byte) bool {
	var payloads map[string]struct{ Success bool }
	_ = json.Unmarshal(data, &payloads)
	for _, payload := range payloads {
		return payload.Success
	}
	return false
}

// wireError is an entry of "errors". Most come with HTTP 200.
type wireError struct {
	Message    string
	Extensions struct{ Type, Code, UserPresentableMessage string }
}

func (e wireError) limited() bool {
	return e.Extensions.Code == "RATELIMITED" || e.Extensions.Type == "ratelimited"
}

func (e wireError) classify(write bool) error {
	kind := cmp.Or(e.Extensions.Type, strings.ToLower(strings.ReplaceAll(e.Extensions.Code, "_", " ")))
	switch kind {
	case "authentication error":
		return fault.LinearDown.Errorf("Linear rejected the credentials: check LINEAR_API_KEY, or run bureau auth linear")
	case "", "lock timeout", "internal error", "internal server error", "network error", "bootstrap error":
		return errors.New(text.Line(e.Message, 300))
	}
	return &refusal{e.Message, e.Extensions.UserPresentableMessage, write}
}

// rateLimit waits only for Retry-After. Quota returns long before the reset time.
func rateLimit(header http.Header) error {
	if seconds, _ := strconv.Atoi(header.Get("Retry-After")); seconds > 0 {
		return fmt.Errorf("its rate limit is reached (%w)", backoff.RetryAfter(seconds))
	}
	return errors.New("its rate limit is reached")
}

type pageInfo struct {
	HasNextPage *bool // nil if the list is missing from the answer
	EndCursor   string
}

// maxRows is far above any real board or thread, and bounds memory and requests.
const maxRows = 20_000

// pages gathers the rows of one list. Lists that share a request end at
// different times, so pages after the last are ignored.
type pages[T any] struct {
	rows  []T
	after string
	done  bool
}

// nextSize is the page to ask for. It grows with the list, since Linear counts points by it.
func (p *pages[T]) nextSize(most int) int {
	if p.done {
		return 1
	}
	return min(max(4*len(p.rows), 10), most)
}

func (p *pages[T]) add(rows []T, info pageInfo) error {
	if p.done {
		return nil
	}
	cursorIsStuck := info.EndCursor == "" || info.EndCursor == p.after
	if info.HasNextPage == nil || (*info.HasNextPage && cursorIsStuck) {
		return fault.LinearDown.Errorf("Linear sent a list that cannot be read to its end; try again later")
	}
	p.rows, p.after, p.done = append(p.rows, rows...), info.EndCursor, !*info.HasNextPage
	if len(p.rows) > maxRows {
		return fault.BadConfig.Errorf("%w; file a ticket with so many comments afresh and cancel this one, or admit fewer tickets at once", ErrTooLong)
	}
	return nil
}
