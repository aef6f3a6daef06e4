package github

import (
	"context"
	"fmt"
	"time"
)

// Edit is a change to an issue or a pull request. By is zero if GitHub does not say who made it.
type Edit struct {
	By Account
	At time.Time
}

// LastEdits gives the last change to the text, to the title and, from a fork, to the commits. One that
// never happened has the zero time. GitHub dates only the last push to any of a fork's branches.
func (c *Client) LastEdits(ctx context.Context, issue Issue) ([]Edit, error) {
	const query = `query LastEdits($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
  item: %s(number: $number) { %s lastEditedAt editor { login type: __typename }
    timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) { nodes { ... on RenamedTitleEvent { at: createdAt by: actor { login type: __typename } } } } } } }`
	kind, forkFields := "issue", ""
	if issue.PullRequest != nil {
		kind, forkFields = "pullRequest", "isCrossRepository headRepository { pushedAt }"
	}
	var data struct {
		Repository struct {
			Item struct {
				LastEditedAt      time.Time
				Editor            Account
				TimelineItems     struct{ Nodes []Edit }
				IsCrossRepository bool
				HeadRepository    *struct{ PushedAt time.Time }
			}
		}
	}
	if err := c.query(ctx, fmt.Sprintf(query, kind, forkFields), c.about(issue.Number), &data); err != nil {
		return nil, err
	}
	item := data.Repository.Item
	edits := append(item.TimelineItems.Nodes, Edit{item.Editor, item.LastEditedAt})
	switch {
	case item.IsCrossRepository && item.HeadRepository == nil: // the fork is gone, so its last push may have been just now
		edits = append(edits, Edit{At: time.Now()})
	case item.IsCrossRepository:
		edits = append(edits, Edit{At: item.HeadRepository.PushedAt})
	}
	return edits, nil
}
