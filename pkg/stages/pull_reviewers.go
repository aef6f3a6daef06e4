package stages

import (
	"context"
	"errors"
	"fmt"

	"bureau/pkg/convention"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/ticket"
)

// maxReviewers is how many GitHub takes on one pull request.
const maxReviewers = 15

// publishWait asks for a review the first time that a person must give one. The
// ticket and an alert say so too, so no failure here stops the record.
func publishWait(ctx context.Context, j *Job, record *ticket.Record) error {
	if !record.AsksForReview() || j.PR == nil || j.PR.State != gate.StateOpen {
		return nil
	}
	err := revisePR(ctx, j, ticket.Proposal{}, *record)
	if !j.Ticket.AskedForReview() {
		err = errors.Join(err, requestReview(ctx, j))
	}
	if j.Frame != nil {
		j.Frame.Warn(err)
	}
	return nil
}

// requestReview asks the code owners or, if GitHub takes none of them, the ticket's owner.
func requestReview(ctx context.Context, j *Job) error {
	if err := needTips(ctx, j); err != nil {
		return err
	}
	changed, err := j.Git.Changed(ctx, j.Tips.BaseTip, j.Tips.Head)
	if err != nil {
		return err
	}
	owners, asked := convention.Owners(j.Git.Files(ctx, j.Tips.BaseTip), changed), false
	// One at a time, since one name that GitHub refuses fails the whole request.
	for _, owner := range owners[:min(len(owners), maxReviewers)] {
		asked = j.GitHub.RequestReview(ctx, j.PR, owner) == nil || asked
	}
	if asked {
		return nil
	}
	owner, err := j.Linear.Owner(ctx)
	if err == nil && owner.Email != "" {
		err = j.GitHub.RequestReview(ctx, j.PR, owner.Email)
	}
	if err != nil && !errors.Is(err, github.ErrOwnPR) { // which is the usual case for a lone operator
		return fmt.Errorf("nobody was asked on GitHub to review: %w", err)
	}
	return nil
}
