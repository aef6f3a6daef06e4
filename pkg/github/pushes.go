package github

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"bureau/pkg/gate"
)

// Push is a change to a branch: a push, a merge, or its creation or deletion.
type Push struct {
	Ref, Before, After string
	Actor              Account
	Kind               string    `json:"activity_type"`
	At                 time.Time `json:"timestamp"`
}

// Branch is empty unless the push left commits on a branch.
func (p Push) Branch() string {
	if branch, isBranch := strings.CutPrefix(p.Ref, "refs/heads/"); isBranch && p.Kind != "branch_deletion" {
		return branch
	}
	return ""
}

// CreatesBranch reports whether the branch had no commit before.
func (p Push) CreatesBranch() bool { return p.Kind == "branch_creation" }

// IsFromQueue reports whether a merge queue made it, perhaps of several pull requests.
func (p Push) IsFromQueue() bool { return p.Kind == "merge_queue_merge" }

// IsMerge reports whether GitHub made it, to merge a pull request.
func (p Push) IsMerge() bool { return p.Kind == "pr_merge" || p.IsFromQueue() }

// Pushes is UpdatedIssues for the changes to all branches.
func (c *Client) Pushes(ctx context.Context, knownTag string, since time.Time) ([]Push, string, error) {
	return feed(ctx, c, "/activity", "direction=desc&", knownTag, since, func(p Push) time.Time { return p.At })
}

// Proposal is a pull request in short, with the commit that GitHub compares it to.
type Proposal struct {
	*gate.PR
	BaseCommit string
	IsFromFork bool
}

func (p pull) proposal() Proposal {
	return Proposal{p.model(), p.Base.SHA, p.Head.Repo.FullName != p.Base.Repo.FullName}
}

// Proposal reads a pull request in short.
func (c *Client) Proposal(ctx context.Context, number int) (Proposal, error) {
	var p pull
	err := c.get(ctx, fmt.Sprint("/pulls/", number), &p)
	return p.proposal(), c.stated(p.Head.SHA, err)
}

// ClosedSince gives the closed pull requests into a branch that have changed since a time. Those that were merged then are among them.
func (c *Client) ClosedSince(ctx context.Context, base string, since time.Time) ([]Proposal, error) {
	filter := "state=closed&sort=updated&direction=desc&base=" + url.QueryEscape(base) + "&"
	pulls, _, err := feed(ctx, c, "/pulls", filter, "", since, func(p pull) time.Time { return p.UpdatedAt })
	return each(pulls, pull.proposal), err
}

// Changes is what one commit has and another lacks. GitHub gives at most 250 commits and 300 files.
type Changes struct {
	Commits []struct {
		SHA    string
		Commit struct{ Message string }
	}
	Files []struct{ Filename, Status, Patch string }
}

// Changes compares two commits on GitHub, so that a stranger's code never reaches this machine's
// clone. It gives none for commits that are gone, or that share no history.
func (c *Client) Changes(ctx context.Context, from, to string) (changes Changes, err error) {
	err = c.get(ctx, "/compare/"+escape(from)+"..."+escape(to), &changes)
	if c.isGone(ctx, err) {
		return Changes{}, nil
	}
	return changes, err
}
