package trigger

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"bureau/pkg/github"
	"bureau/pkg/ticket"
)

// This file knows bureau's own work, which starts no flight. It goes by the work and
// not by the account, since bureau may act as the operator.

func (p *poll) isOwnIssue(ctx context.Context, issue github.Issue) (bool, error) {
	if issue.PullRequest == nil {
		return strings.HasPrefix(issue.Body, filedBy), nil // a ticket that an integration has copied from Linear
	}
	pr, err := p.repo.GitHub.Proposal(ctx, issue.Number)
	if err != nil {
		return false, err
	}
	return p.isOwnPR(ctx, pr)
}

// isOwnPR also knows one that bureau adopted, or whose seal a person has deleted.
func (p *poll) isOwnPR(ctx context.Context, pr github.Proposal) (bool, error) {
	switch {
	case pr.IsFromFork:
		return false, nil
	case pr.Text().IsSealed():
		return true, nil
	}
	return p.isTicketsBranch(ctx, pr.Branch)
}

// isOwnBranch goes by the name first, since a branch is pushed before any record names it.
// Side branches, the live check's and a merge queue's are never named at all.
func (p *poll) isOwnBranch(ctx context.Context, branch string) (bool, error) {
	prefix := regexp.QuoteMeta(path.Join(p.repo.Config.Repo.BranchPrefix, "_"))
	ownNames := `^` + strings.TrimSuffix(prefix, "_") + `(\d+|bureau-live-check)-|-saved-[0-9a-f]{7}$|^gh-readonly-queue/`
	if regexp.MustCompile(ownNames).MatchString(branch) {
		return true, nil
	}
	return p.isTicketsBranch(ctx, branch)
}

// isTicketsBranch reports whether a recent record in this repository names the branch.
func (p *poll) isTicketsBranch(ctx context.Context, branch string) (bool, error) {
	comments, err := p.repo.Tickets.CommentsSince(ctx, p.now.Add(-lookBack), ticket.InRecordsOf(branch))
	records := ticket.Read(&ticket.Ticket{Comments: comments}, p.repo.Rules()).Records
	return slices.ContainsFunc(records.InRepo(p.repo.Name), func(r ticket.Record) bool { return r.Branch == branch }), err
}
