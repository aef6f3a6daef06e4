package github

import (
	"context"
	"errors"

	"bureau/pkg/gate"
)

// BranchCI reads everything that has been reported on a branch's tip.
func (c *Client) BranchCI(ctx context.Context, branch string) (gate.CI, error) {
	tip, err := c.tip(ctx, branch)
	if err != nil {
		return gate.CI{}, err
	}
	return c.CI(ctx, tip)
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
