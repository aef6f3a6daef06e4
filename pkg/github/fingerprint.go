package github

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// fingerprintBatch keeps one query well inside GitHub's ten seconds.
const fingerprintBatch = 50

// fingerprintFields is all that people and CI can change about a pull request.
// GitHub's updatedAt does not cover threads, CI or the base, so it is not enough.
//
// GitHub charges a point for every hundred lists that a query could read, so the
// threads, each of which has a list, get a small page. CI is summed up by suite:
// one more green job changes no decision.
const fingerprintFields = `updatedAt createdAt state isDraft title body mergeStateStatus reviewDecision
  ` + queueFields + `
  baseRef { name target { oid } } headRef { name target { oid } } headRefOid
  timelineItems(last: 1, itemTypes: [CONVERT_TO_DRAFT_EVENT, READY_FOR_REVIEW_EVENT]) {
    nodes { ... on ConvertToDraftEvent { createdAt } ... on ReadyForReviewEvent { createdAt } } }
  labels(first: 100) { nodes { name } pageInfo { hasNextPage } }
  comments(first: 100) { nodes { id body } pageInfo { hasNextPage } }
  reviews(first: 100) { nodes { id state body } pageInfo { hasNextPage } }
  reviewThreads(first: 25) { pageInfo { hasNextPage }
    nodes { isResolved comments(first: 50) { nodes { id state body } pageInfo { hasNextPage } } } }
  commits(last: 1) { nodes { commit {
    statusCheckRollup { state }
    status { contexts { context state } }
    checkSuites(first: 100) { nodes { databaseId status conclusion } pageInfo { hasNextPage } } } } }`

// Fingerprints gives, by number, a short text for each pull request. It changes
// when the pull request does, or its CI, its base's tip or the rules of base,
// which is the default branch if empty. One whose lists are too long gets none.
//
// It costs a request for every 50, and two for the rules. A failed query is
// not repeated, since the caller can do without.
func (c *Client) Fingerprints(ctx context.Context, base string, numbers []int) (map[int]string, error) {
	fingerprints := map[int]string{}
	var rules []json.RawMessage
	for batch := range slices.Chunk(numbers, fingerprintBatch) {
		var data struct {
			Settings json.RawMessage
			Default  struct{ DefaultBranchRef struct{ Name string } }
			Pulls    map[string]json.RawMessage
		}
		err := c.graph(ctx, fingerprintQuery(batch), c.about(0), &data)
		if err == nil && rules == nil {
			rules, err = c.rawRules(ctx, cmp.Or(base, data.Default.DefaultBranchRef.Name))
		}
		if err != nil {
			return nil, c.explain(err)
		}
		for _, number := range batch {
			pull := data.Pulls[fmt.Sprint("n", number)]
			compact, err := json.Marshal([]any{pull, data.Settings, data.Default, rules})
			// Quotes in people's text are escaped, so only the field itself matches.
			isWhole := err == nil && pull != nil && !bytes.Contains(compact, []byte(`"hasNextPage":true`))
			if isWhole {
				fingerprints[number] = fmt.Sprintf("%x", sha256.Sum256(compact))
			}
		}
	}
	return fingerprints, nil
}

func fingerprintQuery(numbers []int) string {
	var pulls strings.Builder
	for _, number := range numbers {
		fmt.Fprintf(&pulls, "n%d: pullRequest(number: %[1]d) { ...fingerprint } ", number)
	}
	return `query Fingerprints($owner: String!, $name: String!) {
  settings: repository(owner: $owner, name: $name) { squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed }
  default: repository(owner: $owner, name: $name) { defaultBranchRef { name } }
  pulls: repository(owner: $owner, name: $name) { ` + pulls.String() + `} }
fragment fingerprint on PullRequest { ` + fingerprintFields + ` }`
}

// rawRules is a branch's rulesets and its classic protection, as GitHub words them.
func (c *Client) rawRules(ctx context.Context, base string) ([]json.RawMessage, error) {
	var branch struct{ Protection json.RawMessage }
	if err := c.get(ctx, "/branches/"+escape(base), &branch); err != nil {
		return nil, err
	}
	rules, err := list(ctx, c, "/rules/branches/"+escape(base), "", func(page []json.RawMessage) ([]json.RawMessage, *int) { return page, nil })
	if isRuleless(err) {
		err = nil
	}
	return append(rules, branch.Protection), err
}

// isRuleless reports whether a read of rulesets failed because there can be
// none: on an old server, or in a private repository on the free plan.
func isRuleless(err error) bool {
	onFreePlan := status(err) == http.StatusForbidden && says(err, "upgrade to github")
	return status(err) == http.StatusNotFound || onFreePlan
}
