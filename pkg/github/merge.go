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
