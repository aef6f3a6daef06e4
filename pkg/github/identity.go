package github

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"bureau/pkg/gate"
	"bureau/pkg/text"
)

// This file says who bureau is on GitHub.

// IsApp reports whether the client acts as a GitHub App. The exported methods below need that.
func (c *Client) IsApp() bool { return c.app != nil }

func (c *Client) grant(ctx context.Context) (g grant, err error) {
	err = c.retry(ctx, func() error {
		g, err = c.app.grant(ctx)
		return err
	})
	return g, err
}

// AppToken gives a token for git that has a quarter of an hour or more to live.
func (c *Client) AppToken(ctx context.Context) (text.Secret, error) {
	g, err := c.grant(ctx)
	return text.Secret(g.Token), err
}

// Installation says what the App may do in the repository.
func (c *Client) Installation(ctx context.Context) (Installation, error) {
	g, err := c.grant(ctx)
	return g.Installation, err
}

// AppAuthor gives the name and address by which GitHub knows a commit as the App's.
func (c *Client) AppAuthor(ctx context.Context) (name, email string, err error) {
	g, err := c.grant(ctx)
	return g.Bot(), fmt.Sprintf("%d+%s@users.noreply.%s", g.BotID, g.Bot(), c.repo.Host), err
}

// ChildEnv gives the variables that save a bureau process, started by this one, from making a token of its own.
func (c *Client) ChildEnv(ctx context.Context) []string {
	if !c.IsApp() {
		return nil
	}
	g, err := c.app.grant(ctx)
	if err != nil {
		return nil // the child meets the error too, and reports it
	}
	data, _ := json.Marshal(g)
	return []string{grantVariable + "=" + string(data)}
}

// markOwn finds an App's own comments by name, since viewerDidAuthor is documented only for users.
// If a person with write access opened the pull request, bureau had their token then.
func (c *Client) markOwn(ctx context.Context, n *prNode) error {
	if !c.IsApp() {
		return nil
	}
	g, err := c.grant(ctx)
	opener, hadTheirToken := commentNode{Author: n.Author}.model(), false
	if err == nil && !opener.Bot && !n.IsCrossRepository {
		hadTheirToken, err = c.trusts(ctx, opener, nil)
	}
	isOwn := func(comment gate.Comment) bool {
		if comment.Bot {
			return strings.EqualFold(strings.TrimSuffix(comment.Author, "[bot]"), g.Slug)
		}
		return hadTheirToken && strings.EqualFold(comment.Author, opener.Author)
	}
	lists := [][]commentNode{n.Comments.Nodes, n.Reviews.Nodes}
	for _, thread := range n.ReviewThreads.Nodes {
		lists = append(lists, thread.Comments.Nodes)
	}
	for _, comments := range lists {
		for i := range comments {
			comments[i].ViewerDidAuthor = isOwn(comments[i].model())
		}
	}
	return err
}
