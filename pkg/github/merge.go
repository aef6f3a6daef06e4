package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
)

// ErrTryAgain means that no merge was seen, and that the whole gate must run
// again before another try.
var ErrTryAgain = errors.New("run the gate again")

// Merge merges exactly the commit sha, and gives the commit that the base
// gained. It asks once: a repeat could land on a base that was never tested.
func (c *Client) Merge(ctx context.Context, pr *gate.PR, sha, method, title, message string) (string, error) {
	if sha == "" || method == "" {
		return "", errors.New("a merge must name its commit and its method")
	}
	request := struct {
		SHA     string `json:"sha"`
		Method  string `json:"merge_method"`
		Title   string `json:"commit_title"`
		Message string `json:"commit_message"`
	}{sha, method, fitTitle(title), fitBody(cmp.Or(strings.TrimSpace(message), title))} // GitHub's own message may copy a skip marker
	var answer struct {
		Merged bool
		SHA    string
	}
	_, err := c.send(ctx, http.MethodPut, fmt.Sprintf("%s/pulls/%d/merge", c.repoURL, pr.Number), request, &answer)
	if err == nil && answer.Merged && answer.SHA != "" {
		return answer.SHA, nil
	}
	if err == nil {
		err = errors.New("the answer did not confirm the merge")
	}

	_, limited := rateLimit(err)
	switch code := status(err); {
	case limited:
		return "", c.explain(err)
	case code == http.StatusConflict || says(err, "base branch was modified"):
		return "", fault.Waiting.Wrap(fail("The gate must run again", err, ErrTryAgain))
	case transient(err) || says(err, "already in progress"): // it may land all the same
		return c.mergedAnyway(ctx, pr.Number, 4, fail("The merge was not seen to land, so the gate must run again", err, ErrTryAgain))
	case code == http.StatusMethodNotAllowed:
		return c.mergedAnyway(ctx, pr.Number, 1, c.explain(err))
	case code == http.StatusNotFound:
		return "", fail("The token may not merge in "+c.repo.String()+": give it write access", err, fault.ErrRefused)
	}
	return "", c.explain(err)
}

// mergedAnyway looks a few times for a merge, and gives otherwise if there is none.
func (c *Client) mergedAnyway(ctx context.Context, number, looks int, otherwise error) (string, error) {
	for look := range looks {
		clock.Sleep(ctx, time.Duration(look)*c.patience/60)
		pr, err := c.PR(ctx, number)
		if err != nil {
			return "", err
		}
		if pr.State == gate.StateMerged && pr.MergeCommit != "" {
			return pr.MergeCommit, nil
		}
	}
	return "", otherwise
}

// Enqueue puts exactly the commit sha in the base's merge queue. That is not yet a merge.
func (c *Client) Enqueue(ctx context.Context, pr *gate.PR, sha string) error {
	const mutation = `mutation Enqueue($id: ID!, $head: GitObjectID!) { enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { id } } }`
	err := c.query(ctx, mutation, variables{ID: pr.ID, Head: sha}, &struct{}{})
	if !errors.Is(err, fault.ErrRefused) {
		return err
	}
	// The refusal may answer a repeat of a request that worked, or follow a push.
	if queued, err := c.Queued(ctx, pr); err != nil || queued {
		return err
	}
	switch now, readErr := c.PR(ctx, pr.Number); {
	case readErr != nil || now.State == gate.StateMerged:
		return readErr
	case now.Head != sha:
		return fault.Waiting.Errorf("the head of #%d moved: %w", pr.Number, ErrTryAgain)
	}
	return err
}

// Queued says whether pr is in the merge queue. Ask only if the base has one:
// older servers lack the field.
func (c *Client) Queued(ctx context.Context, pr *gate.PR) (bool, error) {
	const query = `query Queued(` + prVariables + `) { repository(owner: $owner, name: $name) { pullRequest(number: $number) { mergeQueueEntry { id } } } }`
	var data struct {
		Repository struct {
			PullRequest struct{ MergeQueueEntry *struct{} }
		}
	}
	err := c.query(ctx, query, c.about(pr.Number), &data)
	return data.Repository.PullRequest.MergeQueueEntry != nil, err
}
