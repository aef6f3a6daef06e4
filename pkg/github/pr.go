package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
)

// A field that is not long established needs a row in newerFields.
const (
	commentFields = commentID + ` body publishedAt viewerDidAuthor author { __typename login }`
	reviewFields  = `state ` + commentFields // of a review, or a comment in one
	pageInfo      = `pageInfo { hasNextPage endCursor }`
	threadFields  = `id isResolved path line comments(first: 100) { nodes { ` + reviewFields + ` } ` + pageInfo + ` }`
	prVariables   = `$owner: String!, $name: String!, $number: Int!`

	prQuery = `query PullRequest(` + prVariables + `) { repository(owner: $owner, name: $name) {
  defaultBranchRef { name } squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed
  pullRequest(number: $number) {
    id number url title body state isDraft isCrossRepository baseRefName baseRefOid headRefName headRefOid
    author { __typename login }
    createdAt mergeStateStatus reviewDecision mergeCommit { oid }
    ` + queueFields + `
    timelineItems(last: 1, itemTypes: [CONVERT_TO_DRAFT_EVENT, READY_FOR_REVIEW_EVENT]) {
      nodes { ... on ConvertToDraftEvent { createdAt } ... on ReadyForReviewEvent { createdAt } } }
    labels(first: 100) { nodes { name } ` + pageInfo + ` }
    reviews(first: 100) { nodes { ` + reviewFields + ` } ` + pageInfo + ` }
    reviewThreads(first: 100) { nodes { ` + threadFields + ` } ` + pageInfo + ` }
    comments(first: 100) { nodes { ` + commentFields + ` } ` + pageInfo + ` }
  } } }`
)

// settings are the repository's own, and ride in the query to save a request.
type settings struct {
	DefaultBranchRef                                           struct{ Name string }
	SquashMergeAllowed, MergeCommitAllowed, RebaseMergeAllowed *bool // absent is not false
}

