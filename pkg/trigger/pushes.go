package trigger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/github"
)

// lookAtPushes serves every push trigger from one list.
func (p *poll) lookAtPushes(ctx context.Context) (look, error) {
	l := look{watches: p.watches(flight.Push), cursor: p.cache.Pushes}
	if len(l.watches) == 0 {
		return l, nil
	}
	if err := p.repo.Connect(); err != nil {
		return l, err
	}
	pushes, tag, err := p.repo.GitHub.Pushes(ctx, l.cursor.Tag, l.from(p.now))
	if err != nil {
		return l, err
	}
	var newest time.Time
	for _, push := range slices.Backward(pushes) {
		err, newest = errors.Join(err, p.lookAtPush(ctx, &l, push)), latest(newest, push.At)
	}
	if err == nil {
		l.complete(tag, newest)
	}
	return l, err
}

func (p *poll) lookAtPush(ctx context.Context, l *look, push github.Push) error {
	base, err := p.baseBranch(ctx)
	if err != nil || push.Branch() == "" {
		return err
	}
	var found []event
	for _, w := range l.watches {
		e := event{
			Ticket: p.ticketID(w.flight, "push", push.Branch(), push.After), Flight: w.flight, Trigger: w.key, Kind: w.Event,
			At: push.At, By: push.Actor.Login, Branch: push.Branch(), After: push.After,
		}
		if !push.CreatesBranch() {
			e.Before = push.Before
		}
		if w.WatchesBranch(e.Branch, base) && p.isNews(w, e) {
			found = append(found, e)
		}
	}
	if len(found) == 0 {
		return nil
	}
	starts, err := p.isPersonsPush(ctx, l, push, base)
	if starts {
		l.events = append(l.events, found...)
	}
	return err
}

// isPersonsPush reports whether a person with write access pushed or merged work that is not bureau's.
func (p *poll) isPersonsPush(ctx context.Context, l *look, push github.Push, base string) (bool, error) {
	// A queue may act under its own name, and only those with write access can add to it.
	if !push.IsFromQueue() {
		if isWriter, err := p.repo.GitHub.IsWriter(ctx, push.Actor); !isWriter || err != nil {
			return false, err
		}
	}
	if branch := push.Branch(); branch != base {
		if isOwn, err := p.isOwnBranch(ctx, branch); isOwn || err != nil {
			return false, err
		}
	}
	merged, err := p.mergedBy(ctx, push)
	switch {
	case err != nil:
		return false, err
	case len(merged) == 0 && push.IsMerge(): // it may be bureau's
		l.mustRepeat = l.mustRepeat || p.isRecent(push.At)
		return false, nil
	}
	for _, pr := range merged {
		if isOwn, err := p.isOwnPR(ctx, pr); !isOwn || err != nil {
			return err == nil, err
		}
	}
	return len(merged) == 0, nil
}

// mergedBy gives the pull requests that the push merged.
func (p *poll) mergedBy(ctx context.Context, push github.Push) ([]github.Proposal, error) {
	commits := []string{push.After}
	if push.IsFromQueue() {
		changes, err := p.repo.GitHub.Changes(ctx, push.Before, push.After)
		if err != nil {
			return nil, err
		}
		for _, commit := range changes.Commits {
			commits = append(commits, commit.SHA)
		}
	}
	// Pushes are looked at oldest first, so one list serves all the later ones.
	closed, isRead := p.closedPRs[push.Branch()]
	if !isRead {
		var err error
		if closed, err = p.repo.GitHub.ClosedSince(ctx, push.Branch(), push.At.Add(-lag)); err != nil {
			return nil, err
		}
		p.closedPRs[push.Branch()] = closed
	}
	return slices.DeleteFunc(slices.Clone(closed), func(pr github.Proposal) bool { return !slices.Contains(commits, pr.MergeCommit) }), nil
}

// baseBranch asks GitHub at most once.
func (p *poll) baseBranch(ctx context.Context) (string, error) {
	if known := cmp.Or(p.repo.Config.Repo.BaseBranch, p.defaultBranch); known != "" {
		return known, nil
	}
	repository, err := p.repo.GitHub.Repository(ctx)
	p.defaultBranch = repository.DefaultBranch
	return p.defaultBranch, err
}
