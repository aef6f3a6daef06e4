package github

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/text"
)

const (
	maxTitle = 250    // characters
	maxBody  = 60_000 // bytes
)

// pull is a pull request in REST's short form.
type pull struct {
	NodeID             string `json:"node_id"`
	Number             int
	URL                string `json:"html_url"`
	Title, Body, State string
	Draft              bool
	CreatedAt          time.Time  `json:"created_at"`
	UpdatedAt          time.Time  `json:"updated_at"`
	MergedAt           *time.Time `json:"merged_at"`
	MergeCommitSHA     string     `json:"merge_commit_sha"`
	Head, Base         struct {
		Ref, SHA string
		Repo     struct {
			FullName string `json:"full_name"`
		}
	}
}

func (p pull) model() *gate.PR {
	pr := &gate.PR{
		ID: p.NodeID, Number: p.Number, URL: p.URL, Title: p.Title, Body: p.Body, State: strings.ToUpper(p.State), Draft: p.Draft,
		Base: p.Base.Ref, Branch: p.Head.Ref, Head: p.Head.SHA, CreatedAt: p.CreatedAt,
	}
	if p.MergedAt != nil { // until then, the commit is only a trial merge
		pr.State, pr.MergeCommit = gate.StateMerged, p.MergeCommitSHA
	}
	return pr
}

// FindPR gives the branch's open pull request, else its newest, else nil.
// The result is a summary without labels, reviews, comments or merge state,
// so it cannot pass the gate.
func (c *Client) FindPR(ctx context.Context, branch string) (*gate.PR, error) {
	filter := "state=all&head=" + url.QueryEscape(c.repo.Owner+":"+branch) + "&"
	pulls, err := list(ctx, c, "/pulls", filter, func(page []pull) ([]pull, *int) { return page, nil })
	if err != nil {
		return nil, err
	}
	var found *gate.PR
	for _, p := range pulls {
		home := p.Head.Repo.FullName
		// After a rename, GitHub gives the repository's new name on both sides.
		ours := strings.EqualFold(home, c.repo.String()) || (home != "" && home == p.Base.Repo.FullName)
		if p.Head.Ref != branch || !ours {
			continue
		}
		if p.State == "open" {
			return p.model(), nil
		}
		if found == nil || p.Number > found.Number {
			found = p.model()
		}
	}
	return found, nil
}

// CreatePR opens a pull request, or adopts the one that the branch already
// has. The result is a summary, as from FindPR.
func (c *Client) CreatePR(ctx context.Context, branch, base, title, body string) (*gate.PR, error) {
	return c.createPR(ctx, branch, base, title, body, false)
}

func (c *Client) createPR(ctx context.Context, branch, base, title, body string, draft bool) (*gate.PR, error) {
	request := struct {
		Head  string `json:"head"`
		Base  string `json:"base"`
		Title string `json:"title"`
		Body  string `json:"body"`
		Draft bool   `json:"draft,omitempty"`
	}{branch, base, fitTitle(title), fitBody(body), draft}
	var created pull
	err := c.retry(ctx, func() error { return c.post(ctx, "/pulls", request, &created) })
	if says(err, "already exists") { // also the answer to a retry after a lost answer
		pr, findErr := c.FindPR(ctx, branch)
		if isOpen := pr != nil && pr.State == gate.StateOpen; isOpen || findErr != nil {
			return pr, findErr
		}
	}
	if err != nil {
		return nil, err
	}
	return created.model(), nil
}

// MarkReady ends a draft. Ask gate.MayMarkReady first.
func (c *Client) MarkReady(ctx context.Context, pr *gate.PR) error {
	const mutation = `mutation Ready($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { id } } }`
	return c.query(ctx, mutation, variables{ID: pr.ID}, &struct{}{})
}

// Comment posts body under marker (see gate.Marker). A caller that may have
// posted it in an earlier run checks PR.HasMarker first.
func (c *Client) Comment(ctx context.Context, number int, marker, body string) error {
	return c.postOnce(ctx, number, marker, body, c.poster(ctx, fmt.Sprintf("/issues/%d/comments", number)))
}

// CommentAndRead is Comment for a caller that is about to edit the pull request. The
// same request gives its state, title and body. The result is nil if that answer was lost.
func (c *Client) CommentAndRead(ctx context.Context, pr *gate.PR, marker, body string) (*gate.PR, error) {
	const mutation = `mutation Comment($id: ID!, $body: String!) {
  addComment(input: {subjectId: $id, body: $body}) { subject { ... on PullRequest { number state title body } } } }`
	var data struct{ AddComment struct{ Subject *gate.PR } }
	err := c.postOnce(ctx, pr.Number, marker, body, func(body string) error {
		return c.graph(ctx, mutation, variables{ID: pr.ID, Body: body}, &data)
	})
	return data.AddComment.Subject, err
}

// Reply is Comment in the review thread that starts with the comment root.
// Each reply needs a marker of its own.
func (c *Client) Reply(ctx context.Context, number int, root int64, marker, body string) error {
	err := c.postOnce(ctx, number, marker, body, c.poster(ctx, fmt.Sprintf("/pulls/%d/comments/%d/replies", number, root)))
	if says(err, "one pending review") {
		return fault.Waiting.Errorf("GitHub takes no reply on #%d while the account that bureau uses has a pending review there: submit or discard that review", number)
	}
	return err
}

func (c *Client) poster(ctx context.Context, path string) func(body string) error {
	return func(body string) error {
		return c.post(ctx, path, struct {
			Body string `json:"body"`
		}{body}, nil)
	}
}

func (c *Client) postOnce(ctx context.Context, number int, marker, body string, post func(body string) error) error {
	isPosted := func() (bool, error) {
		pr, err := c.PR(ctx, number)
		return err == nil && pr.HasMarker(marker), err
	}
	return c.postUnless(ctx, isPosted, marker, body, post)
}

// postUnless asks isPosted before each further attempt.
func (c *Client) postUnless(ctx context.Context, isPosted func() (bool, error), marker, body string, post func(body string) error) error {
	body = fitBody(gate.Marker(marker) + "\n" + text.Unmarked(body))
	tried := false
	return c.retry(ctx, func() error {
		if tried { // the comment may have landed although its answer was lost
			if posted, err := isPosted(); err != nil || posted {
				return err
			}
		}
		// GitHub asks for a second between writes, and replies come in bursts.
		clock.Sleep(ctx, min(time.Second, c.patience/30)-time.Since(time.Unix(0, c.posted.Load())))
		c.posted.Store(time.Now().UnixNano())
		tried = true
		return post(body)
	})
}

func fitTitle(s string) string { return text.Line(text.Redact(s), maxTitle) }
func fitBody(s string) string  { return text.Head(text.Redact(s), maxBody) }
