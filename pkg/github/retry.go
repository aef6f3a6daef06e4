package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v6"
	"github.com/cli/go-gh/v2/pkg/api"

	"bureau/pkg/clock"
	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// retry repeats attempt while its failure may pass and patience lasts.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	deadline := time.Now().Add(c.patience)
	pauses := backoff.ExponentialBackOff{InitialInterval: c.patience / 300, MaxInterval: c.patience / 6, Multiplier: 2, RandomizationFactor: 0.3}
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		limit, _ := rateLimit(err)
		pause := max(limit, pauses.NextBackOff())
		if !transient(err) || pause > time.Until(deadline) || !clock.Sleep(ctx, pause) {
			return c.explain(err)
		}
	}
}

// status gives the HTTP status behind err, or its like for a GraphQL error.
// It is 0 when there was no clear answer.
func status(err error) int {
	if e, ok := errors.AsType[*api.HTTPError](err); ok {
		return e.StatusCode
	}
	if e, ok := errors.AsType[*api.GraphQLError](err); ok {
		switch e.Errors[0].Type {
		case "NOT_FOUND":
			return http.StatusNotFound
		case "FORBIDDEN", "INSUFFICIENT_SCOPES":
			return http.StatusForbidden
		case "UNPROCESSABLE":
			return http.StatusUnprocessableEntity
		}
	}
	return 0
}

func says(err error, phrase string) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), phrase)
}

func transient(err error) bool {
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return false
	}
	if isUnknownField(err) {
		return false
	}
	_, limited := rateLimit(err)
	code := status(err)
	return limited || code == 0 || code == http.StatusRequestTimeout || code >= 500
}

// failure reads as one sentence, and keeps its causes for errors.Is.
type failure struct {
	message string
	causes  []error
}

func (f *failure) Error() string   { return f.message }
func (f *failure) Unwrap() []error { return f.causes }

// fail words a failure, given its cause and perhaps a sentinel.
func fail(remedy string, causes ...error) error {
	cause := causes[0].Error()
	if e, ok := errors.AsType[*api.HTTPError](causes[0]); ok {
		cause = fmt.Sprintf("HTTP %d: %s", e.StatusCode, e.Message)
	}
	message := "GitHub: " + strings.TrimSuffix(text.Line(text.Redact(cause), 400), ".") + ". " + remedy
	return fault.GitHubFailed.Wrap(&failure{message, causes})
}

// explain gives err its exit code and its remedy.
func (c *Client) explain(err error) error {
	if explained, ok := errors.AsType[*fault.Error](err); ok {
		if _, fromTransport := err.(*url.Error); fromTransport { //nolint:errorlint // only the outermost adds the request's URL
			return explained
		}
		return err
	}
	if wait, limited := rateLimit(err); limited {
		return fail(fmt.Sprintf("The rate limit lifts in %s", wait.Round(time.Second)), err)
	}
	switch code := status(err); {
	case transient(err):
		return fail("Check the network and GitHub's status, then try again", err)
	case c.IsApp() && code == http.StatusForbidden:
		return fail("The GitHub App may lack a permission on "+c.repo.String()+": `bureau doctor` names it", err, fault.ErrRefused)
	case isUnknownField(err):
		return fail("This server and this bureau do not fit: upgrade the older of the two", err)
	case code == http.StatusUnauthorized:
		return fail("The token is wrong or has expired: run `gh auth login`, or set a new GH_TOKEN", err)
	case code == http.StatusForbidden:
		return fail("The token lacks a permission on "+c.repo.String()+": use a `gh` login, a classic token with the repo scope, or an App (fine-grained tokens cannot read checks)", err, fault.ErrRefused)
	case code == http.StatusNotFound:
		return fail("Check that repo.github ("+c.repo.String()+") and the branch exist, and that the token can see them", err)
	case code < 400:
		return fail("The repository has moved: update origin or repo.github", err)
	}
	return fail("Put that right on GitHub, then try again", err, fault.ErrRefused)
}
