package github

import (
	"context"
	"slices"

	"bureau/pkg/gate"
)

type rule struct {
	Type       string
	Parameters struct {
		Checks []struct {
			Context string
			AppID   int64 `json:"integration_id"`
		} `json:"required_status_checks"`
		Methods    []string `json:"allowed_merge_methods"`
		Reviews    int      `json:"required_approving_review_count"`
		CodeOwners bool     `json:"require_code_owner_review"`
	}
}

// Protection reads what base demands, without needing admin rights. Call PR
// first: the repository's own merge methods come with that read.
func (c *Client) Protection(ctx context.Context, base string) (gate.Protection, error) {
	var p gate.Protection
	var branch struct {
		Protection struct {
			Required struct {
				Contexts []string
				Checks   []struct {
					Context string
					AppID   int64 `json:"app_id"`
				}
			} `json:"required_status_checks"`
		}
	}
	if err := c.get(ctx, "/branches/"+escape(base), &branch); err != nil {
		return p, err
	}
	rules, err := list(ctx, c, "/rules/branches/"+escape(base), "", func(page []rule) ([]rule, *int) { return page, nil })
	if err != nil && !isRuleless(err) {
		return p, err
	}

	for _, name := range branch.Protection.Required.Contexts {
		p.Required = append(p.Required, gate.Requirement{Name: name})
	}
	for _, check := range branch.Protection.Required.Checks {
		p.Required = append(p.Required, gate.Requirement{Name: check.Context, AppID: check.AppID})
	}
	for _, r := range rules {
		r.applyTo(&p)
	}
	if s := c.settings.Load(); s != nil {
		for i, allowed := range []*bool{s.SquashMergeAllowed, s.MergeCommitAllowed, s.RebaseMergeAllowed} {
			if allowed != nil && !*allowed {
				p.Forbidden = append(p.Forbidden, gate.Methods[i])
			}
		}
	}
	return p, nil
}

func (r rule) applyTo(p *gate.Protection) {
	switch r.Type {
	case "required_status_checks":
		for _, check := range r.Parameters.Checks {
			p.Required = append(p.Required, gate.Requirement{Name: check.Context, AppID: check.AppID})
		}
	case "pull_request":
		p.Reviews = max(p.Reviews, r.Parameters.Reviews)
		for _, method := range gate.Methods {
			if len(r.Parameters.Methods) > 0 && !slices.Contains(r.Parameters.Methods, method) {
				p.Forbidden = append(p.Forbidden, method)
			}
		}
	case "required_linear_history":
		p.Forbidden = append(p.Forbidden, "merge")
	case "merge_queue":
		p.Queue = true
	}
}
