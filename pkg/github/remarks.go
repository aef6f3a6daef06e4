package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"bureau/pkg/gate"
)

// Remarks gives the comments in threads, the bodies of reviews,
// and the conversation. It keeps only what people with write
// access or the listed bots wrote, and only if it is feedback.
func (c *Client) Remarks(ctx context.Context, pr *gate.PR, bots []string) (remarks []gate.Remark, err error) {
	add := func(comment gate.Comment, r gate.Remark) {
		if err != nil || !comment.IsFeedback() {
			return
		}
		var trusted bool
		if trusted, err = c.trusts(ctx, comment, bots); trusted {
			r.ID, r.Author, r.ByPerson, r.Body, r.At = comment.ID, comment.Author, !comment.Bot, comment.Body, comment.At
			remarks = append(remarks, r)
		}
	}
	for _, thread := range pr.Threads {
		for _, comment := range thread.Comments {
			add(comment, gate.Remark{Thread: thread.Comments[0].ID, File: thread.Path, Line: thread.Line, Resolved: thread.Resolved})
		}
	}
	for _, review := range pr.Reviews {
		if slices.Contains([]string{"CHANGES_REQUESTED", "COMMENTED", "APPROVED"}, review.State) {
			add(review.Comment, gate.Remark{Objects: review.State == "CHANGES_REQUESTED"})
		}
	}
	for _, comment := range pr.Comments {
		add(comment, gate.Remark{})
	}
	if err != nil {
		return nil, err
	}
	return remarks, nil
}

// Approved lists the commits that a person with write access has approved.
func (c *Client) Approved(ctx context.Context, pr *gate.PR) (commits []string, err error) {
	if !slices.ContainsFunc(pr.Reviews, func(r gate.Review) bool { return r.State == "APPROVED" }) {
		return nil, nil
	}
	type review struct {
		State  string
		Commit string `json:"commit_id"`
		User   struct{ Login, Type string }
	}
	reviews, err := list(ctx, c, fmt.Sprintf("/pulls/%d/reviews", pr.Number), "", func(page []review) ([]review, *int) { return page, nil })
	for _, r := range reviews {
		if r.State != "APPROVED" || r.Commit == "" {
			continue
		}
		if writes, err := c.trusts(ctx, gate.Comment{Author: r.User.Login, Bot: r.User.Type == "Bot"}, nil); err != nil {
			return nil, err
		} else if writes {
			commits = append(commits, r.Commit)
		}
	}
	return commits, err
}

// Holder names the person whose `/hold` stands on the pull request, if there is
// one. As with Remarks, a stranger's command counts for nothing.
func (c *Client) Holder(ctx context.Context, pr *gate.PR, bots []string) (string, error) {
	for _, command := range slices.Backward(pr.HoldCommands()) {
		switch trusted, err := c.trusts(ctx, command.Comment, bots); {
		case err != nil:
			return "", err
		case trusted && command.Holds:
			return command.Author, nil
		case trusted:
			return "", nil
		}
	}
	return "", nil
}

// trusts keeps bots and people apart, since one of each can have the same name.
func (c *Client) trusts(ctx context.Context, comment gate.Comment, bots []string) (bool, error) {
	bare := func(name string) string { return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "[bot]") }
	login := bare(comment.Author)
	if comment.Bot {
		return slices.Contains(each(bots, bare), login), nil
	}
	if known, ok := c.writers.Load(login); ok {
		return known.(bool), nil
	}
	var answer struct{ Permission string }
	if err := c.get(ctx, "/collaborators/"+url.PathEscape(comment.Author)+"/permission", &answer); err != nil && status(err) != http.StatusNotFound {
		return false, err
	}
	writes := slices.Contains([]string{"write", "maintain", "admin"}, answer.Permission)
	c.writers.Store(login, writes)
	return writes, nil
}
