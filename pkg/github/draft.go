package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"bureau/pkg/gate"
)

// ErrNoDrafts means that the repository's plan has no draft pull requests.
var ErrNoDrafts = errors.New("this repository has no draft pull requests")

// CreateDraft is CreatePR for a draft, which nobody can merge. It never opens another kind.
func (c *Client) CreateDraft(ctx context.Context, branch, base, title, body string) (*gate.PR, error) {
	pr, err := c.createPR(ctx, branch, base, title, body, true)
	if says(err, "draft pull requests are not supported") {
		return nil, ErrNoDrafts
	}
	return pr, err
}

// ClosePR closes a pull request without merging it.
func (c *Client) ClosePR(ctx context.Context, number int) error {
	request := struct {
		State string `json:"state"`
	}{"closed"}
	return c.retry(ctx, func() error {
		_, err := c.send(ctx, http.MethodPatch, fmt.Sprintf("%s/pulls/%d", c.repoURL, number), request, nil)
		return err
	})
}
