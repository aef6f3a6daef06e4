package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
)

// Account is a person or a bot. It is zero for one that was deleted.
type Account struct{ Login, Type string }

// IsWriter reports whether the account is a person with write access.
func (c *Client) IsWriter(ctx context.Context, a Account) (bool, error) {
	if a.Login == "" {
		return false, nil
	}
	return c.trusts(ctx, gate.Comment{Author: a.Login, Bot: a.Type == "Bot"}, nil)
}

// Label is a label on an issue.
type Label struct{ Name string }

// Issue is an issue, or what a pull request has in common with one.
type Issue struct {
	Number             int
	Title, Body, State string
	User               Account
	Labels             []Label
	CreatedAt          time.Time `json:"created_at"`
	UpdatedAt          time.Time `json:"updated_at"`
	PullRequest        *struct{} `json:"pull_request"` // nil for an issue
}

// IsOpen is false once it is closed or merged.
func (i Issue) IsOpen() bool { return i.State == "open" }

// Has reports whether it carries the label, in any letter case.
func (i Issue) Has(label string) bool {
	return slices.ContainsFunc(i.Labels, func(l Label) bool { return strings.EqualFold(l.Name, label) })
}

// UpdatedIssues gives the issues and pull requests that have changed since a time, newest
// first, and the list's tag. It gives none if the list still has the known tag.
func (c *Client) UpdatedIssues(ctx context.Context, knownTag string, since time.Time) ([]Issue, string, error) {
	// Closed ones are listed too: one that left the list between two pages would hide another.
	return feed(ctx, c, "/issues", "state=all&sort=updated&direction=desc&", knownTag, since, func(i Issue) time.Time { return i.UpdatedAt })
}

// CheckIssueAccess fails for an App that may not read issues or, if it is to answer them, write to them.
// Such an App may be shown a list with only pull requests in it, and no error.
func (c *Client) CheckIssueAccess(ctx context.Context, answers bool) error {
	if !c.IsApp() {
		return nil
	}
	installation, err := c.Installation(ctx)
	has, needs := installation.Permissions["issues"], "read"
	if answers {
		needs = "write"
	}
	if err != nil || has == needs || has == "write" {
		return err
	}
	return fault.BadConfig.Errorf("%s lacks the permission Issues: %s; grant it in the App's settings, then accept the change at %s", installation.Bot(), needs, installation.URL)
}

// Issue reads an issue or a pull request. One that was deleted or moved away is nil.
func (c *Client) Issue(ctx context.Context, number int) (*Issue, error) {
	var issue Issue
	err := c.get(ctx, fmt.Sprint("/issues/", number), &issue)
	if isMoved := err == nil && issue.Number != number && issue.State != ""; isMoved || c.isGone(ctx, err) {
		return nil, nil
	}
	return &issue, c.stated(issue.State, err)
}

// isGone tells a thing that no longer exists from a repository that the token has ceased to see.
func (c *Client) isGone(ctx context.Context, err error) bool {
	isMissing := status(err) == http.StatusNotFound || status(err) == http.StatusGone
	return isMissing && c.get(ctx, "", nil) == nil
}

// Labeling is the act of putting a label on.
type Labeling struct {
	ID    int64
	Event string
	Label Label
	Actor Account
	At    time.Time `json:"created_at"`
}

// Labelings gives the last time that each label was put on an issue or a pull request, by its lower-cased name.
func (c *Client) Labelings(ctx context.Context, number int) (map[string]Labeling, error) {
	events, err := list(ctx, c, fmt.Sprintf("/issues/%d/events", number), "", func(page []Labeling) ([]Labeling, *int) { return page, nil })
	last := map[string]Labeling{}
	for _, event := range events {
		if name := strings.ToLower(event.Label.Name); event.Event == "labeled" && !event.At.Before(last[name].At) {
			last[name] = event
		}
	}
	return last, err
}

// IssueComment is a comment in the conversation of an issue or a pull request.
type IssueComment struct {
	ID        int64
	Body      string
	User      Account
	UpdatedAt time.Time `json:"updated_at"`
}

// IsMarked reports whether it opens with a marker, as bureau's own do.
func (c IssueComment) IsMarked() bool { return strings.HasPrefix(c.Body, gate.MarkerPrefix) }

// IssueComments gives them oldest first.
func (c *Client) IssueComments(ctx context.Context, number int) ([]IssueComment, error) {
	return list(ctx, c, commentsPath(number), "", func(page []IssueComment) ([]IssueComment, *int) { return page, nil })
}

func commentsPath(number int) string { return fmt.Sprintf("/issues/%d/comments", number) }

// CommentOnce posts body under marker on an issue or a pull request, unless it is there
// already or the issue is gone. The marker must be one that nobody could have typed first.
func (c *Client) CommentOnce(ctx context.Context, number int, marker, body string) error {
	isPosted := func() (bool, error) {
		comments, err := c.IssueComments(ctx, number)
		return slices.ContainsFunc(comments, func(c IssueComment) bool { return strings.HasPrefix(c.Body, gate.Marker(marker)) }), err
	}
	switch posted, err := isPosted(); {
	case posted || c.isGone(ctx, err):
		return nil
	case err != nil:
		return err
	}
	return c.postUnless(ctx, isPosted, marker, body, c.poster(ctx, commentsPath(number)))
}
