package github

import (
	"context"
	"net/http"
	"strings"
)

// ReviewRules is which approvals a branch demands, from classic protection and rulesets together.
type ReviewRules struct {
	Count      int  `json:"requiredApprovingReviewCount"`
	CodeOwners bool `json:"requiresCodeOwnerReviews"`
}

// ReviewRules needs no admin rights.
func (c *Client) ReviewRules(ctx context.Context, base string) (ReviewRules, error) {
	const query = `query ReviewRules($owner: String!, $name: String!, $head: String!) { repository(owner: $owner, name: $name) {
  ref(qualifiedName: $head) { refUpdateRule { requiredApprovingReviewCount requiresCodeOwnerReviews } } } }`
	var data struct {
		Repository struct {
			Ref struct{ RefUpdateRule ReviewRules }
		}
	}
	vars := c.about(0)
	vars.Head = "refs/heads/" + base
	if err := c.query(ctx, query, vars, &data); err != nil {
		return ReviewRules{}, err
	}
	rules, err := list(ctx, c, "/rules/branches/"+escape(base), "", func(page []rule) ([]rule, *int) { return page, nil })
	if err != nil && !isRuleless(err) {
		return ReviewRules{}, err
	}
	demand := data.Repository.Ref.RefUpdateRule
	for _, r := range rules {
		demand.Count, demand.CodeOwners = max(demand.Count, r.Parameters.Reviews), demand.CodeOwners || r.Parameters.CodeOwners
	}
	return demand, nil
}

// Approvers gives the account that opens bureau's pull requests, and the others whose approval counts.
func (c *Client) Approvers(ctx context.Context) (author string, others []string, err error) {
	var viewer struct{ Login string }
	if c.IsApp() { // which /user refuses
		var installation Installation
		installation, err = c.Installation(ctx)
		viewer.Login = installation.Bot()
	} else {
		err = c.retry(ctx, func() error {
			_, err := c.send(ctx, http.MethodGet, c.root+"/user", nil, &viewer)
			return err
		})
	}
	if err != nil {
		return "", nil, err
	}
	type collaborator struct {
		Login       string
		Permissions struct{ Push bool }
	}
	all, err := list(ctx, c, "/collaborators", "", func(page []collaborator) ([]collaborator, *int) { return page, nil })
	for _, person := range all {
		if person.Permissions.Push && !strings.EqualFold(person.Login, viewer.Login) {
			others = append(others, person.Login)
		}
	}
	return viewer.Login, others, err
}
