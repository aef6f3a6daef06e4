package github

import (
	"context"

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
