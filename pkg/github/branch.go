package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"bureau/pkg/gate"
)

// BranchCI is PushCI for a branch's tip.
func (c *Client) BranchCI(ctx context.Context, branch string) (gate.CI, error) {
	tip, err := c.tip(ctx, branch)
	if err != nil {
		return gate.CI{}, err
	}
	return c.PushCI(ctx, tip)
}

// ReplacedTips lists the tips that force-pushes have taken from a branch. A
// server too old to keep its repositories' activity has none.
func (c *Client) ReplacedTips(ctx context.Context, branch string) ([]string, error) {
	type push struct {
		ID     int64
		Before string
	}
	filter := "activity_type=force_push&ref=" + url.QueryEscape("refs/heads/"+branch) + "&"
	pushes, err := list(ctx, c, "/activity", filter, func(page []push) ([]push, *int) { return page, nil })
	if status(err) == http.StatusNotFound {
		return nil, nil
	}
	return each(pushes, func(p push) string { return p.Before }), err
}

func (c *Client) tip(ctx context.Context, branch string) (string, error) {
	var ref struct{ Object struct{ SHA string } }
	err := c.get(ctx, "/git/ref/heads/"+escape(branch), &ref)
	return ref.Object.SHA, c.stated(ref.Object.SHA, err)
}

// stated fails a read whose answer lacks the value that it was for.
func (c *Client) stated(value string, err error) error {
	if err == nil && value == "" {
		return c.explain(errors.New("the answer was incomplete"))
	}
	return err
}