type connection[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

type commentNode struct {
	DatabaseID      json.Number // a number, or one in a string
	Body, State     string
	PublishedAt     time.Time
	ViewerDidAuthor bool
	Author          actor
}

type actor struct {
	Type  string `json:"__typename"`
	Login string
}

type prNode struct {
	queueNode
	Author                               actor
	ID, URL, Title, Body, State          string
	Number                               int
	IsDraft, IsCrossRepository           bool
	BaseRefName, HeadRefName, HeadRefOid string
	BaseRefOid                           string
	CreatedAt                            time.Time
	TimelineItems                        connection[struct{ CreatedAt time.Time }]
	MergeStateStatus, ReviewDecision     string
	MergeCommit                          struct{ Oid string }
	Labels                               connection[struct{ Name string }]
	Reviews, Comments                    connection[commentNode]
	ReviewThreads                        connection[struct {
		ID, Path   string
		IsResolved bool
		Line       int
		Comments   connection[commentNode]
	}]
}

// PR reads a pull request whole, usually in one request.
func (c *Client) PR(ctx context.Context, number int) (*gate.PR, error) {
	var data struct {
		Repository struct {
			settings
			PullRequest *prNode
		}
	}
	noPR := fault.NoPR.Errorf("%s has no pull request #%d: check the number", c.repo, number)
	if number < 1 || number > math.MaxInt32 {
		return nil, noPR
	}
	err := c.query(ctx, prQuery, c.about(number), &data)
	node := data.Repository.PullRequest
	notFound := status(err) == http.StatusNotFound && says(err, "pullrequest")
	if notFound || (err == nil && node == nil) {
		return nil, noPR
	}
	if err == nil {
		err = c.readOverflow(ctx, node)
	}
	if err == nil {
		err = c.markOwn(ctx, node)
	}
	if err != nil {
		return nil, err
	}
	c.settings.Store(&data.Repository.settings)
	if node.State == gate.StateOpen && node.MergeStateStatus == "UNKNOWN" {
		// This starts the job that works out mergeability. The gate waits either way.
		_, _ = c.send(ctx, http.MethodGet, fmt.Sprintf("%s/pulls/%d", c.repoURL, number), nil, nil)
	}
	return node.model(), nil
}

func (c *Client) about(number int) variables {
	return variables{Owner: c.repo.Owner, Name: c.repo.Name, Number: number}
}

func (c *Client) readOverflow(ctx context.Context, n *prNode) error {
	vars := c.about(n.Number)
	err := cmp.Or(
		n.Labels.complete(ctx, c, vars, "labels", "name"),
		n.Reviews.complete(ctx, c, vars, "reviews", reviewFields),
		n.ReviewThreads.complete(ctx, c, vars, "reviewThreads", threadFields),
		n.Comments.complete(ctx, c, vars, "comments", commentFields))
	for i := 0; err == nil && i < len(n.ReviewThreads.Nodes); i++ {
		thread := &n.ReviewThreads.Nodes[i]
		err = thread.Comments.complete(ctx, c, variables{ID: thread.ID}, "comments", reviewFields)
	}
	return err
}

// complete reads the remaining pages of a pull request's field, or a thread's if vars has an ID.
func (conn *connection[T]) complete(ctx context.Context, c *Client, vars variables, field, fields string) error {
	query := `query More(` + prVariables + `, $after: String) { repository(owner: $owner, name: $name) { pullRequest(number: $number) { %s } } }`
	if vars.ID != "" {
		query = `query More($id: ID!, $after: String) { node(id: $id) { ... on PullRequestReviewThread { %s } } }`
	}
	query = fmt.Sprintf(query, field+`(first: 100, after: $after) { nodes { `+fields+` } `+pageInfo+` }`)
	page := *conn
	for page.PageInfo.HasNextPage && page.PageInfo.EndCursor != vars.After && len(conn.Nodes) < maxItems {
		var data struct {
			Node       map[string]connection[T]
			Repository struct{ PullRequest map[string]connection[T] }
		}
		vars.After = page.PageInfo.EndCursor
		if err := c.query(ctx, query, vars, &data); err != nil {
			return err
		}
		page = data.Repository.PullRequest[field]
		if vars.ID != "" {
			page = data.Node[field]
		}
		conn.Nodes = append(conn.Nodes, page.Nodes...)
	}
	if page.Nodes == nil || page.PageInfo.HasNextPage {
		return c.explain(errors.New("the pull request's " + field + " came back incomplete"))
	}
	return nil
}

func (n *prNode) model() *gate.PR {
	pr := &gate.PR{
		ID: n.ID, Number: n.Number, URL: n.URL, Title: n.Title, Body: n.Body, State: n.State, Draft: n.IsDraft, Fork: n.IsCrossRepository,
		Base: n.BaseRefName, EarlierBase: n.BaseRefOid, Branch: n.HeadRefName, Head: n.HeadRefOid, CreatedAt: n.CreatedAt,
		MergeState: n.MergeStateStatus, ReviewDecision: n.ReviewDecision, MergeCommit: n.MergeCommit.Oid, Queue: n.queueNode.model(),
		Comments: each(n.Comments.Nodes, commentNode.model),
		Reviews:  each(submitted(n.Reviews.Nodes), func(r commentNode) gate.Review { return gate.Review{Comment: r.model(), State: r.State} }),
		Labels:   each(n.Labels.Nodes, func(l struct{ Name string }) string { return l.Name }),
	}
	for _, t := range n.ReviewThreads.Nodes {
		said := each(submitted(t.Comments.Nodes), commentNode.model)
		if allPending := len(said) == 0 && len(t.Comments.Nodes) > 0; !allPending {
			pr.Threads = append(pr.Threads, gate.ReviewThread{Resolved: t.IsResolved, Path: t.Path, Line: t.Line, Comments: said})
		}
	}
	for _, event := range n.TimelineItems.Nodes {
		pr.DraftChanged = event.CreatedAt
	}
	return pr
}

// submitted leaves out what is part of a pending review. GitHub shows that to
// its author, who is often the person whose token bureau uses.
func submitted(nodes []commentNode) []commentNode {
	return slices.DeleteFunc(slices.Clone(nodes), func(n commentNode) bool { return n.State == "PENDING" })
}

func (n commentNode) model() gate.Comment {
	bot := n.Author.Type == "Bot" || strings.HasSuffix(n.Author.Login, "[bot]")
	id, _ := n.DatabaseID.Int64()
	// A deleted account has no author. GitHub calls it ghost.
	return gate.Comment{ID: id, Author: cmp.Or(n.Author.Login, "ghost"), Bot: bot, Mine: n.ViewerDidAuthor, Body: n.Body, At: n.PublishedAt}
}

func each[A, B any](items []A, convert func(A) B) []B {
	var converted []B
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
