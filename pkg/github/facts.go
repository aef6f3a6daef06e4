package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"bureau/pkg/gate"
)

type rule struct {
	Type       string
	Parameters struct {
		Checks []struct {
			Context string
			AppID   int64 `json:"integration_id"`
		} `json:"required_status_checks"`
		Methods []string `json:"allowed_merge_methods"`
		Reviews int      `json:"required_approving_review_count"`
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
	// Old servers and private repositories on the free plan have no rules.
	ruleless := status(err) == http.StatusNotFound || status(err) == http.StatusForbidden && says(err, "upgrade to github")
	if err != nil && !ruleless {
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

// Facts reads all that the gate needs through the API alone, except Approved,
// which is for the caller to set. An empty base means the default branch. Only
// the pull request itself must be readable; other failures go to Unread.
func (c *Client) Facts(ctx context.Context, number int, base string) (gate.Facts, error) {
	pr, err := c.PR(ctx, number)
	if err != nil {
		return gate.Facts{}, err
	}
	f := gate.Facts{PR: pr, BaseBranch: cmp.Or(base, c.settings.Load().DefaultBranchRef.Name)}
	if pr.State != gate.StateOpen {
		return f, nil
	}
	// An outage costs one wait and not one for each read.
	ctx, cancel := context.WithTimeout(ctx, c.patience+requestTimeout)
	defer cancel()
	read := func(what string, err error) bool {
		if err != nil {
			f.Unread = append(f.Unread, what+": "+err.Error())
		}
		return err == nil
	}

	if f.HeadTip = pr.Head; !pr.Fork { // a fork's branch is elsewhere, and is refused anyway
		f.HeadTip, err = c.tip(ctx, pr.Branch)
		read("the tip of "+pr.Branch, err)
	}
	f.CI, err = c.CI(ctx, pr.Head)
	read("CI results", err)
	f.Protection, err = c.Protection(ctx, pr.Base)
	read("the rules of "+pr.Base, err)

	var commit struct {
		Message   string
		Committer struct{ Date time.Time }
	}
	read("the head commit", c.get(ctx, "/git/commits/"+pr.Head, &commit))
	f.SkipsCI = gate.SkipsCI(commit.Message)
	// No API gives the time of the push, and a commit's date is whatever its author set.
	f.HeadAge = time.Since(pr.CreatedAt)
	for _, at := range []time.Time{commit.Committer.Date, f.CI.Began()} {
		if age := time.Since(at); age > -time.Minute {
			f.HeadAge = min(f.HeadAge, age)
		}
	}

	// The base is read last, and live: the pull request's own copy of it is stale.
	var compared struct{ Status string }
	if tip, err := c.tip(ctx, pr.Base); read("the tip of "+pr.Base, err) {
		err = c.get(ctx, "/compare/"+tip+"..."+pr.Head+"?per_page=1", &compared)
		read("the comparison with "+pr.Base, c.stated(compared.Status, err))
	}
	f.Current = compared.Status == "ahead" || compared.Status == "identical"
	f.Empty = compared.Status == "behind" || compared.Status == "identical"
	return f, nil
}

func (c *Client) tip(ctx context.Context, branch string) (string, error) {
	var ref struct{ Object struct{ SHA string } }
	err := c.get(ctx, "/git/ref/heads/"+escape(branch), &ref)
	return ref.Object.SHA, c.stated(ref.Object.SHA, err)
}

// stated fails a read whose answer lacks the value that it was for.
func (c *Client) stated(value string, err error) error {
	if err == nil && value == "" {
		return c.explain(errors.New("the answer was incomplete"))
	}
	return err
}
